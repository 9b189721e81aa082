#include "control/space/authority.h"

#include "control/space/caccess.h"

static const struct zf_refusal accepted = {ZF_REASON_NO_ERROR, ZF_DROP_NONE, NULL};
static const struct zf_refusal unsupported = {ZF_REASON_UNSUPPORTED_REQ, ZF_DROP_UNSUPPORTED_OPCODE,
                                              "the opcode is not supported or not enabled"};
static const struct zf_refusal malformed = {ZF_REASON_MALFORMED_PKT, ZF_DROP_MALFORMED,
                                            "the packet's length does not fit its opcode"};
static const struct zf_refusal in_band_disabled = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                                   "in-band management is disabled"};
static const struct zf_refusal wrong_akey = {
    ZF_REASON_INV_ACC_KEY, ZF_DROP_BAD_AKEY,
    "the Access Key is not the one in the writer's SSAP entry"};
static const struct zf_refusal wrong_uuid = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                             "the MGR-UUID is not the component's"};
static const struct zf_refusal wrong_cid = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                            "the writer is not the component's manager"};
static const struct zf_refusal too_early = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                            "it takes no request with a tenant's keys in C-CFG"};
static const struct zf_refusal deposed = {ZF_REASON_INV_ACC_PERM, ZF_DROP_NOT_THE_MANAGER,
                                          "the other fabric manager has taken the component over"};
static const struct zf_refusal wrong_rkey = {ZF_REASON_INV_ACC_PERM, ZF_DROP_BAD_RKEY,
                                             "C-Access does not open the page to its R-Key"};
static const struct zf_refusal peer_barred = {ZF_REASON_INV_ACC_PERM, ZF_DROP_PEER_NOT_PERMITTED,
                                              "ACRSP in the writer's SSAP entry forbids it"};
static const struct zf_refusal out_of_range = {ZF_REASON_UNSUP_SERV_ADDR_RES, ZF_DROP_BAD_ADDRESS,
                                               "the range passes the end of Control Space"};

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
    uint32_t source = zf_request_source(space, request);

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
static const struct zf_refusal *check_turn(const struct zf_space *space,
                                           const struct zf_control_request *request)
{
    uint32_t source = zf_request_source(space, request);
    uint32_t pfm = zf_core_pfm(space->core);
    bool has_pfm = pfm != ZF_GCID_NONE;

    if (!is_manager(space, source) && !is_captor(space, request))
        return !has_pfm && names_pfm(request) && has_uuid(space, request) ? &accepted : &wrong_cid;
    if (has_pfm && source != pfm && source == zf_core_sfm(space->core) && !names_pfm(request))
        return &deposed;
    return &accepted;
}

static const struct zf_refusal *check_authority(const struct zf_space *space,
                                                const struct zf_control_exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;
    bool remote = exchange->iface != ZF_SPACE_LOCAL;
    bool locked = zf_field_get(space->core, ZF_CORE_CAP1Control_MGRUUIDEnb);

    if (remote && zf_field_get(space->core, ZF_CORE_CAP1Control_InbandMgmtDisable))
        return &in_band_disabled;
    if (remote && !has_akey(space, request))
        return &wrong_akey;
    if (remote && zf_space_state(space) == ZF_CSTATE_CFG && zf_is_tenants(request) &&
        !is_manager(space, zf_request_source(space, request)))
        return &too_early;
    if (locked && !has_uuid(space, request))
        return &wrong_uuid;
    if (remote && exchange->is_write && request->next_header && zf_space_has_manager(space))
        return check_turn(space, request);
    if (remote && (locked || exchange->is_write) && zf_space_has_manager(space) &&
        !is_manager(space, zf_request_source(space, request)))
        return &wrong_cid;
    return &accepted;
}

static bool is_from_manager(const struct zf_space *space,
                            const struct zf_control_exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    return exchange->iface == ZF_SPACE_LOCAL || !zf_space_has_manager(space) ||
           (is_manager(space, zf_request_source(space, request)) &&
            (!zf_field_get(space->core, ZF_CORE_CAP1Control_MGRUUIDEnb) ||
             has_uuid(space, request)));
}

/* For a request that is no manager's. `refusal` is what holds without C-Access. */
static const struct zf_refusal *check_key(const struct zf_space *space,
                                          struct zf_control_exchange *exchange,
                                          const struct zf_refusal *refusal)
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

    unsigned access = zf_space_peer_access(space, zf_request_source(space, request));

    return access == ZF_ACCESS_NONE || (access == ZF_ACCESS_RKEY_REQUIRED && !request->has_rkey)
               ? &peer_barred
               : &accepted;
}

static const struct zf_refusal *check(const struct zf_space *space,
                                      struct zf_control_exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;
    bool from_manager = is_from_manager(space, exchange);
    unsigned set = from_manager
                       ? 0
                       : zf_space_peer_policy(space, zf_request_source(space, request)).opcode_set;
    unsigned roles = zf_space_roles_in_set(space, set, request->header.ocl, request->header.opcode);

    if (!zf_opcode_is_access(request->header.opcode) || !(roles & ZF_OPCODE_ROLE_RESPONDER))
        return &unsupported;
    if (!exchange->well_formed)
        return &malformed;

    const struct zf_refusal *refusal = check_authority(space, exchange);

    if (!from_manager)
        refusal = check_key(space, exchange, refusal);
    if (refusal == &accepted && !zf_space_contains(space, request->address, request->size))
        return &out_of_range;
    return refusal;
}

/* The manager of a class of events need not be one of the component's managers. */
static bool halts_own_event(const struct zf_space *space,
                            const struct zf_control_exchange *exchange)
{
    const struct zf_control_request *request = &exchange->request;

    return request->header.opcode == ZF_OP_WRITE &&
           request->address == ZF_FIELD_BYTE(ZF_CORE_CControl) &&
           request->size <= ZF_FIELD_SPAN(ZF_CORE_CControl) &&
           (request->payload[0] >> ZF_FIELD_OFFSET(ZF_CORE_CControl_HaltUERT) % 8 & 1) &&
           zf_request_source(space, request) == zf_space_event_recipient(space);
}

const struct zf_refusal *zf_space_judge(const struct zf_space *space,
                                        struct zf_control_exchange *exchange)
{
    const struct zf_refusal *refusal = check(space, exchange);

    exchange->only_halts = refusal == &wrong_cid && halts_own_event(space, exchange);
    return exchange->only_halts ? &accepted : refusal;
}
