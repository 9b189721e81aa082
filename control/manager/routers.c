/*
 * The near side's pages hold addresses of the far side's ZMMU, and either side can be reset alone.
 * So a side is enabled only when those addresses are known to be the present ones.
 */
#include "control/manager/routers.h"

#include "base/audit.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/optional.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"

/*
 * Above all that placement.c gives out. Pages lead here while the far side is denied their source.
 */
#define NOWHERE (UINT64_MAX << 46)

static struct zf_structure *tr_of(const struct zf_member *member)
{
    return member && zf_member_is_router(member) ? zf_optional(member, ZF_LAYOUT_TR, 0) : NULL;
}

enum zf_outcome zf_router_inspect(struct zf_member *member)
{
    if (!zf_member_is_router(member))
        return ZF_NEXT;
    member->manager->has_routers = true;
    return zf_optional_fetch(member, ZF_LAYOUT_TR);
}

/* NULL unless it is up. */
static struct zf_member *other_side(const struct zf_member *side)
{
    const struct zf_structure *tr = tr_of(side);
    struct zf_member *other =
        tr ? zf_member_by_serial(side->manager, zf_field_get(tr->bytes, ZF_TR_OtherSerialNumber))
           : NULL;

    return tr_of(other) && other->phase == ZF_UP ? other : NULL;
}

/* Where the far side has the region's source. */
static uint64_t source_address(const struct zf_member *far, const struct zf_managed_region *region)
{
    if (!far || !far->granted.recovered || !region->policy->presents)
        return NOWHERE;

    const struct zf_window *window =
        zf_window_on(far->manager, &far->granted, &far->manager->regions[region->policy->source]);
    return window && window->placed ? window->address : NOWHERE;
}

/* Until the far side has been programmed, a region stays as it was found, so traffic goes on. */
void zf_router_site(struct zf_member *near)
{
    const struct zf_member *far = other_side(near);
    bool is_final = far && far->granted.recovered && !zf_job_unfinished(far, ZF_JOB_REACH);

    /* It holds no data to keep or to erase. */
    while (near->remnant_count)
        zf_remnant_drop(near, near->remnants);
    near->discard_count = 0;
    for (size_t i = 0; i < near->served.count; i++) {
        struct zf_window *window = &near->served.items[i];
        struct zf_managed_region *region = zf_served_region(near, i);
        uint64_t address = source_address(far, region);

        if (address != NOWHERE || is_final) {
            region->media_offset = address;
            region->sited = true;
        }
        window->barred = !region->sited;
        window->placed &= region->sited;
    }
}

static bool sides_agree(const struct zf_member *near, const struct zf_member *far)
{
    for (size_t i = 0; i < near->served.count; i++) {
        const struct zf_managed_region *region = zf_served_region(near, i);

        if (!region->sited || region->media_offset != source_address(far, region))
            return false;
    }
    return near->served.recovered;
}

static bool is_enabled(const struct zf_member *side)
{
    return zf_field_get(tr_of(side)->bytes, ZF_TR_TRControl_TREnb);
}

static void enable(struct zf_member *side)
{
    if (!is_enabled(side))
        zf_audit(ZF_AUDIT(GRANT, "router-enabled", .component = side->name,
                          .actor = side->manager->self->name),
                 "its tables are programmed, so this side of the router takes part in translating");
    zf_structure_update(side, tr_of(side), ZF_SETTINGS({ZF_TR_TRControl_TREnb, 1}));
}

enum zf_outcome zf_router_open_side(struct zf_member *side)
{
    const struct zf_structure *tr = tr_of(side);
    struct zf_member *other = other_side(side);

    if (!tr || zf_field_get(tr->bytes, ZF_TR_TRCAP1_Side) != (side->job == ZF_JOB_REACH))
        return ZF_NEXT;
    if (side->job == ZF_JOB_SERVE) {
        enable(side);
        if (other && !is_enabled(other))
            zf_member_schedule(other, ZF_JOB_REACH);
    } else if (other && !sides_agree(other, side)) {
        zf_member_schedule(other, ZF_JOB_SERVE);
    } else if (other) {
        if (zf_job_unfinished(other, ZF_JOB_SERVE))
            return ZF_LATER;
        enable(side);
    }
    return ZF_NEXT;
}

struct zf_managed_region *zf_region_beyond(const struct zf_manager *manager,
                                           struct zf_managed_region *region, unsigned routers)
{
    for (; region && routers; routers--)
        region = region->policy->presents ? &manager->regions[region->policy->source] : NULL;
    return region;
}

/* An external gets no new key by itself, and a hidden bridge gets it late. */
static bool rotates_unnoticed(const struct zf_manager *manager,
                              const struct zf_managed_region *region)
{
    for (uint32_t i = 0; i < region->policy->grant_count; i++) {
        const struct zf_member *user = manager->members.items[region->policy->grants[i].component];

        if (user->external || zf_member_enclosure(user))
            return false;
    }
    return region->rw_rkey && !region->policy->ro_rkey && !region->policy->rw_rkey;
}

/* Where the keys must stay, there is only the wait with which a rotation ends. */
void zf_router_flush(struct zf_manager *manager, struct zf_managed_region *source)
{
    if (!rotates_unnoticed(manager, source)) {
        manager->tenancy.rkey_stage = ZF_RKEYS_MOVING;
    } else if (!source->tenancy.stale) {
        zf_region_rotate(manager, source);
        zf_audit(ZF_AUDIT(REVOCATION, "rotate-rkeys", .component = source->memory->name,
                          .region = source->policy->name),
                 "the region's R-Keys are replaced, to end what a router let through to it");
    }
}

static bool is_inner_end(const struct zf_member_port *port)
{
    const struct zf_structure *tr = tr_of(port->owner);

    return tr && port->number == zf_field_get(tr->bytes, ZF_TR_InnerIface);
}

bool zf_link_is_inner(const struct zf_member_port *port)
{
    return port->owner->manager->has_routers && port->peer &&
           (is_inner_end(port) || is_inner_end(port->peer));
}
