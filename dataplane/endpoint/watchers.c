/* Lightweight notifications at the memory. */
#include "dataplane/endpoint/watchers.h"

#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/signals.h"
#include "dataplane/engine/fan_out.h"

/* A bridge that still watches has read again several times by then. */
#define WATCHER_LIFE (4 * ZF_SIGNALS_TICK)

static enum zf_drop check_right(const struct zf_memory *memory, const struct zf_watcher *watcher,
                                const struct zf_header *from)
{
    struct zf_request read = {.header = *from};
    unsigned size = watcher->size;
    uint8_t *media;
    enum zf_drop drop =
        zf_memory_find(memory, watcher->address, watcher->rkey, true, &media, &size);

    read.header.opcode = ZF_OP_READ;
    return drop ? drop : zf_permit_check(&memory->endpoint, &read, watcher->address);
}

static enum zf_drop find_line(const struct zf_memory *memory, struct zf_watcher *watcher)
{
    unsigned size = watcher->size;
    uint8_t *media = NULL;
    enum zf_drop drop =
        zf_memory_locate(memory, watcher->address, watcher->rkey, true, &media, &size);

    watcher->media = media;
    return drop || size == watcher->size ? drop : ZF_DROP_BAD_ADDRESS;
}

static void remember(struct zf_memory *memory, const struct zf_watcher *watcher)
{
    unsigned at = 0;

    while (at < memory->watcher_count && (memory->watchers[at].requester != watcher->requester ||
                                          memory->watchers[at].cookie != watcher->cookie))
        at++;
    if (at == ZF_WATCHERS_MAX)
        return;
    memory->watcher_count += at == memory->watcher_count;
    memory->watchers[at] = *watcher;
    memcpy(memory->watchers[at].bytes, watcher->media, watcher->size);
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    struct zf_line_read read;

    if (!zf_line_read_parse(exchange->flags, exchange->body, &read))
        return ZF_DROP_MALFORMED;

    struct zf_watcher watcher = {
        .address = read.address,
        .expiry = exchange->worker->now + WATCHER_LIFE,
        .requester = exchange->back.requester,
        .rkey = read.rkey,
        .cookie = read.cookie,
        .size = read.size,
    };
    enum zf_drop drop = check_right(memory, &watcher, &exchange->header);
    if (!drop)
        drop = find_line(memory, &watcher);
    if (drop)
        return drop;
    remember(memory, &watcher);
    exchange->value = (uintptr_t)watcher.media;
    return ZF_DROP_NONE;
}

static size_t build(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                    uint64_t media)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the pointer that execute() found. */
    const uint8_t *bytes = (const uint8_t *)(uintptr_t)media;

    return zf_reply_build_data(out, reply, bytes, zf_line_read_size(zf_packet_flags(request)));
}

const struct zf_service zf_line_read_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_LN_READ,
    .repeatable = true,
    .execute = execute,
    .build = build,
};

/* One that has lost the right to read the line is not told that it has changed. */
static void notify(struct zf_worker *worker, const struct zf_memory *memory,
                   const struct zf_watcher *watcher)
{
    const struct zf_endpoint *endpoint = &memory->endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_peer_policy peer = zf_endpoint_peer(endpoint, watcher->requester);
    struct zf_egress egress =
        zf_endpoint_route(worker->ifaces, endpoint, settings, watcher->requester, 0, 0);
    struct zf_header header = zf_header_towards(settings, watcher->requester, peer.akey, egress.vc);
    struct zf_header from = zf_header_reply(&header);
    uint8_t packet[ZF_PACKET_MAX];

    header.opcode = ZF_OP_LN_NOTIFICATION;
    if (!settings->up || peer.access == ZF_ACCESS_NONE || check_right(memory, watcher, &from) ||
        !zf_repertoire_has(&settings->requests[peer.opcode_set], header.ocl, header.opcode))
        return;
    /* By the worker's queue to itself, since a batch has room for one answer to each packet. */
    if (egress.drop)
        zf_originate_dropped(worker, endpoint->first_iface, egress.drop);
    else
        zf_fan_out(worker, packet, zf_notification_build(packet, &header, watcher->cookie),
                   &egress.iface, 1);
}

/* A line of a file may have left a hole since, and any line may have been poisoned. */
static bool has_changed(const struct zf_memory *memory, struct zf_watcher *watcher)
{
    return (!zf_media_is_trusted(memory) && find_line(memory, watcher)) ||
           memcmp(watcher->media, watcher->bytes, watcher->size) != 0;
}

void zf_watchers_review(struct zf_worker *worker, struct zf_memory *memory)
{
    for (unsigned i = memory->watcher_count; i-- > 0;) {
        struct zf_watcher *watcher = &memory->watchers[i];

        if (worker->now < watcher->expiry) {
            if (!has_changed(memory, watcher))
                continue;
            notify(worker, memory, watcher);
        }
        *watcher = memory->watchers[--memory->watcher_count];
    }
}
