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

/* Gives it the first free CID from `*next` on. */
static bool give_free(struct zf_member *member, unsigned *next)
{
    while (*next < ZF_CID_COUNT && member->manager->by_cid[*next])
        ++*next;
    if (*next == ZF_CID_COUNT)
        return false;
    give(member, *next);
    return true;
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
    for (uint32_t i = 0; i < policy->component_count; i++)
        if (!members[i]->has_cid && members[i]->managed)
            give_free(members[i], &next);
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
