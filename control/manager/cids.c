/* CIDs are reserved from the policy alone, so that the order of discovery makes no difference. */
#include "control/manager/model.h"

static void give(struct zf_member *member, uint16_t cid)
{
    struct zf_member **by_cid = member->manager->by_cid;

    if (member->has_cid)
        by_cid[member->cid] = NULL;
    if (by_cid[cid])
        by_cid[cid]->has_cid = false;
    by_cid[cid] = member;
    member->has_cid = true;
    member->cid = cid;
}

/* Gives it the first free CID from `*next` on. 0 comes last, being what a reset leaves in CID0. */
static bool give_free(struct zf_member *member, unsigned *next)
{
    while (*next <= ZF_CID_COUNT && member->manager->by_cid[*next % ZF_CID_COUNT])
        ++*next;
    if (*next > ZF_CID_COUNT)
        return false;
    give(member, *next % ZF_CID_COUNT);
    return true;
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
    long for_endpoints = ZF_CID_COUNT;

    for (uint32_t i = 0; i < policy->component_count; i++)
        for_endpoints -= members[i]->has_cid || policy->components[i].relays;
    for (uint32_t i = 0; i < policy->component_count; i++)
        if (lacks_cid(members[i]) && (policy->components[i].relays || for_endpoints-- > 0))
            give_free(members[i], next);
}

void zf_cids_reserve(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    struct zf_member **members = manager->members.items;
    unsigned next = 1;

    for (uint32_t i = 0; i < policy->component_count; i++) {
        members[i]->pinned = policy->components[i].has_cid;
        if (members[i]->pinned)
            give(members[i], policy->components[i].cid % ZF_CID_COUNT);
    }
    if (!manager->self->has_cid && !give_free(manager->self, &next))
        give(manager->self, 0);
    manager->self->cid_fixed = true;
    give_in_order(manager, &next);
}

static bool may_change(const struct zf_member *member)
{
    return !member->pinned && !member->cid_fixed;
}

bool zf_cids_assign(struct zf_member *member, bool running, uint16_t found)
{
    const struct zf_member *holder = member->manager->by_cid[found];
    unsigned next = 1;

    if (running && may_change(member) && (!holder || may_change(holder)))
        give(member, found);
    member->cid_fixed = member->has_cid || give_free(member, &next);
    return member->cid_fixed;
}
