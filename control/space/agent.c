/* The in-band agent: executes a control request exactly once, and answers it. */
#include "base/alloc.h"
#include "control/space/authority.h"
#include "control/space/caccess.h"

static void report(struct zf_space *space, const struct zf_control_request *request,
                   const struct zf_refusal *refusal)
{
    struct zf_space_refusal report = {zf_request_source(space, request), request->address,
                                      .reason = refusal->reason, .why = refusal->why};

    if (!space->config.hooks.write_refused)
        return;
    zf_area_name(space, request->address, report.name, sizeof(report.name));
    space->config.hooks.write_refused(space->config.context, &report);
}

static struct zf_duplicates *find_record(struct zf_space *space,
                                         const struct zf_control_exchange *exchange)
{
    for (size_t i = 0; i < space->requester_count; i++) {
        struct zf_requester_record *record = &space->requesters[i];

        if (record->gcid != zf_request_source(space, &exchange->request) ||
            record->by_key != exchange->by_key)
            continue;
        /* A bridge's numbers also count its data packets, so in time they may seem to go back. */
        if (record->by_key && exchange->now - record->duplicates.last_heard > ZF_EPOCH_MEMORY / 2)
            record->duplicates.epoch = 0;
        return &record->duplicates;
    }
    return NULL;
}

static struct zf_duplicates *add_record(struct zf_space *space,
                                        const struct zf_control_exchange *exchange)
{
    struct zf_requester_record *record = ZF_APPEND(space->requesters, space->requester_count);

    record->gcid = zf_request_source(space, &exchange->request);
    record->by_key = exchange->by_key;
    return &record->duplicates;
}

/*
 * A write that is refused must not move the manager's window, so it is tried on a copy. It may
 * still be a repeat: that of a write by which the manager gave up its authority.
 */
static enum zf_novelty check_novelty(struct zf_space *space,
                                     const struct zf_control_exchange *exchange, bool permitted,
                                     uint8_t *saved)
{
    struct zf_duplicates *record = find_record(space, exchange);
    struct zf_duplicates copy;

    if (!record && !permitted)
        return ZF_REQUEST_NEW;
    if (!record)
        record = add_record(space, exchange);
    if (!permitted) {
        copy = *record;
        record = &copy;
    }

    enum zf_novelty novelty = zf_duplicates_check(record, &exchange->sequence, exchange->now);

    if (novelty == ZF_REQUEST_REPEATED)
        *saved = zf_duplicates_saved(record, &exchange->sequence);
    if (novelty == ZF_REQUEST_NEW)
        zf_duplicates_save(record, &exchange->sequence, ZF_REASON_NO_ERROR);
    return novelty == ZF_REQUEST_STALE && !permitted ? ZF_REQUEST_NEW : novelty;
}

static void capture(struct zf_space *space, const struct zf_control_exchange *exchange)
{
    zf_field_set(space->core, ZF_CORE_PMCID, exchange->request.header.scid);
    zf_field_set(space->core, ZF_CORE_CAP2Control_PMCIDValid, 1);
    memcpy(space->core + ZF_FIELD_BYTE(ZF_CORE_MGRUUID), exchange->request.mgr_uuid, ZF_UUID_BYTES);
    if (zf_space_state(space) == ZF_CSTATE_CFG)
        space->captured_at = exchange->now;
}

/* Core has no SID for a Primary Manager, so a captor from another subnet becomes the PFM. */
static void capture_from_abroad(struct zf_space *space, const struct zf_header *header)
{
    uint8_t *core = space->core;

    if (!header->gc || header->ssid == zf_core_sid(core) || zf_core_pm(core) == ZF_GCID_NONE ||
        zf_core_pfm(core) != ZF_GCID_NONE)
        return;
    zf_field_set(core, ZF_CORE_CAP2Control_PMCIDValid, 0);
    zf_field_set(core, ZF_CORE_PFMCID, header->scid);
    zf_field_set(core, ZF_CORE_PFMSID, header->ssid);
    zf_field_set(core, ZF_CORE_CAP2Control_PFMCIDValid, 1);
    zf_field_set(core, ZF_CORE_CAP2Control_PFMSIDValid, 1);
}

