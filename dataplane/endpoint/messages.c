/*
 * Write MSG with contexts. A message is put together in a buffer that a program has offered. The
 * first piece of a reliable one travels alone and claims the buffer, so a receiver that is not
 * ready has taken none of it.
 */
#include "base/random.h"
#include "dataplane/endpoint/signals.h"

_Static_assert(ZF_CONTEXT_MESSAGE_MAX == ZF_CONTEXT_PIECES_MAX * ZF_PAYLOAD_MAX,
               "msg_size's range");

/* Sending */

static enum zf_host_status prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    if (operation->size > ZF_CONTEXT_MESSAGE_MAX || operation->persistent)
        return ZF_HOST_INVALID;
    /* From the epoch, so that a bridge that starts again is unlikely to repeat a recent one. */
    operation->message_id = bridge->epoch + bridge->messages_sent++;
    if (detail->opcode == ZF_OP_WRITE_MSG)
        operation->size = ZF_MIN(operation->size, (uint32_t)ZF_PAYLOAD_MAX);
    return zf_channel_prepare(bridge, operation, detail);
}

static struct zf_context_piece piece_at(const struct zf_operation *operation,
                                        const struct zf_host_submission *whole, uint32_t offset)
{
    return (struct zf_context_piece){
        .context = whole->argument,
        .message_id = operation->message_id,
        .pieces = (whole->size + ZF_PAYLOAD_MAX - 1) / ZF_PAYLOAD_MAX,
        .piece = offset / ZF_PAYLOAD_MAX,
        .size = ZF_MIN(whole->size - offset, (uint32_t)ZF_PAYLOAD_MAX),
        .payload = operation->data + offset,
    };
}

static size_t build(uint8_t *out, const struct zf_outgoing *request)
{
    struct zf_context_piece piece =
        piece_at(request->operation, &request->detail->submission, request->flight->offset);

    return zf_context_piece_build(out, &request->header, request->next_header, &piece);
}

static enum zf_progress take_acknowledgement(const struct zf_incoming *incoming)
{
    const struct zf_header *header = &incoming->response->header;
    struct zf_operation *operation = incoming->operation;

    if (header->ocl != ZF_OCL_CORE64 || header->opcode != ZF_OP_ACK)
        return ZF_PROGRESS_MISFIT;
    if (operation->size < incoming->detail->submission.size) {
        operation->size = incoming->detail->submission.size;
        zf_operation_resume(incoming->bridge, operation);
    }
    return ZF_PROGRESS_DONE;
}

const struct zf_request_kind zf_message_kind = {
    .ocl = ZF_OCL_CTXID,
    .opcode = ZF_OP_WRITE_MSG,
    .keyless = true,
    .impatient = true,
    .prepare = prepare,
    .locate = zf_context_locate,
    .build = build,
    .take = take_acknowledgement,
};

static enum zf_host_status send_piece(struct zf_worker *worker, struct zf_bridge *bridge,
                                      struct zf_operation *operation, uint32_t gcid)
{
    const struct zf_endpoint *endpoint = &bridge->endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t id = zf_peer_id(gcid, settings->sid);
    struct zf_peer_policy peer = zf_endpoint_peer(endpoint, id);
    struct zf_egress egress = zf_endpoint_route(worker->ifaces, endpoint, settings, id, 0, 0);
    struct zf_header header = zf_header_towards(settings, id, peer.akey, egress.vc);
    struct zf_context_piece piece =
        piece_at(operation, &zf_operation_detail(bridge, operation)->submission, operation->sent);

    header.ocl = ZF_OCL_CTXID;
    header.opcode = ZF_OP_UNREL_WRITE_MSG;
    if (!zf_repertoire_has(&settings->requests[peer.opcode_set], header.ocl, header.opcode))
        return ZF_HOST_OPCODE_OFF;
    if (peer.access != ZF_ACCESS_FULL)
        return ZF_HOST_NOT_PERMITTED;
    if (egress.drop) {
        zf_originate_dropped(worker, endpoint->first_iface, egress.drop);
        return ZF_HOST_NO_ROUTE;
    }
    zf_originate(worker, zf_context_piece_build(worker->scratch, &header, NULL, &piece),
                 egress.iface, egress.link);
    operation->sent += piece.size;
    return ZF_HOST_OK;
}

