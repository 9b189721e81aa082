/* Where one manager's part of a fabric ends, going by Peer State or else by a probe. */
#include "base/random.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"
#include "control/manager/registers.h"

static bool have_one_enclosure(const struct zf_member *one, const struct zf_member *other)
{
    return other && zf_member_enclosure(one) &&
           zf_member_enclosure(one) == zf_member_enclosure(other);
}

/* A guard has its own use for the filter. */
static bool wants_filter(const struct zf_member_port *port)
{
    return port->border.fenced || (zf_port_is_guarded(port) &&
                                   zf_port_get(port, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb));
}

static bool needs_tending(const struct zf_member_port *port)
{
    return port->border.resets_peer ||
           (!port->owner->enclosed.lent &&
            wants_filter(port) != zf_port_get(port, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb));
}

static bool mark(struct zf_member_port *port, enum zf_border_kind kind)
{
    struct zf_border *border = &port->border;

    zf_link_break(port);
    if (border->kind == ZF_BORDER_NONE) {
        zf_port_forget(port);
        border->findings++;
    }
    border->kind = kind;
    border->fenced = kind == ZF_BORDER_OUTER;
    port->owner->manager->stamps++;
    if (needs_tending(port))
        zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    return true;
}

static bool reset_peer(struct zf_member_port *port, enum zf_border_kind kind)
{
    mark(port, kind);
    port->border.resets_peer = true;
    zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    return true;
}

/* A fence stays, so that whatever is plugged in next meets it from the start. */
void zf_border_forget(struct zf_member_port *port)
{
    port->border =
        (struct zf_border){.fenced = port->border.fenced, .findings = port->border.findings};
}

void zf_border_tend(struct zf_member_port *port)
{
    struct zf_member *member = port->owner;
    typeof(member->work.sieve) sieve = member->work.sieve;

    if (!member->enclosed.lent)
        zf_structure_update(
            member, &port->iface,
            ZF_SETTINGS({ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb, wants_filter(port)}));
    if (!port->border.resets_peer)
        return;
    port->border.resets_peer = false;
    member->work.sieve = NULL;
    zf_structure_write(member, &port->iface, ZF_SETTINGS({ZF_IFACE_IControl_PeerCReset, 1}));
    member->work.sieve = sieve;
}

/* The member of the same enclosure that has the peer's CID, or NULL. */
static const struct zf_member *neighbour_named(const struct zf_member_port *port)
{
    const struct zf_member *owner = port->owner;
    const struct zf_member *named =
        zf_member_at(owner->manager, zf_gcid(owner->sid, zf_port_get(port, ZF_IFACE_PeerCID)));

    return zf_port_get(port, ZF_IFACE_PeerState_PeerCIDValid) && have_one_enclosure(owner, named)
               ? named
               : NULL;
}

static bool peer_runs(const struct zf_member_port *port)
{
    return zf_cstate_is_configured(zf_port_get(port, ZF_IFACE_PeerState_PeerCState)) &&
           zf_port_get(port, ZF_IFACE_PeerState_PeerCIDValid);
}

static bool peer_has_fabric_manager(const struct zf_member_port *port)
{
    return zf_port_get(port, ZF_IFACE_PeerState_PeerMgrType);
}

static bool screen_for_fabric(struct zf_member_port *port)
{
    const struct zf_member *named = neighbour_named(port);

    if (zf_port_external(port) || peer_has_fabric_manager(port))
        return false;
    if (named && zf_member_is_hidden(named))
        return mark(port, ZF_BORDER_INNER);
    return peer_runs(port) && mark(port, ZF_BORDER_OUTER);
}

static bool peer_is_lent(const struct zf_member_port *port)
{
    const struct zf_member *named = neighbour_named(port);

    return port->owner->manager->policy.stance == ZF_STANCE_JOINED &&
           peer_has_fabric_manager(port) && named && !zf_member_is_hidden(named);
}

/* A peer that shows this very interface's CID and number is another enclosure's twin of it. */
static bool peer_is_twin(const struct zf_member_port *port)
{
    return neighbour_named(port) == port->owner &&
           zf_port_get(port, ZF_IFACE_PeerInterfaceID) == port->number;
}

/* A peer that answers no request still shows its nonce, which follows from its serial number. */
bool zf_border_faces_member(const struct zf_member_port *port)
{
    const struct zf_policy *policy = &port->owner->manager->policy;

    for (uint32_t i = 0; i < policy->component_count; i++)
        if (zf_mix64(policy->components[i].serial) == zf_port_get(port, ZF_IFACE_PeerNonce))
            return true;
    return false;
}

