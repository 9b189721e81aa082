/* Which Access Key each partition has, who is in which, and who is in quarantine. */
#include <stdlib.h>

#include "control/manager/member.h"
#include "control/manager/routing.h"
#include "control/manager/timekeeping.h"

static void assign_keys(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    struct zf_tenancy *tenancy = &manager->tenancy;

    for (uint32_t i = 0; i < policy->partition_count; i++)
        tenancy->keys[i] =
            (struct zf_partition_key){policy->partitions[i].name, policy->partitions[i].akey};
    zf_ledger_assign_keys(&tenancy->ledger, tenancy->keys, policy->partition_count);
}

uint64_t zf_member_subject(const struct zf_member *member)
{
    return member->identity ? member->identity : member->serial;
}

void zf_tenancy_follow_ledger(struct zf_manager *manager)
{
    assign_keys(manager);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];
        bool quarantined =
            zf_ledger_quarantines(&manager->tenancy.ledger, zf_member_subject(member));

        if (member->tenancy.quarantined == quarantined)
            continue;
        member->tenancy.quarantined = quarantined;
        zf_time_touch(manager);
        member->explore_at = 0;
        manager->graph_shrank = true;
        zf_graph_touch(manager);
    }
}

/* The epoch is the time of day, so even a manager that has missed some changes comes after them. */
void zf_ledger_reissue(struct zf_manager *manager)
{
    struct zf_tenancy *tenancy = &manager->tenancy;
    uint64_t running = tenancy->first_run ? manager->now - tenancy->first_run : 0;

    tenancy->ledger.generation =
        ZF_MAX(tenancy->ledger.generation + 1, manager->policy.epoch + running);
    zf_tenancy_follow_ledger(manager);
    zf_tenancy_refresh(manager);
}

static bool is_in_policy(const struct zf_policy *policy, const struct zf_ledger_entry *revoked)
{
    for (uint32_t i = 0; i < policy->region_count; i++) {
        const struct zf_policy_region *region = &policy->regions[i];
        bool named = zf_ledger_name(region->name) == revoked->value;

        for (uint32_t j = 0; named && j < region->grant_count; j++)
            if (policy->components[region->grants[j].component].serial == revoked->subject)
                return true;
    }
    return false;
}

/*
 * Once the file lacks a grant, a later file that has it again means it. Returns whether any went.
 */
static bool drop_spent_revocations(struct zf_manager *manager)
{
    struct zf_ledger *ledger = &manager->tenancy.ledger;
    size_t before = ledger->count;

    for (size_t i = ledger->count; i-- > 0;)
        if (ledger->entries[i].kind == ZF_LEDGER_REVOKED &&
            !is_in_policy(&manager->policy, &ledger->entries[i]))
            zf_ledger_remove(ledger, &ledger->entries[i]);
    return ledger->count < before;
}

static bool is_listed(const struct zf_policy *policy, uint64_t partitions, const char *name)
{
    for (; partitions; partitions &= partitions - 1)
        if (strcmp(policy->partitions[__builtin_ctzll(partitions)].name, name) == 0)
            return true;
    return false;
}

/* Whether each of `partitions` is among `others`, which another policy counts. */
static bool are_listed(const struct zf_policy *policy, uint64_t partitions,
                       const struct zf_policy *other_policy, uint64_t others)
{
    for (; partitions; partitions &= partitions - 1)
        if (!is_listed(other_policy, others, policy->partitions[__builtin_ctzll(partitions)].name))
            return false;
    return true;
}

/* Returns whether any has joined or left a partition. */
static bool enrol_members(struct zf_manager *manager, const struct zf_policy *former)
{
    const struct zf_policy *policy = &manager->policy;
    bool changed = false;

    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];
        uint64_t had = member->tenancy.partitions;
        uint64_t has = i < policy->component_count ? policy->components[i].partitions : 0;

        member->tenancy.partitions = has;
        changed |= !are_listed(former, had, policy, has) || !are_listed(policy, has, former, had);
    }
    return changed;
}

static bool same_partitions(const struct zf_policy *one, const struct zf_policy *other)
{
    bool same = one->partition_count == other->partition_count;

    for (uint32_t i = 0; same && i < one->partition_count; i++)
        same = one->partitions[i].akey == other->partitions[i].akey &&
               strcmp(one->partitions[i].name, other->partitions[i].name) == 0;
    return same;
}

