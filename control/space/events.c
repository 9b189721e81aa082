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
    uint32_t gcid;
    unsigned slots; /* bit N: path slot N leads to it */
};

static const struct recipient no_one = {ZF_GCID_NONE};

/*
 * The registers that say where one of Gen-Z's classes of event goes. The IDs are Core's for power.
 */
struct addressing {
    zf_control_field target, cid, sid, slots;
};

static const struct addressing errors = {ZF_SIGNAL_EControl_ErrUEPTgt, ZF_SIGNAL_ErrorMgrCID,
                                         ZF_SIGNAL_ErrorMgrSID, ZF_SIGNAL_ErrorUEPMask};
static const struct addressing notices = {ZF_SIGNAL_EControl_EventUEPTgt, ZF_SIGNAL_EventMgrCID,
                                          ZF_SIGNAL_EventMgrSID, ZF_SIGNAL_EventUEPMask};
static const struct addressing mechanics = {ZF_SIGNAL_EControl_MechUEPTgt, ZF_SIGNAL_MechMgrCID,
                                            ZF_SIGNAL_MechMgrSID, ZF_SIGNAL_MechMgrUEPMask};
static const struct addressing power = {ZF_SIGNAL_EControl2_PwrUEPTgt, ZF_CORE_PWRMGRCID,
                                        ZF_CORE_PWRMGRSID, ZF_SIGNAL_PwrMgrUEPMask};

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

static uint32_t subject_of(const struct zf_space *space, enum zf_incident incident, unsigned iface)
{
    const struct zf_peer_attributes *peer = &space->ifaces[iface].peer;

    if (incident == ZF_INCIDENT_REFUSED_CONTROL)
        return space->events.intruder;
    if (incident != ZF_INCIDENT_NEW_PEER && incident != ZF_INCIDENT_UNEXPECTED_PEER)
        return ZF_GCID_NONE;
    return peer->cid_valid
               ? zf_gcid(peer->sid_valid ? peer->sid : zf_core_sid(space->core), peer->cid)
               : ZF_GCID_NONE;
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

#define MANAGER(space, role, ROLE)                     \
    ((struct recipient){zf_core_##role((space)->core), \
                        zf_field_get((space)->signal, ZF_SIGNAL_##ROLE##UEPMask)})

/* The manager of one class of events. */
static struct recipient specialist(const struct zf_space *space, const struct addressing *by,
                                   uint64_t target)
{
    const uint8_t *ids = by == &power ? space->core : space->signal;
    unsigned sid =
        target > ZF_UEP_TO_MANAGER_CID ? zf_field_get(ids, by->sid) : zf_core_sid(space->core);

    return (struct recipient){zf_gcid(sid, zf_field_get(ids, by->cid)),
                              zf_field_get(space->signal, by->slots)};
}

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
    struct recipient pm = MANAGER(space, pm, PM), pfm = MANAGER(space, pfm, PFM),
                     sfm = MANAGER(space, sfm, SFM);
    bool has_pfm = pfm.gcid != ZF_GCID_NONE, has_sfm = sfm.gcid != ZF_GCID_NONE;

    if (routing_says(space, ZF_EVENTS_Links_CopiesOnly))
        return no_one;
    if (target >= ZF_UEP_TO_MANAGER_CID)
        return specialist(space, by, target);
    if (pm.gcid != ZF_GCID_NONE && (target == ZF_UEP_TO_PM || !(has_pfm || has_sfm)))
        return pm;
    if (has_sfm && (!has_pfm || (attempts >= ATTEMPTS_BEFORE_SECONDARY && attempts % 2 == 0)))
        return sfm;
    return pfm;
}

uint32_t zf_space_event_recipient(const struct zf_space *space)
{
    return space->events.outstanding ? choose_recipient(space).gcid : ZF_GCID_NONE;
}

/* Attempts take turns, in pairs, among the recipient's slots that are usable. */
static bool choose_slot(const struct zf_space *space, unsigned slots,
                        struct zf_space_egress *egress)
{
    struct zf_space_egress usable[PATH_SLOTS];
    unsigned count = 0;

    for (unsigned i = 0; i < PATH_SLOTS; i++) {
        struct zf_space_egress path = {zf_field_get(space->signal, path_slots[i].iface),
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

static bool choose_path(const struct zf_space *space, struct recipient to,
                        struct zf_space_egress *egress)
{
    *egress = (struct zf_space_egress){ZF_SPACE_LOCAL, 0};
    if (to.gcid == zf_space_gcid(space))
        return space->kind == ZF_SPACE_BRIDGE;
    return choose_slot(space, to.slots, egress) ||
           zf_space_route(space, to.gcid, ZF_AT_REQ_VCAT, egress);
}

/* With no path now, there may be one by the next attempt. */
static void transmit(struct zf_space *space, struct recipient to, uint64_t now)
{
    const struct zf_event_sender *events = &space->events;
    const struct zf_incident_type *type = &zf_incidents[events->incident];
    struct zf_space_egress egress;
    uint8_t packet[ZF_PACKET_MAX];

    if (to.gcid == ZF_GCID_NONE || !choose_path(space, to, &egress))
        return;

    unsigned sid = zf_core_sid(space->core);
    bool is_abroad = events->subject != ZF_GCID_NONE && zf_gcid_sid(events->subject) != sid;
    struct zf_unsolicited_event event = {
        .header = {.vc = egress.vc, .akey = zf_space_peer_policy(space, to.gcid).akey},
        .event = type->code,
        .es = type->es,
        .cv = events->subject != ZF_GCID_NONE,
        .sv = is_abroad,
        .rc_cid = events->subject != ZF_GCID_NONE ? zf_gcid_cid(events->subject) : 0,
        .rc_sid = is_abroad ? zf_gcid_sid(events->subject) : 0,
        .iv = type->class != ZF_CLASS_CEVENT,
        .iface_id = events->iface,
        .event_id = events->id,
    };
    zf_header_address(&event.header, zf_gcid(sid, zf_field_get(space->core, ZF_CORE_CID0)),
                      to.gcid);

    size_t size = zf_unsolicited_event_build(packet, &event);
    if (egress.iface == ZF_SPACE_LOCAL)
        zf_space_take_event(space, packet, size, now);
    space->config.hooks.send_event(space->config.context, egress.iface, packet, size);
}

static void send_copies(struct zf_space *space, uint32_t except, uint64_t now)
{
    const struct {
        zf_control_field bit;
        struct recipient to;
    } copies[] = {
        {ZF_EVENTS_Links_CopyToPM, MANAGER(space, pm, PM)},
        {ZF_EVENTS_Links_CopyToPFM, MANAGER(space, pfm, PFM)},
        {ZF_EVENTS_Links_CopyToSFM, MANAGER(space, sfm, SFM)},
        {ZF_EVENTS_Links_CopyToListener,
         {zf_gcid(zf_core_sid(space->core), zf_field_get(space->event, ZF_EVENTS_ListenerCID))}},
    };

    for (size_t i = 0; i < ZF_COUNT(copies); i++)
        if (routing_says(space, copies[i].bit) && copies[i].to.gcid != except)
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
    send_copies(space, to.gcid, now);
    events->attempts++;
    if (to.gcid == ZF_GCID_NONE)
        zf_space_halt_event(space, now);
}
