/* Strong ordering domains at the bridge: when an operation may send, and what it has confirmed. */
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/sod.h"

/* In the detail's `state`. A flight's `progress` is its number in the domain. */
enum {
    TURN
};

static struct zf_sod_sender *domain_of(const struct zf_bridge *bridge,
                                       const struct zf_operation *operation)
{
    return &bridge->sods->by_seat[operation->seat];
}

static uint64_t turn_of(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    return zf_operation_detail(bridge, operation)->state[TURN];
}

/* Not before the one that failed has completed, so that a program learns the cause first. */
static bool is_canceled(const struct zf_bridge *bridge, const struct zf_operation *operation)
{
    return turn_of(bridge, operation) > domain_of(bridge, operation)->failed_turn;
}

/* What the last session left unanswered is abandoned, and the stream bars it from landing later. */
static void serve_session(struct zf_sod_sender *domain, uint64_t ticket)
{
    domain->ticket = ticket;
    domain->turn = domain->turns_given;
    domain->failed_turn = UINT64_MAX;
    domain->confirmed = domain->issued;
    domain->unanswered = 0;
    domain->peer = ZF_PEER_NONE;
}

static enum zf_host_status prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    struct zf_sod_sender *domain = domain_of(bridge, operation);
    uint32_t opcode = detail->submission.argument;

    if (domain->ticket != operation->ticket)
        serve_session(domain, operation->ticket);
    detail->state[TURN] = domain->turns_given++;
    if (opcode >= ZF_OPCODE_COUNT || !(ZF_SOD_REQUESTS >> opcode & 1) || operation->persistent ||
        (opcode != ZF_OP_SOD_SYNC && !operation->data))
        return ZF_HOST_INVALID;
    detail->opcode = opcode;
    return ZF_HOST_OK;
}

static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    const struct zf_operation_detail *detail = zf_operation_detail(bridge, operation);

    if (is_canceled(bridge, operation))
        return ZF_HOST_ORDER_BROKEN;
    return detail->opcode == ZF_OP_SOD_SYNC ? zf_flush_kind.locate(bridge, operation, page)
                                            : ZF_HOST_OK;
}

/* A request that is neither confirmed nor awaited has failed. */
static bool has_gap(const struct zf_bridge *bridge, const struct zf_sod_sender *domain)
{
    return domain->confirmed != domain->issued &&
           !zf_stream_find(zf_bridge_stream(bridge, domain->peer),
                           domain->stream_numbers[domain->confirmed % ZF_SEQUENCE_WINDOW]);
}

/*
 * One memory cannot wait for another, so the bridge does that. It waits for every answer, as the
 * numbers could otherwise run a window past a Read's, and the memory would drop the bytes read.
 */
static bool admit(struct zf_bridge *bridge, struct zf_operation *operation,
                  const struct zf_translation *page ZF_UNUSED, uint64_t now ZF_UNUSED)
{
    const struct zf_sod_sender *domain = domain_of(bridge, operation);

    if (turn_of(bridge, operation) != domain->turn || has_gap(bridge, domain))
        return false;
    return !domain->unanswered || (operation->peer == domain->peer && !domain->fenced);
}

static void begin(struct zf_bridge *bridge, struct zf_operation *operation,
                  struct zf_flight *flight, uint32_t number)
{
    struct zf_sod_sender *domain = domain_of(bridge, operation);
    bool is_last = flight->offset + flight->size == operation->size;

    if (domain->peer != operation->peer) {
        domain->peer = operation->peer;
        domain->incarnation = 0;
    }
    flight->progress = domain->issued;
    domain->unanswered++;
    domain->stream_numbers[domain->issued++ % ZF_SEQUENCE_WINDOW] = number;
    domain->fenced = is_last && zf_sod_is_durable(zf_operation_detail(bridge, operation)->opcode);
    domain->turn += is_last;
}

static size_t build(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_operation *operation = outgoing->operation;
    const struct zf_sod_sender *domain = domain_of(outgoing->bridge, operation);
    const struct zf_flight *flight = outgoing->flight;
    uint32_t number = flight->progress;
    bool confirmed = zf_sequence_before(number, domain->confirmed);
    struct zf_sod_place place = {operation->seat,
                                 confirmed ? ZF_SOD_CONFIRMED : number - domain->confirmed, number,
                                 domain->incarnation};
    struct zf_request request = zf_request_of(outgoing);

    if (zf_sod_has_payload(request.header.opcode))
        request.payload = operation->data + flight->offset;
    return zf_sod_build(out, &request, &place);
}

/* It waits for as long as the request before it does, which may be waiting for a disk. */
static enum zf_progress take_held(const struct zf_incoming *incoming,
                                  const struct zf_sod_sender *domain)
{
    struct zf_flight *flight = incoming->flight;
    uint32_t number = zf_stream_number_of_tag(incoming->stream, incoming->response->header.tag);

    if (zf_sequence_before(flight->progress, domain->confirmed))
        return ZF_PROGRESS_MORE;
    zf_stream_received(incoming->stream, number, incoming->now);
    if (is_canceled(incoming->bridge, incoming->operation) ||
        (incoming->operation->result.status != ZF_HOST_OK && has_gap(incoming->bridge, domain))) {
        zf_operation_fail(incoming->operation, ZF_HOST_ORDER_BROKEN, flight->offset);
        return ZF_PROGRESS_DONE;
    }
    flight->first_sent = incoming->now;
    return ZF_PROGRESS_MORE;
}

static enum zf_progress take(const struct zf_incoming *incoming)
{
    struct zf_sod_sender *domain = domain_of(incoming->bridge, incoming->operation);
    const struct zf_flight *flight = incoming->flight;
    unsigned opcode = incoming->detail->opcode;
    struct zf_response response = *incoming->response;
    bool held = false;

    /* What waited for a disk is acknowledged in Core 64, as a Persistent Flush is. */
    if (response.header.ocl == ZF_OCL_SOD
            ? !zf_sod_parse_response(incoming->packet, zf_packet_size(incoming->packet), &response,
                                     &held)
            : response.header.ocl != ZF_OCL_CORE64 || !zf_sod_is_durable(opcode))
        return ZF_PROGRESS_MISFIT;
    if (held)
        return take_held(incoming, domain);
    if (response.size != (opcode == ZF_OP_READ ? flight->size : 0))
        return ZF_PROGRESS_MISFIT;
    if (response.size)
        memcpy(incoming->operation->data + flight->offset, response.payload, response.size);
    if (!zf_sequence_before(flight->progress, domain->confirmed)) {
        domain->confirmed = flight->progress + 1;
        domain->incarnation = incoming->stream->incarnation;
    }
    domain->unanswered--;
    return ZF_PROGRESS_DONE;
}

static void failed(struct zf_bridge *bridge, const struct zf_operation *operation)
{
    struct zf_sod_sender *domain = domain_of(bridge, operation);

    domain->failed_turn = ZF_MIN(domain->failed_turn, turn_of(bridge, operation));
}

const struct zf_request_kind zf_sod_kind = {
    .ocl = ZF_OCL_SOD,
    .no_data = true, /* a Sync has none, so prepare() checks */
    .exactly_once = true,
    .patient = true,
    .prepare = prepare,
    .locate = locate,
    .admit = admit,
    .begin = begin,
    .build = build,
    .take = take,
    .failed = failed,
};
