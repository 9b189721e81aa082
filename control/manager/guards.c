/*
 * Guards the interfaces at which tenants' packets enter the fabric. A guard lets in only what bears
 * the peer's own ID and one of its keys. It stays as it is while the peer is unknown, so a link
 * that flaps, a peer that resets and a manager that takes over never open it.
 */
#include "control/manager/graph.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

#define MANAGERS_KEY UINT64_C(1)

struct guard {
    bool on;
    bool named;    /* the peer's ID is set; otherwise it can only answer the manager */
    bool directs;  /* it may use directed relay, and so send any control request */
    bool isolated; /* no data passes, either way */
    uint32_t gcid;
    uint64_t akeys;
};

static const struct guard open = {.directs = true, .akeys = UINT64_MAX};

bool zf_port_is_guarded(const struct zf_member_port *port)
{
    return zf_port_get(port, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb);
}

bool zf_port_is_confined(const struct zf_member_port *port)
{
    return zf_port_is_guarded(port) && !zf_port_get(port, ZF_IFACE_IControl_IngressDREnb);
}

static bool is_isolated(const struct zf_member_port *port)
{
    return zf_port_get(port, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb);
}

/*
 * One in reset may answer directed requests under any CID. One that ran before we came keeps its
 * own, if that is the one reserved for it: any other may be someone else's.
 */
static bool is_unsettled(const struct zf_member_port *port, const struct zf_member *external)
{
    if (external->phase == ZF_UP)
        return false;
    return !zf_port_get(port, ZF_IFACE_ICAP1Control_PeerCIDConfigured) || external->failures ||
           port->failures || zf_port_get(port, ZF_IFACE_IStatus_IState) != ZF_ISTATE_UP ||
           zf_port_get(port, ZF_IFACE_PeerCID) != external->cid;
}

static struct guard guard_against(const struct zf_member_port *port, const struct zf_member *peer,
                                  bool isolated)
{
    struct guard guard = {.on = true, .isolated = isolated};

    guard.akeys = peer->managed ? MANAGERS_KEY : 0;
    if (!peer->has_cid || (peer->external && peer->managed && is_unsettled(port, peer)))
        return guard;
    guard.named = true;
    guard.gcid = zf_member_gcid(peer);
    guard.directs = !isolated && zf_member_is_manager(peer);
    guard.akeys |= isolated ? 0 : zf_member_akeys(peer);
    return guard;
}

/*
 * Whether an endpoint will carry others' traffic is known only once the chains have been reviewed.
 */
static bool is_known_edge(const struct zf_member *peer)
{
    return peer->external ||
           (peer->phase == ZF_UP && (!peer->parts[ZF_PART_SWITCH] || !peer->manager->routes_stale));
}

static bool passes_data(const struct zf_member_port *port)
{
    if (zf_port_is_guarded(port))
        return zf_port_get(port, ZF_IFACE_IngressAKeyMask) & ~MANAGERS_KEY;
    return zf_port_get(port, ZF_IFACE_IStatus_IState) == ZF_ISTATE_UP;
}

/* While keys change, what passed goes on passing. */
static bool relax(const struct zf_member_port *port, struct guard *guard)
{
    enum zf_akey_stage stage = port->owner->manager->tenancy.akey_stage;

    if (stage == ZF_AKEYS_STEADY || guard->isolated)
        return true;
    /* Memories take any key now, and may not have the permits that confine a newcomer yet. */
    if (zf_port_external(port) && !passes_data(port)) {
        if (zf_akeys_are_held(port->owner->manager))
            guard->akeys &= MANAGERS_KEY;
        return true;
    }
    if (stage == ZF_AKEYS_CUTTING)
        return true;
    if (guard->named && zf_port_get(port, ZF_IFACE_ICAP1Control_PeerCIDConfigured))
        guard->akeys |= zf_port_get(port, ZF_IFACE_IngressAKeyMask);
    return zf_port_is_guarded(port);
}

/*
 * A local manager keeps a share in its enclosure's members, so a guard there would prove nothing.
 */
