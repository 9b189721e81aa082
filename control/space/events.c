/* Unsolicited Events. None is acknowledged: each is repeated until the manager sets HaltUERT. */
#include "control/space/private.h"
#include "dataplane/wire/control.h"

enum {
    /* After so many unanswered attempts, every other one goes to the Secondary Fabric Manager. */
    ATTEMPTS_BEFORE_SECONDARY = 8,
    PATH_SLOTS = 8,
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

static const struct recipient no_one = {ZF_CID_NONE};

/* The registers that say where one of Gen-Z's classes of event goes. `cid` is Core's for power. */
struct addressing {
    zf_control_field target, cid, slots;
};

static const struct addressing errors = {ZF_SIGNAL_EControl_ErrUEPTgt, ZF_SIGNAL_ErrorMgrCID,
                                         ZF_SIGNAL_ErrorUEPMask};
static const struct addressing notices = {ZF_SIGNAL_EControl_EventUEPTgt, ZF_SIGNAL_EventMgrCID,
                                          ZF_SIGNAL_EventUEPMask};
static const struct addressing mechanics = {ZF_SIGNAL_EControl_MechUEPTgt, ZF_SIGNAL_MechMgrCID,
                                            ZF_SIGNAL_MechMgrUEPMask};
static const struct addressing power = {ZF_SIGNAL_EControl2_PwrUEPTgt, ZF_CORE_PWRMGRCID,
                                        ZF_SIGNAL_PwrMgrUEPMask};

static const struct addressing *const addressing_of[] = {
    [ZF_CLASS_IERROR] = &errors,  [ZF_CLASS_CERROR] = &errors,        [ZF_CLASS_CEVENT] = &power,
    [ZF_CLASS_IEVENT] = &notices, [ZF_CLASS_MECHANICAL] = &mechanics,
};

/* Looks from just after the last event's interface, so that a flapping link starves no other. */
static bool find_pending(const struct zf_space *space, unsigned *iface)
{
    for (unsigned i = 1; i <= space->config.iface_count; i++) {
        *iface = (space->events.iface + i) % space->config.iface_count;
        if (space->ifaces[*iface].pending)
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

static unsigned subject_of(const struct zf_space *space, enum zf_incident incident, unsigned iface)
{
    const struct zf_peer_attributes *peer = &space->ifaces[iface].peer;

    if (incident == ZF_INCIDENT_REFUSED_CONTROL)
        return space->events.intruder;
    if (incident != ZF_INCIDENT_NEW_PEER && incident != ZF_INCIDENT_UNEXPECTED_PEER)
        return ZF_CID_NONE;
    return peer->cid_valid ? peer->cid : ZF_CID_NONE;
}

static bool take_pending(struct zf_space *space)
{
    struct zf_event_sender *events = &space->events;
    unsigned iface;

    if (!find_pending(space, &iface))
        return false;
    events->outstanding = true;
    events->iface = iface;
    events->incident = (enum zf_incident)__builtin_ctz(space->ifaces[iface].pending);
    events->subject = subject_of(space, events->incident, iface);
    events->attempts = 0;
    events->id = events->id % UINT16_MAX + 1;
    space->ifaces[iface].pending &= ~(1U << events->incident);
    zf_field_set(space->core, ZF_CORE_CStatus_UEStatus, 1);
    return true;
}

static struct recipient manager(const struct zf_space *space, zf_control_field valid,
                                zf_control_field cid, zf_control_field slots)
{
    if (!zf_field_get(space->core, valid))
        return no_one;
    return (struct recipient){zf_field_get(space->core, cid), zf_field_get(space->signal, slots)};
}

#define MANAGER(space, role)                                                  \
    manager(space, ZF_CORE_CAP2Control_##role##CIDValid, ZF_CORE_##role##CID, \
            ZF_SIGNAL_##role##UEPMask)

static bool routing_says(const struct zf_space *space, zf_control_field bit_of_links)
{
    return zf_field_get(space->event,
                        zf_copy_bit(zf_incidents[space->events.incident].kind, bit_of_links));
}

/* EControl names the manager; where that one is not valid, whichever is stands in for it. */
static struct recipient choose_recipient(const struct zf_space *space)
{
    const struct addressing *by = addressing_of[zf_incidents[space->events.incident].class];
    unsigned attempts = space->events.attempts;
    uint64_t target = zf_field_get(space->signal, by->target);
    struct recipient pm = MANAGER(space, PM), pfm = MANAGER(space, PFM), sfm = MANAGER(space, SFM);
    bool has_pfm = pfm.cid != ZF_CID_NONE, has_sfm = sfm.cid != ZF_CID_NONE;

    if (routing_says(space, ZF_EVENTS_Links_CopiesOnly))
        return no_one;
    if (target >= ZF_UEP_TO_MANAGER_CID)
        return (struct recipient){zf_field_get(by == &power ? space->core : space->signal, by->cid),
                                  zf_field_get(space->signal, by->slots)};
    if (pm.cid != ZF_CID_NONE && (target == ZF_UEP_TO_PM || !(has_pfm || has_sfm)))
        return pm;
    if (has_sfm && (!has_pfm || (attempts >= ATTEMPTS_BEFORE_SECONDARY && attempts % 2 == 0)))
        return sfm;
    return pfm;
}

unsigned zf_space_event_recipient(const struct zf_space *space)
{
    return space->events.outstanding ? choose_recipient(space).cid : ZF_CID_NONE;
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

/* With no path now, there may be one by the next attempt. */
static void transmit(struct zf_space *space, struct recipient to, uint64_t now)
{
    const struct zf_event_sender *events = &space->events;
    const struct zf_incident_type *type = &zf_incidents[events->incident];
    struct zf_egress egress;
    uint8_t packet[ZF_PACKET_MAX];

    if (to.cid == ZF_CID_NONE || !choose_path(space, to, &egress))
        return;

    struct zf_unsolicited_event event = {
        .header = {.dcid = to.cid,
                   .scid = zf_field_get(space->core, ZF_CORE_CID0),
                   .vc = egress.vc,
                   .akey = zf_space_peer_policy(space, to.cid).akey},
        .event = type->code,
        .es = type->es,
        .cv = events->subject != ZF_CID_NONE,
        .rc_cid = events->subject != ZF_CID_NONE ? events->subject : 0,
        .iv = type->class != ZF_CLASS_CEVENT,
        .iface_id = events->iface,
        .event_id = events->id,
    };
    size_t size = zf_unsolicited_event_build(packet, &event);

    if (egress.iface == ZF_SPACE_LOCAL)
        zf_space_take_event(space, packet, size, now);
    space->config.hooks.send_event(space->config.context, egress.iface, packet, size);
}

static void send_copies(struct zf_space *space, unsigned except, uint64_t now)
{
    const struct {
        zf_control_field bit;
        struct recipient to;
    } copies[] = {
        {ZF_EVENTS_Links_CopyToPM, MANAGER(space, PM)},
        {ZF_EVENTS_Links_CopyToPFM, MANAGER(space, PFM)},
        {ZF_EVENTS_Links_CopyToSFM, MANAGER(space, SFM)},
        {ZF_EVENTS_Links_CopyToListener, {zf_field_get(space->event, ZF_EVENTS_ListenerCID)}},
    };

    for (size_t i = 0; i < ZF_COUNT(copies); i++)
        if (routing_says(space, copies[i].bit) && copies[i].to.cid != except)
            transmit(space, copies[i].to, now);
}

void zf_space_send_event(struct zf_space *space, uint64_t now)
{
    struct zf_event_sender *events = &space->events;
    uint64_t interval = zf_field_get(space->core, ZF_CORE_UERT);

    if (!events->outstanding && !take_pending(space)) {
        events->due = ZF_NEVER;
        return;
    }
    if (!space->config.hooks.send_event ||
        !(zf_space_enabled_roles(space, ZF_OCL_CONTROL, ZF_OP_UNSOLICITED_EVENT) &
          ZF_OPCODE_ROLE_REQUESTER)) {
        zf_space_halt_event(space, now);
        return;
    }

    struct recipient to = choose_recipient(space);

    zf_tally(space->statistics, events->attempts ? ZF_CSTATS_EventRepeats : ZF_CSTATS_EventsSent,
             1);
    events->due = now + (interval ? interval : ZF_DEFAULT_UERT) * ZF_MILLISECOND;
    transmit(space, to, now);
    send_copies(space, to.cid, now);
    events->attempts++;
    if (to.cid == ZF_CID_NONE)
        zf_space_halt_event(space, now);
}
