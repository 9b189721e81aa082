/*
 * A new policy for a manager that runs. Members and regions that it names again keep all that they
 * have. A member that it no longer names is still routed to while it is there, since its node may
 * not have the new file yet. Once it has gone, nothing is kept of it but its CID.
 */
#include "control/manager/update.h"

#include <stdlib.h>

#include "control/manager/access.h"
#include "control/manager/cids.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/probe.h"
#include "control/manager/timekeeping.h"

/* The member that a component of another policy is, or NULL. It may be a stranger. */
static struct zf_member *find_member(const struct zf_manager *manager,
                                     const struct zf_policy_component *component)
{
    if (!component->external)
        return zf_member_by_serial(manager, component->serial);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->external && member->managed == component->managed &&
            strcmp(member->name, component->name) == 0)
            return member;
    }
    return NULL;
}

struct zf_member **zf_members_find(const struct zf_manager *manager, const struct zf_policy *next)
{
    struct zf_member **found = zf_alloc(next->component_count, sizeof(struct zf_member *));

    for (uint32_t i = 0; i < next->component_count; i++)
        found[i] = find_member(manager, &next->components[i]);
    return found;
}

static void number_members(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->index = i;
}

/* The policy's members come first, under their indices. */
static void arrange_members(struct zf_manager *manager, const struct zf_policy *next)
{
    struct zf_member **found = zf_members_find(manager, next);
    struct zf_member_list arranged = {0};

    for (size_t i = 0; i < manager->policy.component_count; i++)
        manager->members.items[i]->departed = true;
    for (uint32_t i = 0; i < next->component_count; i++) {
        struct zf_member *member = found[i] ? found[i] : zf_member_add(manager, NULL);

        zf_member_identify(member, &next->components[i]);
        member->departed = false;
        member->index = ZF_POLICY_NONE;
        *ZF_APPEND(arranged.items, arranged.count) = member;
    }
    for (size_t i = 0; i < manager->members.count; i++)
        if (manager->members.items[i]->index != ZF_POLICY_NONE)
            *ZF_APPEND(arranged.items, arranged.count) = manager->members.items[i];
    free(manager->members.items);
    free(found);
    manager->members = arranged;
    number_members(manager);
}

/* What is behind an interface has to be judged again once the policy puts an external there. */
static void attach_externals(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->attached.count = 0;
    zf_members_attach(manager);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *host = manager->members.items[i];

        for (size_t j = 0; host->attached.count && j < host->iface_count; j++) {
            struct zf_member_port *port = host->ports[j];
            const struct zf_member *external = zf_port_external(port);

            if (!external || (port->peer && port->peer->owner == external))
                continue;
            zf_link_break(port);
            zf_port_forget(port);
            zf_port_doubt(port);
        }
    }
}

void zf_manager_update(struct zf_manager *manager, const struct zf_policy *next)
{
    const struct zf_policy former_policy = manager->policy;

    /* What was noted when it last settled may point at members that are about to be freed. */
    manager->settled = false;
    arrange_members(manager, next);
    manager->policy = *next;
    zf_cids_update(manager);
    attach_externals(manager);
    zf_tenancy_follow_policy(manager, &former_policy);
    zf_groups_follow_policy(manager);
    zf_time_follow_policy(manager);
    zf_regions_follow_policy(manager, &former_policy);
    zf_admissions_review(manager);
    zf_tenancy_refresh(manager);

    /* As after a loss, routes are planned before anything is sent. */
    manager->graph_shrank = true;
    zf_graph_touch(manager);
    zf_members_reap(manager);
}

/* Someone is yet to be told how a request for it has ended. */
static bool is_awaited(const struct zf_member *member)
{
    return member == member->manager->watch.power.member || zf_member_is_accessed(member);
}

void zf_members_reap(struct zf_manager *manager)
{
    bool settled = zf_manager_settled(manager);
    size_t kept = manager->policy.component_count;

    for (size_t i = kept; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->departed && member->phase == ZF_ABSENT && !is_awaited(member) &&
            (!member->cid_fixed || settled)) {
            zf_cids_retire(member);
            zf_member_free(member);
        } else {
            member->index = kept;
            manager->members.items[kept++] = member;
        }
    }
    manager->members.count = kept;
}
