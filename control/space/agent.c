/* The in-band agent: checks a control request, executes it exactly once, and answers it. */
#include "base/alloc.h"
#include "control/space/caccess.h"
#include "control/space/private.h"
#include "dataplane/wire/control.h"

struct refusal {
    enum zf_reason reason;
    enum zf_drop drop;
    const char *why;
};

static const struct refusal accepted = {ZF_REASON_NO_ERROR, ZF_DROP_NONE, NULL};
static const struct refusal unsupported = {ZF_REASON_UNSUPPORTED_REQ, ZF_DROP_UNSUPPORTED_OPCODE,
                                           "the opcode is not supported or not enabled"};
static const struct refusal malformed = {ZF_REASON_MALFORMED_PKT, ZF_DROP_MALFORMED,
                                         "the packet's length does not fit its opcode"};
static const struct refusal in_band_disabled = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                                "in-band management is disabled"};
static const struct refusal wrong_akey = {
    ZF_REASON_INV_ACC_KEY, ZF_DROP_BAD_AKEY,
    "the Access Key is not the one in the writer's SSAP entry"};
static const struct refusal wrong_uuid = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                          "the MGR-UUID is not the component's"};
static const struct refusal wrong_cid = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                         "the writer is not the component's manager"};
static const struct refusal too_early = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                         "it takes no request with a tenant's keys in C-CFG"};
static const struct refusal deposed = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                       "the other fabric manager has taken the component over"};
static const struct refusal wrong_rkey = {ZF_REASON_INV_ACC_PERM, ZF_DROP_BAD_RKEY,
                                          "C-Access does not open the page to its R-Key"};
static const struct refusal peer_barred = {ZF_REASON_INV_ACC_PERM, ZF_DROP_PEER_NOT_PERMITTED,
                                           "ACRSP in the writer's SSAP entry forbids it"};
static const struct refusal out_of_range = {ZF_REASON_UNSUP_SERV_ADDR_RES, ZF_DROP_BAD_ADDRESS,
                                            "the range passes the end of Control Space"};

struct exchange {
    struct zf_control_request request;
    unsigned iface;
    bool well_formed;
    bool is_write;
    bool by_key;     /* C-Access decides, since it is no manager's */
    bool only_halts; /* its source may halt the outstanding event, and do nothing else */
    bool sequenced;  /* its Next Header is ours, and enabled for its source */
    struct zf_sequence sequence;
    uint32_t incarnation; /* as the request found it */
    uint64_t now;
};

static uint32_t source_of(const struct zf_space *space, const struct zf_control_request *request)
{
    return zf_header_source(&request->header, zf_core_sid(space->core));
}

static bool is_manager(const struct zf_space *space, uint32_t gcid)
{
    return gcid == zf_core_pm(space->core) || gcid == zf_core_pfm(space->core) ||
           gcid == zf_core_sfm(space->core);
}

static bool has_uuid(const struct zf_space *space, const struct zf_control_request *request)
{
    return !memcmp(request->mgr_uuid, space->core + ZF_FIELD_BYTE(ZF_CORE_MGRUUID), ZF_UUID_BYTES);
}

/* Our own managers, known by NextHdrEnb, use key 0 even where their bridges' data has another. */
static bool has_akey(const struct zf_space *space, const struct zf_control_request *request)
{
    uint32_t source = source_of(space, request);

    return !zf_field_get(space->pa, ZF_PA_PACAP1Control_AKeyEnb) ||
           request->header.akey == zf_space_peer_policy(space, source).akey ||
           (request->header.akey == 0 && is_manager(space, source) &&
            zf_field_get(space->core, ZF_CORE_CAP1Control_NextHdrEnb));
}

static bool names_pfm(const struct zf_control_request *request)
{
    return zf_field_overlaps(ZF_CORE_PFMCID, request->address, request->size);
}

/*
 * A late write without subnet IDs may capture a component that a reset has left in subnet 0. Its
 * manager, which then comes with them, is known by its CID and MGR-UUID.
 */