static enum zf_drop execute_write(struct zf_space *space,
                                  const struct zf_control_exchange *exchange,
                                  const struct zf_refusal *refusal, uint8_t *reason)
{
    const struct zf_control_request *request = &exchange->request;
    bool partial = request->header.opcode == ZF_OP_WRITE_PARTIAL;
    enum zf_novelty novelty = exchange->sequenced
                                  ? check_novelty(space, exchange, !refusal->drop, reason)
                                  : ZF_REQUEST_NEW;

    if (novelty != ZF_REQUEST_NEW)
        return novelty == ZF_REQUEST_STALE ? ZF_DROP_STALE_REQUEST : ZF_DROP_DUPLICATE_REQUEST;
    if (refusal->drop) {
        report(space, request, refusal);
        return refusal->drop;
    }
    if (exchange->only_halts) {
        zf_space_halt_event(space, exchange->now);
        zf_space_settle(space, exchange->now);
        return ZF_DROP_NONE;
    }

    bool captures = !zf_space_has_manager(space);
    if (captures)
        capture(space, exchange);
    zf_space_put(space, request->address, request->payload, request->size,
                 partial ? request->mask : UINT64_MAX, exchange->now);
    if (captures)
        capture_from_abroad(space, &request->header);
    zf_space_settle(space, exchange->now);
    return ZF_DROP_NONE;
}

static struct zf_space_egress response_egress(const struct zf_space *space,
                                              const struct zf_control_exchange *exchange)
{
    const struct zf_header *request = &exchange->request.header;
    struct zf_space_egress egress = {exchange->iface, request->vc < ZF_VCS ? request->vc : 0};
    uint64_t vcat_row = ZF_AT_RSP_VCAT + egress.vc * ZF_VCAT_ROW_BYTES;
    bool directed = exchange->request.dr || request->ocl == ZF_OCL_DR;

    if (exchange->iface == ZF_SPACE_LOCAL ||
        (!directed &&
         zf_space_route(space, zf_request_source(space, &exchange->request), vcat_row, &egress)))
        return egress;

    unsigned vcs = zf_space_vc_mask(space, vcat_row, 0);

    egress.vc = vcs ? zf_vc_choose(vcs, egress.vc) : 0;
    return egress;
}

static void respond(const struct zf_space *space, const struct zf_control_exchange *exchange,
                    struct zf_response answer, struct zf_space_response *response)
{
    struct zf_space_egress egress = response_egress(space, exchange);
    struct zf_sequence echo = exchange->sequence;
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    answer.header.vc = egress.vc;
    answer.header.deadline = zf_field_get(space->core, ZF_CORE_LLRspDeadline);
    if (exchange->sequenced) {
        echo.incarnation = exchange->incarnation;
        zf_sequence_store(next_header, &echo);
        answer.next_header = next_header;
    }
    response->iface = egress.iface;
    response->size = zf_build_response(response->packet, &answer);
}

/* In C-CFG it relays nothing, so a directed request that it was to pass on stops here. */
static bool is_for_neighbour(const struct zf_space *space, const struct zf_control_request *request)
{
    const struct zf_header *header = &request->header;

    return zf_space_state(space) == ZF_CSTATE_CFG && request->next_header &&
           header->dcid == zf_space_cid(space) &&
           (!header->gc || header->dsid == zf_core_sid(space->core));
}

/* Why the packet gets no response at all. */
static enum zf_drop check_addressed(const struct zf_space *space,
                                    const struct zf_control_exchange *exchange)
{
    const struct zf_header *header = &exchange->request.header;

    if (zf_space_state(space) == ZF_CSTATE_DOWN)
        return ZF_DROP_COMPONENT_DISABLED;
    if (header->opcode < ZF_OP_WRITE)
        return ZF_DROP_STALE_RESPONSE;
    /* A switch in reset is in their way, which is no fault of the sender's. */
    if (header->opcode == ZF_OP_UNSOLICITED_EVENT || header->opcode == ZF_OP_UNREL_WRITE_MSG)
        return zf_space_state(space) == ZF_CSTATE_CFG ? ZF_DROP_COMPONENT_DISABLED
                                                      : ZF_DROP_UNSUPPORTED_OPCODE;
    if (exchange->iface == ZF_SPACE_LOCAL)
        return ZF_DROP_NONE;
    /*
     * A late copy of another component's request would also spoil the record of sequence numbers.
     */
    if (exchange->request.dr || header->ocl == ZF_OCL_DR)
        return is_for_neighbour(space, &exchange->request) ? ZF_DROP_WRONG_DESTINATION
                                                           : ZF_DROP_NONE;
    if (zf_space_state(space) == ZF_CSTATE_CFG &&
        (!exchange->request.next_header || zf_space_cid(space) == ZF_CID_NONE))
        return ZF_DROP_NONE;
    if (header->gc && header->dsid != zf_field_get(space->core, ZF_CORE_SID0))
        return ZF_DROP_FOREIGN_SUBNET;
    return header->dcid == zf_space_cid(space) ? ZF_DROP_NONE : ZF_DROP_WRONG_DESTINATION;
}