static bool send_unreliably(struct zf_worker *worker, struct zf_bridge *bridge,
                            struct zf_operation *operation)
{
    struct zf_translation page;
    enum zf_host_status status = zf_endpoint_settings(&bridge->endpoint)->up
                                     ? zf_context_locate(bridge, operation, &page)
                                     : ZF_HOST_BRIDGE_DOWN;

    if (status == ZF_HOST_OK)
        status = send_piece(worker, bridge, operation,
                            zf_gcid(page.pte->subnet - 1, page.pte->destination));
    if (status != ZF_HOST_OK)
        zf_operation_fail(operation, status, operation->sent);
    return true;
}

const struct zf_request_kind zf_unreliable_message_kind = {
    .ocl = ZF_OCL_CTXID,
    .opcode = ZF_OP_UNREL_WRITE_MSG,
    .prepare = prepare,
    .advance = send_unreliably,
};

/* Receiving */

static bool offer_buffer(struct zf_worker *worker, struct zf_bridge *bridge,
                         struct zf_operation *operation)
{
    zf_offer_make(bridge, operation, false, worker->now);
    return true;
}

const struct zf_request_kind zf_receive_kind = {.prepare = zf_channel_prepare,
                                                .advance = offer_buffer};

struct arrival {
    struct zf_worker *worker;
    struct zf_bridge *bridge;
    struct zf_context_piece piece;
    uint32_t peer;
    bool reliable;
    bool sequenced; /* its copies have been told apart already */
};

static uint64_t name_of(uint32_t peer, uint32_t message_id)
{
    return ((uint64_t)peer + 1) << 32 | message_id;
}

/* Where it is noted that no further piece of a message is to claim a buffer. */
static uint64_t *note_for(struct zf_signals *signals, uint64_t name)
{
    return &signals->finished[(zf_mix64(name >> 32) + name) % ZF_FINISHED_MESSAGES];
}

static void note_finished(struct zf_signals *signals, uint32_t peer, uint32_t message_id)
{
    *note_for(signals, name_of(peer, message_id)) = name_of(peer, message_id);
}

static struct zf_offer *find_begun(const struct zf_signals *signals, const struct arrival *arrival)
{
    for (unsigned i = 0; i < signals->offer_count; i++) {
        struct zf_offer *offer = signals->offers[i];

        if (offer->missing && offer->peer == arrival->peer &&
            offer->message_id == arrival->piece.message_id &&
            offer->context == arrival->piece.context)
            return offer;
    }
    return NULL;
}

/* The oldest that is free; failing that, the one whose unreliable message is likeliest lost. */
static struct zf_offer *find_room(const struct zf_signals *signals,
                                  const struct zf_context_piece *piece)
{
    uint32_t most = piece->pieces == 1 ? piece->size : piece->pieces * ZF_PAYLOAD_MAX;
    struct zf_offer *stalest = NULL;

    for (unsigned i = 0; i < signals->offer_count; i++) {
        struct zf_offer *offer = signals->offers[i];

        if (offer->for_interrupts || offer->context != piece->context ||
            offer->operation->size < most)
            continue;
        if (!offer->missing)
            return offer;
        if (!offer->reliable && (!stalest || offer->last_heard < stalest->last_heard))
            stalest = offer;
    }
    return stalest;
}

static enum zf_drop begin(struct zf_signals *signals, const struct arrival *arrival,
                          struct zf_offer **claimed)
{
    const struct zf_context_piece *piece = &arrival->piece;
    uint64_t name = name_of(arrival->peer, piece->message_id);

    if (!arrival->sequenced && *note_for(signals, name) == name)
        return ZF_DROP_DUPLICATE_REQUEST;
    if (arrival->reliable && piece->piece)
        return ZF_DROP_MESSAGE_INCOMPLETE;

