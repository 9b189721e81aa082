/*
 * Reads a member's interfaces and status, after an event or for the sweep, and enables new links.
 */
#include "control/layout/banks.h"
#include "control/manager/growth.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"
#include "control/manager/tables.h"

enum {
    OPCLASS_EXPLICIT = 1
};

static enum zf_outcome begin_survey(struct zf_member *member)
{
    member->work.urgent = member->phase == ZF_UP && !member->watch.swept;
    return ZF_NEXT;
}

static void read_port(struct zf_member_port *port)
{
    bool is_local = port->owner->manager->policy.stance != ZF_STANCE_FABRIC;

    zf_structure_read(port->owner, &port->iface, ZF_IFACE_IStatus,
                      is_local ? ZF_IFACE_PeerNonce : ZF_IFACE_PeerState);
}

/* No neighbour's Peer State can be counted on to show them. */
static bool hides_resets(const struct zf_member *member)
{
    return member == member->manager->self || member->external;
}

static enum zf_outcome read_ports(struct zf_member *member)
{
    member->survey_stamp = ++member->manager->stamps;
    if (member->phase == ZF_UP) {
        zf_structure_read(member, member->parts[ZF_PART_CORE], ZF_CORE_CStatus, ZF_CORE_CStatus);
        zf_events_read_status(member);
    }
    if (hides_resets(member))
        zf_structure_read(member, member->parts[ZF_PART_CORE], ZF_CORE_CV, ZF_CORE_CID0);
    for (size_t i = 0; i < member->iface_count; i++)
        read_port(member->ports[i]);
    zf_ports_recount(member);
    return ZF_NEXT;
}

/* In reset, its bridge executes a write for a neighbour that comes back, and may get a CID so. */
static bool is_as_claimed(const struct zf_member *member)
{
    return (zf_core_get(member, ZF_CORE_CV) & 1) &&
           (member->external || (zf_core_get(member, ZF_CORE_CID0) == member->cid &&
                                 zf_core_get(member, ZF_CORE_CStatus_CState) != ZF_CSTATE_CFG));
}

static enum zf_outcome notice_own_reset(struct zf_member *member)
{
    if (!hides_resets(member) || is_as_claimed(member))
        return ZF_NEXT;
    if (member->external)
        return zf_member_fail(member, "%s again, so it has been reset",
                              zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_CV).text);
    zf_member_begin(member, NULL);
    return ZF_STOPPED;
}

static enum zf_outcome follow_state(struct zf_member *member)
{
    zf_power_follow(member);
    return zf_events_clear_status(member);
}

static void drop_link(struct zf_member_port *port)
{
    if (port->peer) {
        zf_events_found(port->owner, ZF_INCIDENT_LINK_DOWN, port->number);
        zf_link_penalise(port);
    }
    /* The other end has stopped too, but may have been enabled again already. */
    if (port->peer && port->peer->owner->managed) {
        port->peer->enabled = false;
        zf_member_schedule(port->peer->owner, ZF_JOB_SURVEY);
    }
    zf_link_break(port);
    zf_port_forget(port);
    port->enabled = false;
}

/*
 * With AutoStop, an interface that we enabled and that is no longer I-Up has lost its link or its
 * peer, however briefly. What a stranger says about the very link that carried the answer is not
 * believed: its neighbour knows better.
 */
static void judge_port(struct zf_member_port *port)
{
    const struct zf_member *member = port->owner;
    unsigned state = zf_port_get(port, ZF_IFACE_IStatus_IState);

    if (port == member->uplink && member->external) {
        port->up = true;
        return;
    }
    /* Its board has given it to a point-to-point link, which is no part of the fabric. */
    if (zf_iface_selects_p2p(port->iface.bytes) && zf_port_get(port, ZF_IFACE_ICAP1_P2P64Sup))
        state = ZF_ISTATE_DOWN;
    if (!port->up && state != ZF_ISTATE_DOWN)
        zf_events_found(member, ZF_INCIDENT_NEW_PEER, port->number);
    port->up = state != ZF_ISTATE_DOWN;
    if ((!port->up || (port->enabled && state == ZF_ISTATE_CFG)) &&
        zf_port_believe_alarm(port, ZF_IFACE_IStatus_IState))
        drop_link(port);
}

enum zf_outcome zf_ports_judge(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count && zf_member_active(member); i++)
        judge_port(member->ports[i]);
    return zf_member_active(member) ? ZF_NEXT : ZF_STOPPED;
}

/* A switch in reset executes whatever reaches it, so no route may lead there once it can. */
static enum zf_outcome await_rerouting(struct zf_member *member)
{
    return member->manager->graph_shrank || zf_tables_pending(member) ? ZF_LATER : ZF_NEXT;
}

static bool has_mprt(const struct zf_member_port *port)
{
    return zf_pointer_get(port->iface.bytes, ZF_IFACE_MPRTPTR) != 0;
}