static void open_exchange(const struct zf_space *space, const uint8_t *packet, size_t size,
                          struct zf_control_exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    exchange->well_formed = zf_control_parse_request(packet, size, &exchange->request);
    exchange->is_write =
        request->header.opcode == ZF_OP_WRITE || request->header.opcode == ZF_OP_WRITE_PARTIAL;
    exchange->incarnation = space->incarnation;
    exchange->sequenced =
        request->next_header && zf_field_get(space->core, ZF_CORE_CAP1Control_NextHdrEnb) &&
        zf_space_peer_policy(space, zf_request_source(space, request)).next_header;
    if (exchange->sequenced)
        exchange->sequence = zf_sequence_load(request->next_header);
}

static void account(struct zf_space *space, const struct zf_control_exchange *exchange,
                    enum zf_drop drop)
{
    zf_control_field executed =
        exchange->is_write ? ZF_CSTATS_ControlWrites : ZF_CSTATS_ControlReads;

    zf_space_count_time(space, exchange->now);
    if (drop != ZF_DROP_DUPLICATE_REQUEST)
        zf_tally(space->statistics, drop ? ZF_CSTATS_ControlRefusals : executed, 1);
    if ((drop != ZF_DROP_NOT_THE_MANAGER && drop != ZF_DROP_BAD_RKEY) ||
        exchange->iface == ZF_SPACE_LOCAL)
        return;
    space->events.intruder = zf_request_source(space, &exchange->request);
    zf_space_raise(space, ZF_INCIDENT_REFUSED_CONTROL, exchange->iface, exchange->now);
    zf_space_settle(space, exchange->now);
}

enum zf_drop zf_space_execute(struct zf_space *space, unsigned iface, const uint8_t *packet,
                              size_t size, uint64_t now, struct zf_space_response *response)
{
    struct zf_control_exchange exchange = {.iface = iface, .now = now};
    const struct zf_control_request *request = &exchange.request;
    uint8_t payload[ZF_PAYLOAD_MAX];

    response->size = 0;
    response->iface = iface;
    response->wrote = false;
    if (zf_packet_opcode(packet) == ZF_OP_UNSOLICITED_EVENT &&
        zf_space_take_event(space, packet, size, now))
        return ZF_DROP_NONE;
    open_exchange(space, packet, size, &exchange);

    enum zf_drop drop = check_addressed(space, &exchange);

    if (drop != ZF_DROP_NONE)
        return drop;

    const struct zf_refusal *refusal = zf_space_judge(space, &exchange);
    struct zf_response answer = {zf_header_reply(&request->header), refusal->reason};

    drop = exchange.is_write ? execute_write(space, &exchange, refusal, &answer.reason)
                             : refusal->drop;
    if (drop == ZF_DROP_STALE_REQUEST)
        return drop;
    account(space, &exchange, drop);
    if (!exchange.is_write && !refusal->drop) {
        zf_space_get(space, request->address, payload, request->size);
        if (exchange.by_key)
            zf_caccess_redact(space, request, payload);
        answer.header.opcode = ZF_OP_READ_RESPONSE;
        answer.payload = payload;
        answer.size = request->size;
    }
    /* A repeat may overtake the first acknowledgement, so it waits for the workers as well. */
    response->wrote = exchange.is_write && answer.reason == ZF_REASON_NO_ERROR;
    respond(space, &exchange, answer, response);
    return drop;
}