    struct zf_offer *offer = *claimed = find_room(signals, piece);
    if (!offer)
        return ZF_DROP_RECEIVER_NOT_READY;
    if (offer->missing) {
        note_finished(signals, offer->peer, offer->message_id);
        zf_offer_vacate(arrival->worker, arrival->bridge, offer);
    }
    offer->reliable = arrival->reliable;
    offer->missing = offer->pieces = piece->pieces;
    offer->peer = arrival->peer;
    offer->message_id = piece->message_id;
    memset(offer->arrived, 0, sizeof(offer->arrived));
    return ZF_DROP_NONE;
}

static enum zf_drop store(struct zf_offer *offer, const struct arrival *arrival)
{
    const struct zf_context_piece *piece = &arrival->piece;
    uint64_t bit = UINT64_C(1) << piece->piece % 64;
    uint32_t offset = piece->piece * ZF_PAYLOAD_MAX;

    if (piece->pieces != offer->pieces || arrival->reliable != offer->reliable)
        return ZF_DROP_MALFORMED;
    if (offer->arrived[piece->piece / 64] & bit)
        return ZF_DROP_DUPLICATE_REQUEST;
    memcpy(offer->operation->data + offset, piece->payload, piece->size);
    if (piece->piece + 1 == piece->pieces)
        offer->operation->result.done = offset + piece->size;
    offer->arrived[piece->piece / 64] |= bit;
    offer->last_heard = arrival->worker->now;
    offer->missing--;
    return ZF_DROP_NONE;
}

static enum zf_drop deliver(struct zf_worker *worker, struct zf_endpoint *endpoint,
                            const struct zf_packet *packet, bool sequenced)
{
    struct zf_bridge *bridge = ZF_CONTAINER(endpoint, struct zf_bridge, endpoint);
    struct arrival arrival = {worker, bridge, .sequenced = sequenced};
    struct zf_header header;
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(packet->bytes, packet->size, &header, &next_header);

    if (!zf_context_piece_parse(zf_packet_flags(packet->bytes), body, &arrival.piece))
        return ZF_DROP_MALFORMED;

    const struct zf_context_grant *grant = zf_context_admit(bridge, arrival.piece.context, &header);
    if (!grant)
        return ZF_DROP_NO_CONTEXT;
    arrival.peer = grant->gcid;
    arrival.reliable = header.opcode == ZF_OP_WRITE_MSG;

    struct zf_signals *signals = zf_offers_open(bridge);
    struct zf_offer *offer = find_begun(signals, &arrival);
    enum zf_drop drop = offer ? ZF_DROP_NONE : begin(signals, &arrival, &offer);
    if (!drop)
        drop = store(offer, &arrival);
    if (drop || offer->missing)
        return drop;
    note_finished(signals, arrival.peer, arrival.piece.message_id);
    offer->operation->result.value = grant->serial;
    offer->operation->result.responder = header.scid;
    zf_offer_close(bridge, offer);
    return ZF_DROP_NONE;
}

static enum zf_drop execute(struct zf_exchange *exchange)
{
    enum zf_drop drop =
        deliver(exchange->worker, exchange->back.endpoint, exchange->packet, exchange->back.record);

    /* A sender with no sequence numbers has missed the acknowledgement, and gets it again. */
    return drop == ZF_DROP_DUPLICATE_REQUEST ? ZF_DROP_NONE : drop;
}

const struct zf_service zf_message_service = {
    .ocl = ZF_OCL_CTXID,
    .opcodes = 1U << ZF_OP_WRITE_MSG,
    .keyless = true,
    .saves_not_ready = true,
    .retraces = true,
    .execute = execute,
};

static enum zf_drop take(struct zf_worker *worker, struct zf_endpoint *endpoint,
                         const struct zf_packet *packet)
{
    enum zf_drop drop = zf_service_screen(endpoint, packet->bytes, false);

    return drop ? drop : deliver(worker, endpoint, packet, false);
}

const struct zf_service zf_unreliable_message_service = {
    .ocl = ZF_OCL_CTXID,
    .opcodes = 1U << ZF_OP_UNREL_WRITE_MSG,
    .take = take,
};
