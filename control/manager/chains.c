/*
 * Which endpoints carry other components' traffic through their integrated switches: those in
 * daisy chains, and as few others as it takes to join the fabric and to explore all of it. One that
 * is merely dual-homed needs no LPRT rows, so tables do not grow as endpoints squared.
 */
#include <stdlib.h>

#include "base/disjoint_sets.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"
#include "control/manager/routing.h"

static bool can_be_chosen(const struct zf_member *member)
{
    return member->phase == ZF_UP && member->parts[ZF_PART_SWITCH] && !zf_member_is_switch(member);
}

static bool is_chained(const struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        const struct zf_member_port *port = member->ports[i];

        if (zf_link_usable(port) && port->peer->owner != member &&
            !zf_member_is_switch(port->peer->owner))
            return true;
    }
    return false;
}

/* A tenant's endpoint does not become the way to a part that has been cut off. */
static bool is_guarded_against(const struct zf_member *named, const struct zf_member_port *port)
{
    unsigned number = zf_port_get(port, ZF_IFACE_PeerInterfaceID);

    return number < named->iface_count && zf_port_is_confined(named->ports[number]);
}

/* A link to a switch that is running will be found from that end. */
static bool leads_to_unknown(const struct zf_member_port *port)
{
    const struct zf_member *named = zf_member_in_peer_state(port);

    return port->enabled && !port->peer &&
           !(named && (zf_member_explores(named) || is_guarded_against(named, port)));
}

/* One endpoint is enough to explore a switch, on which there may be many. */
static bool must_explore(const struct zf_member *member, bool *switch_explorer_added)
{
    for (size_t i = 0; i < member->iface_count; i++) {
        const struct zf_member_port *port = member->ports[i];

        if (!leads_to_unknown(port))
            continue;
        if (member->transit || zf_port_get(port, ZF_IFACE_PeerBaseCClass) != ZF_BASE_CLASS_SWITCH)
            return true;
        if (!*switch_explorer_added)
            return *switch_explorer_added = true;
    }
    return false;
}

/* Returns how many islands of carriers it has joined to the member's. */
static unsigned join_neighbours(uint32_t *islands, const bool *carries,
                                const struct zf_member *member, bool across)
{
    unsigned joined = 0;

    for (size_t i = 0; i < member->iface_count; i++) {
        const struct zf_member_port *port = member->ports[i];

        if (!zf_link_usable(port) || zf_link_is_inner(port) || !carries[port->peer->owner->index] ||
            (zf_link_crosses(port) && !across))
            continue;

        uint32_t theirs = zf_set_root(islands, port->peer->owner->index);
        joined += theirs != zf_set_root(islands, member->index);
        islands[theirs] = zf_set_root(islands, member->index);
    }
    return joined;
}

/* Each subnet has to hold together by itself, before links `across` their borders count. */
static void join_islands(const struct zf_member_list *members, uint32_t *islands, bool *carries,
                         bool across)
{
    for (size_t i = 0; i < members->count; i++)
        if (carries[i])
            join_neighbours(islands, carries, members->items[i], across);
    for (size_t i = 0; i < members->count; i++)
        if (!carries[i] && can_be_chosen(members->items[i]))
            carries[i] = join_neighbours(islands, carries, members->items[i], across) > 1;
}

static void choose(const struct zf_manager *manager, bool *carries)
{
    const struct zf_member_list *members = &manager->members;
    uint32_t *islands = zf_alloc(members->count, sizeof(uint32_t));
    bool switch_explorer_added = false;

    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member *member = members->items[i];
        /* Up-down needs a single root. */
        bool is_root = member == manager->self && manager->policy.routing == ZF_POLICY_UP_DOWN;

        islands[i] = i;
        carries[i] = can_be_chosen(member)
                         ? is_root || is_chained(member) || zf_member_is_on_border(member) ||
                               must_explore(member, &switch_explorer_added)
                         : zf_member_carries_transit(member);
    }
    join_islands(members, islands, carries, false);
    if (zf_has_subnets(manager))
        join_islands(members, islands, carries, true);
    free(islands);
}

void zf_member_set_transit(struct zf_member *member, bool transit)
{
    member->transit = transit;
    member->has_carried = member->needs_path = true;
    member->explore_at = 0;
}

bool zf_chains_review(struct zf_manager *manager)
{
    bool *carries = zf_alloc(manager->members.count, sizeof(bool));
    bool changed = zf_routers_review_links(manager);

    choose(manager, carries);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (!can_be_chosen(member) || member->transit == carries[i])
            continue;
        zf_member_set_transit(member, carries[i]);
        changed = true;
    }
    free(carries);
    if (changed)
        zf_graph_touch(manager);
    return changed;
}
