/* Unsolicited Events. None is acknowledged: each is repeated until the manager sets HaltUERT. */
#include "control/space/private.h"
#include "dataplane/wire/control.h"

enum {
    /* After so many unanswered attempts, every other one goes to the Secondary Fabric Manager. */
    ATTEMPTS_BEFORE_SECONDARY = 8,
    PATH_SLOTS = 8,
};

/* Where an event's registers are: in the Interface structure for an error, else in the other. */
static const struct event_type {
    enum zf_event code;
    zf_control_field status, detect, target;
} event_types[] = {
#define I_EVENT(code, name)                                                 \
    {                                                                       \
        code, ZF_SIGNAL_IEventStatus_##name, ZF_SIGNAL_IEventDetect_##name, \
            ZF_SIGNAL_IEventSigTgt_##name                                   \
    }
    [ZF_LINK_EVENT_DOWN] = {ZF_EVENT_IFACE_ERR, ZF_IFACE_IErrorStatus_UnexpectedPHYFailure,
                            ZF_IFACE_IErrorDetect_UnexpectedPHYFailure,
                            ZF_IFACE_IErrorSigTgt_UnexpectedPHYFailure},
    [ZF_LINK_EVENT_FULL_RESET] = I_EVENT(ZF_EVENT_FULL_IFACE_RESET, FullIfaceReset),
    [ZF_LINK_EVENT_WARM_RESET] = I_EVENT(ZF_EVENT_WARM_IFACE_RESET, WarmIfaceReset),
    [ZF_LINK_EVENT_NEW_PEER] = I_EVENT(ZF_EVENT_NEW_PEER_COMP, NewPeerComp),
};

static const struct {
    zf_control_field valid, vc, iface;
} path_slots[PATH_SLOTS] = {
#define SLOT(n)                                                      \
    {                                                                \
        ZF_SIGNAL_MV##n, ZF_SIGNAL_MgmtVC##n, ZF_SIGNAL_MgmtIface##n \
    }
    SLOT(0), SLOT(1), SLOT(2), SLOT(3), SLOT(4), SLOT(5), SLOT(6), SLOT(7),
};

struct recipient {
    unsigned cid;
    unsigned slots; /* bit N: path slot N leads to it */
};

void zf_space_raise(struct zf_space *space, enum zf_link_event kind, unsigned iface, uint64_t now)
{
    const struct event_type *type = &event_types[kind];
    uint8_t *registers = kind == ZF_LINK_EVENT_DOWN ? space->ifaces[iface].bytes : space->signal;

    zf_field_set(registers, type->status, 1);
    if (!zf_field_get(registers, type->detect) ||
        !(zf_field_get(registers, type->target) & ZF_TARGET_UEP))
        return;
    space->ifaces[iface].pending_events |= 1U << kind;
    if (!space->events.outstanding)
        space->events.due = ZF_MIN(space->events.due, now);
}

/* Looks from just after the last event's interface, so that a flapping link starves no other. */
static bool find_pending(const struct zf_space *space, unsigned *iface)
{
    for (unsigned i = 1; i <= space->config.iface_count; i++) {
        *iface = (space->events.iface + i) % space->config.iface_count;
        if (space->ifaces[*iface].pending_events)
            return true;
    }
    return false;
}

void zf_space_halt_event(struct zf_space *space, uint64_t now)
{
    unsigned iface;

    space->events.outstanding = false;
    space->events.due = find_pending(space, &iface) ? now : ZF_NEVER;
}

static bool take_pending(struct zf_space *space)
{
    struct zf_event_sender *events = &space->events;
    unsigned iface;

    if (!find_pending(space, &iface))
        return false;
    events->outstanding = true;
    events->iface = iface;
    events->kind = (enum zf_link_event)__builtin_ctz(space->ifaces[iface].pending_events);
    events->attempts = 0;
    events->id = events->id % UINT16_MAX + 1;
    space->ifaces[iface].pending_events &= ~(1U << events->kind);
    zf_field_set(space->core, ZF_CORE_CStatus_UEStatus, 1);
    return true;
}

static struct recipient manager(const struct zf_space *space, zf_control_field cid,
                                zf_control_field slots)
{
    return (struct recipient){zf_field_get(space->core, cid), zf_field_get(space->signal, slots)};
}

/* EControl names the manager; where that one is not valid, whichever is stands in for it. */
static struct recipient choose_recipient(const struct zf_space *space)
{
    const uint8_t *signal = space->signal;
    unsigned attempts = space->events.attempts;
    bool error = space->events.kind == ZF_LINK_EVENT_DOWN;
    uint64_t target =
        zf_field_get(signal, error ? ZF_SIGNAL_EControl_ErrUEPTgt : ZF_SIGNAL_EControl_EventUEPTgt);
    bool pm = zf_field_get(space->core, ZF_CORE_CAP2Control_PMCIDValid);
    bool pfm = zf_field_get(space->core, ZF_CORE_CAP2Control_PFMCIDValid);
    bool sfm = zf_field_get(space->core, ZF_CORE_CAP2Control_SFMCIDValid);