void zf_tenancy_follow_policy(struct zf_manager *manager, const struct zf_policy *former)
{
    struct zf_tenancy *tenancy = &manager->tenancy;
    bool moved = enrol_members(manager, former);
    /* Until it has been round the fabric it may not have met the ledger, and must not outbid it. */
    bool informed = former && manager->watch.was_settled;
    bool renamed = informed && !same_partitions(former, &manager->policy);

    free(tenancy->audiences);
    tenancy->audiences = NULL;
    zf_permits_follow_policy(manager);
    if (renamed)
        zf_ledger_record_keys(&tenancy->ledger, tenancy->keys, former->partition_count);
    zf_tenancy_follow_ledger(manager);
    if (renamed)
        zf_ledger_record_keys(&tenancy->ledger, tenancy->keys, manager->policy.partition_count);
    if (!informed)
        return;
    if (moved || renamed)
        zf_akeys_begin_change(manager, ZF_AKEYS_OPENING);
    if (drop_spent_revocations(manager) || renamed)
        zf_ledger_reissue(manager);
}

void zf_tenancy_release(struct zf_manager *manager)
{
    zf_ledger_release(&manager->tenancy.ledger);
    free(manager->tenancy.audiences);
    free(manager->tenancy.pending);
    free(manager->tenancy.externals);
}

uint64_t zf_member_akeys(const struct zf_member *member)
{
    uint64_t akeys = 0;

    for (uint64_t left = member->tenancy.partitions; left; left &= left - 1)
        akeys |= UINT64_C(1) << member->manager->tenancy.keys[__builtin_ctzll(left)].akey;
    return akeys;
}

static bool are_partners(const struct zf_member *member, const struct zf_member *peer)
{
    for (size_t i = 0; i < member->partners.count; i++)
        if (member->partners.items[i] == peer)
            return true;
    return false;
}

/* A switch belongs to every tenant, which matters to one that is given some of its registers. */
static uint64_t partitions_of(const struct zf_member *member)
{
    return zf_member_is_switch(member) ? UINT64_MAX : member->tenancy.partitions;
}

bool zf_akeys_are_held(const struct zf_manager *manager)
{
    return manager->tenancy.akey_stage == ZF_AKEYS_OPENING ||
           manager->tenancy.akey_stage == ZF_AKEYS_CUTTING;
}

unsigned zf_akey_between(const struct zf_member *member, uint32_t gcid)
{
    const struct zf_manager *manager = member->manager;
    const struct zf_member *peer =
        manager->policy.partition_count ? zf_member_at(manager, gcid) : NULL;
    uint64_t shared = peer ? partitions_of(member) & partitions_of(peer) : 0;

    if (!shared || (unsigned)__builtin_ctzll(shared) >= manager->policy.partition_count ||
        (zf_member_is_manager(peer) && !are_partners(member, peer)))
        return 0;
    return manager->tenancy.keys[__builtin_ctzll(shared)].akey;
}

void zf_tenancy_refresh(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        if (manager->members.items[i]->claimed)
            zf_peers_plan(manager->members.items[i]);
        zf_guards_review(manager->members.items[i]);
    }
    manager->stirred = true;
}

/* An external's guard is in its neighbour, and a hidden member is never reached. */
static bool is_out_of_reach(const struct zf_manager *manager, uint32_t index)
{
    const struct zf_policy_component *component = &manager->policy.components[index];
    const struct zf_member *member = component->external
                                         ? zf_member_by_serial(manager, component->attached_serial)
                                         : manager->members.items[index];

    return member && member->phase == ZF_ABSENT && !component->hidden;
}

const struct zf_member *zf_stranded_in(const struct zf_manager *manager, uint64_t partitions)
{
    const struct zf_member *first = NULL;

    for (uint32_t i = 0; i < manager->policy.component_count; i++) {
        if (!(manager->policy.components[i].partitions & partitions) ||
            !is_out_of_reach(manager, i))
            continue;
        if (first)
            return first;
        first = manager->members.items[i];
    }
    return NULL;
}

bool zf_member_is_stranded(const struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;

    if (!zf_member_spec(member) || !is_out_of_reach(manager, member->index))
        return false;
    for (uint32_t i = 0; i < manager->policy.component_count; i++)
        if (i != member->index && is_out_of_reach(manager, i))
            return true;
    return false;
}

unsigned zf_manager_akey(const struct zf_manager *manager, uint32_t partition)
{
    return manager->tenancy.keys[partition].akey;
}

static bool has_entry(const struct zf_ledger *ledger, enum zf_ledger_kind kind)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i].kind == kind)
            return true;
    return false;
}

bool zf_manager_has_quarantines(const struct zf_manager *manager)
{
    return has_entry(&manager->tenancy.ledger, ZF_LEDGER_QUARANTINE);
}

bool zf_manager_has_revocations(const struct zf_manager *manager)
{
    return has_entry(&manager->tenancy.ledger, ZF_LEDGER_REVOKED);
}

bool zf_manager_is_quarantined(const struct zf_manager *manager, uint32_t component)
{
    return component < manager->members.count &&
           manager->members.items[component]->tenancy.quarantined;
}

bool zf_manager_is_revoked(const struct zf_manager *manager, uint32_t region, uint32_t component)
{
    return zf_ledger_revokes(&manager->tenancy.ledger, manager->policy.components[component].serial,
                             manager->policy.regions[region].name);
}
