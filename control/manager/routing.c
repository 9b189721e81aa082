/*
 * Shortest paths, by destination alone. Endpoints that hang on one switch share that switch's
 * search of the graph, so the searches number the switches and not the components.
 */
#include <stdlib.h>

#include "base/random.h"
#include "control/manager/model.h"

/* A usable link to a switch. */
struct trunk {
    uint32_t member;
    uint16_t egress;
};

struct planner {
    struct zf_manager *manager;
    struct trunk *trunks;
    size_t *first_trunk; /* by member, and one more */
    struct zf_member_list relays;
    uint32_t *distance; /* by member, for switches: links to the origin of the last search */
    uint32_t *queue;
    uint16_t *equals;
    uint32_t longest;

    struct zf_member *destination;
    uint32_t beyond; /* links from that origin to the destination */
};

static void list_trunks(struct planner *planner)
{
    const struct zf_member_list *members = &planner->manager->members;
    size_t count = 0;
    size_t ports = 0;

    for (size_t i = 0; i < members->count; i++)
        ports += members->items[i]->port_count;
    planner->trunks = zf_alloc(ports, sizeof(struct trunk));
    for (size_t i = 0; i < members->count; i++) {
        struct zf_member *member = members->items[i];

        planner->first_trunk[i] = count;
        if (zf_member_relays(member))
            *ZF_APPEND(planner->relays.items, planner->relays.count) = member;
        for (size_t j = 0; j < member->port_count; j++) {
            const struct zf_member_port *port = member->ports[j];

            if (zf_link_usable(port) && port->peer->owner != member &&
                zf_member_relays(port->peer->owner))
                planner->trunks[count++] = (struct trunk){port->peer->owner->index, port->number};
        }
    }
    planner->first_trunk[members->count] = count;
}

static bool is_leaf(const struct planner *planner, const struct zf_member *member)
{
    return !zf_member_relays(member) &&
           planner->first_trunk[member->index + 1] - planner->first_trunk[member->index] == 1;
}

static void search_from(struct planner *planner, const struct zf_member *origin)
{
    size_t count = 0;

    for (size_t i = 0; i < planner->relays.count; i++)
        planner->distance[planner->relays.items[i]->index] = ZF_UNREACHED;
    planner->distance[origin->index] = 0;
    planner->queue[count++] = origin->index;
    for (size_t next = 0; next < count; next++) {
        uint32_t at = planner->queue[next];

        for (size_t i = planner->first_trunk[at]; i < planner->first_trunk[at + 1]; i++) {
            uint32_t to = planner->trunks[i].member;

            if (planner->distance[to] == ZF_UNREACHED) {
                planner->distance[to] = planner->distance[at] + 1;
                planner->queue[count++] = to;
            }
        }
    }
}

/* These two fill `equals`, and return how many. */
static unsigned direct_links(struct planner *planner, const struct zf_member *source)
{
    const struct zf_member *destination = planner->destination;
    unsigned count = 0;

    for (size_t i = 0; !zf_member_relays(destination) && i < destination->port_count; i++) {
        const struct zf_member_port *port = destination->ports[i];

        if (port->peer && port->peer->owner == source && zf_link_usable(port))
            planner->equals[count++] = port->peer->number;
    }
    return count;
}

static unsigned nearest_trunks(struct planner *planner, const struct zf_member *source,
                               uint32_t *switches_ahead)
{
    uint32_t least = ZF_UNREACHED;
    unsigned count = 0;

    for (size_t i = planner->first_trunk[source->index];
         i < planner->first_trunk[source->index + 1]; i++) {
        uint32_t distance = planner->distance[planner->trunks[i].member];

        if (distance < least) {
            least = distance;
            count = 0;
        }
        if (distance == least && least != ZF_UNREACHED)
            planner->equals[count++] = planner->trunks[i].egress;
    }
    *switches_ahead = count ? least + planner->beyond : 0;
    return count;
}

