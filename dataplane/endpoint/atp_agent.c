#include "dataplane/endpoint/atp_agent.h"

#include "dataplane/endpoint/mover.h"

#define FIRST_REPEAT (5 * ZF_MILLISECOND)
/* No change to the tables wakes a worker, and one to permits leaves the engine's generation alone.
 */
#define REVIEW_PERIOD (20 * ZF_MILLISECOND)

enum {
    SMALLEST_PAGE = 4096,
    DOUBLINGS_MAX = 6,
};

struct zf_atp_registers *zf_memory_atp_registers(struct zf_endpoint *memory)
{
    return &zf_memory_of(memory)->atp->registers;
}

/* It tells no more than the right to read would let its user find out, but for the place. */
static enum zf_drop translate(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                              struct zf_atp_page *page)
{
    struct zf_translation found = zf_zmmu_translate(&endpoint->zmmu, buffer->address);
    uint64_t capacity = zf_memory_of(endpoint)->size;
    enum zf_drop drop = zf_buffer_check(endpoint, buffer, true);

    if (drop || !found.pte || found.address >= capacity)
        return drop ? drop : ZF_DROP_BAD_ADDRESS;

    uint64_t before = found.address - found.pte->address;
    uint64_t after = ZF_MIN(found.span, capacity - found.address);
    /* A permit may end within a large page. */
    if (zf_permits_of(zf_endpoint_permits(endpoint), buffer->user)) {
        before = ZF_MIN(before, buffer->address % SMALLEST_PAGE);
        after = ZF_MIN(after, SMALLEST_PAGE - buffer->address % SMALLEST_PAGE);
    }
    *page = (struct zf_atp_page){
        .address = buffer->address - before,
        .media_address = found.address - before,
        .size = before + after,
        .writable = !zf_buffer_check(endpoint, buffer, false),
    };
    return ZF_DROP_NONE;
}

static bool is_same_page(const struct zf_atp_page *a, const struct zf_atp_page *b)
{
    return a->address == b->address && a->media_address == b->media_address && a->size == b->size &&
           a->writable == b->writable;
}

static bool is_renewed_by(const struct zf_atp_holder *holder, const struct zf_atp_holder *newer)
{
    return !holder->repeat_at && holder->order.back.endpoint == newer->order.back.endpoint &&
           holder->order.buffer.user == newer->order.buffer.user &&
           holder->order.buffer.rkey == newer->order.buffer.rkey &&
           is_same_page(&holder->page, &newer->page);
}

/* False if there is no room, and then the page may not be cached. */
static bool remember(struct zf_atp_holders *holders, struct zf_atp_holder holder, uint64_t now)
{
    unsigned at = 0;

    while (at < holders->count && !is_renewed_by(&holders->items[at], &holder))
        at++;
    if (at == ZF_ATP_HOLDERS)
        return false;
    holders->due = ZF_MIN(holders->count ? holders->due : now + REVIEW_PERIOD, holder.expiry);
    if (at == holders->count)
        holders->count++;
    else
        holder.expiry = ZF_MAX(holder.expiry, holders->items[at].expiry);
    holders->items[at] = holder;
    return true;
}

static bool may_invalidate(const struct zf_endpoint *endpoint, uint32_t requester)
{
    return zf_repertoire_has(
        &zf_endpoint_settings(endpoint)->requests[zf_endpoint_peer(endpoint, requester).opcode_set],
        ZF_OCL_CTXID, ZF_OP_INVALIDATE_REQ);
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    struct zf_endpoint *endpoint = exchange->back.endpoint;
    struct zf_atp_registers *registers = zf_memory_atp_registers(endpoint);
    struct zf_worker *worker = exchange->worker;
    struct zf_ldm_request request = {.header = exchange->header};
    struct zf_reply reply;

    if (!zf_atp_parse_request(exchange->flags, exchange->body, &request.address, &request.rkey))
        return ZF_DROP_MALFORMED;

    struct zf_atp_holder holder = {.order = zf_order_from(exchange, &request)};
    enum zf_drop drop = translate(endpoint, &holder.order.buffer, &holder.page);
    if (drop || (drop = zf_reply_open(worker, &exchange->back, &reply)))
        return drop;

    uint16_t lifetime = registers->lifetime;
    holder.expiry = worker->now + lifetime * ZF_MILLISECOND;
    if (lifetime && may_invalidate(endpoint, exchange->back.requester) &&
        remember(&zf_mover_at(worker, exchange->packet->iface)->holders, holder, worker->now))
        holder.page.lifetime = lifetime;
    zf_count(&registers->counts.translations, 1);
    exchange->later = true;
    zf_reply_send(worker, &reply,
                  zf_atp_build_page(worker->scratch, reply.header, zf_reply_next_header(&reply),
                                    &holder.page));
    return ZF_DROP_NONE;
}