static bool speaks_for_others(const struct zf_member_port *port, const struct zf_member *peer)
{
    return !peer->external && (zf_member_is_switch(peer) || peer->transit ||
                               zf_member_enclosure(peer) || zf_member_enclosure(port->owner));
}

/* False if the interface is to stay as it is. */
static bool choose(const struct zf_member_port *port, struct guard *guard)
{
    const struct zf_policy *policy = &port->owner->manager->policy;
    const struct zf_member *peer = zf_port_external(port);
    bool guarded = zf_port_is_guarded(port);

    if (!peer && port->peer)
        peer = port->peer->owner;
    *guard = open;
    /*
     * Two interfaces that were guarded and have been cabled together would bar each other's probes.
     */
    if (!peer)
        return guarded && !is_isolated(port) &&
               zf_port_get(port, ZF_IFACE_PeerBaseCClass) == ZF_BASE_CLASS_SWITCH;

    bool unproven = policy->trust && peer->external && peer->managed && peer->phase != ZF_UP &&
                    is_unsettled(port, peer);
    if (peer->tenancy.quarantined || peer->admission.refusal || unproven) {
        *guard = guard_against(port, peer, true);
        return true;
    }
    if (!policy->partition_count || speaks_for_others(port, peer))
        return guarded;
    *guard = guard_against(port, peer, false);
    return (guarded || is_known_edge(peer)) && relax(port, guard);
}

static bool holds(const struct zf_member_port *port, const struct zf_field_setting *settings,
                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (zf_port_get(port, settings[i].field) != settings[i].value)
            return false;
    return true;
}

/* Each of these returns whether the interface differs, and with `write` puts that right. */

/* One write, since the peer's ID can be written only with the bits that say that it is. */
static bool set_source(struct zf_member_port *port, const struct guard *guard, bool write)
{
    const struct zf_field_setting settings[] = {
        {ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb,
         guard->isolated || (is_isolated(port) && !zf_port_is_guarded(port))},
        {ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb, guard->on},
        {ZF_IFACE_ICAP1Control_SrcSIDPktValidationEnb, guard->on},
        {ZF_IFACE_ICAP1Control_PeerCIDConfigured, guard->named},
        {ZF_IFACE_ICAP1Control_PeerSIDConfigured, guard->named},
        {ZF_IFACE_PeerCID, zf_gcid_cid(guard->gcid)},
        {ZF_IFACE_PeerSID, zf_gcid_sid(guard->gcid)},
    };
    size_t count = ZF_COUNT(settings) - (guard->named ? 0 : 2);
    uint64_t errors = zf_port_get(port, ZF_IFACE_IErrorStatus);

    if (holds(port, settings, count))
        return false;
    if (write) {
        /* It lies between them, and its bits are cleared by writing them. */
        zf_field_set(port->iface.bytes, ZF_IFACE_IErrorStatus, 0);
        zf_structure_update(port->owner, &port->iface, settings, count);
        zf_field_set(port->iface.bytes, ZF_IFACE_IErrorStatus, errors);
    }
    return true;
}

static bool set_fields(struct zf_member_port *port, bool write,
                       const struct zf_field_setting *settings, size_t count)
{
    bool differs = !holds(port, settings, count);

    if (write)
        zf_structure_update(port->owner, &port->iface, settings, count);
    return differs;
}

/* Writes only the byte, to leave alone as much as it can of what AutoStop may have changed. */
static bool set_control_bit(struct zf_member_port *port, zf_control_field bit, bool value,
                            bool write)
{
    unsigned at = ZF_FIELD_BYTE(bit);

    if (zf_port_get(port, bit) == value)
        return false;
    if (write) {
        zf_field_set(port->iface.bytes, bit, value);
        zf_batch_write(&port->owner->manager->channel, &port->owner->work,
                       (struct zf_label){.layout = ZF_LAYOUT_IFACE, .field = bit},
                       port->iface.address + at, port->iface.bytes + at, 1);
    }
    return true;
}

