/* Reissues the requests that reach a router's near side, and returns the far side's answers. */
#include "dataplane/endpoint/match.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/translation.h"

enum {
    /* With this many numbers of a stream in use, its answers ask the requesters to slow down. */
    CROWDED = ZF_SEQUENCE_WINDOW * 3 / 4
};

static const struct zf_endpoint_settings *settings_of(const struct zf_router *router,
                                                      enum zf_router_side side)
{
    return zf_endpoint_settings(&router->sides[side].endpoint);
}

/* What the requester is told. */
struct outcome {
    struct zf_response response;
    uint64_t old; /* if that is the result of an atomic */
};

/* The requester sees a new incarnation when either the near side or the memory resets. */
static void answer(struct zf_worker *worker, const struct zf_router *router,
                   const struct zf_origin *origin, const struct zf_egress *egress,
                   struct outcome outcome, uint32_t far_incarnation)
{
    struct zf_response response = outcome.response;
    const struct zf_endpoint_settings *settings = settings_of(router, ZF_ROUTER_NEAR);
    struct zf_header header = origin->reply;
    struct zf_sequence echo = origin->sequence;
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    echo.incarnation = ZF_MAX(settings->incarnation ^ far_incarnation, 1U);
    zf_sequence_store(next_header, &echo);
    header.ocl = ZF_OCL_CORE64;
    header.opcode = response.header.opcode;
    header.ecn |= response.header.ecn;
    header.vc = egress->vc;
    header.deadline = settings->deadline;
    response.header = header;
    response.next_header = origin->sequenced ? next_header : NULL;
    zf_originate(
        worker,
        outcome.response.header.ocl == ZF_OCL_ATOMIC1
            ? zf_atomic_build_result(worker->scratch, header, response.next_header, outcome.old)
            : zf_build_response(worker->scratch, &response),
        egress->iface, egress->link);
}

static void acknowledge(struct zf_worker *worker, const struct zf_router *router,
                        const struct zf_origin *origin, const struct zf_passage *passage,
                        uint8_t reason, uint32_t far_incarnation)
{
    answer(worker, router, origin, &passage->way_back,
           (struct outcome){{.header.opcode = ZF_OP_ACK, .reason = reason}}, far_incarnation);
}

static uint64_t *saved_value(const struct zf_router *router, const struct zf_origin *origin)
{
    return &router->crossings->requesters[origin->reply.dcid]
                .duplicates.values[origin->sequence.number % ZF_SEQUENCE_WINDOW];
}

static void answer_again(struct zf_worker *worker, const struct zf_router *router,
                         const struct zf_origin *origin, const struct zf_passage *passage)
{
    struct zf_crossings *crossings = router->crossings;
    uint32_t incarnation = zf_errand_of(crossings, origin)->incarnation;
    uint8_t reason = zf_duplicates_saved(&crossings->requesters[origin->reply.dcid].duplicates,
                                         &origin->sequence);

    if (reason || origin->ocl != ZF_OCL_ATOMIC1)
        acknowledge(worker, router, origin, passage, reason, incarnation);
    else
        answer(worker, router, origin, &passage->way_back,
               (struct outcome){{.header.ocl = ZF_OCL_ATOMIC1}, *saved_value(router, origin)},
               incarnation);
}

/* A packet with the wrong Access Key may be anyone's, so it must not touch the records. */
static enum zf_drop refuse(struct zf_worker *worker, const struct zf_router *router,
                           const struct zf_origin *origin, const struct zf_passage *passage,
                           enum zf_drop drop)
{
    if (origin->sequenced && drop != ZF_DROP_BAD_AKEY)
        zf_crossing_refuse(router->crossings, origin, zf_reason_for[drop]);
    acknowledge(worker, router, origin, passage, zf_reason_for[drop],
                router->crossings->requesters[origin->reply.dcid].incarnation);
    return drop;
}

