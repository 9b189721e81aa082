/* A memory as a requester: it moves the pieces of each order, and repeats those that are lost. */
#include "dataplane/endpoint/match.h"
#include "dataplane/endpoint/mover.h"
#include "dataplane/endpoint/what_if.h"

/* One lane in one round. */
struct turn {
    struct zf_mover *mover;
    struct zf_worker *worker;
    struct zf_move_lane *lane;
};

static void enqueue(struct zf_move_queue *queue, struct zf_move *move)
{
    move->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = move;
    queue->last = move;
}

static struct zf_move *dequeue(struct zf_move_queue *queue)
{
    struct zf_move *move = queue->first;

    queue->first = move->next;
    return move;
}

struct zf_move *zf_move_begin(struct zf_mover *mover, const struct zf_move *move, uint32_t peer,
                              uint64_t now)
{
    if (mover->moves_in_hand == ZF_MOVES_MAX)
        return NULL;

    struct zf_move_lane *lane =
        zf_move_lane_take(&mover->lanes, move->order.back.endpoint->first_iface, peer, now);
    if (!lane)
        return NULL;

    struct zf_move *begun = mover->free_moves;
    if (begun)
        mover->free_moves = begun->next;
    else
        begun = &mover->moves[mover->moves_used++];
    *begun = *move;
    begun->lane = lane;
    begun->unsent = true;
    mover->moves_in_hand++;
    enqueue(&lane->unsent, begun);
    return begun;
}

static void fail(struct zf_move *move, uint8_t reason)
{
    if (!move->reason)
        move->reason = reason;
}

/* Even one that has failed waits for its pieces, so that none lands after the answer. */
static void settle(struct zf_mover *mover, struct zf_move *move)
{
    if (!move->unsent && !move->waiting)
        enqueue(&mover->finished, move);
}

/* False if it has failed, now or before. Otherwise its memory may be used in this round. */
static bool goes_on(const struct zf_worker *worker, struct zf_move *move)
{
    if (!zf_order_stands(worker, &move->order) || !zf_return_is_wanted(&move->order.back))
        fail(move, ZF_REASON_PKT_EXE_ABORT);
    return !move->reason;
}

static struct zf_header header_for(const struct zf_move *move, uint32_t number, unsigned vc)
{
    const struct zf_endpoint *endpoint = move->order.back.endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t peer = move->lane->peer;
    struct zf_header header =
        zf_header_towards(settings, peer, zf_endpoint_peer(endpoint, peer).akey,
                          settings->request_vcs ? zf_vc_choose(settings->request_vcs, 0) : vc);

    header.tag = number % ZF_TAG_COUNT;
    header.ocl = ZF_OCL_LDM1;
    header.opcode = move->opcode;
    return header;
}

/* Returns the Reason that the move fails with, or 0. While a link is down, the timer repeats it. */
static uint8_t send_piece(struct zf_worker *worker, const struct zf_move *move, uint32_t number)
{
    struct zf_endpoint *endpoint = move->order.back.endpoint;
    struct zf_move_lane *lane = move->lane;
    const struct zf_flight *flight = zf_stream_flight(&lane->stream, number);
    uint8_t spare[ZF_PAYLOAD_MAX], next_header[ZF_NEXT_HEADER_SIZE];
    struct zf_egress egress =
        zf_endpoint_route(worker->ifaces, endpoint, zf_endpoint_settings(endpoint), lane->peer, 0,
                          flight->sequenced ? number % ZF_TAG_COUNT / ZF_LOT_TAGS : 0);
    struct zf_ldm_request request = {.header = header_for(move, number, egress.vc),
                                     .address = move->far.address + flight->offset,
                                     .rkey = move->far.rkey,
                                     .has_rkey = move->far.rkey != ZF_RKEY_DEFAULT,
                                     .size = flight->size,
                                     .other = move->far.user,
                                     .next_header = flight->sequenced ? next_header : NULL};

    if (egress.drop) {
        zf_originate_dropped(worker, endpoint->first_iface, egress.drop);
        return egress.drop == ZF_DROP_NO_ROUTE ? ZF_REASON_PKT_EXE_ABORT : 0;
    }
    if (move->opcode == ZF_OP_BUFFER_PUT) {
        enum zf_drop drop = zf_buffer_load(endpoint, &move->order.buffer, flight->offset,
                                           flight->size, &request.payload, spare);
        if (drop) {
            zf_originate_dropped(worker, endpoint->first_iface, drop);
            return zf_reason_is_not_ready(zf_refusal_for(drop)) ? 0 : zf_refusal_for(drop);
        }
    }
    zf_sequence_store(next_header,
                      &(struct zf_sequence){lane->epoch, number, {lane->stream.oldest}});
    zf_originate(worker, zf_ldm_build_request(worker->scratch, &request), egress.iface,
                 egress.link);
    return 0;
}

