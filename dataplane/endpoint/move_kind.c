#include "dataplane/endpoint/move_kind.h"

#include "dataplane/endpoint/request_kind.h"
#include "dataplane/wire/ldm.h"

/* In the detail's `state`: the other memory that was last told of, and its incarnation. */
enum {
    FAR_MEMORY,
    FAR_INCARNATION
};

static enum zf_host_status prepare(struct zf_bridge *bridge ZF_UNUSED,
                                   struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    uint64_t first = operation->address, second = detail->submission.second_address;

    if (operation->persistent || second > UINT64_MAX - (operation->size - 1) ||
        ZF_MAX(first, second) - ZF_MIN(first, second) < operation->size)
        return ZF_HOST_INVALID;
    /* From here on, the second buffer is the one that is not in the memory that is asked. */
    if (detail->opcode == ZF_OP_BUFFER_PUT) {
        operation->address = second;
        detail->submission.second_address = first;
    }
    return ZF_HOST_OK;
}

static uint32_t memory_of(const struct zf_bridge *bridge, const struct zf_pte *pte)
{
    return zf_gcid(pte->subnet ? pte->subnet - 1 : zf_endpoint_settings(&bridge->endpoint)->sid,
                   pte->destination);
}

/* The checks that the bridge would make before it asked the other memory itself. */
static enum zf_host_status find_second(const struct zf_bridge *bridge,
                                       const struct zf_operation_detail *detail, uint32_t offset,
                                       struct zf_translation *page)
{
    const struct zf_endpoint *endpoint = &bridge->endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);

    *page = zf_zmmu_translate(&endpoint->zmmu, detail->submission.second_address + offset);
    if (!page->pte)
        return ZF_HOST_UNMAPPED;

    struct zf_peer_policy peer =
        zf_endpoint_peer(endpoint, zf_peer_id(memory_of(bridge, page->pte), settings->sid));
    if (page->pte->control ||
        !zf_repertoire_has(&settings->requests[peer.opcode_set], detail->ocl, detail->opcode))
        return ZF_HOST_OPCODE_OFF;
    if (peer.access == ZF_ACCESS_NONE ||
        (peer.access == ZF_ACCESS_RKEY_REQUIRED && page->pte->rkey == ZF_RKEY_DEFAULT))
        return ZF_HOST_NOT_PERMITTED;
    return zf_endpoint_may_send(endpoint, page->pte) ? ZF_HOST_OK : ZF_HOST_FOREIGN_DOMAIN;
}

static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    struct zf_translation second;
    enum zf_host_status status =
        find_second(bridge, zf_operation_detail(bridge, operation), operation->sent, &second);

    page->span = ZF_MIN(page->span, second.span);
    return status;
}

/* A repeat whose second page has gone must still end the order, so it asks with a dead key. */
static size_t build(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_flight *flight = outgoing->flight;
    struct zf_translation second;
    struct zf_ldm_request request = {
        .header = outgoing->header,
        .address = flight->address,
        .rkey = ZF_RKEY_NO_ACCESS,
        .has_rkey = true,
        .two_buffers = true,
        .size = flight->size,
        .other = ZF_GCID_NONE,
        .other_rkey = ZF_RKEY_NO_ACCESS,
        .next_header = outgoing->next_header,
    };

    if (find_second(outgoing->bridge, outgoing->detail, flight->offset, &second) == ZF_HOST_OK &&
        second.span >= flight->size) {
        request.rkey = flight->rkey;
        request.has_rkey = flight->rkey != ZF_RKEY_DEFAULT;
        request.other = memory_of(outgoing->bridge, second.pte);
        request.other_rkey = second.pte->rkey;
        request.other_address = second.address;
    }
    return zf_ldm_build_request(out, &request);
}

static enum zf_progress take(const struct zf_incoming *incoming)
{
    const struct zf_response *report = incoming->response;
    uint64_t *state = incoming->detail->state;
    struct zf_translation second;

    if (report->size != sizeof(uint32_t))
        return ZF_PROGRESS_MISFIT;
    if (find_second(incoming->bridge, incoming->detail, incoming->flight->offset, &second))
        return ZF_PROGRESS_DONE;

    uint32_t memory = memory_of(incoming->bridge, second.pte);
    uint32_t incarnation = zf_load32(report->payload);
    if (state[FAR_MEMORY] == memory && state[FAR_INCARNATION] &&
        state[FAR_INCARNATION] != incarnation && !incoming->operation->result.status) {
        incoming->operation->result.reason = ZF_REASON_ABORT_TRANSITION;
        zf_operation_fail(incoming->operation, ZF_HOST_REFUSED, 0);
    }
    state[FAR_MEMORY] = memory;
    state[FAR_INCARNATION] = incarnation;
    return ZF_PROGRESS_DONE;
}

#define MOVE_KIND(code)                                                                     \
    {                                                                                       \
        .ocl = ZF_OCL_LDM1, .opcode = (code), .no_data = true, .exactly_once = true,        \
        .patient = true, .piece = ZF_BUFFER_MOVE_MAX, .prepare = prepare, .locate = locate, \
        .build = build, .take = take                                                        \
    }

const struct zf_request_kind zf_buffer_put_kind = MOVE_KIND(ZF_OP_BUFFER_PUT);
const struct zf_request_kind zf_buffer_get_kind = MOVE_KIND(ZF_OP_BUFFER_GET);
