#include "dataplane/endpoint/atp_cache.h"

#include "base/host_translation.h"

/* In the detail's `state`. */
enum {
    SPAN,          /* of the bridge's own page */
    INVALIDATIONS, /* that the cache had had when the request was first sent */
    ASKED_AT,
};

struct zf_atp_registers *zf_bridge_atp_registers(struct zf_endpoint *bridge)
{
    return &ZF_CONTAINER(bridge, struct zf_bridge, endpoint)->atc->registers;
}

static enum zf_host_status prepare(struct zf_bridge *bridge ZF_UNUSED,
                                   struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    return operation->size != sizeof(struct zf_host_translation) || operation->persistent ||
                   detail->submission.argument & ~ZF_HOST_TRANSLATE_FRESH
               ? ZF_HOST_INVALID
               : ZF_HOST_OK;
}

/* `size` counts the answer's bytes, which must make one request whatever is left of the page. */
static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    zf_operation_detail(bridge, operation)->state[SPAN] = page->span;
    page->span = operation->size;
    return page->address % ZF_HOST_TRANSLATE_ALIGN ? ZF_HOST_MISALIGNED : ZF_HOST_OK;
}

static bool covers(const struct zf_atp_page *page, uint64_t address)
{
    return address - page->address < page->size;
}

static void deliver(const struct zf_bridge *bridge, struct zf_operation *operation,
                    const struct zf_atp_page *page, uint64_t address, bool cached)
{
    uint64_t skipped = address - page->address;
    struct zf_host_translation answer = {
        .media_address = page->media_address + skipped,
        .span = ZF_MIN(page->size - skipped, zf_operation_detail(bridge, operation)->state[SPAN]),
        .sid = zf_peer_is_abroad(operation->peer) ? zf_peer_sid(operation->peer)
                                                  : zf_endpoint_settings(&bridge->endpoint)->sid,
        .cid = zf_peer_cid(operation->peer),
        .writable = page->writable,
        .cached = cached,
    };

    memcpy(operation->data, &answer, sizeof(answer));
}

static struct zf_atc_entry *find_entry(struct zf_atc *atc, uint32_t peer, uint32_t rkey,
                                       uint64_t address)
{
    for (unsigned i = 0; i < ZF_MIN(atc->filled, (unsigned)ZF_ATC_ENTRIES); i++) {
        struct zf_atc_entry *entry = &atc->entries[i];

        if (entry->expiry && entry->peer == peer && entry->rkey == rkey &&
            covers(&entry->page, address))
            return entry;
    }
    return NULL;
}

/* The bridge's own checks have been made, so a page or a key that it has lost finds nothing. */
static bool admit(struct zf_bridge *bridge, struct zf_operation *operation,
                  const struct zf_translation *page, uint64_t now)
{
    struct zf_atc *atc = bridge->atc;
    struct zf_operation_detail *detail = zf_operation_detail(bridge, operation);
    const struct zf_atc_entry *entry =
        find_entry(atc, operation->peer, page->pte->rkey, page->address);

    detail->state[INVALIDATIONS] = atc->registers.counts.invalidations;
    detail->state[ASKED_AT] = now;
    if (!entry || now >= entry->expiry || entry->flushes != atc->registers.flushes ||
        entry->incarnation != zf_bridge_stream(bridge, operation->peer)->incarnation ||
        detail->submission.argument & ZF_HOST_TRANSLATE_FRESH)
        return true;
    deliver(bridge, operation, &entry->page, page->address, true);
    zf_count(&atc->registers.counts.cache_hits, 1);
    operation->result.incarnation = entry->incarnation;
    operation->sent = operation->size;
    return false;
}

static size_t build(uint8_t *out, const struct zf_outgoing *request)
{
    return zf_atp_build_request(out, request->header, request->next_header,
                                request->flight->address, request->flight->rkey);
}

/* An invalidation may have overtaken the response that it is about. */
static void remember(const struct zf_incoming *incoming, const struct zf_atp_page *page)
{
    struct zf_atc *atc = incoming->bridge->atc;
    const struct zf_flight *flight = incoming->flight;
    const uint64_t *state = incoming->detail->state;
    uint32_t peer = incoming->operation->peer, most = atc->registers.lifetime;
    struct zf_atc_entry *entry = find_entry(atc, peer, flight->rkey, flight->address);

    if (entry)
        entry->expiry = 0;
    if (state[INVALIDATIONS] != atc->registers.counts.invalidations || flight->rekeyed ||
        !page->lifetime || !most)
        return;
    if (!entry)
        entry = &atc->entries[atc->filled++ % ZF_ATC_ENTRIES];
    if (atc->filled == 2 * ZF_ATC_ENTRIES)
        atc->filled = ZF_ATC_ENTRIES;
    *entry = (struct zf_atc_entry){
        .page = *page,
        .expiry = state[ASKED_AT] + ZF_MIN((uint32_t)page->lifetime, most) * ZF_MILLISECOND,
        .peer = peer,
        .rkey = flight->rkey,
        .incarnation = incoming->stream->incarnation,
        .flushes = atc->registers.flushes,
    };
}

static enum zf_progress take_page(const struct zf_incoming *incoming)
{
    const struct zf_header *header = &incoming->response->header;
    struct zf_atp_page page;

    if (header->ocl != ZF_OCL_CTXID || header->opcode != ZF_OP_TRANSLATION_RSP ||
        !zf_atp_parse_page(zf_packet_flags(incoming->packet), incoming->body, &page) ||
        !covers(&page, incoming->flight->address))
        return ZF_PROGRESS_MISFIT;
    deliver(incoming->bridge, incoming->operation, &page, incoming->flight->address, false);
    remember(incoming, &page);
    zf_count(&incoming->bridge->atc->registers.counts.translations, 1);
    return ZF_PROGRESS_DONE;
}

const struct zf_request_kind zf_translate_kind = {
    .ocl = ZF_OCL_CTXID,
    .opcode = ZF_OP_TRANSLATION_REQ,
    .prepare = prepare,
    .locate = locate,
    .admit = admit,
    .build = build,
    .take = take_page,
};

static enum zf_drop invalidate(struct zf_exchange *exchange)
{
    struct zf_atc *atc = ZF_CONTAINER(exchange->back.endpoint, struct zf_bridge, endpoint)->atc;
    struct zf_atp_invalidation range;

    if (!zf_atp_parse_invalidation(exchange->body, &range))
        return ZF_DROP_MALFORMED;
    for (unsigned i = 0; i < ZF_MIN(atc->filled, (unsigned)ZF_ATC_ENTRIES); i++) {
        struct zf_atc_entry *entry = &atc->entries[i];

        if (entry->peer == exchange->back.requester &&
            (covers(&entry->page, range.address) ||
             entry->page.address - range.address < range.size))
            entry->expiry = 0;
    }
    zf_count(&atc->registers.counts.invalidations, 1);
    return ZF_DROP_NONE;
}

static size_t build_confirmation(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                                 uint64_t value ZF_UNUSED)
{
    struct zf_atp_invalidation range = {0};
    struct zf_header header;
    const uint8_t *next_header;

    zf_atp_parse_invalidation(zf_body_open(request, zf_packet_size(request), &header, &next_header),
                              &range);
    header = reply->header;
    header.opcode = ZF_OP_INVALIDATE_RSP;
    return zf_atp_build_invalidation(out, header, &range);
}

const struct zf_service zf_invalidate_service = {
    .ocl = ZF_OCL_CTXID,
    .opcodes = 1U << ZF_OP_INVALIDATE_REQ,
    .repeatable = true,
    .execute = invalidate,
    .build = build_confirmation,
};
