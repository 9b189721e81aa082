#include "control/layout/incidents.h"

#include "dataplane/wire/control.h"

/* clang-format off */
#define BIT_OF(field, whole) (ZF_FIELD_OFFSET(field) - ZF_FIELD_OFFSET(whole))
#define IERROR(bit) \
    ZF_EVENT_IFACE_ERR, BIT_OF(ZF_IFACE_IErrorStatus_##bit, ZF_IFACE_IErrorStatus), \
    ZF_CLASS_IERROR, ZF_IFACE_IErrorStatus_##bit, ZF_IFACE_IErrorDetect_##bit, \
    ZF_IFACE_IErrorSigTgt_##bit, ZF_IFACE_IErrorFaultInj_##bit
#define CERROR(bit, reason) \
    ZF_EVENT_UNRECOV_PROTOCOL_ERR, ZF_REASON_##reason, ZF_CLASS_CERROR, \
    ZF_SIGNAL_CErrorStatus_##bit, ZF_SIGNAL_CErrorDetect_##bit, ZF_SIGNAL_CErrorSigTgt_##bit, \
    ZF_SIGNAL_CErrorFaultInj_##bit
#define LOW_POWER(bit) \
    ZF_EVENT_COMP_LOW_POWER, BIT_OF(ZF_SIGNAL_CEventStatus_##bit, ZF_SIGNAL_CEventStatus_CLPEntry), \
    ZF_CLASS_CEVENT, ZF_SIGNAL_CEventStatus_##bit, ZF_SIGNAL_CEventDetect_##bit, \
    ZF_SIGNAL_CEventSigTgt_##bit, ZF_SIGNAL_CEventInj_##bit
#define IEVENT(bit, code, es) \
    ZF_EVENT_##code, es, ZF_CLASS_IEVENT, ZF_SIGNAL_IEventStatus_##bit, \
    ZF_SIGNAL_IEventDetect_##bit, ZF_SIGNAL_IEventSigTgt_##bit, ZF_SIGNAL_IEventInj_##bit
/* Whoever wants to hear of new peers hears of these too, with no write for each interface. */
#define MECHANICAL(bit) \
    ZF_EVENT_MECHANICAL, BIT_OF(ZF_MECHANICAL_MechStatus_##bit, ZF_MECHANICAL_MechStatus), \
    ZF_CLASS_MECHANICAL, ZF_MECHANICAL_MechStatus_##bit, ZF_SIGNAL_IEventDetect_NewPeerComp, \
    ZF_SIGNAL_IEventSigTgt_NewPeerComp
/* Gen-Z has no event for Precision Time, so these are vendor-defined, and `es` has its type. */
#define VDEF(field, n) ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_SIGNAL_##field##_Vdef) + (n), 1)
#define TIME(n) \
    ZF_EVENT_VDEF_C_EVENT, ZF_PT_TYPE + (n), ZF_CLASS_CEVENT, VDEF(CEventStatus, n), \
    VDEF(CEventDetect, n), ZF_SIGNAL_CEventSigTgt_Vdef##n, VDEF(CEventInj, n)
#define INCIDENT(id, kind, name, meaning, ...) \
    [ZF_INCIDENT_##id] = {name, meaning, ZF_EVENTS_OF_##kind, __VA_ARGS__}

const struct zf_incident_type zf_incidents[ZF_INCIDENT_COUNT] = {
    INCIDENT(LINK_DOWN, LINKS, "link-down", "the link went down", IERROR(UnexpectedPHYFailure)),
    INCIDENT(REMOVED, MECHANICS, "removed", "what was plugged in was removed", MECHANICAL(Removed)),
    INCIDENT(INSERTED, MECHANICS, "inserted", "something was plugged in", MECHANICAL(Inserted)),
    INCIDENT(UNEXPECTED_PEER, LINKS, "unexpected-peer", "the peer's nonce is not the expected one",
             IERROR(IfaceAE)),
    INCIDENT(FULL_IFACE_RESET, LINKS, "interface-reset", "the interface had a full reset",
             IEVENT(FullIfaceReset, FULL_IFACE_RESET, 0)),
    INCIDENT(WARM_IFACE_RESET, LINKS, "interface-reset", "the interface had a warm reset",
             IEVENT(WarmIfaceReset, WARM_IFACE_RESET, 0)),
    INCIDENT(READY_PEER, LINKS, "ready-for-configuration", "a new peer waits in C-CFG",
             IEVENT(NewPeerComp, NEW_PEER_COMP, 1)),
    INCIDENT(NEW_PEER, LINKS, "link-up", "the link came up", IEVENT(NewPeerComp, NEW_PEER_COMP, 0)),
    INCIDENT(LP_ENTRY, POWER, "low-power", "it entered C-LP", LOW_POWER(CLPEntry)),
    INCIDENT(LP_EXIT, POWER, "awake", "it left C-LP", LOW_POWER(CLPExit)),
    INCIDENT(DLP_ENTRY, POWER, "deep-low-power", "it entered C-DLP", LOW_POWER(CDLPEntry)),
    INCIDENT(DLP_EXIT, POWER, "awake", "it left C-DLP", LOW_POWER(CDLPExit)),
    INCIDENT(DAMAGE, ERRORS, "crc-error", "packets arrived with a bad CRC or length",
             IEVENT(ExceededTransientErrThresh, EXCEEDED_TRANSIENT_ERR_THRESH, 0)),
    INCIDENT(RELAY_FAILURE, ERRORS, "relay-failure", "packets arrived that had no way onward",
             IERROR(SwitchPktRelayFailure)),
    INCIDENT(MALFORMED, ERRORS, "malformed-packet", "a packet's length did not fit its opcode",
             CERROR(E2EUnicastMP, MALFORMED_PKT)),
    INCIDENT(UNSUPPORTED, ERRORS, "unsupported-request",
             "an operation was not supported or not enabled", CERROR(E2EUnicastUR, UNSUPPORTED_REQ)),
    INCIDENT(BAD_ADDRESS, ERRORS, "bad-address", "a request was for an address with nothing there",
             CERROR(UnsupServiceAddr, UNSUP_SERV_ADDR_RES)),
    INCIDENT(INVALID_IMAGE, ERRORS, "invalid-image", "it refused a firmware image",
             ZF_EVENT_INVALID_COMP_IMAGE, 0, ZF_CLASS_CEVENT, ZF_SIGNAL_CEventStatus_InvalidCompImage,
             ZF_SIGNAL_CEventDetect_InvalidCompImage, ZF_SIGNAL_CEventSigTgt_InvalidCompImage,
             ZF_SIGNAL_CEventInj_InvalidCompImage),
    INCIDENT(IFACE_AKEY, ACCESS, "access-key-violation",
             "a packet's Access Key was not in an interface's mask", IERROR(IfaceAKEYViolation)),
    INCIDENT(AKEY, ACCESS, "access-key-violation", "a packet's Access Key was not its source's",
             CERROR(AEInvAKey, INV_ACC_KEY)),
    INCIDENT(RKEY, ACCESS, "rkey-violation", "an R-Key or the SSAP did not permit an access",
             CERROR(AEInvAccPerm, INV_ACC_PERM)),
    INCIDENT(REFUSED_CONTROL, ACCESS, "control-access-violation",
             "a control request was not from its manager", CERROR(AEInvAccPerm, INV_ACC_PERM)),
    INCIDENT(FORGERY, ACCESS, "forged-packet",
             "a packet claimed a source, or a manager's rights, that its sender does not have",
             CERROR(SecurityErr, SECURITY_ERR)),
    INCIDENT(TIME_HOLDOVER, LINKS, "time-holdover", "its clock lost its source", TIME(0)),
    INCIDENT(TIME_FAILOVER, LINKS, "time-failover",
             "its clock moved to the alternate responder or grandmaster", TIME(1)),
    INCIDENT(TIME_RESTORED, LINKS, "time-restored", "its clock is back with its first choice",
             TIME(2)),
    INCIDENT(TIME_LOCKED, LINKS, "time-locked", "its clock is locked to Master Time", TIME(3)),
    /* Ours too, and enabled as the mechanical ones are. */
    INCIDENT(LEASE_REQUEST, LINKS, "lease-request", "a request waits at its LeaseDesk",
             ZF_EVENT_VDEF_I_EVENT, 0, ZF_CLASS_IEVENT, VDEF(IEventStatus, 0),
             ZF_SIGNAL_IEventDetect_NewPeerComp, ZF_SIGNAL_IEventSigTgt_NewPeerComp,
             VDEF(IEventInj, 0)),
};
/* clang-format on */

/* The part of `es` that tells incidents apart. Other components may put more in the rest. */
static uint32_t telling_bits(unsigned code)
{
    switch (code) {
    case ZF_EVENT_IFACE_ERR:
        return 0xf;
    case ZF_EVENT_UNRECOV_PROTOCOL_ERR:
        return 0x3f;
    case ZF_EVENT_COMP_LOW_POWER:
        return 0x7;
    case ZF_EVENT_MECHANICAL:
        return 0x1f;
    case ZF_EVENT_VDEF_C_EVENT:
    case ZF_EVENT_VDEF_I_EVENT:
        return UINT32_MAX;
    default:
        return code == ZF_EVENT_NEW_PEER_COMP;
    }
}

const struct zf_incident_type *zf_incident_of(unsigned code, uint32_t es, bool names_component)
{
    for (enum zf_incident i = 0; i < ZF_INCIDENT_COUNT; i++)
        if (zf_incidents[i].code == code && zf_incidents[i].es == (es & telling_bits(code)) &&
            !(i == ZF_INCIDENT_RKEY && names_component))
            return &zf_incidents[i];
    return NULL;
}

const char *zf_incident_name(const struct zf_incident_type *type)
{
    return type ? type->name : "other";
}

const char *zf_incident_source(unsigned code)
{
    return zf_event_name(code) ? zf_event_name(code) : "reserved";
}

void zf_incident_describe(const struct zf_incident_type *type,
                          const struct zf_unsolicited_event *event, const char *subject,
                          struct zf_error *words)
{
    const char *role = type && zf_incident_is_fault(type) ? "source" : "peer";

    if (!type)
        zf_error_set(words, "event 0x%02x, with es 0x%x", event->event, event->es);
    else if (subject)
        zf_error_set(words, "%s (%s: %s)", type->meaning, role, subject);
    else if (event->cv)
        zf_error_set(words, "%s (%s: CID %u)", type->meaning, role, event->rc_cid);
    else
        zf_error_set(words, "%s", type->meaning);
}
