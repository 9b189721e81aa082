/* CIDs are reserved from the policy alone, so that the order of discovery makes no difference. */
#include <stdlib.h>

#include "control/manager/cids.h"
#include "control/manager/member.h"

/* Long enough for a manager that has just started to find the rest of a running fabric. */
#define PROVISIONAL_TIME (5 * ZF_SECOND)

static void give(struct zf_member *member, uint16_t cid)
{
    struct zf_member **by_cid = member->subnet->by_cid;

    if (member->has_cid)
        by_cid[member->cid] = NULL;
    if (by_cid[cid])
        by_cid[cid]->has_cid = false;
    by_cid[cid] = member;
    member->subnet->former_cids[cid] = 0;
    member->has_cid = true;
    member->cid = cid;
}

/*
 * Gives it the first free CID from `*next` on. 0 comes last, being what a reset leaves in CID0, and
 * after it only those that departed members had.
 */
static bool give_free(struct zf_member *member, unsigned *next)
{
    const struct zf_subnet *subnet = member->subnet;

    while (*next <= ZF_CID_COUNT &&
           (subnet->by_cid[*next % ZF_CID_COUNT] || subnet->former_cids[*next % ZF_CID_COUNT]))
        ++*next;
    for (unsigned cid = *next <= ZF_CID_COUNT ? *next : 1; cid <= ZF_CID_COUNT; cid++) {
        if (!subnet->by_cid[cid % ZF_CID_COUNT]) {
            give(member, cid % ZF_CID_COUNT);
            return true;
        }
    }
    return false;
}

static bool give_former(struct zf_member *member)
{
    uint64_t identity = member->identity ? member->identity : member->serial;

    for (unsigned cid = 0; identity && cid < ZF_CID_COUNT; cid++) {
        if (member->subnet->former_cids[cid] == identity) {
            give(member, cid);
            return true;
        }
    }
    return false;
}

static bool lacks_cid(const struct zf_member *member)
{
    return member->managed && !member->has_cid;
}

/* Where CIDs run short it is endpoints that go without, since nothing lies behind them. */
static void give_in_order(struct zf_manager *manager, unsigned *next)
{
    const struct zf_policy *policy = &manager->policy;
    struct zf_member **members = manager->members.items;
    unsigned *spoken_for = zf_alloc(manager->subnets.count, sizeof(*spoken_for));

    for (uint32_t i = 0; i < policy->component_count; i++)
        spoken_for[members[i]->subnet->index] +=
            members[i]->has_cid || policy->components[i].relays;
    for (uint32_t i = 0; i < policy->component_count; i++) {
        uint32_t subnet = members[i]->subnet->index;

        if (lacks_cid(members[i]) &&
            (policy->components[i].relays || spoken_for[subnet]++ < ZF_CID_COUNT))
            give_free(members[i], &next[subnet]);
    }
    free(spoken_for);
}

/* Where the search for a free CID starts, for each subnet. Release it with free(). */
static unsigned *start_counting(const struct zf_manager *manager)
{
    unsigned *next = zf_alloc(manager->subnets.count, sizeof(*next));

    for (size_t i = 0; i < manager->subnets.count; i++)
        next[i] = 1;
    return next;
}

void zf_cids_reserve(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    struct zf_member **members = manager->members.items;
    unsigned *next = start_counting(manager);

    for (uint32_t i = 0; i < policy->component_count; i++) {
        members[i]->pinned = policy->components[i].has_cid;
        if (members[i]->pinned)
            give(members[i], policy->components[i].cid % ZF_CID_COUNT);
    }
    if (!manager->self->has_cid && !give_free(manager->self, &next[manager->self->subnet->index]))
        give(manager->self, 0);
    manager->self->cid_fixed = true;
    give_in_order(manager, next);
    free(next);
}

/* It is found again, and then given another. */
static void evict(struct zf_member *member)
{
    if (member->phase != ZF_ABSENT)
        zf_member_lose(member);
    member->subnet->by_cid[member->cid] = NULL;
    member->has_cid = member->cid_fixed = false;
}

/* Routes are cleared for members, so one that is gone stands in for a CID that is given up. */
static void leave_stand_in(const struct zf_member *member)
{
    struct zf_member *stand_in = zf_member_add(member->manager, member->name);

    zf_subnet_join(stand_in, member->sid);
    give(stand_in, member->cid);
    stand_in->departed = stand_in->cid_fixed = true;
}

void zf_cids_leave(struct zf_member *member)
{
    bool routed = member->cid_fixed;

    if (member->has_cid)
        evict(member);
    if (routed)
        leave_stand_in(member);
    if (member->subnet->gate == member)
        member->subnet->gate = NULL;
}

static void pin(struct zf_member *member, uint16_t cid)
{
    struct zf_member *holder = member->subnet->by_cid[cid];
    bool routed = holder && holder->cid_fixed;

    if (holder == member)
        return;
    if (holder)
        evict(holder);
    if (member->cid_fixed) {
        evict(member);
        leave_stand_in(member);
    }
    give(member, cid);
    member->cid_fixed = routed;
}

void zf_cids_update(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    unsigned *next = start_counting(manager);

    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        member->pinned = i < policy->component_count && policy->components[i].has_cid;
        if (member->pinned)
            pin(member, policy->components[i].cid % ZF_CID_COUNT);
    }
    for (uint32_t i = 0; i < policy->component_count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (!member->has_cid && member->managed && !give_former(member))
            give_free(member, &next[member->subnet->index]);
    }
    free(next);
}

void zf_cids_retire(struct zf_member *member)
{
    if (!member->has_cid)
        return;
    member->subnet->by_cid[member->cid] = NULL;
    member->subnet->former_cids[member->cid] = member->identity;
}

static bool may_change(const struct zf_member *member)
{
    return !member->pinned && !member->cid_fixed;
}

/*
 * After an apply, CIDs no longer follow the file's order. So a manager that restarts may give one
 * to a component of its own node before it finds the running one that has it. That one keeps it.
 */
static bool must_yield(const struct zf_member *holder, const struct zf_member *member)
{
    return member->identity && !holder->pinned && holder != holder->manager->self &&
           holder->manager->now < holder->cid_provisional_until;
}

/* From the top, where no running component is likely to be. */
static void move_aside(struct zf_member *holder)
{
    unsigned cid = ZF_CID_COUNT - 1;

    while (cid > 0 && holder->subnet->by_cid[cid])
        cid--;
    if (!cid)
        return;
    evict(holder);
    give(holder, cid);
    holder->cid_provisional_until = 0;
    holder->cid_fixed = true;
}

bool zf_cids_assign(struct zf_member *member, bool running, uint16_t found)
{
    struct zf_member **holder = &member->subnet->by_cid[found];
    unsigned next = 1;

    if (running && may_change(member) && *holder && (*holder)->cid_fixed &&
        must_yield(*holder, member))
        move_aside(*holder);
    if (running && may_change(member) && (!*holder || may_change(*holder)))
        give(member, found);
    if (!running && !member->cid_fixed)
        member->cid_provisional_until = member->manager->now + PROVISIONAL_TIME;
    member->cid_fixed = member->has_cid || give_former(member) || give_free(member, &next);
    return member->cid_fixed;
}
