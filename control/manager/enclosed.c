/* The registers in which a component of an enclosure differs from any other. */
#include "control/manager/jobs.h"
#include "control/manager/registers.h"

const struct zf_policy_enclosure *zf_member_enclosure(const struct zf_member *member)
{
    return zf_member_spec(member) ? zf_member_spec(member)->enclosure : NULL;
}

bool zf_member_is_hidden(const struct zf_member *member)
{
    return zf_member_spec(member) && zf_member_spec(member)->hidden;
}

void zf_enclosed_begin(struct zf_member *member)
{
    const struct zf_policy_enclosure *enclosure = zf_member_enclosure(member);
    enum zf_policy_stance stance = member->manager->policy.stance;
    bool shared = enclosure && stance != ZF_STANCE_ALONE && !zf_member_is_hidden(member);

    member->enclosed.lent = member->peer.has_uuid = shared && stance == ZF_STANCE_JOINED;
    member->work.sieve = member->routing.sieve = shared ? zf_shares_sieve : NULL;
    if (member->enclosed.lent)
        memcpy(member->peer.mgr_uuid, enclosure->fabric_uuid, ZF_UUID_BYTES);
    /* Its local manager may have given those bytes to another region meanwhile. */
    if (shared)
        member->discard_count = 0;
}

/* The first write made this manager its Primary Manager, and so it stays. */
void zf_enclosed_lock(struct zf_member *member)
{
    bool is_self = member == member->manager->self;

    zf_structure_update(
        member, member->parts[ZF_PART_CORE],
        ZF_SETTINGS({ZF_CORE_CAP1Control_PrimaryMgrRole, is_self},
                    {ZF_CORE_CAP1Control_NextHdrEnb, member->peer.sequenced},
                    {ZF_CORE_CAP1Control_HostMgrMGRUUIDEnb, is_self ? ZF_HOST_UUID_FROM_CORE : 0},
                    {ZF_CORE_CAP1Control_MGRUUIDEnb, 1}));
}

static const struct zf_member *guest_of(const struct zf_member *member)
{
    return member->manager->members.items[zf_member_enclosure(member)->bridge];
}

bool zf_enclosed_lacks_guest(const struct zf_member *member)
{
    return guest_of(member)->has_cid && zf_core_get(member, ZF_CORE_PMCID) != guest_of(member)->cid;
}

/* Only its own bytes, since a write that covers PFMCID would take it from the other manager. */
static void write_guest(struct zf_member *member)
{
    uint8_t *core = member->parts[ZF_PART_CORE]->bytes;

    zf_field_set(core, ZF_CORE_PMCID, guest_of(member)->cid);
    zf_batch_write(&member->manager->channel, &member->work,
                   (struct zf_label){.layout = ZF_LAYOUT_CORE, .field = ZF_CORE_PMCID},
                   ZF_FIELD_BYTE(ZF_CORE_PMCID), core + ZF_FIELD_BYTE(ZF_CORE_PMCID),
                   ZF_FIELD_SPAN(ZF_CORE_PMCID));
}

/* The local manager stays on as Primary Manager, to write its share, but gets no events. */
static void tend_as_fabric(struct zf_member *member)
{
    struct zf_structure *core = member->parts[ZF_PART_CORE];

    if (zf_enclosed_lacks_guest(member))
        write_guest(member);
    zf_structure_update(member, core, ZF_SETTINGS({ZF_CORE_CAP1Control_SWMgmt0, 1}));
    zf_structure_update(member, core, ZF_SETTINGS({ZF_CORE_CAP2Control_PMCIDValid, 1}));
    zf_structure_update(member, member->parts[ZF_PART_SIGNAL],
                        ZF_SETTINGS({ZF_SIGNAL_EControl2_PwrUEPTgt, ZF_UEP_TO_PFM_SFM}));
}

static void tend_as_local(struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;
    bool left = zf_core_get(member, ZF_CORE_CAP1Control_SWMgmt0) && !policy->reclaims;
    bool joined = member == member->manager->self && policy->stance == ZF_STANCE_JOINED;

    zf_structure_update(
        member, member->parts[ZF_PART_CORE],
        ZF_SETTINGS({ZF_CORE_CAP1Control_SWMgmt0, left}, {ZF_CORE_CAP1Control_SWMgmt1, joined}));
    zf_structure_update(member, member->parts[ZF_PART_SIGNAL],
                        ZF_SETTINGS({ZF_SIGNAL_PMUEPMask, ZF_FIRST_EVENT_PATH}));
}

enum zf_outcome zf_enclosed_tend(struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;

    for (size_t i = 0; policy->enclosure_count && i < member->iface_count; i++)
        zf_border_tend(member->ports[i]);
    if (!zf_member_enclosure(member) || member->enclosed.lent)
        return ZF_NEXT;
    if (policy->stance == ZF_STANCE_FABRIC)
        tend_as_fabric(member);
    else
        tend_as_local(member);
    /* It changes hands by a reset, and its next manager must find each region where it is. */
    if (member->parts[ZF_PART_RESPONDER_GRID])
        zf_structure_update(member, member->parts[ZF_PART_DIRECTORY],
                            ZF_SETTINGS({ZF_DIRECTORY_Keep, 1}));
    return ZF_NEXT;
}