void zf_port_start_relay(struct zf_member_port *port)
{
    zf_structure_update(port->owner, &port->iface,
                        ZF_SETTINGS({ZF_IFACE_ICAP1Control_LPRTEnb, 1},
                                    {ZF_IFACE_ICAP1Control_MPRTEnb, has_mprt(port)}));
    zf_vcat_write(port->owner, &port->iface, ZF_IFACE_VCATPTR, 0);
    zf_lprt_track(port);
}

static void prepare_port(struct zf_member_port *port)
{
    struct zf_member *member = port->owner;
    bool relays = member->parts[ZF_PART_SWITCH] != NULL;
    uint64_t statistics = zf_pointer_get(port->iface.bytes, ZF_IFACE_ISTATSPTR);

    zf_structure_update(
        member, &port->iface,
        ZF_SETTINGS({ZF_IFACE_ICAP1Control_TransientErrThreshEnb,
                     zf_port_get(port, ZF_IFACE_ICAP1_TransientErrThreshSup)},
                    {ZF_IFACE_ICAP1Control_OpClassSelect, OPCLASS_EXPLICIT},
                    {ZF_IFACE_ICAP1Control_LPRTEnb, relays},
                    {ZF_IFACE_ICAP1Control_MPRTEnb, relays && has_mprt(port)},
                    /* Only our own components learn which nonce to expect. */
                    {ZF_IFACE_ICAP1Control_PeerNonceValidationEnb, !member->external}));
    if (statistics) {
        uint8_t bytes[ZF_ISTATS_BYTES] = {0};

        zf_structure_write(member, &(struct zf_structure){statistics, bytes, ZF_LAYOUT_ISTATS},
                           ZF_SETTINGS({ZF_ISTATS_IStatControl_StatsEnb, 1}));
    }
    if (relays)
        zf_port_start_relay(port);
}

enum zf_outcome zf_ports_prepare(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];

        port->touched = port->up && !port->enabled;
        if (port->touched)
            prepare_port(port);
        zf_port_clear_errors(port, port->touched);
    }
    return ZF_NEXT;
}

/* PeerAttr1Req has hardware refresh the Peer State. */
enum zf_outcome zf_ports_enable(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++)
        if (member->ports[i]->touched)
            zf_structure_write(member, &member->ports[i]->iface,
                               ZF_SETTINGS({ZF_IFACE_IControl_IfaceEnb, 1},
                                           {ZF_IFACE_IControl_PeerAttr1Req, 1},
                                           {ZF_IFACE_IControl_AutoStop, 1},
                                           {ZF_IFACE_IControl_IngressDREnb,
                                            !zf_port_is_confined(member->ports[i])}));
    return ZF_NEXT;
}

static enum zf_outcome read_touched_ports(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++)
        if (member->ports[i]->touched)
            read_port(member->ports[i]);
    return ZF_NEXT;
}

/* Only Peer State tells of a reset where AutoStop is lacking, or was set just too late. */
static enum zf_outcome notice_reset_peers(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];
        const struct zf_member *peer = port->peer ? port->peer->owner : NULL;

        if (peer && peer->phase == ZF_UP && !peer->external && peer->stamp < member->survey_stamp &&
            zf_port_get(port, ZF_IFACE_PeerState_PeerCState) == ZF_CSTATE_CFG) {
            if (!zf_port_believe_alarm(port, ZF_IFACE_PeerState_PeerCState))
                return ZF_STOPPED;
            zf_link_break(port);
        }
    }
    return ZF_NEXT;
}

enum zf_outcome zf_ports_confirm(struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];

        if (!port->touched)
            continue;
        port->touched = false;
        port->enabled = true;
        if (port->peer)
            zf_graph_grow(member);
    }
    return ZF_NEXT;
}

static enum zf_outcome finish_survey(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    zf_services_review(member);
    member->work.urgent = member->watch.swept = false;
    member->explore_at = 0;
    if (member->phase == ZF_STARTING) {
        member->phase = ZF_UP;
        member->step = ZF_STEP_PROGRAM;
        member->stamp = ++manager->stamps;
        member->tables_held = true;
        zf_watch_gained(member);
        manager->scrub_due |= !member->pristine || member->exposed;
        zf_graph_grow(member);
    }
    return ZF_NEXT;
}

zf_step *const zf_survey_steps[] = {
    begin_survey,
    zf_events_route,
    zf_events_halt,
    zf_power_wake_if_needed,
    read_ports,
    notice_own_reset,
    zf_ports_discover,
    zf_switch_discover,
    zf_ports_judge,
    follow_state,
    zf_enclosed_tend,
    await_rerouting,
    zf_guards_set,
    zf_ports_prepare,
    zf_ports_enable,
    read_touched_ports,
    notice_reset_peers,
    zf_ports_confirm,
    zf_desk_read,
    zf_desk_attend,
    zf_io_ports_find,
    zf_io_ports_read,
    zf_io_ports_keep,
    finish_survey,
    NULL,
};
