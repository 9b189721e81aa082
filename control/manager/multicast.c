/* Takes the fabric from the multicast tables that it holds to those that are wanted. */
#include "control/manager/multicast.h"

#include <stdlib.h>

#define CALM_LEAST (5 * ZF_MILLISECOND)

void zf_multicast_init(struct zf_manager *manager)
{
    manager->multicast = zf_alloc(1, sizeof(*manager->multicast));
    zf_groups_follow_policy(manager);
}

void zf_multicast_release(struct zf_manager *manager)
{
    struct zf_multicast *multicast = manager->multicast;

    for (size_t i = 0; i < multicast->group_count; i++)
        free(multicast->groups[i].members);
    for (size_t i = 0; i < multicast->deleted_count; i++)
        free(multicast->deleted[i]);
    free(multicast->groups);
    free(multicast->deleted);
    free(multicast);
}

void zf_multicast_touch(struct zf_manager *manager)
{
    manager->multicast->stale = true;
}

/* In rotation, so that a program which listens to a deleted group's does not hear the next. */
static void give_mgids(struct zf_manager *manager)
{
    struct zf_multicast *multicast = manager->multicast;
    bool taken[ZF_MGID_COUNT] = {[ZF_MGID_MANAGERS] = true};

    for (size_t i = 0; i < multicast->group_count; i++)
        taken[multicast->groups[i].mgid] = true;
    for (size_t i = 0; i < multicast->group_count; i++) {
        if (multicast->groups[i].mgid)
            continue;
        do
            multicast->last_mgid = (multicast->last_mgid + 1) % ZF_MGID_COUNT;
        while (taken[multicast->last_mgid]);
        taken[multicast->last_mgid] = true;
        multicast->groups[i].mgid = multicast->last_mgid;
    }
}

/* Returns whether any has changed, as by a rotation. */
static bool follow_keys(struct zf_manager *manager)
{
    bool changed = false;

    for (size_t i = 0; i < manager->multicast->group_count; i++) {
        struct zf_group *group = &manager->multicast->groups[i];
        uint32_t partition = zf_group_partition(manager, group);
        unsigned akey = partition == ZF_POLICY_NONE ? 0 : zf_manager_akey(manager, partition);

        /* The switches may not pass the new key yet. */
        if (group->akey && zf_akeys_are_held(manager))
            continue;
        changed |= group->akey != akey;
        group->akey = akey;
    }
    return changed;
}

static bool order_all(struct zf_manager *manager, bool (*order)(struct zf_member *member))
{
    bool any = false;

    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->groups && member->phase == ZF_UP && member->managed)
            any |= order(member);
    }
    return any;
}

/*
 * How long a packet may still be on an old tree, from where the new one could take it to a member
 * for the second time. No two components are further apart than both are from the manager.
 */
static uint64_t time_to_drain(const struct zf_manager *manager)
{
    uint64_t longest = 0;

    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        if (member->groups && member->phase == ZF_UP)
            longest = ZF_MAX(longest, member->peer.round_trip.mean);
    }
    return CALM_LEAST + 2 * longest;
}

static void write_round(struct zf_manager *manager)
{
    struct zf_multicast *multicast = manager->multicast;

    if (order_all(manager, zf_group_tables_cut)) {
        multicast->has_cut = true;
        return;
    }
    if (multicast->has_cut)
        multicast->calm_at = manager->now + time_to_drain(manager);
    multicast->has_cut = false;
    if (manager->now < multicast->calm_at)
        manager->due = ZF_MIN(manager->due, multicast->calm_at);
    else
        multicast->writing = order_all(manager, zf_group_tables_fill);
}

bool zf_multicast_advance(struct zf_manager *manager, bool busy)
{
    struct zf_multicast *multicast = manager->multicast;

    if (busy)
        return multicast->stale || multicast->writing;
    if (multicast->stale)
        zf_groups_recover(manager);
    if (follow_keys(manager) || multicast->stale) {
        give_mgids(manager);
        zf_trees_plan(manager);
        multicast->stale = false;
        multicast->writing = true;
    }
    if (multicast->writing)
        write_round(manager);
    return multicast->writing;
}
