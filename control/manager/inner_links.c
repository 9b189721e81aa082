/*
 * The link between a router's sides passes only control packets, and routes do not tell those from
 * data. So it is used only while nothing else joins what lies on either side.
 */
#include <stdlib.h>

#include "base/disjoint_sets.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/routers.h"
#include "control/manager/routing.h"

static uint32_t island_of(uint32_t *islands, const struct zf_member *member)
{
    return zf_set_root(islands, member->index);
}

static bool leads_to_carrier(const struct zf_member_port *port)
{
    return zf_link_usable(port) && !zf_link_is_inner(port) &&
           zf_member_carries_transit(port->peer->owner);
}

static void join_neighbours(uint32_t *islands, const struct zf_member *member)
{
    for (size_t i = 0; i < member->iface_count; i++)
        if (leads_to_carrier(member->ports[i]))
            islands[island_of(islands, member->ports[i]->peer->owner)] = island_of(islands, member);
}

static bool touches(uint32_t *islands, const struct zf_member *side, uint32_t island)
{
    for (size_t i = 0; i < side->iface_count; i++)
        if (leads_to_carrier(side->ports[i]) &&
            island_of(islands, side->ports[i]->peer->owner) == island)
            return true;
    return false;
}

static bool are_joined(uint32_t *islands, const struct zf_member *one,
                       const struct zf_member *other)
{
    for (size_t i = 0; i < one->iface_count; i++)
        if (leads_to_carrier(one->ports[i]) &&
            touches(islands, other, island_of(islands, one->ports[i]->peer->owner)))
            return true;
    return false;
}

/* The sides carry at once, so that what lies behind them is not lost until chains are reviewed. */
static void put_to_use(uint32_t *islands, struct zf_member_port *port)
{
    struct zf_member *sides[] = {port->owner, port->peer->owner};

    for (size_t i = 0; i < ZF_COUNT(sides); i++) {
        join_neighbours(islands, sides[i]);
        if (port->spare && sides[i]->phase == ZF_UP && !sides[i]->transit)
            zf_member_set_transit(sides[i], true);
    }
    islands[island_of(islands, sides[0])] = island_of(islands, sides[1]);
}

static bool review_link(uint32_t *islands, struct zf_member_port *port)
{
    bool spare = are_joined(islands, port->owner, port->peer->owner);
    bool changed = spare != port->spare || spare != port->peer->spare;

    if (!spare)
        put_to_use(islands, port);
    port->owner->manager->graph_shrank |= spare && changed;
    port->spare = port->peer->spare = spare;
    return changed;
}

/* Each link is listed from one end. Those in use come first, so that they stay in use. */
static struct zf_member_port **list_links(const struct zf_member_list *members, size_t *count)
{
    struct zf_member_port **links = NULL;

    for (unsigned spare = 0; spare < 2; spare++) {
        for (size_t i = 0; i < members->count; i++) {
            const struct zf_member *side = members->items[i];

            for (size_t j = 0; zf_member_is_router(side) && j < side->iface_count; j++) {
                struct zf_member_port *port = side->ports[j];

                if (zf_link_works(port) && zf_link_is_inner(port) && port->spare == spare &&
                    side->index < port->peer->owner->index)
                    *ZF_APPEND(links, *count) = port;
            }
        }
    }
    return links;
}

bool zf_routers_review_links(struct zf_manager *manager)
{
    if (!manager->has_routers)
        return false;

    const struct zf_member_list *members = &manager->members;
    uint32_t *islands = zf_alloc(members->count, sizeof(*islands));
    size_t count = 0;
    struct zf_member_port **links = list_links(members, &count);
    bool changed = false;

    for (uint32_t i = 0; i < members->count; i++)
        islands[i] = i;
    for (size_t i = 0; i < members->count; i++)
        if (zf_member_carries_transit(members->items[i]))
            join_neighbours(islands, members->items[i]);
    for (size_t i = 0; i < count; i++)
        changed |= review_link(islands, links[i]);
    free(links);
    free(islands);
    return changed;
}