static bool set_guard(struct zf_member_port *port, bool write)
{
    struct guard guard;

    if (port->owner->manager->policy.stance != ZF_STANCE_FABRIC ||
        !zf_port_get(port, ZF_IFACE_ICAP1_SrcCIDPktValidationSup) || !choose(port, &guard))
        return false;

    bool differs = set_source(port, &guard, write);
    differs |= set_fields(port, write,
                          ZF_SETTINGS({ZF_IFACE_IngressAKeyMask, guard.akeys},
                                      {ZF_IFACE_EgressAKeyMask, guard.akeys}));
    differs |= set_fields(port, write,
                          ZF_SETTINGS({ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, !guard.on}));
    differs |= set_control_bit(port, ZF_IFACE_IControl_IngressDREnb, guard.directs, write);
    if (guard.on)
        differs |= set_control_bit(port, ZF_IFACE_IControl_IfaceAKeyValidationEnb, true, write);
    return differs;
}

/* An external is not trusted to check anything, and may not know that managers use another key. */
static bool set_key_check(struct zf_member *member, bool write)
{
    const struct zf_manager *manager = member->manager;
    bool steady = manager->tenancy.akey_stage == ZF_AKEYS_STEADY;

    if (member->external || zf_member_is_switch(member) || !member->parts[ZF_PART_PA] ||
        (steady && !manager->policy.partition_count) ||
        zf_part_get(member, ZF_PART_PA, ZF_PA_PACAP1Control_AKeyEnb) == steady)
        return false;
    if (write)
        zf_structure_update(member, member->parts[ZF_PART_PA],
                            ZF_SETTINGS({ZF_PA_PACAP1Control_AKeyEnb, steady}));
    return true;
}

/*
 * A guard that came before IngressDREnb would shut a manager out for good, if that write is lost.
 */
static bool admit_managers(struct zf_member *member)
{
    bool wrote = false;

    for (size_t i = 0; !member->external && i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];
        struct guard guard;

        if (set_guard(port, false) && choose(port, &guard) && guard.on && guard.directs)
            wrote |= set_control_bit(port, ZF_IFACE_IControl_IngressDREnb, true, true);
    }
    return wrote;
}

enum zf_outcome zf_guards_set(struct zf_member *member)
{
    if (admit_managers(member))
        return ZF_AGAIN;
    set_key_check(member, true);
    for (size_t i = 0; !member->external && i < member->iface_count; i++)
        set_guard(member->ports[i], true);
    return ZF_NEXT;
}

/* The byte with IfaceAKeyValidationEnb has IfaceEnb too, so that must be known as it is now. */
static enum zf_outcome read_controls(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];

        if (!zf_port_get(port, ZF_IFACE_IControl_IfaceAKeyValidationEnb) && set_guard(port, false))
            zf_structure_read(member, &port->iface, ZF_IFACE_IControl, ZF_IFACE_IControl);
    }
    return ZF_NEXT;
}

zf_step *const zf_isolate_steps[] = {
    read_controls,    zf_guards_set, zf_keeping_find, zf_keeping_write, zf_permits_begin,
    zf_permits_write, NULL};

static bool can_guard(const struct zf_member *member)
{
    return member->phase == ZF_UP && !member->external;
}

void zf_guards_review(struct zf_member *member)
{
    if (!can_guard(member))
        return;

    bool due =
        zf_keeping_is_due(member) || zf_permits_are_due(member) || set_key_check(member, false);
    for (size_t i = 0; !due && i < member->iface_count; i++)
        due = set_guard(member->ports[i], false);
    if (due)
        zf_member_schedule(member, ZF_JOB_ISOLATE);
}

void zf_guards_review_around(const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    if (!manager->policy.partition_count && !manager->policy.trust &&
        !manager->tenancy.ledger.generation)
        return;
    for (size_t i = 0; i < member->port_count; i++) {
        struct zf_member_port *far = member->ports[i]->peer;

        if (far && can_guard(far->owner) && set_guard(far, false))
            zf_member_schedule(far->owner, ZF_JOB_ISOLATE);
    }
    for (size_t i = 0; member->external && i < manager->members.count; i++)
        if (can_guard(manager->members.items[i]) && zf_permits_are_due(manager->members.items[i]))
            zf_member_schedule(manager->members.items[i], ZF_JOB_ISOLATE);
}
