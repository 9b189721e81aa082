/*
 * Replaces keys under traffic. Whoever checks a key first learns to take both the old and the new,
 * then the senders move, and the old one dies once what was sent with it has had time to arrive.
 * Each stage begins when the manager has nothing left to write of the last.
 */
#include "control/manager/member.h"

/* Beyond the round trips: what a packet may spend in queues. */
#define LEAST_LINGER (100 * ZF_MILLISECOND)

/* A manager that never settles goes on after this, at the risk of refusing some transfers. */
#define STAGE_PATIENCE (2 * ZF_SECOND)

static void linger(struct zf_manager *manager)
{
    uint64_t longest = 0;

    for (size_t i = 0; i < manager->members.count; i++)
        longest = ZF_MAX(longest, manager->members.items[i]->peer.round_trip.mean);
    manager->tenancy.linger_until = manager->now + LEAST_LINGER + ZF_MIN(4 * longest, ZF_SECOND);
}

void zf_akeys_begin_change(struct zf_manager *manager, enum zf_akey_stage stage)
{
    manager->tenancy.akey_stage = stage;
    manager->tenancy.stage_began = 0;
    for (size_t i = 0; i < manager->members.count; i++)
        if (manager->members.items[i]->parts[ZF_PART_REQUESTER_GRID])
            zf_member_schedule(manager->members.items[i], ZF_JOB_REACH);
    zf_tenancy_refresh(manager);
}

static void advance_akeys(struct zf_manager *manager)
{
    static const enum zf_akey_stage next[] = {
        [ZF_AKEYS_OPENING] = ZF_AKEYS_MOVING,
        [ZF_AKEYS_CUTTING] = ZF_AKEYS_MOVING,
        [ZF_AKEYS_MOVING] = ZF_AKEYS_LINGERING,
        [ZF_AKEYS_LINGERING] = ZF_AKEYS_STEADY,
    };

    manager->tenancy.akey_stage = next[manager->tenancy.akey_stage];
    if (manager->tenancy.akey_stage == ZF_AKEYS_LINGERING)
        linger(manager);
    else
        zf_tenancy_refresh(manager);
}

void zf_region_rotate(struct zf_manager *manager, struct zf_managed_region *region)
{
    region->tenancy.stale = !region->policy->ro_rkey || !region->policy->rw_rkey;
    manager->tenancy.has_stale_keys |= region->tenancy.stale;
}

static struct zf_rkey_pair draw_keys(struct zf_manager *manager, struct zf_managed_region *region)
{
    struct zf_rkey_pair keys;

    region->tenancy.stale = false;
    keys.ro = zf_region_key_choose(manager, region, region->policy->ro_rkey, 0);
    keys.rw = zf_region_key_choose(manager, region, region->policy->rw_rkey, 0);
    return keys;
}

static void install_keys(struct zf_managed_region *region, struct zf_rkey_pair keys)
{
    region->ro_rkey = keys.ro;
    region->rw_rkey = keys.rw;
    zf_member_schedule(region->memory, ZF_JOB_SERVE);
}

/* Keys in grace stand for keys that no page has any longer, so they open nothing. */
void zf_region_replace_keys(struct zf_manager *manager, struct zf_managed_region *region)
{
    struct zf_rkey_pair keys = draw_keys(manager, region);

    region->tenancy.rotating = region->may_have_keys = false;
    region->keyed = true;
    region->ro_rkey = keys.ro;
    region->rw_rkey = keys.rw;
}

void zf_region_rekey(struct zf_manager *manager, struct zf_managed_region *region)
{
    zf_region_replace_keys(manager, region);
    zf_member_schedule(region->memory, ZF_JOB_SERVE);
}

static bool keeps_its_access(const struct zf_manager *manager,
                             const struct zf_managed_region *region, uint64_t serial, bool writable)
{
    for (uint32_t i = 0; i < region->policy->grant_count; i++) {
        const struct zf_policy_grant *grant = &region->policy->grants[i];

        if (manager->policy.components[grant->component].serial == serial)
            return grant->writable || !writable;
    }
    return false;
}