void zf_border_reclaim(struct zf_member_port *port)
{
    struct zf_policy *policy = &port->owner->manager->policy;

    if (!zf_border_faces_member(port))
        return;
    if (peer_has_fabric_manager(port)) {
        policy->reclaims = true;
        reset_peer(port, ZF_BORDER_OUTER);
    } else if (policy->reclaims) {
        zf_member_schedule(port->owner, ZF_JOB_SURVEY);
    }
}

static bool screen_for_local(struct zf_member_port *port)
{
    if (peer_is_lent(port))
        return false;
    if (zf_port_get(port, ZF_IFACE_PeerState_PeerCState) == ZF_CSTATE_DOWN ||
        zf_port_get(port, ZF_IFACE_PeerState_PeerInbandMgmtDisabled) ||
        peer_has_fabric_manager(port) || (peer_is_twin(port) && !zf_border_faces_member(port)))
        return mark(port, ZF_BORDER_OUTER);
    /* It has been asked, and would only count another refusal. */
    return port->border.kind == ZF_BORDER_OUTER && peer_runs(port) && !zf_border_faces_member(port);
}

bool zf_border_screen(struct zf_member_port *port)
{
    const struct zf_policy *policy = &port->owner->manager->policy;

    if (!policy->enclosure_count)
        return false;
    return policy->stance == ZF_STANCE_FABRIC ? screen_for_fabric(port) : screen_for_local(port);
}

void zf_border_prepare_probe(struct zf_probe *probe)
{
    probe->peer.has_uuid = peer_is_lent(probe->port);
    if (probe->peer.has_uuid)
        memcpy(probe->peer.mgr_uuid, zf_member_enclosure(probe->port->owner)->fabric_uuid,
               ZF_UUID_BYTES);
}

static bool core_has_uuid(const uint8_t *core, const uint8_t *uuid)
{
    return memcmp(core + ZF_FIELD_BYTE(ZF_CORE_MGRUUID), uuid, ZF_UUID_BYTES) == 0;
}

/* A late copy of a write from before the enclosure changed hands may capture it after its reset. */
static bool is_held_by_a_ghost(const uint8_t *core, const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    return zf_field_get(core, ZF_CORE_CStatus_CState) == ZF_CSTATE_CFG &&
           zf_field_get(core, ZF_CORE_CAP2Control_PMCIDValid) &&
           !zf_field_get(core, ZF_CORE_CAP2Control_PFMCIDValid) &&
           !(core_has_uuid(core, manager->policy.mgr_uuid) && member->sid == manager->self->sid &&
             zf_field_get(core, ZF_CORE_PMCID) == manager->self->cid);
}

/* For a local manager. A fabric manager in another subnet captures as PFM. */
static bool is_captured_by_another(const uint8_t *core, const struct zf_member *member)
{
    return is_held_by_a_ghost(core, member) || zf_field_get(core, ZF_CORE_CAP2Control_PFMCIDValid);
}

/* A switch in reset executes what it was to relay, such as the write of a member's PMCID. */
static bool took_a_members_guest(const uint8_t *core, const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    if (!is_held_by_a_ghost(core, member) || !core_has_uuid(core, manager->policy.mgr_uuid))
        return false;
    for (uint32_t i = 0; i < manager->policy.enclosure_count; i++)
        if (manager->members.items[manager->policy.enclosures[i].bridge]->cid ==
            zf_field_get(core, ZF_CORE_PMCID))
            return true;
    return false;
}

static bool judge_for_fabric(struct zf_member_port *port, const uint8_t *core,
                             const struct zf_member *member)
{
    bool within = have_one_enclosure(port->owner, member);
    bool left = zf_field_get(core, ZF_CORE_CAP1Control_SWMgmt0);

    if (!member || !zf_member_enclosure(member))
        return member && took_a_members_guest(core, member) && reset_peer(port, ZF_BORDER_OUTER);
    if (zf_member_is_hidden(member))
        return mark(port, within ? ZF_BORDER_INNER : ZF_BORDER_OUTER);
    if (is_held_by_a_ghost(core, member))
        return left || within ? reset_peer(port, ZF_BORDER_OUTER) : mark(port, ZF_BORDER_OUTER);
    /* One that is added behind those that were handed over has never had its bit set. */
    if (core_has_uuid(core, zf_member_enclosure(member)->mgr_uuid) ||
        !(left || within || core_has_uuid(core, port->owner->manager->policy.mgr_uuid)))
        return mark(port, ZF_BORDER_OUTER);
    return false;
}