/* Where there are more equal routes than columns, each destination gets its own few. */
static struct zf_hops choose_hops(struct planner *planner, const struct zf_member *source,
                                  unsigned columns)
{
    struct zf_hops hops = {0};
    unsigned equal = direct_links(planner, source);

    if (!equal)
        equal = nearest_trunks(planner, source, &hops.switches_ahead);
    columns = ZF_MIN(columns, (unsigned)ZF_HOPS_MAX);
    hops.count = ZF_MIN(equal, columns);

    unsigned next = 0;
    if (equal > columns)
        next = (uint32_t)zf_mix64(source->cid << 16 | planner->destination->cid) % equal;
    for (unsigned i = 0; i < hops.count; i++) {
        hops.egress[i] = planner->equals[next];
        next = next + 1 == equal ? 0 : next + 1;
    }
    planner->longest = ZF_MAX(planner->longest, hops.switches_ahead + 2);
    return hops;
}

static void route_own_packets(struct planner *planner, struct zf_member *source)
{
    if (!source->claimed || source == planner->destination)
        return;

    struct zf_hops hops = choose_hops(planner, source, source->ssdt_columns);
    zf_ssdt_set(source, planner->destination->cid, &hops);
    if (planner->destination == zf_rival(planner->manager))
        zf_standby_path_set(source, &hops);
}

/*
 * A member that was never found has no rows to clear. They may hold what an earlier manager wrote,
 * and carry traffic to a part of the fabric that is yet to be discovered.
 */
static void plan_destination(struct planner *planner, struct zf_member *destination,
                             uint32_t beyond)
{
    struct zf_manager *manager = planner->manager;
    struct zf_member *rival = zf_rival(manager);
    bool manages = destination == manager->self || destination == rival;
    const struct zf_member_list *sources = manages ? &manager->members : &destination->partners;

    if (!destination->cid_fixed)
        return;
    planner->destination = destination;
    planner->beyond = beyond;
    for (size_t i = 0; i < planner->relays.count; i++) {
        struct zf_member *relay = planner->relays.items[i];
        struct zf_hops hops = {0};

        if (relay != destination)
            hops = choose_hops(planner, relay, relay->lprt_columns);
        zf_lprt_set(relay, destination->cid, &hops);
    }
    route_own_packets(planner, manager->self);
    if (rival)
        route_own_packets(planner, rival);
    for (size_t i = 0; i < sources->count; i++)
        route_own_packets(planner, sources->items[i]);
}

static void plan_around(struct planner *planner, struct zf_member *origin)
{
    search_from(planner, origin);
    plan_destination(planner, origin, 0);
    for (size_t i = 0; zf_member_relays(origin) && i < origin->iface_count; i++) {
        const struct zf_member_port *port = origin->ports[i];

        if (zf_link_usable(port) && is_leaf(planner, port->peer->owner))
            plan_destination(planner, port->peer->owner, 1);
    }
}

static void plan_peers(struct zf_member *member)
{
    zf_deadlines_set(member);
    for (size_t i = 0; i < member->partners.count; i++) {
        const struct zf_member *partner = member->partners.items[i];

        if (partner->phase == ZF_UP && partner->has_cid && partner != member->manager->self)
            zf_ssap_set(member, partner->cid, member->peer.sequenced && partner->peer.sequenced);
    }
}

void zf_routing_plan(struct zf_manager *manager)
{
    const struct zf_member_list *members = &manager->members;
    struct planner planner = {
        .manager = manager,
        .first_trunk = zf_alloc(members->count + 1, sizeof(size_t)),
        .distance = zf_alloc(members->count, sizeof(uint32_t)),
        .queue = zf_alloc(members->count, sizeof(uint32_t)),
        .equals = zf_alloc(1 << ZF_FIELD_WIDTH(ZF_ROUTE_ENTRY_EI), sizeof(uint16_t)),
    };

    list_trunks(&planner);
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->cid_fixed && !is_leaf(&planner, members->items[i]))
            plan_around(&planner, members->items[i]);
    manager->longest_route = planner.longest;
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->claimed)
            plan_peers(members->items[i]);
    manager->routes_stale = manager->graph_shrank = false;

    free(planner.trunks);
    free(planner.first_trunk);
    free(planner.relays.items);
    free(planner.distance);
    free(planner.queue);
    free(planner.equals);
}
