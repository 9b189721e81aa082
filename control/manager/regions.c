/* The policy's regions: their keys, and each member's windows on them. */
#include <search.h>
#include <stdlib.h>

#include "base/compare.h"
#include "base/random.h"
#include "control/manager/pairing.h"
#include "control/manager/regions.h"
#include "control/manager/sharing.h"

enum {
    DRAWS_MAX = 256,         /* after which rotation has used up a domain, and an old key must do */
    MANAGERS_DOMAIN = 0xfff, /* which holds the no-access key too */
};

/* False if it had been issued before. */
static bool issue_key(struct zf_manager *manager, uint32_t key)
{
    if (tfind(&key, &manager->issued_keys, zf_compare_u32))
        return false;
    return tsearch(zf_copy(&key, sizeof(key)), &manager->issued_keys, zf_compare_u32) != NULL;
}

uint32_t zf_key_choose_in(struct zf_manager *manager, unsigned domain, uint32_t pinned,
                          uint32_t found)
{
    uint32_t key = pinned ? pinned : found;

    if (key != ZF_RKEY_DEFAULT && key != ZF_RKEY_NO_ACCESS) {
        issue_key(manager, key);
        return key;
    }
    for (unsigned draws = 1;; draws++) {
        zf_random_secret(&key, sizeof(key));
        if (domain)
            key = domain << ZF_RKD_SHIFT | key % (1U << ZF_RKD_SHIFT);
        if (key != ZF_RKEY_DEFAULT && key >> ZF_RKD_SHIFT != MANAGERS_DOMAIN &&
            (issue_key(manager, key) || draws >= DRAWS_MAX))
            return key;
    }
}

uint32_t zf_key_choose(struct zf_manager *manager, uint32_t pinned, uint32_t found)
{
    return zf_key_choose_in(manager, 0, pinned, found);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct zf_policy_region *)a)->name,
                  ((const struct zf_policy_region *)b)->name);
}

struct zf_managed_region *zf_region_by_name(const struct zf_manager *manager, const char *name)
{
    const struct zf_policy_region **found =
        tfind(&(struct zf_policy_region){name}, &manager->regions_by_name, compare_names);

    return found ? &manager->regions[*found - manager->policy.regions] : NULL;
}

struct zf_managed_region *zf_share_in(struct zf_managed_region *region,
                                      const struct zf_member *memory)
{
    if (!region)
        return NULL;
    ZF_EACH_SHARE (share, region)
        if (share->memory == memory)
            return share;
    return NULL;
}

static int compare_windows(const void *region, const void *window)
{
    uint32_t left = *(const uint32_t *)region;
    uint32_t right = ((const struct zf_window *)window)->region;

    return ZF_COMPARE(left, right);
}

struct zf_window *zf_window_on(const struct zf_manager *manager, const struct zf_windows *windows,
                               const struct zf_managed_region *region)
{
    uint32_t index = region ? region - manager->regions : ZF_POLICY_NONE;

    if (!windows->count)
        return NULL;
    return bsearch(&index, windows->items, windows->count, sizeof(struct zf_window),
                   compare_windows);
}

static void add_partner(struct zf_member *member, struct zf_member *partner)
{
    struct zf_member_list *partners = &member->partners;

    if (!partners->count || partners->items[partners->count - 1] != partner)
        *ZF_APPEND(partners->items, partners->count) = partner;
}

void zf_partners_join(struct zf_member *one, struct zf_member *other)
{
    add_partner(one, other);
    add_partner(other, one);
}

/* A bridge has one window on a whole region. A lessee keeps its routes between its leases. */
static void grant(struct zf_manager *manager, uint32_t index, const struct zf_policy_grant *to)
{
    const struct zf_policy_region *region = &manager->policy.regions[index];
    struct zf_member *user = manager->members.items[to->component];

    user->leases |= region->leased;
    if (zf_manager_is_revoked(manager, index, user->index))
        return;
    zf_partners_join(user, manager->regions[index].memory);
    if (!region->stripes.way && !zf_manager_withholds(manager, index, user->index))
        *ZF_APPEND(user->granted.items, user->granted.count) = (struct zf_window){
            index, ZF_WHOLE_SIZE(region), to->writable, zf_stripes_shift(&region->stripes)};
}

static void carry_leases(struct zf_manager *manager, const struct zf_managed_region *formers,
                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct zf_managed_region *region =
            zf_share_in(zf_region_by_name(manager, formers[i].policy->name), formers[i].memory);

        if (region)
            region->lease = formers[i].lease;
    }
    manager->leasing.due = 0;
}

void zf_regions_init(struct zf_manager *manager, const struct zf_managed_region *formers,
                     uint32_t count)
{
    const struct zf_policy *policy = &manager->policy;

    manager->regions = zf_alloc(policy->region_count, sizeof(*manager->regions));
    manager->issued_keys = manager->regions_by_name = NULL;
    for (uint32_t i = 0; i < policy->region_count; i++) {
        const struct zf_policy_region *region = &policy->regions[i];
        struct zf_member *memory = manager->members.items[region->memory];

        manager->regions[i] = (struct zf_managed_region){.policy = region, .memory = memory};
        zf_region_find_audience(manager, &manager->regions[i]);
        tsearch(region, &manager->regions_by_name, compare_names);
        issue_key(manager, region->ro_rkey);
        issue_key(manager, region->rw_rkey);
        *ZF_APPEND(memory->served.items, memory->served.count) =
            (struct zf_window){i, region->size, .writable = true};
    }
    carry_leases(manager, formers, count);
    for (uint32_t i = 0; i < policy->region_count; i++)
        for (uint32_t j = 0; j < policy->regions[i].grant_count; j++)
            grant(manager, i, &policy->regions[i].grants[j]);
    zf_memories_pair(manager);
    zf_sharing_plan(manager);
}

static void keep_item(ZF_UNUSED void *item)
{
}

void zf_regions_free(struct zf_managed_region *regions, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        free(regions[i].error);
    free(regions);
}

struct zf_managed_region *zf_regions_detach(struct zf_manager *manager)
{
    tdestroy(manager->regions_by_name, keep_item);
    tdestroy(manager->issued_keys, free);
    return manager->regions;
}

void zf_regions_release(struct zf_manager *manager)
{
    zf_regions_free(zf_regions_detach(manager), manager->policy.region_count);
}

void zf_regions_doubt(struct zf_member *member)
{
    member->served.recovered = member->granted.recovered = false;
    for (size_t i = 0; i < member->served.count; i++) {
        struct zf_managed_region *region = zf_served_region(member, i);

        region->mapped = region->keyed = false;
        zf_lease_doubt(&region->lease);
    }
}
