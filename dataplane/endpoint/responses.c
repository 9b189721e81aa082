/* Matches the responses that reach a bridge to its requests. */
#include "dataplane/endpoint/match.h"
#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/signals.h"
#include "dataplane/endpoint/what_if.h"
#include "dataplane/wire/ldm.h"

/* A reset loses what the operation had written, and makes the keys that it began with wrong. */
static inline bool responder_was_reset(const struct zf_operation *operation,
                                       const struct zf_match *match, uint32_t peer, bool refused)
{
    uint32_t before = operation->peer == peer ? operation->result.incarnation : 0;

    if (!before && (refused || match->flight->rekeyed) && match->flight->tries > 1)
        before = match->stream->incarnation;
    return before && match->incarnation && before != match->incarnation;
}

static inline void apply(struct zf_operation *operation, const struct zf_match *match,
                         const struct zf_response *response, uint32_t peer)
{
    const struct zf_flight *flight = match->flight;
    bool refused = response->reason && !zf_reason_is_success(response->reason);
    bool is_read = operation->opcode == ZF_OP_READ;

    if (ZF_UNLIKELY(responder_was_reset(operation, match, peer, refused))) {
        zf_operation_fail(operation, ZF_HOST_MEMORY_RESET, 0);
    } else if (ZF_UNLIKELY(refused)) {
        if (operation->result.status == ZF_HOST_OK)
            operation->result.reason = response->reason;
        zf_operation_fail(operation, ZF_HOST_REFUSED, flight->offset);
    } else if (ZF_UNLIKELY(response->size != (is_read ? flight->size : 0))) {
        zf_operation_fail(operation, ZF_HOST_BAD_RESPONSE, flight->offset);
    } else {
        if (is_read)
            memcpy(operation->data + flight->offset, response->payload, response->size);
        match->stream->incarnation = match->incarnation;
        operation->result.accepted = 1;
    }
    if (operation->peer == peer)
        operation->result.incarnation = match->incarnation;
}

ZF_ALWAYS_INLINE void conclude(struct zf_bridge *bridge, const struct zf_match *match,
                               const struct zf_response *response, uint32_t peer, uint64_t now)
{
    struct zf_operation *operation = &bridge->tables->operations[match->flight->operation];

    /* The request goes on waiting, so its timer asks again. */
    if (ZF_UNLIKELY(zf_reason_is_not_ready(response->reason))) {
        /* This one tells a read or a write that a disk is at work, for however long that takes. */
        if (response->reason == ZF_REASON_RESP_NOT_READY1 &&
            operation->opcode != ZF_OPERATION_OF_KIND)
            match->flight->first_sent = now;
        return;
    }
    apply(operation, match, response, peer);
    zf_stream_answered(match->stream, match->number, response->header.ecn, now);
    operation->waiting--;
    zf_operation_settle(bridge, operation);
}

/* Those whose first two opcodes are an acknowledgement and a Read Response. */
static bool has_plain_responses(unsigned ocl)
{
    return ocl == ZF_OCL_CORE64 || ocl == ZF_OCL_P2P64;
}

static enum zf_progress take_acknowledgement(const struct zf_incoming *incoming)
{
    const struct zf_header *header = &incoming->response->header;

    return has_plain_responses(header->ocl) && header->opcode == ZF_OP_ACK ? ZF_PROGRESS_DONE
                                                                           : ZF_PROGRESS_MISFIT;
}

/* If the responder was reset meanwhile, it may have forgotten that it took an earlier copy. */
static void turn_away(struct zf_bridge *bridge, const struct zf_match *match, uint32_t peer,
                      uint64_t now)
{
    struct zf_operation *operation = &bridge->tables->operations[match->flight->operation];
    bool was_reset = responder_was_reset(operation, match, peer, true);

    zf_operation_fail(operation, was_reset ? ZF_HOST_MEMORY_RESET : ZF_HOST_NOT_READY, 0);
    match->stream->incarnation = match->incarnation;
    zf_stream_answered(match->stream, match->number, false, now);
    operation->waiting--;
    zf_operation_settle(bridge, operation);
}