static bool is_captor(const struct zf_space *space, const struct zf_control_request *request)
{
    uint32_t pm = zf_core_pm(space->core);

    return pm != ZF_GCID_NONE && zf_gcid_cid(pm) == request->header.scid &&
           zf_core_sid(space->core) == 0 && zf_core_pfm(space->core) == ZF_GCID_NONE &&
           has_uuid(space, request);
}

/*
 * Two of our own managers, known by the Next Header, take turns: only the PFM may write, but either
 * may make itself the PFM. It may also do so where the other was captured and got no further.
 */
static const struct refusal *check_turn(const struct zf_space *space,
                                        const struct zf_control_request *request)
{
    uint32_t source = source_of(space, request);
    uint32_t pfm = zf_core_pfm(space->core);
    bool has_pfm = pfm != ZF_GCID_NONE;

    if (!is_manager(space, source) && !is_captor(space, request))
        return !has_pfm && names_pfm(request) && has_uuid(space, request) ? &accepted : &wrong_cid;
    if (has_pfm && source != pfm && source == zf_core_sfm(space->core) && !names_pfm(request))
        return &deposed;
    return &accepted;
}

static const struct refusal *check_authority(const struct zf_space *space,
                                             const struct exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;
    bool remote = exchange->iface != ZF_SPACE_LOCAL;
    bool locked = zf_field_get(space->core, ZF_CORE_CAP1Control_MGRUUIDEnb);

    if (remote && zf_field_get(space->core, ZF_CORE_CAP1Control_InbandMgmtDisable))
        return &in_band_disabled;
    if (remote && !has_akey(space, request))
        return &wrong_akey;
    if (remote && zf_space_state(space) == ZF_CSTATE_CFG && zf_is_tenants(request) &&
        !is_manager(space, source_of(space, request)))
        return &too_early;
    if (locked && !has_uuid(space, request))
        return &wrong_uuid;
    if (remote && exchange->is_write && request->next_header && zf_space_has_manager(space))
        return check_turn(space, request);
    if (remote && (locked || exchange->is_write) && zf_space_has_manager(space) &&
        !is_manager(space, source_of(space, request)))
        return &wrong_cid;
    return &accepted;
}

static bool is_from_manager(const struct zf_space *space, const struct exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    return exchange->iface == ZF_SPACE_LOCAL || !zf_space_has_manager(space) ||
           (is_manager(space, source_of(space, request)) &&
            (!zf_field_get(space->core, ZF_CORE_CAP1Control_MGRUUIDEnb) ||
             has_uuid(space, request)));
}

/* For a request that is no manager's. `refusal` is what holds without C-Access. */
static const struct refusal *check_key(const struct zf_space *space, struct exchange *exchange,
                                       const struct refusal *refusal)
{
    const struct zf_control_request *request = &exchange->request;
    bool undecided = refusal == &wrong_uuid || refusal == &wrong_cid ||
                     (refusal == &accepted && !exchange->is_write);
    enum zf_caccess_verdict verdict = undecided ? zf_caccess_judge(space, request) : ZF_CACCESS_OFF;

    if (verdict == ZF_CACCESS_OFF ||
        (verdict == ZF_CACCESS_CLOSED && !request->has_rkey && refusal != &accepted))
        return refusal;
    exchange->by_key = true;
    if (verdict == ZF_CACCESS_CLOSED)
        return &wrong_rkey;

    unsigned access = zf_space_peer_access(space, source_of(space, request));

    return access == ZF_ACCESS_NONE || (access == ZF_ACCESS_RKEY_REQUIRED && !request->has_rkey)
               ? &peer_barred
               : &accepted;
}

static const struct refusal *check(const struct zf_space *space, struct exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;
    bool from_manager = is_from_manager(space, exchange);
    unsigned set =
        from_manager ? 0 : zf_space_peer_policy(space, source_of(space, request)).opcode_set;
    unsigned roles = zf_space_roles_in_set(space, set, request->header.ocl, request->header.opcode);

    if (!zf_opcode_is_access(request->header.opcode) || !(roles & ZF_OPCODE_ROLE_RESPONDER))
        return &unsupported;
    if (!exchange->well_formed)
        return &malformed;

    const struct refusal *refusal = check_authority(space, exchange);

    if (!from_manager)
        refusal = check_key(space, exchange, refusal);
    if (refusal == &accepted && !zf_space_contains(space, request->address, request->size))
        return &out_of_range;
    return refusal;
}