static void reissue(struct zf_worker *worker, const struct zf_router *router,
                    struct zf_passage *passage, uint32_t number)
{
    struct zf_stream *stream = &router->crossings->memories[passage->far.header.dcid].stream;
    struct zf_sequence sequence = {router->epoch, number, {stream->oldest}};
    struct zf_request request = passage->far;
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    zf_sequence_store(next_header, &sequence);
    request.header.tag = number % ZF_TAG_COUNT;
    request.next_header = zf_stream_flight(stream, number)->sequenced ? next_header : NULL;
    zf_originate(worker,
                 request.header.ocl == ZF_OCL_ATOMIC1
                     ? zf_atomic_build(worker->scratch, &request, &passage->terms)
                     : zf_core64_build_request(worker->scratch, &request),
                 passage->way_on.iface, passage->way_on.link);
}

static enum zf_drop cross(struct zf_worker *worker, const struct zf_router *router,
                          const struct zf_origin *origin, struct zf_passage *passage)
{
    unsigned memory = passage->far.header.dcid;
    uint32_t number;

    if (!zf_crossing_begin(router->crossings, memory, origin,
                           settings_of(router, ZF_ROUTER_FAR)->max_requests, worker->now, &number))
        return ZF_DROP_ROUTER_BUSY;

    struct zf_flight *flight =
        zf_stream_flight(&router->crossings->memories[memory].stream, number);
    flight->address = passage->far.address;
    flight->rkey = passage->far.rkey;
    flight->sequenced = zf_router_is_sequenced(router, ZF_ROUTER_FAR, memory);
    reissue(worker, router, passage, number);
    return ZF_DROP_NONE;
}

static enum zf_drop cross_again(struct zf_worker *worker, const struct zf_router *router,
                                const struct zf_origin *origin, struct zf_passage *passage)
{
    const struct zf_errand *errand = zf_errand_of(router->crossings, origin);
    struct zf_far_memory *memory = &router->crossings->memories[errand->memory];
    struct zf_flight *flight = zf_stream_flight(&memory->stream, errand->far_number);

    /* The page has come to lead elsewhere than it did for the first copy. */
    if (errand->memory != passage->far.header.dcid || flight->address != passage->far.address)
        return refuse(worker, router, origin, passage, ZF_DROP_BAD_ADDRESS);
    /* As a bridge does: a memory that began anew would take it for a new one, given the new key. */
    if (origin->ocl == ZF_OCL_ATOMIC1) {
        passage->far.rkey = flight->rkey;
        passage->far.has_rkey = flight->rkey != ZF_RKEY_DEFAULT;
    }
    flight->tries += flight->tries < UINT8_MAX;
    flight->last_sent = worker->now;
    *zf_origin_at(memory, errand->far_number) = *origin;
    reissue(worker, router, passage, errand->far_number);
    return ZF_DROP_NONE;
}

static struct zf_origin origin_of(const struct zf_router *router, const struct zf_request *request)
{
    struct zf_origin origin = {
        .reply = zf_header_reply(&request->header),
        .incarnation = settings_of(router, ZF_ROUTER_NEAR)->incarnation,
        .vc = request->header.vc,
        .ocl = request->header.ocl,
        .opcode = request->header.opcode,
        .sequenced = request->next_header &&
                     zf_router_is_sequenced(router, ZF_ROUTER_NEAR, request->header.scid),
    };

    if (origin.sequenced)
        origin.sequence = zf_sequence_load(request->next_header);
    return origin;
}

static enum zf_drop take_request(struct zf_worker *worker, const struct zf_router *router,
                                 const struct zf_packet *packet)
{
    struct zf_crossings *crossings = router->crossings;
    struct zf_passage passage;

    zf_router_translate(worker->ifaces, router, packet, &passage);
    if (passage.drop && !passage.answered) {
        if (passage.reached != ZF_AT_FAR_SIDE)
            return passage.drop;
        /* Counted where a bridge would count it, which also wakes the far side from C-LP. */
        zf_originate_dropped(worker, router->sides[ZF_ROUTER_FAR].endpoint.first_iface,
                             passage.drop);
        return ZF_DROP_NONE;
    }

    struct zf_origin origin = origin_of(router, &passage.near);
    enum zf_novelty novelty = origin.sequenced && passage.drop != ZF_DROP_BAD_AKEY
                                  ? zf_crossings_check(crossings, &origin, worker->now)
                                  : ZF_REQUEST_NEW;
    if (novelty == ZF_REQUEST_STALE)
        return ZF_DROP_STALE_REQUEST;
    if (novelty == ZF_REQUEST_REPEATED) {
        answer_again(worker, router, &origin, &passage);
        return ZF_DROP_DUPLICATE_REQUEST;
    }
    if (passage.drop)
        return refuse(worker, router, &origin, &passage, passage.drop);
    if (origin.sequenced && zf_errand_of(crossings, &origin)->pending)
        return cross_again(worker, router, &origin, &passage);
    return cross(worker, router, &origin, &passage);
}