static void send_next_piece(const struct turn *turn, struct zf_move *move, unsigned size)
{
    const struct zf_endpoint *endpoint = move->order.back.endpoint;
    struct zf_stream *stream = &turn->lane->stream;
    uint32_t number = stream->next;
    struct zf_flight *flight = zf_stream_begin(stream, turn->worker->now);

    flight->offset = move->order.sent;
    flight->size = size;
    flight->operation = move - turn->mover->moves;
    flight->sequenced = zf_endpoint_settings(endpoint)->next_header &&
                        zf_endpoint_peer(endpoint, turn->lane->peer).next_header;
    fail(move, send_piece(turn->worker, move, number));
    if (move->reason)
        zf_stream_release(stream, number);
    else
        move->waiting++;
}

static void copy_within(struct zf_move *move, unsigned size)
{
    struct zf_endpoint *endpoint = move->order.back.endpoint;
    bool puts = move->opcode == ZF_OP_BUFFER_PUT;
    uint8_t spare[ZF_PAYLOAD_MAX];
    const uint8_t *bytes;
    enum zf_drop drop = zf_buffer_load(endpoint, puts ? &move->order.buffer : &move->far,
                                       move->order.sent, size, &bytes, spare);

    if (!drop)
        drop = zf_buffer_store(endpoint, puts ? &move->far : &move->order.buffer, move->order.sent,
                               size, bytes);
    move->far_incarnation = move->order.back.incarnation;

    uint8_t reason = zf_refusal_for(drop);
    fail(move, zf_reason_is_not_ready(reason) ? ZF_REASON_INSUFFICIENT_RESP_RES : reason);
}

/* Returns how many pieces it moved. */
static unsigned advance(const struct turn *turn, struct zf_move *move, unsigned budget)
{
    struct zf_move_order *order = &move->order;
    bool within = turn->lane->peer == zf_endpoint_settings(order->back.endpoint)->cid;
    unsigned room = within ? budget : ZF_MIN(budget, zf_stream_room(&turn->lane->stream, 0));
    /* Pieces follow the destination, since only a write of a whole line cures its poison. */
    uint64_t target = move->opcode == ZF_OP_BUFFER_PUT ? move->far.address : order->buffer.address;
    unsigned count = 0;

    for (; count < room && order->sent < order->size && !move->reason; count++) {
        unsigned size = zf_piece_size(target + order->sent, order->size - order->sent);

        if (within)
            copy_within(move, size);
        else
            send_next_piece(turn, move, size);
        order->sent += size;
    }
    return count;
}

static unsigned send_unsent(const struct turn *turn, unsigned budget)
{
    struct zf_move_queue *unsent = &turn->lane->unsent;
    unsigned work = 0;

    while (unsent->first && work < budget) {
        struct zf_move *move = unsent->first;

        work += goes_on(turn->worker, move) ? advance(turn, move, budget - work) : 1;
        if (!move->reason && move->order.sent < move->order.size)
            break;
        dequeue(unsent)->unsent = false;
        settle(turn->mover, move);
    }
    return work;
}

static struct zf_move *move_of(const struct turn *turn, uint32_t number)
{
    return &turn->mover->moves[zf_stream_flight(&turn->lane->stream, number)->operation];
}

static void repeat(void *context, uint32_t number)
{
    const struct turn *turn = context;
    struct zf_move *move = move_of(turn, number);

    if (goes_on(turn->worker, move)) {
        zf_count(&turn->worker->counters.totals.retransmitted, 1);
        fail(move, send_piece(turn->worker, move, number));
    }
    if (move->reason) {
        zf_stream_abandon(&turn->lane->stream, number);
        move->waiting--;
        settle(turn->mover, move);
    }
}

/* Those that queue behind it would each wait as long again. */
static void give_up(void *context, uint32_t number)
{
    const struct turn *turn = context;
    struct zf_move *move = move_of(turn, number);

    for (struct zf_move *queued = turn->lane->unsent.first; queued; queued = queued->next)
        fail(queued, ZF_REASON_MAX_REQ_PKT_RETRANS);
    fail(move, ZF_REASON_MAX_REQ_PKT_RETRANS);
    move->waiting--;
    settle(turn->mover, move);
}

size_t zf_move_build_report(uint8_t *out, const struct zf_reply *reply,
                            const uint8_t *request ZF_UNUSED, uint64_t incarnation)
{
    uint8_t bytes[sizeof(uint32_t)];

    zf_store32(bytes, incarnation);
    return zf_reply_build_data(out, reply, bytes, sizeof(bytes));
}