const struct zf_service zf_translation_service = {
    .ocl = ZF_OCL_CTXID,
    .opcodes = 1U << ZF_OP_TRANSLATION_REQ,
    .repeatable = true,
    .execute = execute,
};

static void send_invalidation(struct zf_worker *worker, struct zf_atp_holder *holder)
{
    struct zf_endpoint *endpoint = holder->order.back.endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t peer = holder->order.back.requester;
    struct zf_egress egress = zf_endpoint_route(worker->ifaces, endpoint, settings, peer, 0, 0);
    struct zf_header header =
        zf_header_towards(settings, peer, zf_endpoint_peer(endpoint, peer).akey, egress.vc);
    struct zf_atp_invalidation range = {holder->page.address, holder->page.size, holder->cookie};

    header.opcode = ZF_OP_INVALIDATE_REQ;
    header.tag = holder->cookie % ZF_TAG_COUNT;
    holder->repeat_at = worker->now + (FIRST_REPEAT << holder->tries);
    holder->tries += holder->tries < DOUBLINGS_MAX;
    if (!may_invalidate(endpoint, peer))
        zf_originate_dropped(worker, endpoint->first_iface, ZF_DROP_UNSUPPORTED_OPCODE);
    else if (egress.drop)
        zf_originate_dropped(worker, endpoint->first_iface, egress.drop);
    else
        zf_originate(worker, zf_atp_build_invalidation(worker->scratch, header, &range),
                     egress.iface, egress.link);
}

static void compare_with_tables(struct zf_atp_holders *holders, struct zf_atp_holder *holder,
                                uint64_t now)
{
    struct zf_endpoint *endpoint = holder->order.back.endpoint;
    struct zf_atp_page page = {0};

    if (!translate(endpoint, &holder->order.buffer, &page) && is_same_page(&page, &holder->page))
        return;
    holder->repeat_at = now;
    holder->cookie = ++holders->cookies;
    zf_count(&zf_memory_atp_registers(endpoint)->counts.invalidations, 1);
}

unsigned zf_atp_holders_review(struct zf_atp_holders *holders, struct zf_worker *worker)
{
    bool tables_changed = holders->generation != worker->generation;
    unsigned sent = 0;

    if (!holders->count || (!tables_changed && worker->now < holders->due))
        return 0;
    holders->generation = worker->generation;
    holders->due = worker->now + REVIEW_PERIOD;
    for (unsigned i = holders->count; i-- > 0;) {
        struct zf_atp_holder *holder = &holders->items[i];

        if (worker->now >= holder->expiry || !zf_order_stands(worker, &holder->order)) {
            *holder = holders->items[--holders->count];
            continue;
        }
        if (!holder->repeat_at)
            compare_with_tables(holders, holder, worker->now);
        if (holder->repeat_at && holder->repeat_at <= worker->now && sent < ZF_MOVER_BUDGET) {
            send_invalidation(worker, holder);
            sent++;
        }
        holders->due = ZF_MIN(holders->due, holder->repeat_at ? holder->repeat_at : holder->expiry);
    }
    return sent;
}

static enum zf_drop take_confirmation(struct zf_worker *worker, struct zf_endpoint *endpoint,
                                      const struct zf_packet *packet)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_atp_holders *holders = &zf_mover_at(worker, packet->iface)->holders;
    uint32_t peer = zf_packet_peer(packet->bytes, settings->sid);
    struct zf_atp_invalidation range;
    struct zf_header header;
    const uint8_t *next_header;

    if (!zf_atp_parse_invalidation(zf_body_open(packet->bytes, packet->size, &header, &next_header),
                                   &range))
        return ZF_DROP_MALFORMED;
    if (settings->check_akey && header.akey != zf_endpoint_peer(endpoint, peer).akey)
        return ZF_DROP_BAD_AKEY;
    for (unsigned i = 0; i < holders->count; i++) {
        struct zf_atp_holder *holder = &holders->items[i];

        if (holder->repeat_at && holder->cookie == range.cookie &&
            holder->order.back.endpoint == endpoint && holder->order.back.requester == peer) {
            *holder = holders->items[--holders->count];
            return ZF_DROP_NONE;
        }
    }
    return ZF_DROP_STALE_RESPONSE;
}

const struct zf_service zf_invalidated_service = {
    .ocl = ZF_OCL_CTXID,
    .opcodes = 1U << ZF_OP_INVALIDATE_RSP,
    .take = take_confirmation,
};
