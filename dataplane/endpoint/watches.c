/*
 * Lightweight notifications at the bridge. An LN Read gives a line's bytes, and asks the memory to
 * say when they change. A notification only makes the bridge read again, as it does at each tick
 * anyway. So one that is lost costs time, and one that is false costs a read.
 */
#include "dataplane/endpoint/signals.h"

/* In the detail's `state`. */
enum {
    RESTING,  /* it has its answer, and waits for a notification or the tick */
    NOTIFIED, /* one came since it last began to read */
};

static enum zf_host_status prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    if (detail->submission.operands[0] >=
        bridge->seating->seats[operation->seat]->session.data_size)
        return ZF_HOST_INVALID;
    return operation->address % ZF_WATCH_LINE + operation->size > ZF_WATCH_LINE ? ZF_HOST_MISALIGNED
                                                                                : ZF_HOST_OK;
}

static size_t build(uint8_t *out, const struct zf_outgoing *request)
{
    const struct zf_flight *flight = request->flight;
    struct zf_line_read read = {flight->address, flight->rkey, flight->operation, flight->size};

    return zf_line_read_build(out, &request->header, request->next_header, &read);
}

static void read_again(struct zf_bridge *bridge, struct zf_operation *operation)
{
    uint64_t *state = zf_operation_detail(bridge, operation)->state;

    operation->waiting -= state[RESTING];
    operation->sent = state[RESTING] = state[NOTIFIED] = 0;
    zf_operation_resume(bridge, operation);
}

static enum zf_progress take_line(const struct zf_incoming *incoming)
{
    struct zf_operation *operation = incoming->operation;
    struct zf_operation_detail *detail = incoming->detail;
    const volatile uint8_t *buffer =
        incoming->bridge->seating->seats[operation->seat]->session.data;

    if (incoming->response->size != operation->size)
        return ZF_PROGRESS_MISFIT;
    if (buffer[detail->submission.operands[0]]) {
        operation->result.done = 0;
    } else if (memcmp(operation->data, incoming->response->payload, operation->size) != 0) {
        memcpy(operation->data, incoming->response->payload, operation->size);
    } else if (detail->state[NOTIFIED]) {
        read_again(incoming->bridge, operation);
    } else {
        detail->state[RESTING] = 1;
        operation->waiting++;
        zf_signals_arm(incoming->bridge, incoming->now);
    }
    return ZF_PROGRESS_DONE;
}

const struct zf_request_kind zf_watch_kind = {
    .ocl = ZF_OCL_CORE64,
    .opcode = ZF_OP_LN_READ,
    .prepare = prepare,
    .build = build,
    .take = take_line,
};

static bool is_watch(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    return operation->ticket && operation->opcode == ZF_OPERATION_OF_KIND &&
           zf_operation_detail(bridge, operation)->kind == &zf_watch_kind;
}

void zf_watches_renew(struct zf_bridge *bridge)
{
    for (unsigned i = 0; i < bridge->operations_used; i++)
        if (is_watch(bridge, &bridge->tables->operations[i]) &&
            bridge->tables->details[i].state[RESTING])
            read_again(bridge, &bridge->tables->operations[i]);
}

static enum zf_drop take_notification(struct zf_worker *worker ZF_UNUSED,
                                      struct zf_endpoint *endpoint, const struct zf_packet *packet)
{
    struct zf_bridge *bridge = ZF_CONTAINER(endpoint, struct zf_bridge, endpoint);
    enum zf_drop drop = zf_service_screen(endpoint, packet->bytes, true);
    struct zf_header header;
    const uint8_t *next_header;
    uint32_t cookie;

    if (drop)
        return drop;
    if (!zf_notification_parse(zf_body_open(packet->bytes, packet->size, &header, &next_header),
                               &cookie))
        return ZF_DROP_MALFORMED;

    struct zf_operation *operation = &bridge->tables->operations[cookie % ZF_OPERATIONS_MAX];
    if (!is_watch(bridge, operation) ||
        operation->peer != zf_header_peer(&header, zf_endpoint_settings(endpoint)->sid))
        return ZF_DROP_STALE_RESPONSE;

    uint64_t *state = zf_operation_detail(bridge, operation)->state;
    state[NOTIFIED] = 1;
    if (state[RESTING])
        read_again(bridge, operation);
    return ZF_DROP_NONE;
}

const struct zf_service zf_notification_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_LN_NOTIFICATION,
    .take = take_notification,
};
