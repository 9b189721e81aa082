/*
 * The Buffer Puts and Gets that reach a memory: orders, and the pieces that other memories move.
 * A piece needs the rights of both its sender and the requester that it names, so that nobody gains
 * anything by naming another, or by having a memory act for them.
 */
#include "dataplane/endpoint/mover.h"

static bool parse(const struct zf_exchange *exchange, struct zf_ldm_request *request)
{
    return zf_ldm_parse_request(exchange->packet->bytes, exchange->packet->size, request);
}

/* Among tenants, Access Key 0 is what a memory has for those that it does not know. */
static bool is_stranger(const struct zf_exchange *exchange, uint32_t peer)
{
    return exchange->settings->check_akey && exchange->header.akey &&
           !zf_endpoint_peer(exchange->back.endpoint, peer).akey;
}

/* An order is forgotten if its link goes down, and its repeat then starts it again. */
static bool is_in_hand(const struct zf_mover *mover, const struct zf_exchange *exchange)
{
    const struct zf_return *back = &exchange->back;
    uint64_t index = back->record->values[back->sequence.number % ZF_SEQUENCE_WINDOW];
    const struct zf_move *move = &mover->moves[index % ZF_MOVES_MAX];

    return move->lane && move->order.back.record == back->record &&
           move->order.back.sequence.number == back->sequence.number &&
           zf_order_stands(exchange->worker, &move->order);
}

static enum zf_drop check_other_memory(struct zf_exchange *exchange, const struct zf_move *move,
                                       uint32_t peer)
{
    struct zf_endpoint *endpoint = exchange->back.endpoint;
    const struct zf_endpoint_settings *settings = exchange->settings;
    struct zf_peer_policy policy = zf_endpoint_peer(endpoint, peer);

    if (peer == settings->cid)
        return zf_buffer_check(endpoint, &move->far, move->opcode == ZF_OP_BUFFER_GET);
    if (!zf_endpoint_row(endpoint, peer) || is_stranger(exchange, peer) ||
        policy.access == ZF_ACCESS_NONE) {
        exchange->reason = ZF_REASON_PKT_EXE_ABORT;
        return ZF_DROP_NO_ROUTE;
    }
    return zf_repertoire_has(&settings->requests[policy.opcode_set], ZF_OCL_LDM1, move->opcode)
               ? ZF_DROP_NONE
               : ZF_DROP_UNSUPPORTED_OPCODE;
}

static enum zf_drop accept_order(struct zf_exchange *exchange)
{
    struct zf_mover *mover = zf_mover_at(exchange->worker, exchange->packet->iface);
    struct zf_ldm_request request;

    if (!parse(exchange, &request))
        return ZF_DROP_MALFORMED;
    if (exchange->repeated && is_in_hand(mover, exchange)) {
        exchange->reason = ZF_REASON_RESP_NOT_READY1;
        return ZF_DROP_DUPLICATE_REQUEST;
    }

    struct zf_move move = {.order = zf_order_from(exchange, &request),
                           .opcode = request.header.opcode};
    uint32_t peer = zf_peer_id(request.other, exchange->settings->sid);
    move.far =
        (struct zf_buffer){request.other_address, request.other_rkey, move.order.buffer.user};

    enum zf_drop drop = zf_buffer_check(exchange->back.endpoint, &move.order.buffer,
                                        move.opcode == ZF_OP_BUFFER_PUT);
    if (drop || (drop = check_other_memory(exchange, &move, peer)))
        return drop;

    const struct zf_move *begun = zf_move_begin(mover, &move, peer, exchange->worker->now);
    if (!begun) {
        exchange->reason = ZF_REASON_RESP_NOT_READY0;
        return ZF_DROP_MOVER_BUSY;
    }
    exchange->value = begun - mover->moves;
    exchange->later = true;
    return ZF_DROP_NONE;
}