void zf_region_review_keys(struct zf_manager *manager, struct zf_managed_region *region,
                           const struct zf_managed_region *former,
                           const struct zf_policy *former_policy)
{
    zf_region_find_audience(manager, region);
    if (!region->tenancy.audience || !former->keyed || region->policy == former->policy)
        return;

    bool stale = region->tenancy.audience != former->tenancy.audience;
    for (uint32_t i = 0; !stale && i < former->policy->grant_count; i++) {
        const struct zf_policy_grant *grant = &former->policy->grants[i];

        stale = !keeps_its_access(
            manager, region, former_policy->components[grant->component].serial, grant->writable);
    }
    if (stale)
        zf_region_rotate(manager, region);
}

static bool can_rotate(const struct zf_managed_region *region)
{
    return region->tenancy.stale && region->mapped && region->keyed && region->rw_rkey &&
           region->memory->phase == ZF_UP;
}

/* Those whose memory is not there keep waiting, without keeping the manager from settling. */
static bool has_region_to_rotate(const struct zf_manager *manager)
{
    for (uint32_t i = 0; manager->tenancy.has_stale_keys && i < manager->policy.region_count; i++)
        if (can_rotate(&manager->regions[i]))
            return true;
    return false;
}

static void begin_grace(struct zf_manager *manager)
{
    manager->tenancy.has_stale_keys = false;
    for (uint32_t i = 0; i < manager->policy.region_count; i++) {
        struct zf_managed_region *region = &manager->regions[i];
        struct zf_member_tenancy *memory = &region->memory->tenancy;

        if (can_rotate(region) && !memory->former.rw) {
            region->tenancy.rotating = true;
            memory->former = (struct zf_rkey_pair){region->ro_rkey, region->rw_rkey};
            memory->successors = draw_keys(manager, region);
            zf_guards_review(region->memory);
        }
        manager->tenancy.has_stale_keys |= region->tenancy.stale;
    }
}

/* A region whose memory was reset meanwhile, or that a new file pins, has other keys already. */
static void move_keys(struct zf_manager *manager)
{
    for (uint32_t i = 0; i < manager->policy.region_count; i++) {
        struct zf_managed_region *region = &manager->regions[i];
        const struct zf_member_tenancy *memory = &region->memory->tenancy;

        if (region->tenancy.rotating && region->ro_rkey == memory->former.ro &&
            region->rw_rkey == memory->former.rw)
            install_keys(region, memory->successors);
        region->tenancy.rotating = false;
    }
}

static void end_grace(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        member->tenancy.former = member->tenancy.successors = (struct zf_rkey_pair){0};
        zf_guards_review(member);
    }
}

static void advance_rkeys(struct zf_manager *manager)
{
    static void (*const leave[])(struct zf_manager * manager) = {
        [ZF_RKEYS_STEADY] = begin_grace,
        [ZF_RKEYS_GRACING] = move_keys,
        [ZF_RKEYS_MOVING] = linger,
        [ZF_RKEYS_LINGERING] = end_grace,
    };
    enum zf_rkey_stage *stage = &manager->tenancy.rkey_stage;

    leave[*stage](manager);
    *stage = (*stage + 1) % ZF_COUNT(leave);
}

bool zf_tenancy_is_busy(const struct zf_manager *manager)
{
    const struct zf_tenancy *tenancy = &manager->tenancy;

    return tenancy->akey_stage || tenancy->rkey_stage || tenancy->grants_changed ||
           has_region_to_rotate(manager);
}

/* Returns when the next stage may begin, having begun one if it is time. */
static uint64_t advance(struct zf_manager *manager, bool quiet)
{
    struct zf_tenancy *tenancy = &manager->tenancy;

    if (!tenancy->stage_began)
        tenancy->stage_began = manager->now;

    uint64_t due = ZF_MAX(quiet ? 0 : tenancy->stage_began + STAGE_PATIENCE, tenancy->linger_until);
    if (due > manager->now)
        return due;
    tenancy->stage_began = 0;
    if (tenancy->akey_stage)
        advance_akeys(manager);
    else
        advance_rkeys(manager);
    return manager->now;
}

uint64_t zf_tenancy_run(struct zf_manager *manager, bool quiet)
{
    struct zf_tenancy *tenancy = &manager->tenancy;

    if (!tenancy->first_run)
        tenancy->first_run = manager->now;
    if (tenancy->grants_changed) {
        struct zf_policy same = manager->policy;

        tenancy->grants_changed = quiet = false;
        zf_manager_update(manager, &same);
    }

    uint64_t due = zf_tenancy_is_busy(manager) ? advance(manager, quiet) : ZF_NEVER;
    uint64_t order_due = zf_order_conclude(manager);
    return ZF_MIN(due, order_due);
}