static void report(struct zf_worker *worker, const struct zf_move *move)
{
    const struct zf_return *back = &move->order.back;
    struct zf_reply reply;

    if (!zf_order_stands(worker, &move->order) || !zf_return_is_wanted(back))
        return;
    if (move->reason) {
        zf_return_finish(worker, back, move->reason);
        return;
    }
    if (back->record) {
        zf_duplicates_save(back->record, &back->sequence, ZF_REASON_NO_ERROR);
        back->record->values[back->sequence.number % ZF_SEQUENCE_WINDOW] = move->far_incarnation;
    }
    if (zf_reply_open(worker, back, &reply))
        zf_originate_dropped(worker, move->order.iface, reply.egress.drop);
    else
        zf_reply_send(worker, &reply,
                      zf_move_build_report(worker->scratch, &reply, NULL, move->far_incarnation));
}

static unsigned report_finished(struct zf_mover *mover, struct zf_worker *worker)
{
    unsigned count = 0;

    for (; mover->finished.first && count < ZF_MOVER_BUDGET; count++) {
        struct zf_move *move = dequeue(&mover->finished);

        report(worker, move);
        zf_move_lane_leave(move->lane, worker->now);
        move->lane = NULL;
        move->next = mover->free_moves;
        mover->free_moves = move;
        mover->moves_in_hand--;
    }
    return count;
}

unsigned zf_moves_run(struct zf_mover *mover, struct zf_worker *worker)
{
    struct zf_move_lanes *lanes = &mover->lanes;
    unsigned work = 0;

    /* Each round starts with another lane, so that a busy one starves no other. */
    for (unsigned i = 0; i < lanes->count && work < ZF_MOVER_BUDGET; i++) {
        struct turn turn = {mover, worker, &lanes->items[mover->turns++ % lanes->count]};
        struct zf_stream_recovery recovery = {repeat, give_up, &turn};
        struct zf_stream *stream = &turn.lane->stream;

        if (stream->waiting && stream->due <= worker->now)
            work += zf_stream_recover(stream, &recovery, ZF_MOVER_BUDGET - work, worker->now);
        work += send_unsent(&turn, ZF_MOVER_BUDGET - work);
    }
    return work + report_finished(mover, worker);
}

uint64_t zf_moves_due(struct zf_mover *mover)
{
    uint64_t due = mover->finished.first ? 0 : ZF_NEVER;

    for (unsigned i = 0; mover->moves_in_hand && i < mover->lanes.count; i++) {
        struct zf_move_lane *lane = &mover->lanes.items[i];

        if (lane->unsent.first && zf_stream_room(&lane->stream, 0))
            return 0;
        if (lane->stream.waiting)
            due = ZF_MIN(due, lane->stream.due);
    }
    return due;
}

static uint8_t apply(struct zf_move *move, const struct zf_match *match,
                     const struct zf_response *response)
{
    bool gets = move->opcode == ZF_OP_BUFFER_GET;

    if (move->far_incarnation && move->far_incarnation != match->incarnation)
        return ZF_REASON_ABORT_TRANSITION;
    move->far_incarnation = match->incarnation;
    if (response->reason && !zf_reason_is_success(response->reason))
        return response->reason;
    if (response->size != (gets ? match->flight->size : 0))
        return ZF_REASON_UNEXPECTED_PKT;
    if (!gets)
        return 0;
    return zf_refusal_for(zf_buffer_store(move->order.back.endpoint, &move->order.buffer,
                                          match->flight->offset, response->size,
                                          response->payload));
}

static enum zf_drop take_response(struct zf_worker *worker, struct zf_endpoint *endpoint,
                                  const struct zf_packet *packet)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_mover *mover = zf_mover_at(worker, packet->iface);
    struct zf_move_lane *lane = zf_move_lane_find(&mover->lanes, endpoint->first_iface,
                                                  zf_packet_peer(packet->bytes, settings->sid));
    struct zf_response response;
    enum zf_drop drop = lane ? zf_requester_screen(endpoint, settings, packet, &response)
                             : ZF_DROP_UNSUPPORTED_OPCODE;

    if (drop)
        return drop;

    struct zf_match match = zf_match_response(&lane->stream, lane->epoch, &response);
    if (!match.flight)
        return ZF_DROP_STALE_RESPONSE;

    struct zf_move *move = &mover->moves[match.flight->operation];
    uint8_t reason = goes_on(worker, move) ? apply(move, &match, &response) : 0;
    /* If either memory is not ready, the piece's timer asks again. */
    if (zf_reason_is_not_ready(reason))
        return ZF_DROP_NONE;
    fail(move, reason);
    zf_stream_answered(&lane->stream, match.number, response.header.ecn, worker->now);
    move->waiting--;
    settle(mover, move);
    return ZF_DROP_NONE;
}

const struct zf_service zf_piece_response_service = {
    .ocl = ZF_OCL_CORE64,
    .opcodes = 1U << ZF_OP_ACK | 1U << ZF_OP_READ_RESPONSE,
    .take = take_response,
};
