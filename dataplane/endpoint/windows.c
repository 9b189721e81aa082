#include "dataplane/endpoint/windows.h"

#include "dataplane/endpoint/signals.h"

enum {
    SEAT_BITS = 6,
    SESSION_CHANNELS = 1 << (ZF_IO_CHANNEL_BITS - 1), /* the well-known ones lie below */
};

_Static_assert(1 << SEAT_BITS == ZF_BRIDGE_SESSIONS_MAX, "a channel names a seat");

/* The ticket keeps a seat's next session from what was meant for the last. */
static uint32_t channel_of(const struct zf_bridge *bridge, unsigned seat)
{
    uint64_t turn = bridge->epoch + bridge->seating->tickets[seat];

    return SESSION_CHANNELS | (uint32_t)((turn << SEAT_BITS | seat) % SESSION_CHANNELS);
}

static enum zf_host_status pin(struct zf_operation_detail *detail)
{
    if (detail->submission.second_address > ZF_ENDPOINT_IFACES_MAX)
        return ZF_HOST_INVALID;
    detail->by = detail->submission.second_address;
    return ZF_HOST_OK;
}

enum zf_host_status zf_channel_prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                       struct zf_operation_detail *detail)
{
    uint32_t context = detail->submission.argument;

    if (!zf_context_is_io(context))
        return ZF_HOST_OK;
    if (detail->submission.op != ZF_HOST_RECEIVE)
        return pin(detail);
    return context == zf_io_context(ZF_IO_AGENT_CHANNEL) ||
                   context == zf_io_context(channel_of(bridge, operation->seat))
               ? ZF_HOST_OK
               : ZF_HOST_IN_USE;
}

/* The host's side */

static bool expose(struct zf_worker *worker ZF_UNUSED, struct zf_bridge *bridge,
                   struct zf_operation *operation)
{
    const uint64_t *operands = zf_operation_detail(bridge, operation)->submission.operands;
    struct zf_exposure *window = &bridge->signals->windows[operation->seat];

    *window = (struct zf_exposure){operation->ticket, operands[0],           operation->data,
                                   operation->size,   (uint32_t)operands[1], window->rkey};
    operation->result.value = channel_of(bridge, operation->seat);
    operation->sent = operation->size;
    return true;
}

const struct zf_request_kind zf_expose_kind = {.advance = expose};

static enum zf_drop find_bytes(const struct zf_bridge *bridge, const struct zf_request *request,
                               uint8_t **bytes)
{
    const struct zf_context_grant *grant =
        zf_context_admit(bridge, ZF_IO_CONTEXT, &request->header);
    uint64_t channel = request->address >> 32;
    uint32_t offset = (uint32_t)request->address;
    unsigned seat = channel % ZF_BRIDGE_SESSIONS_MAX;
    const struct zf_exposure *window = &bridge->signals->windows[seat];

    if (!grant)
        return ZF_DROP_NO_CONTEXT;
    /* A unit learns in this way that a program has gone, so it is no violation. */
    if (channel != channel_of(bridge, seat) || window->ticket != bridge->seating->tickets[seat] ||
        !window->rkey ||
        (request->has_rkey && request->rkey == window->former_rkey &&
         request->rkey != window->rkey))
        return ZF_DROP_WINDOW_CLOSED;
    if (request->rkey != window->rkey || grant->serial != window->serial)
        return ZF_DROP_BAD_RKEY;
    if (offset > window->size || request->size > window->size - offset)
        return ZF_DROP_BAD_ADDRESS;
    *bytes = window->data + offset;
    return ZF_DROP_NONE;
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    const struct zf_bridge *bridge =
        ZF_CONTAINER(exchange->back.endpoint, struct zf_bridge, endpoint);
    struct zf_request request;
    uint8_t *bytes;

    if (!zf_core64_parse_request(exchange->packet->bytes, exchange->packet->size, &request))
        return ZF_DROP_MALFORMED;
    if (request.unsupported)
        return ZF_DROP_UNSUPPORTED_OPCODE;

    enum zf_drop drop = find_bytes(bridge, &request, &bytes);
    if (drop == ZF_DROP_WINDOW_CLOSED)
        exchange->reason = ZF_REASON_INV_ACC_PERM;
    if (drop)
        return drop;
    if (request.header.opcode == ZF_OP_WRITE)
        memcpy(bytes, request.payload, request.size);
    else
        exchange->value = (uintptr_t)bytes;
    return ZF_DROP_NONE;
}

static size_t build_data(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                         uint64_t bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the pointer that execute() found. */
    const uint8_t *payload = (const uint8_t *)(uintptr_t)bytes;

    return zf_reply_build_data(out, reply, payload, zf_packet_flags(request) >> 23);
}

const struct zf_service zf_window_read_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_READ,
    .repeatable = true,
    .retraces = true,
    .for_io = true,
    .execute = execute,
    .build = build_data,
};

const struct zf_service zf_window_write_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_WRITE,
    .retraces = true,
    .for_io = true,
    .execute = execute,
};

/* The unit's side */

static enum zf_host_status prepare(struct zf_bridge *bridge ZF_UNUSED,
                                   struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    detail->submission.argument = ZF_IO_CONTEXT;
    return operation->persistent ? ZF_HOST_INVALID : pin(detail);
}

static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    enum zf_host_status status = zf_context_locate(bridge, operation, page);

    bridge->signals->aim.rkey = zf_operation_detail(bridge, operation)->submission.operands[1];
    page->address = operation->address + operation->sent;
    return status;
}

static size_t build_request(uint8_t *out, const struct zf_outgoing *outgoing)
{
    struct zf_request request = zf_request_of(outgoing);

    request.payload = outgoing->operation->data + outgoing->flight->offset;
    return zf_core64_build_request(out, &request);
}

static enum zf_progress take_data(const struct zf_incoming *incoming)
{
    const struct zf_response *response = incoming->response;

    if (response->header.ocl != ZF_OCL_CORE64 || response->size != incoming->flight->size)
        return ZF_PROGRESS_MISFIT;
    memcpy(incoming->operation->data + incoming->flight->offset, response->payload, response->size);
    return ZF_PROGRESS_DONE;
}

/* The host draws the keys, so they are in no domain of the manager's. */
const struct zf_request_kind zf_peer_read_kind = {
    .ocl = ZF_OCL_CORE64,
    .opcode = ZF_OP_READ,
    .keyless = true,
    .prepare = prepare,
    .locate = locate,
    .build = build_request,
    .take = take_data,
};

/* A late copy of a write could land in a buffer that the host has used anew. */
const struct zf_request_kind zf_peer_write_kind = {
    .ocl = ZF_OCL_CORE64,
    .opcode = ZF_OP_WRITE,
    .keyless = true,
    .exactly_once = true,
    .prepare = prepare,
    .locate = locate,
    .build = build_request,
};
