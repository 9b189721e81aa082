/*
 * Each component names both managers at all times: the one in charge of it as PFM, and the other
 * as SFM. So whichever is left can always take it, and a component needs only one write to change
 * hands. That write comes first, and no other covers PFMCID, so a manager that has lost a
 * component is refused instead of taking it back unawares.
 */
#include "control/manager/ownership.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/seat_private.h"
#include "control/manager/tables.h"

static bool names_rival(const struct zf_member *member)
{
    return zf_core_pfm(member->parts[ZF_PART_CORE]->bytes) ==
           zf_member_gcid(zf_rival(member->manager));
}

/* A link has come up to a part that the primary had. If that is alive, it is on its way here. */
static bool yields(struct zf_seat *seat)
{
    uint64_t now = seat->manager->now;

    if (!zf_seat_is_secondary(seat) || !seat->has_settled)
        return false;
    if (!seat->yield_until)
        seat->yield_until = now + zf_seat_patience(seat);
    return now < seat->yield_until;
}

void zf_ownership_note_split(struct zf_manager *manager)
{
    if (manager->seat && zf_seat_is_secondary(manager->seat))
        manager->seat->saw_split = true;
}

/*
 * While a subnet is split, no heartbeat may get to the secondary, though there are subnets that
 * both managers reach. Having lost those once, it knows that the primary is alive.
 */
bool zf_ownership_is_ceded(const struct zf_member_port *port, const struct zf_member *member,
                           const uint8_t *core)
{
    const struct zf_manager *manager = member->manager;

    return manager->seat && manager->seat->confined && member->subnet != port->owner->subnet &&
           zf_core_pfm(core) == zf_member_gcid(zf_rival(manager));
}

static void name_managers(struct zf_member *member, const struct zf_member *pfm,
                          const struct zf_member *sfm)
{
    const struct zf_field_setting settings[] = {
        {ZF_CORE_SFMSID, sfm->sid},
        {ZF_CORE_PFMCID, pfm->cid},
        {ZF_CORE_PFMSID, pfm->sid},
        {ZF_CORE_SFMCID, sfm->cid},
        {ZF_CORE_SID0, member->sid},
        {ZF_CORE_CV, 1},
        {ZF_CORE_CID0, member->cid},
        {ZF_CORE_CAP2Control_PMCIDValid, 0},
        {ZF_CORE_CAP2Control_PFMCIDValid, 1},
        {ZF_CORE_CAP2Control_SFMCIDValid, 1},
        {ZF_CORE_CAP2Control_PFMSIDValid, pfm->sid != member->sid},
        {ZF_CORE_CAP2Control_SFMSIDValid, sfm->sid != member->sid},
    };
    /* Without subnets, the write starts at PFMCID. */
    size_t skipped = !pfm->sid && !sfm->sid;

    zf_structure_update(member, member->parts[ZF_PART_CORE], settings + skipped,
                        ZF_COUNT(settings) - skipped);
}

enum zf_outcome zf_ownership_take(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    struct zf_seat *seat = manager->seat;
    const struct zf_member *rival = zf_rival(manager);
    bool contested = names_rival(member);

    seat->overruled |= contested && member->owned;
    if (seat->overruled || (contested && yields(seat)))
        return ZF_LATER;
    /* Found within a subnet, so that is whole again, and still the primary is not heard. */
    if (contested)
        seat->confined = false;
    /* Clearing every SSDT would be nine tenths of a takeover's packets. */
    member->inherited = zf_core_get(member, ZF_CORE_CAP2Control_SFMCIDValid) &&
                        member->state == ZF_CSTATE_UP && member != manager->self && member != rival;
    if (member == rival)
        seat->rival_was_active = contested;
    name_managers(member, manager->self, rival);
    return ZF_NEXT;
}

/* The secondary may have written to one between our finding it in reset and our taking it. */
static void distrust_pristine(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (!member->pristine || !zf_member_active(member))
            continue;
        member->exposed = true;
        zf_tables_distrust(member);
        zf_member_schedule(member, ZF_JOB_SERVE);
        zf_member_schedule(member, ZF_JOB_REACH);
    }
}

void zf_ownership_taken(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    struct zf_seat *seat = manager->seat;
    const struct zf_member *rival = zf_rival(manager);

    member->owned = true;
    zf_ssap_set(member, zf_member_gcid(rival), member->peer.sequenced);
    zf_structure_update(member, member->parts[ZF_PART_SIGNAL],
                        ZF_SETTINGS({ZF_SIGNAL_SFMUEPMask, 1U << ZF_STANDBY_SLOT}));
    if (member != rival || zf_seat_is_secondary(seat))
        return;
    /* The secondary has heard that write, so it will take nothing more. */
    zf_canvass_demand(seat);
    if (seat->rival_was_active) {
        distrust_pristine(manager);
        zf_seat_announce(seat, ZF_SEAT_TOOK_BACK);
    }
}

void zf_ownership_lock(struct zf_member *member)
{
    bool is_self = member == member->manager->self;
    bool is_rival = member == zf_rival(member->manager);

    zf_structure_update(member, member->parts[ZF_PART_CORE],
                        ZF_SETTINGS({ZF_CORE_CAP1Control_ManagerType, 1},
                                    {ZF_CORE_CAP1Control_PrimaryFabMgrRole, is_self},
                                    {ZF_CORE_CAP1Control_SecondaryFabMgrRole, is_rival},
                                    {ZF_CORE_CAP1Control_NextHdrEnb, member->peer.sequenced},
                                    {ZF_CORE_CAP1Control_HostMgrMGRUUIDEnb,
                                     is_self || is_rival ? ZF_HOST_UUID_FROM_CORE : 0},
                                    {ZF_CORE_CAP1Control_MGRUUIDEnb, 1}));
}
