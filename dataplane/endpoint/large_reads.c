/* A memory answers one large read with a response for each piece, each with a Reason of its own. */
#include "dataplane/endpoint/mover.h"

/* One whose key is wrong is counted as dropped, but each piece is still told so. */
static enum zf_drop accept_read(struct zf_exchange *exchange)
{
    struct zf_mover *mover = zf_mover_at(exchange->worker, exchange->packet->iface);
    struct zf_ldm_request request;

    if (!zf_ldm_parse_request(exchange->packet->bytes, exchange->packet->size, &request))
        return ZF_DROP_MALFORMED;

    struct zf_move_order order = zf_order_from(exchange, &request);
    enum zf_drop drop = zf_user_check(order.back.endpoint, order.buffer.user, request.rkey, true);
    if (drop)
        return drop;
    if (mover->reads_taken - mover->reads_done == ZF_LARGE_READS_MAX) {
        exchange->reason = ZF_REASON_RESP_NOT_READY0;
        return ZF_DROP_MOVER_BUSY;
    }
    mover->reads[mover->reads_taken++ % ZF_LARGE_READS_MAX] = order;
    exchange->later = true;
    return zf_buffer_check(order.back.endpoint, &order.buffer, true);
}

const struct zf_service zf_large_read_service = {
    .ocl = ZF_OCL_LDM1,
    .opcodes = 1U << ZF_OP_LARGE_READ,
    .repeatable = true,
    .execute = accept_read,
};

static void send_piece(struct zf_worker *worker, struct zf_move_order *order,
                       const struct zf_reply *reply)
{
    uint64_t address = order->buffer.address;
    unsigned piece = (address % ZF_PAYLOAD_MAX + order->sent) / ZF_PAYLOAD_MAX;
    unsigned size = zf_piece_size(address + order->sent, order->size - order->sent);
    struct zf_response response = {reply->header, .next_header = zf_reply_next_header(reply)};
    uint8_t spare[ZF_PAYLOAD_MAX];
    enum zf_drop drop = zf_buffer_load(order->back.endpoint, &order->buffer, order->sent, size,
                                       &response.payload, spare);

    response.reason = zf_refusal_for(drop);
    response.size = drop ? 0 : size;
    zf_reply_send(worker, reply, zf_ldm_build_response(worker->scratch, &response, piece));
    order->sent += size;
}

/* Returns how many pieces it sent. What it cannot send, the requester asks for again. */
static unsigned advance(struct zf_worker *worker, struct zf_move_order *order, unsigned budget)
{
    struct zf_reply reply;
    unsigned count = 0;

    if (!zf_order_stands(worker, order)) {
        order->sent = order->size;
        return 1;
    }
    if (zf_reply_open(worker, &order->back, &reply)) {
        zf_originate_dropped(worker, order->iface, reply.egress.drop);
        order->sent = order->size;
        return 1;
    }
    for (; order->sent < order->size && count < budget; count++)
        send_piece(worker, order, &reply);
    return count;
}

unsigned zf_large_reads_run(struct zf_mover *mover, struct zf_worker *worker)
{
    unsigned work = 0;

    while (mover->reads_done != mover->reads_taken && work < ZF_MOVER_BUDGET) {
        struct zf_move_order *order = &mover->reads[mover->reads_done % ZF_LARGE_READS_MAX];

        work += advance(worker, order, ZF_MOVER_BUDGET - work);
        mover->reads_done += order->sent == order->size;
    }
    return work;
}