/* Leaves the named requester's R-Key and permits to the access itself. */
static enum zf_drop open_piece(const struct zf_exchange *exchange, struct zf_ldm_request *request,
                               struct zf_buffer *buffer)
{
    const struct zf_endpoint *endpoint = exchange->back.endpoint;
    const struct zf_permits *permits = zf_endpoint_permits(endpoint);
    uint32_t sender = zf_header_source(&exchange->header, exchange->settings->sid);
    bool is_read = exchange->header.opcode == ZF_OP_BUFFER_GET;

    if (!parse(exchange, request))
        return ZF_DROP_MALFORMED;
    *buffer = (struct zf_buffer){request->address, request->rkey, request->other};

    uint32_t user = zf_peer_id(request->other, exchange->settings->sid);
    if (is_stranger(exchange, user))
        return ZF_DROP_PEER_NOT_PERMITTED;
    if (!zf_repertoire_has(&exchange->settings->serves[zf_endpoint_peer(endpoint, user).opcode_set],
                           ZF_OCL_LDM1, exchange->header.opcode))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (!zf_permits_allow(permits, sender, request->address, is_read) ||
        !zf_permits_allow(permits, sender, request->address + request->size - 1, is_read))
        return ZF_DROP_NOT_GRANTED;

    enum zf_drop drop = zf_user_check(endpoint, sender, request->rkey, is_read);
    return drop ? drop : zf_user_check(endpoint, request->other, request->rkey, is_read);
}

static enum zf_drop put_piece(struct zf_exchange *exchange)
{
    struct zf_ldm_request request;
    struct zf_buffer buffer;
    enum zf_drop drop = open_piece(exchange, &request, &buffer);

    return drop ? drop
                : zf_buffer_store(exchange->back.endpoint, &buffer, 0, request.size,
                                  request.payload);
}

static enum zf_drop get_piece(struct zf_exchange *exchange)
{
    struct zf_ldm_request request;
    struct zf_buffer buffer;
    struct zf_reply reply;
    const uint8_t *bytes = NULL;
    uint8_t spare[ZF_PAYLOAD_MAX];
    enum zf_drop drop = open_piece(exchange, &request, &buffer);

    if (!drop)
        drop = zf_buffer_load(exchange->back.endpoint, &buffer, 0, request.size, &bytes, spare);
    if (drop || (drop = zf_reply_open(exchange->worker, &exchange->back, &reply)))
        return drop;
    zf_reply_send(exchange->worker, &reply,
                  zf_reply_build_data(exchange->worker->scratch, &reply, bytes, request.size));
    exchange->later = true; /* so that no acknowledgement follows */
    return ZF_DROP_NONE;
}

static struct zf_duplicates *record_for(struct zf_endpoint *endpoint, const uint8_t *packet)
{
    uint32_t peer = zf_packet_peer(packet, zf_endpoint_settings(endpoint)->sid);

    return zf_peer_is_abroad(peer) ? zf_endpoint_record(endpoint, peer)
                                   : &zf_memory_of(endpoint)->duplicates[peer];
}

static enum zf_drop take(struct zf_worker *worker, struct zf_endpoint *endpoint,
                         const struct zf_packet *packet)
{
    static const struct zf_service order = {
        .sees_repeats = true, .execute = accept_order, .build = zf_move_build_report};
    static const struct zf_service put = {.execute = put_piece};
    static const struct zf_service get = {.repeatable = true, .execute = get_piece};
    const struct zf_service *piece =
        zf_packet_opcode(packet->bytes) == ZF_OP_BUFFER_PUT ? &put : &get;

    return zf_serve(worker, endpoint,
                    zf_packet_flags(packet->bytes) & ZF_FLAG_TWO_BUFFERS ? &order : piece,
                    record_for(endpoint, packet->bytes), packet);
}

const struct zf_service zf_buffer_service = {
    .ocl = ZF_OCL_LDM1,
    .opcodes = 1U << ZF_OP_BUFFER_PUT | 1U << ZF_OP_BUFFER_GET,
    .take = take,
};