    if (target >= ZF_UEP_TO_MANAGER_CID)
        return (struct recipient){
            zf_field_get(signal, error ? ZF_SIGNAL_ErrorMgrCID : ZF_SIGNAL_EventMgrCID),
            zf_field_get(signal, error ? ZF_SIGNAL_ErrorUEPMask : ZF_SIGNAL_EventUEPMask)};
    if (pm && (target == ZF_UEP_TO_PM || !(pfm || sfm)))
        return manager(space, ZF_CORE_PMCID, ZF_SIGNAL_PMUEPMask);
    if (sfm && (!pfm || (attempts >= ATTEMPTS_BEFORE_SECONDARY && attempts % 2 == 0)))
        return manager(space, ZF_CORE_SFMCID, ZF_SIGNAL_SFMUEPMask);
    return pfm ? manager(space, ZF_CORE_PFMCID, ZF_SIGNAL_PFMUEPMask)
               : (struct recipient){ZF_CID_NONE};
}

/* Attempts take turns, in pairs, among the recipient's slots that are usable. */
static bool choose_slot(const struct zf_space *space, unsigned slots, struct zf_egress *egress)
{
    struct zf_egress usable[PATH_SLOTS];
    unsigned count = 0;

    for (unsigned i = 0; i < PATH_SLOTS; i++) {
        struct zf_egress path = {zf_field_get(space->signal, path_slots[i].iface),
                                 zf_field_get(space->signal, path_slots[i].vc)};

        if ((slots >> i & 1) && zf_field_get(space->signal, path_slots[i].valid) &&
            path.iface < space->config.iface_count && path.vc < ZF_VCS &&
            space->ifaces[path.iface].link_up)
            usable[count++] = path;
    }
    if (count > 0)
        *egress = usable[space->events.attempts / 2 % count];
    return count > 0;
}

static bool choose_path(const struct zf_space *space, struct recipient to, struct zf_egress *egress)
{
    *egress = (struct zf_egress){ZF_SPACE_LOCAL, 0};
    if (to.cid == zf_space_cid(space))
        return space->kind == ZF_SPACE_BRIDGE;
    return choose_slot(space, to.slots, egress) ||
           zf_space_route(space, to.cid, ZF_AT_REQ_VCAT, egress);
}

static void transmit(struct zf_space *space, unsigned dcid, struct zf_egress egress)
{
    const struct zf_event_sender *events = &space->events;
    const struct zf_peer_attributes *peer = &space->ifaces[events->iface].peer;
    bool about_peer = events->kind == ZF_LINK_EVENT_NEW_PEER && peer->cid_valid;
    struct zf_unsolicited_event event = {
        .header = {.dcid = dcid,
                   .scid = zf_field_get(space->core, ZF_CORE_CID0),
                   .vc = egress.vc,
                   .akey = zf_space_peer_policy(space, dcid).akey},
        .event = event_types[events->kind].code,
        .cv = about_peer,
        .rc_cid = about_peer ? peer->cid : 0,
        .iv = true,
        .iface_id = events->iface,
        .event_id = events->id,
    };
    uint8_t packet[ZF_PACKET_MAX];

    if (events->kind == ZF_LINK_EVENT_DOWN)
        event.es = ZF_FIELD_OFFSET(event_types[events->kind].status) -
                   ZF_FIELD_OFFSET(ZF_IFACE_IErrorStatus);
    space->config.hooks.send_event(space->config.context, egress.iface, packet,
                                   zf_unsolicited_event_build(packet, &event));
}

void zf_space_send_event(struct zf_space *space, uint64_t now)
{
    struct zf_event_sender *events = &space->events;
    uint64_t interval = zf_field_get(space->core, ZF_CORE_UERT);
    struct zf_egress egress;

    if (!events->outstanding && !take_pending(space)) {
        events->due = ZF_NEVER;
        return;
    }

    struct recipient to = choose_recipient(space);

    if (to.cid == ZF_CID_NONE || !space->config.hooks.send_event ||
        !(zf_space_enabled_roles(space, ZF_OCL_CONTROL, ZF_OP_UNSOLICITED_EVENT) &
          ZF_OPCODE_ROLE_REQUESTER)) {
        zf_space_halt_event(space, now);
        return;
    }

    /* With no path now, there may be one by the next attempt. */
    bool reachable = choose_path(space, to, &egress);

    events->attempts++;
    events->due = now + (interval ? interval : ZF_DEFAULT_UERT) * ZF_MILLISECOND;
    if (reachable)
        transmit(space, to.cid, egress);
}