static __attribute__((noinline)) void conclude_of_kind(struct zf_bridge *bridge,
                                                       const struct zf_match *match,
                                                       const struct zf_packet *packet,
                                                       uint32_t peer, uint64_t now)
{
    struct zf_operation *operation = &bridge->tables->operations[match->flight->operation];
    struct zf_response response = {0};
    struct zf_incoming incoming = {
        .bridge = bridge,
        .operation = operation,
        .detail = zf_operation_detail(bridge, operation),
        .stream = match->stream,
        .flight = match->flight,
        .response = &response,
        .packet = packet->bytes,
        .body = zf_body_open(packet->bytes, packet->size, &response.header, &response.next_header),
        .now = now,
    };
    const struct zf_request_kind *kind = incoming.detail->kind;

    if (has_plain_responses(response.header.ocl))
        zf_parse_response(packet->bytes, packet->size, &response);
    if (kind->impatient && response.reason == ZF_REASON_RESP_NOT_READY0) {
        turn_away(bridge, match, peer, now);
        return;
    }
    if (kind->patient && zf_reason_is_not_ready(response.reason))
        match->flight->first_sent = now;
    if ((response.reason && !zf_reason_is_success(response.reason)) ||
        responder_was_reset(operation, match, peer, false)) {
        /* An earlier copy may have been executed before the right to it was withdrawn. */
        operation->result.accepted |= kind->exactly_once && match->flight->tries > 1 &&
                                      !zf_reason_is_not_ready(response.reason);
        conclude(bridge, match, &response, peer, now);
        return;
    }
    match->stream->incarnation = match->incarnation;
    if (operation->peer == peer)
        operation->result.incarnation = match->incarnation;

    enum zf_progress progress = (kind->take ? kind->take : take_acknowledgement)(&incoming);
    if (progress == ZF_PROGRESS_MISFIT)
        zf_operation_fail(operation, ZF_HOST_BAD_RESPONSE, match->flight->offset);
    else
        operation->result.accepted = 1;
    if (progress == ZF_PROGRESS_MORE)
        return;
    zf_stream_answered(match->stream, match->number, response.header.ecn, now);
    operation->waiting--;
    zf_operation_settle(bridge, operation);
}

static inline bool is_of_kind(const struct zf_bridge *bridge, const struct zf_flight *flight)
{
    return bridge->tables->operations[flight->operation].opcode == ZF_OPERATION_OF_KIND;
}

static struct zf_duplicates *record_of(const struct zf_bridge *bridge, uint32_t peer)
{
    if (!zf_peer_is_abroad(peer))
        return &bridge->tables->duplicates[peer];

    struct zf_bridge_record *record = zf_endpoint_record(&bridge->endpoint, peer);
    return record ? &record->duplicates : NULL;
}

/* Piece N of a large read answers the Nth number after its request's. */
static enum zf_drop take_piece(struct zf_bridge *bridge, struct zf_stream *stream,
                               const struct zf_packet *packet, uint32_t peer, uint64_t now)
{
    struct zf_response response;
    uint8_t echo[ZF_NEXT_HEADER_SIZE];
    unsigned piece;

    if (!zf_ldm_parse_response(packet->bytes, packet->size, &response, &piece))
        return ZF_DROP_MALFORMED;
    response.header.tag = (response.header.tag + piece) % ZF_TAG_COUNT;
    if (response.next_header) {
        struct zf_sequence sequence = zf_sequence_load(response.next_header);

        sequence.number += piece;
        zf_sequence_store(echo, &sequence);
        response.next_header = echo;
    }

    struct zf_match match = zf_match_response(stream, bridge->epoch, &response);
    if (!match.flight || !bridge->tables->operations[match.flight->operation].large)
        return ZF_DROP_STALE_RESPONSE;
    conclude(bridge, &match, &response, peer, now);
    return ZF_DROP_NONE;
}

/* A request, or a response outside Core 64. */
static __attribute__((noinline)) enum zf_drop
take_other(struct zf_worker *worker, struct zf_bridge *bridge,
           const struct zf_endpoint_settings *settings, const struct zf_packet *packet)
{
    const struct zf_service *service = zf_bridge_service_for(packet->bytes);
    uint32_t peer = zf_arrival_peer(worker->ifaces, packet, settings->sid);
    struct zf_stream *stream = zf_bridge_stream(bridge, peer);
    struct zf_response response = {0};

    if (service && (!service->for_io || zf_context_life(bridge, ZF_IO_CONTEXT)))
        return zf_serve(worker, &bridge->endpoint, service, record_of(bridge, peer), packet);
    if (zf_packet_is_request(packet->bytes) ||
        !(zf_repertoire_of(ZF_BY_BRIDGE, zf_packet_ocl(packet->bytes), false) >>
              zf_packet_opcode(packet->bytes) &
          1))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (zf_body_open(packet->bytes, packet->size, &response.header, &response.next_header).size < 0)
        return ZF_DROP_MALFORMED;
    if (settings->check_akey &&
        response.header.akey != zf_endpoint_peer(&bridge->endpoint, peer).akey)
        return ZF_DROP_BAD_AKEY;
    if (!stream)
        return ZF_DROP_STALE_RESPONSE;
    if (response.header.ocl == ZF_OCL_LDM1)
        return take_piece(bridge, stream, packet, peer, worker->now);
    /* Its own tag has little room for the number. */
    if (response.header.ocl == ZF_OCL_P2P64 && response.next_header)
        response.header.tag = zf_sequence_load(response.next_header).number % ZF_TAG_COUNT;

    struct zf_match match = zf_match_response(stream, bridge->epoch, &response);
    if (!match.flight || !is_of_kind(bridge, match.flight))
        return ZF_DROP_STALE_RESPONSE;
    conclude_of_kind(bridge, &match, packet, peer, worker->now);
    return ZF_DROP_NONE;
}