static void report(struct zf_space *space, const struct zf_control_request *request,
                   const struct refusal *refusal)
{
    struct zf_space_refusal report = {source_of(space, request), request->address,
                                      .reason = refusal->reason, .why = refusal->why};

    if (!space->config.hooks.write_refused)
        return;
    zf_area_name(space, request->address, report.name, sizeof(report.name));
    space->config.hooks.write_refused(space->config.context, &report);
}

static struct zf_duplicates *find_record(struct zf_space *space, const struct exchange *exchange)
{
    for (size_t i = 0; i < space->requester_count; i++) {
        struct zf_requester_record *record = &space->requesters[i];

        if (record->gcid != source_of(space, &exchange->request) ||
            record->by_key != exchange->by_key)
            continue;
        /* A bridge's numbers also count its data packets, so in time they may seem to go back. */
        if (record->by_key && exchange->now - record->duplicates.last_heard > ZF_EPOCH_MEMORY / 2)
            record->duplicates.epoch = 0;
        return &record->duplicates;
    }
    return NULL;
}

static struct zf_duplicates *add_record(struct zf_space *space, const struct exchange *exchange)
{
    struct zf_requester_record *record = ZF_APPEND(space->requesters, space->requester_count);

    record->gcid = source_of(space, &exchange->request);
    record->by_key = exchange->by_key;
    return &record->duplicates;
}

/*
 * A write that is refused must not move the manager's window, so it is tried on a copy. It may
 * still be a repeat: that of a write by which the manager gave up its authority.
 */
static enum zf_novelty check_novelty(struct zf_space *space, const struct exchange *exchange,
                                     bool permitted, uint8_t *saved)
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

static void capture(struct zf_space *space, const struct exchange *exchange)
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