static enum zf_drop screen_response(const struct zf_router *router, const struct zf_packet *packet,
                                    struct outcome *outcome)
{
    const struct zf_endpoint *far = &router->sides[ZF_ROUTER_FAR].endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(far);
    const struct zf_header *header = &outcome->response.header;

    if (zf_packet_ocl(packet->bytes) != ZF_OCL_ATOMIC1 || zf_packet_is_request(packet->bytes))
        return zf_requester_screen(far, settings, packet, &outcome->response);
    if (!zf_atomic_parse_result(packet->bytes, packet->size, &outcome->response, &outcome->old))
        return ZF_DROP_MALFORMED;
    return settings->check_akey && header->akey != zf_endpoint_peer(far, header->scid).akey
               ? ZF_DROP_BAD_AKEY
               : ZF_DROP_NONE;
}

static enum zf_drop take_response(struct zf_worker *worker, const struct zf_router *router,
                                  const struct zf_packet *packet)
{
    const struct zf_endpoint_settings *near = settings_of(router, ZF_ROUTER_NEAR);
    struct outcome outcome = {0};
    enum zf_drop drop = screen_response(router, packet, &outcome);
    struct zf_response response = outcome.response;

    if (drop)
        return drop;
    if (response.header.gc && response.header.ssid != response.header.dsid)
        return ZF_DROP_FOREIGN_SUBNET;

    struct zf_far_memory *memory = &router->crossings->memories[response.header.scid];
    struct zf_match match = zf_match_response(&memory->stream, router->epoch, &response);
    if (!match.flight)
        return ZF_DROP_STALE_RESPONSE;

    const struct zf_origin *origin = zf_origin_at(memory, match.number);
    if (origin->sequenced && origin->ocl == ZF_OCL_ATOMIC1)
        *saved_value(router, origin) = outcome.old;
    /* Several requesters can crowd the stream, but one alone is held back by its own window. */
    response.header.ecn |=
        memory->stream.waiting > CROWDED &&
        (!origin->sequenced ||
         router->crossings->requesters[origin->reply.dcid].pending < memory->stream.waiting);
    if (!origin->sequenced || !zf_reason_is_not_ready(response.reason))
        zf_crossing_finish(router->crossings, response.header.scid, match.number, response.reason,
                           match.incarnation, worker->now);
    /* After a reset, the requester's CID may be someone else's. */
    if (origin->incarnation != near->incarnation)
        return ZF_DROP_STALE_RESPONSE;

    struct zf_egress egress =
        zf_router_way_back(worker->ifaces, router, &origin->reply, origin->vc, origin->sequenced);
    if (!near->up || egress.drop)
        return near->up ? egress.drop : ZF_DROP_ROUTER_DISABLED;
    answer(worker, router, origin, &egress, (struct outcome){response, outcome.old},
           match.incarnation);
    return ZF_DROP_NONE;
}

static void receive(struct zf_worker *worker, const struct zf_packet *packets, unsigned count)
{
    for (const struct zf_packet *packet = packets; packet < packets + count; packet++) {
        const struct zf_endpoint *side = worker->ifaces[packet->iface].component;
        const struct zf_router *router = zf_router_of(side);

        if (!zf_endpoint_admit(worker, zf_endpoint_settings(side), packet))
            continue;

        enum zf_drop drop = side == &router->sides[ZF_ROUTER_NEAR].endpoint
                                ? take_request(worker, router, packet)
                                : take_response(worker, router, packet);
        if (drop)
            zf_drop(worker, packet, drop);
        else
            zf_consume(worker);
    }
}

const struct zf_stage zf_router_stage = {.receive = receive};