static bool judge_when_alone(struct zf_member_port *port, const uint8_t *core,
                             struct zf_member *member)
{
    const struct zf_policy *policy = &port->owner->manager->policy;

    /* No fabric manager would take a hidden one, whatever its bit says. */
    if (!zf_field_get(core, ZF_CORE_CAP1Control_SWMgmt0) || zf_member_is_hidden(member) ||
        core_has_uuid(core, policy->mgr_uuid))
        return is_captured_by_another(core, member) && reset_peer(port, ZF_BORDER_INNER);
    /* A fabric manager that can see it takes it at once, so the two do not race for it. */
    if (policy->reclaims && port->border.calls >= ZF_URGENT_CALLS)
        return is_captured_by_another(core, member) && reset_peer(port, ZF_BORDER_OUTER);
    zf_text_replace(&member->error, zf_strdup("its sticky bit, Core.CAP1Control.SWMgmt0, leaves it "
                                              "to a fabric manager; clear that and reset it"));
    return mark(port, ZF_BORDER_OUTER);
}

static bool judge_when_joined(struct zf_member_port *port, const uint8_t *core,
                              const struct zf_member *member)
{
    if (!member->pinned) /* it is new, and the fabric manager has yet to set a CID aside */
        return mark(port, ZF_BORDER_INNER);
    bool runs = zf_cstate_is_configured(zf_field_get(core, ZF_CORE_CStatus_CState));
    bool ours = core_has_uuid(core, zf_member_enclosure(member)->mgr_uuid);
    if (zf_member_is_hidden(member))
        return (is_captured_by_another(core, member) ||
                (runs && (zf_field_get(core, ZF_CORE_PMCID) != port->owner->manager->self->cid ||
                          zf_field_get(core, ZF_CORE_CID0) != member->cid))) &&
               reset_peer(port, ZF_BORDER_INNER);
    if (ours && runs)
        return reset_peer(port, ZF_BORDER_INNER);
    return !(runs && core_has_uuid(core, zf_member_enclosure(member)->fabric_uuid)) &&
           mark(port, ZF_BORDER_INNER);
}

/* A reset amid its claim can leave a visible member locked, with only its local manager named. */
static bool peer_is_half_claimed(const struct zf_member_port *port)
{
    const struct zf_member *named = neighbour_named(port);

    return named && !zf_member_is_hidden(named) && peer_has_fabric_manager(port) &&
           zf_port_get(port, ZF_IFACE_PeerState_PeerCState) == ZF_CSTATE_CFG;
}

/* A member that was out of reach when the enclosure changed hands knows this manager's last CID. */
static bool judge_refusal(struct zf_member_port *port)
{
    if (port->owner->manager->policy.stance == ZF_STANCE_FABRIC)
        return (peer_is_half_claimed(port) ? reset_peer : mark)(port, ZF_BORDER_OUTER);
    if (!zf_border_faces_member(port))
        return mark(port, ZF_BORDER_OUTER);
    if (peer_runs(port) && !peer_has_fabric_manager(port))
        return reset_peer(port, ZF_BORDER_INNER);
    return mark(port, port->owner->manager->policy.stance == ZF_STANCE_JOINED ? ZF_BORDER_INNER
                                                                              : ZF_BORDER_OUTER);
}

bool zf_border_judge(const struct zf_probe *probe, const struct zf_failure *failure)
{
    struct zf_member_port *port = probe->port;
    const struct zf_manager *manager = port->owner->manager;

    if (!manager->policy.enclosure_count || zf_port_external(port))
        return false;
    if (failure)
        return !failure->timed_out && failure->reason == ZF_REASON_INV_ACC_PERM &&
               judge_refusal(port);

    struct zf_member *member =
        zf_member_by_serial(manager, zf_field_get(probe->core, ZF_CORE_SerialNumber));
    if (manager->policy.stance == ZF_STANCE_FABRIC)
        return judge_for_fabric(port, probe->core, member);
    if (!member || !zf_member_enclosure(member))
        return mark(port, ZF_BORDER_OUTER);
    /* A switch that sends the bridge's probe back to it can be reached again only by a reset. */
    if (member == port->owner && member == manager->self &&
        manager->policy.stance == ZF_STANCE_ALONE && zf_border_faces_member(port) &&
        zf_port_get(port, ZF_IFACE_PeerBaseCClass) == ZF_BASE_CLASS_SWITCH)
        return reset_peer(port, ZF_BORDER_INNER);
    return manager->policy.stance == ZF_STANCE_ALONE ? judge_when_alone(port, probe->core, member)
                                                     : judge_when_joined(port, probe->core, member);
}