static enum zf_drop execute_write(struct zf_space *space, const struct exchange *exchange,
                                  const struct refusal *refusal, uint8_t *reason)
{
    const struct zf_control_request *request = &exchange->request;
    bool partial = request->header.opcode == ZF_OP_WRITE_PARTIAL;
    enum zf_novelty novelty = exchange->sequenced
                                  ? check_novelty(space, exchange, refusal == &accepted, reason)
                                  : ZF_REQUEST_NEW;

    if (novelty != ZF_REQUEST_NEW)
        return novelty == ZF_REQUEST_STALE ? ZF_DROP_STALE_REQUEST : ZF_DROP_DUPLICATE_REQUEST;
    if (refusal != &accepted) {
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

static struct zf_egress response_egress(const struct zf_space *space,
                                        const struct exchange *exchange)
{
    const struct zf_header *request = &exchange->request.header;
    struct zf_egress egress = {exchange->iface, request->vc < ZF_VCS ? request->vc : 0};
    uint64_t vcat_row = ZF_AT_RSP_VCAT + egress.vc * ZF_VCAT_ROW_BYTES;
    bool directed = exchange->request.dr || request->ocl == ZF_OCL_DR;

    if (exchange->iface == ZF_SPACE_LOCAL ||
        (!directed &&
         zf_space_route(space, source_of(space, &exchange->request), vcat_row, &egress)))
        return egress;

    unsigned vcs = zf_space_vc_mask(space, vcat_row, 0);

    egress.vc = vcs ? zf_vc_choose(vcs, egress.vc) : 0;
    return egress;
}

static void respond(const struct zf_space *space, const struct exchange *exchange,
                    struct zf_response answer, struct zf_space_response *response)
{
    struct zf_egress egress = response_egress(space, exchange);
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

/* Why the packet gets no response at all. */
static enum zf_drop check_addressed(const struct zf_space *space, const struct exchange *exchange)
{
    const struct zf_header *header = &exchange->request.header;

    if (zf_space_state(space) == ZF_CSTATE_DOWN)
        return ZF_DROP_COMPONENT_DISABLED;
    if (header->opcode < ZF_OP_WRITE)
        return ZF_DROP_STALE_RESPONSE;
    if (header->opcode == ZF_OP_UNSOLICITED_EVENT || header->opcode == ZF_OP_UNREL_WRITE_MSG)
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (exchange->iface == ZF_SPACE_LOCAL || exchange->request.dr || header->ocl == ZF_OCL_DR)
        return ZF_DROP_NONE;
    /* A late copy of another component's request would also spoil the record of sequence numbers.
     */
    if (zf_space_state(space) == ZF_CSTATE_CFG &&
        (!exchange->request.next_header || zf_space_cid(space) == ZF_CID_NONE))
        return ZF_DROP_NONE;
    if (header->gc && header->dsid != zf_field_get(space->core, ZF_CORE_SID0))
        return ZF_DROP_FOREIGN_SUBNET;
    return header->dcid == zf_space_cid(space) ? ZF_DROP_NONE : ZF_DROP_WRONG_DESTINATION;
}

static void open_exchange(const struct zf_space *space, const uint8_t *packet, size_t size,
                          struct exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    exchange->well_formed = zf_control_parse_request(packet, size, &exchange->request);
    exchange->is_write =
        request->header.opcode == ZF_OP_WRITE || request->header.opcode == ZF_OP_WRITE_PARTIAL;
    exchange->incarnation = space->incarnation;
    exchange->sequenced = request->next_header &&
                          zf_field_get(space->core, ZF_CORE_CAP1Control_NextHdrEnb) &&
                          zf_space_peer_policy(space, source_of(space, request)).next_header;
    if (exchange->sequenced)
        exchange->sequence = zf_sequence_load(request->next_header);
}

/* The manager of a class of events need not be one of the component's managers. */
static bool halts_own_event(const struct zf_space *space, const struct exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    return request->header.opcode == ZF_OP_WRITE &&
           request->address == ZF_FIELD_BYTE(ZF_CORE_CControl) &&
           request->size <= ZF_FIELD_SPAN(ZF_CORE_CControl) &&
           (request->payload[0] >> ZF_FIELD_OFFSET(ZF_CORE_CControl_HaltUERT) % 8 & 1) &&
           source_of(space, request) == zf_space_event_recipient(space);
}

static void account(struct zf_space *space, const struct exchange *exchange, enum zf_drop drop)
{
    zf_control_field executed =
        exchange->is_write ? ZF_CSTATS_ControlWrites : ZF_CSTATS_ControlReads;

    zf_space_count_time(space, exchange->now);
    if (drop != ZF_DROP_DUPLICATE_REQUEST)
        zf_tally(space->statistics, drop ? ZF_CSTATS_ControlRefusals : executed, 1);
    if ((drop != ZF_DROP_NOT_THE_MANAGER && drop != ZF_DROP_BAD_RKEY) ||
        exchange->iface == ZF_SPACE_LOCAL)
        return;
    space->events.intruder = source_of(space, &exchange->request);
    zf_space_raise(space, ZF_INCIDENT_REFUSED_CONTROL, exchange->iface, exchange->now);
    zf_space_settle(space, exchange->now);
}

enum zf_drop zf_space_execute(struct zf_space *space, unsigned iface, const uint8_t *packet,
                              size_t size, uint64_t now, struct zf_space_response *response)
{
    struct exchange exchange = {.iface = iface, .now = now};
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

    const struct refusal *refusal = check(space, &exchange);

    exchange.only_halts = refusal == &wrong_cid && halts_own_event(space, &exchange);
    if (exchange.only_halts)
        refusal = &accepted;

    struct zf_response answer = {zf_header_reply(&request->header), refusal->reason};

    drop = exchange.is_write ? execute_write(space, &exchange, refusal, &answer.reason)
                             : refusal->drop;
    if (drop == ZF_DROP_STALE_REQUEST)
        return drop;
    account(space, &exchange, drop);
    if (!exchange.is_write && refusal == &accepted) {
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