static inline enum zf_drop take_response(struct zf_bridge *bridge,
                                         const struct zf_endpoint_settings *settings,
                                         const struct zf_packet *packet, uint64_t now)
{
    struct zf_response response;
    enum zf_drop drop = zf_requester_screen(&bridge->endpoint, settings, packet, &response);

    if (ZF_UNLIKELY(drop))
        return drop;

    uint32_t peer = zf_header_peer(&response.header, settings->sid);
    struct zf_stream *stream = zf_bridge_stream(bridge, peer);
    if (ZF_UNLIKELY(!stream))
        return ZF_DROP_STALE_RESPONSE;

    struct zf_match match = zf_match_response(stream, bridge->epoch, &response);
    if (ZF_UNLIKELY(!match.flight))
        return ZF_DROP_STALE_RESPONSE;
    if (ZF_UNLIKELY(is_of_kind(bridge, match.flight)))
        conclude_of_kind(bridge, &match, packet, peer, now);
    else
        conclude(bridge, &match, &response, peer, now);
    return ZF_DROP_NONE;
}

/* False unless it answers an access to a control page. Any other is for the control thread. */
ZF_COLD static bool take_control_response(struct zf_worker *worker, struct zf_bridge *bridge,
                                          const struct zf_endpoint_settings *settings,
                                          const struct zf_packet *packet)
{
    struct zf_response response;

    if (!bridge->timed_count || zf_packet_is_request(packet->bytes) ||
        zf_endpoint_screen(settings, worker->ifaces[packet->iface].number, packet->bytes) ||
        !zf_parse_response(packet->bytes, packet->size, &response))
        return false;

    uint32_t peer = zf_header_peer(&response.header, settings->sid);
    struct zf_stream *stream = zf_bridge_stream(bridge, peer);
    if (!stream)
        return false;

    struct zf_match match = zf_match_response(stream, zf_bridge_control_epoch(bridge), &response);
    if (!match.flight || !match.flight->control)
        return false;
    conclude(bridge, &match, &response, peer, worker->now);
    zf_consume(worker);
    return true;
}

/* Takes packets from the front of the batch while they are for one bridge. Returns how many. */
static unsigned receive_run(struct zf_worker *worker, const struct zf_packet *packets,
                            unsigned count)
{
    struct zf_endpoint *endpoint = worker->ifaces[packets->iface].component;
    struct zf_bridge *bridge = ZF_CONTAINER(endpoint, struct zf_bridge, endpoint);
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    unsigned i = 0;

    zf_operations_follow_sessions(bridge);
    for (; i < count && worker->ifaces[packets[i].iface].component == endpoint; i++) {
        if (ZF_UNLIKELY(zf_packet_ocl(packets[i].bytes) == ZF_OCL_CONTROL) &&
            take_control_response(worker, bridge, settings, &packets[i]))
            continue;
        if (!zf_endpoint_admit(worker, settings, &packets[i]))
            continue;

        enum zf_drop drop = take_response(bridge, settings, &packets[i], worker->now);
        if (ZF_UNLIKELY(drop == ZF_DROP_UNSUPPORTED_OPCODE))
            drop = take_other(worker, bridge, settings, &packets[i]);
        if (ZF_UNLIKELY(drop))
            zf_drop(worker, &packets[i], drop);
        else
            zf_consume(worker);
    }
    zf_operations_announce(bridge);
    return i;
}

static void receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    for (unsigned done = 0; done < count;)
        done += receive_run(worker, packets + done, count - done);
}

const struct zf_stage zf_requester_stage = {.receive = receive};
