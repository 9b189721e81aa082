/*
 * The routing engines. Both route by destination alone.
 *
 * Up-down ranks the relays by their depth from the manager, and never takes a link up after one
 * down, so no cycle of links can wait on itself. A relay cannot know how a packet came, so it goes
 * down wherever that leads to the destination at all.
 *
 * A route to another subnet ends at the nearest of its members, where that subnet's own routes take
 * over. Those may start by going up, so up-down enters on the way down only at the gate.
 */
#include <stdlib.h>

#include "base/random.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/planner.h"
#include "control/manager/tables.h"

static int compare_depths(const void *a, const void *b)
{
    const struct zf_member *left = *(struct zf_member *const *)a;
    const struct zf_member *right = *(struct zf_member *const *)b;

    if (left->depth != right->depth)
        return left->depth < right->depth ? -1 : 1;
    return left->index < right->index ? -1 : 1;
}

static int compare_subnets(const void *a, const void *b)
{
    int order = (*(struct zf_member *const *)a)->sid - (*(struct zf_member *const *)b)->sid;

    return order ? order : compare_depths(a, b);
}

static void list_trunks(struct zf_planner *planner)
{
    const struct zf_member_list *members = &planner->manager->members;
    size_t count = 0;
    size_t far_ends = 0;

    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member *member = members->items[i];

        planner->points[i].first_trunk = count;
        planner->points[i].first_far_end = far_ends;
        planner->points[i].depth = member->depth;
        for (size_t j = 0; j < member->port_count; j++) {
            const struct zf_member_port *port = member->ports[j];
            bool counts = port->peer && (planner->global || !zf_link_crosses(port));

            planner->far_ends[far_ends++] = (struct zf_far_end){
                counts ? port->peer->owner->index : ZF_POLICY_NONE, port->enabled};
            if (counts && zf_link_usable(port) && port->peer->owner != member &&
                zf_member_carries_transit(port->peer->owner))
                planner->trunks[count++] =
                    (struct zf_trunk){port->peer->owner->index, port->number};
        }
    }
    planner->points[members->count].first_trunk = count;
    planner->points[members->count].first_far_end = far_ends;
}

void zf_planner_open(struct zf_planner *planner, struct zf_manager *manager, bool global)
{
    const struct zf_member_list *members = &manager->members;
    struct zf_member **relays = zf_alloc(members->count, sizeof(struct zf_member *));
    size_t relay_count = 0;
    size_t ports = 0;

    for (size_t i = 0; i < members->count; i++) {
        ports += members->items[i]->port_count;
        if (zf_member_relays(members->items[i]))
            relays[relay_count++] = members->items[i];
    }
    qsort(relays, relay_count, sizeof(struct zf_member *),
          global ? compare_depths : compare_subnets);
    *planner = (struct zf_planner){
        .manager = manager,
        .points = zf_alloc(members->count + 1, sizeof(struct zf_waypoint)),
        .far_ends = zf_alloc(ports, sizeof(struct zf_far_end)),
        .trunks = zf_alloc(ports, sizeof(struct zf_trunk)),
        .choices = zf_alloc(ports, sizeof(struct zf_trunk)),
        .ranked = relays,
        .subnet_starts = zf_alloc(manager->subnets.count + 1, sizeof(size_t)),
        .relays = {relays, relay_count},
        .global = global,
        .order = zf_alloc(relay_count, sizeof(struct zf_member *)),
    };
    planner->group.items = zf_alloc(members->count, sizeof(struct zf_member *));
    for (size_t i = 0; i < relay_count; i++) {
        zf_waypoint_of(planner, relays[i])->rank = i;
        zf_waypoint_of(planner, relays[i])->was_quiet = !zf_tables_pending(relays[i]);
        planner->subnet_starts[relays[i]->subnet->index + 1]++;
    }
    for (size_t i = 0; i < manager->subnets.count; i++)
        planner->subnet_starts[i + 1] += planner->subnet_starts[i];
    list_trunks(planner);
}

void zf_planner_close(struct zf_planner *planner)
{
    free(planner->points);
    free(planner->far_ends);
    free(planner->trunks);
    free(planner->choices);
    free(planner->ranked);
    free(planner->subnet_starts);
    free(planner->order);
    free(planner->group.items);
}

static bool is_up_down(const struct zf_planner *planner)
{
    return planner->manager->policy.routing == ZF_POLICY_UP_DOWN;
}

/*
 * Tables are written outwards from the manager, so its packets and their answers may cross only
 * what is nearer to it than their target. Within a subnet, every shortest route is like that.
 */
static bool suits_manager(const struct zf_planner *planner, const struct zf_waypoint *here,
                          const struct zf_waypoint *next)
{
    if (!planner->global)
        return true;

    const struct zf_subnet *subnet = planner->destination->subnet;
    if (subnet == planner->manager->self->subnet)
        return next->depth < here->depth;
    return here->leads_to != subnet || (next->leads_to == subnet && next->depth == here->depth + 1);
}

/*
 * Goes backwards from `from`, to the relays for which the link is one down. Returns the new count.
 */
static size_t climb(struct zf_planner *planner, const struct zf_member *from, size_t count)
{
    const struct zf_waypoint *here = zf_waypoint_of(planner, from);
    bool any_way = !is_up_down(planner) || !zf_member_carries_transit(from);

    for (size_t i = here->first_trunk; i < here[1].first_trunk; i++) {
        struct zf_waypoint *next = &planner->points[planner->trunks[i].member];

        if (next->distance != ZF_UNREACHED || !(any_way || next->rank < here->rank) ||
            !suits_manager(planner, next, here))
            continue;
        next->descends = true;
        next->distance = here->distance + 1;
        planner->order[count++] = planner->manager->members.items[planner->trunks[i].member];
    }
    return count;
}

static bool may_follow(const struct zf_planner *planner, const struct zf_member *source,
                       const struct zf_waypoint *next)
{
    const struct zf_waypoint *here = zf_waypoint_of(planner, source);

    if (!suits_manager(planner, here, next))
        return false;
    if (!is_up_down(planner) || !zf_member_carries_transit(source))
        return true;
    return here->descends ? next->descends && next->rank > here->rank : next->rank < here->rank;
}

/* Lists the source's trunks that lead on soonest, and returns the distance beyond them. */
static uint32_t list_choices(struct zf_planner *planner, const struct zf_member *source)
{
    struct zf_waypoint *here = zf_waypoint_of(planner, source);
    uint32_t least = ZF_UNREACHED;

    here->choices = 0;
    for (size_t i = here->first_trunk; i < here[1].first_trunk; i++) {
        const struct zf_waypoint *next = &planner->points[planner->trunks[i].member];

        if (next->distance > least || next->distance == ZF_UNREACHED ||
            !may_follow(planner, source, next))
            continue;
        if (next->distance < least)
            here->choices = 0;
        least = next->distance;
        planner->choices[here->first_trunk + here->choices++] = planner->trunks[i];
    }
    return least;
}

static void start_search(struct zf_planner *planner, const struct zf_member *origin)
{
    for (size_t i = 0; i < planner->relays.count; i++) {
        zf_waypoint_of(planner, planner->relays.items[i])->distance = ZF_UNREACHED;
        zf_waypoint_of(planner, planner->relays.items[i])->descends = false;
    }
    zf_waypoint_of(planner, origin)->distance = 0;
    zf_waypoint_of(planner, origin)->descends = true;
}

/* `order` starts with `count` relays that have arrived, the origin among them if it is one. */
static void finish_search(struct zf_planner *planner, const struct zf_member *origin, size_t count)
{
    size_t next = 0;

    for (count = climb(planner, origin, count); next < count; next++)
        if (planner->order[next] != origin &&
            zf_waypoint_of(planner, planner->order[next])->descends)
            count = climb(planner, planner->order[next], count);
    for (size_t i = 0; i < planner->relays.count; i++) {
        struct zf_member *relay = planner->relays.items[i];
        struct zf_waypoint *point = zf_waypoint_of(planner, relay);
        uint32_t least = list_choices(planner, relay);

        if (least != ZF_UNREACHED)
            planner->longest = ZF_MAX(planner->longest, least + 4); /* with both endpoints' links */
        if (point->distance != ZF_UNREACHED || !zf_member_carries_transit(relay))
            continue;
        point->distance = least == ZF_UNREACHED ? least : least + 1;
        planner->order[count++] = relay;
    }
    for (size_t i = 0; count < planner->relays.count; i++) {
        if (planner->relays.items[i] != origin &&
            !zf_member_carries_transit(planner->relays.items[i]))
            planner->order[count++] = planner->relays.items[i];
    }
}

void zf_paths_search(struct zf_planner *planner, const struct zf_member *origin)
{
    const size_t *starts = &planner->subnet_starts[origin->subnet->index];
    size_t count = 0;

    planner->relays = (struct zf_member_list){planner->ranked + starts[0], starts[1] - starts[0]};
    start_search(planner, origin);
    if (zf_member_relays(origin))
        planner->order[count++] = planner->manager->members.items[origin->index];
    finish_search(planner, origin, count);
}

/* Marks every shortest way from the manager to the gate. */
static void mark_ways_to(struct zf_planner *planner, struct zf_member *gate)
{
    struct zf_member **marked = planner->group.items;
    size_t count = 1;

    marked[0] = gate;
    zf_waypoint_of(planner, gate)->leads_to = gate->subnet;
    for (size_t next = 0; next < count; next++) {
        for (size_t i = 0; i < marked[next]->port_count; i++) {
            const struct zf_member_port *port = marked[next]->ports[i];
            struct zf_member *nearer = zf_link_usable(port) ? port->peer->owner : NULL;

            if (!nearer || !zf_member_explores(nearer) ||
                nearer->depth + 1 != marked[next]->depth ||
                zf_waypoint_of(planner, nearer)->leads_to == gate->subnet)
                continue;
            zf_waypoint_of(planner, nearer)->leads_to = gate->subnet;
            marked[count++] = nearer;
        }
    }
}

void zf_paths_search_subnet(struct zf_planner *planner)
{
    struct zf_member *gate = planner->destination;
    size_t count = 0;

    mark_ways_to(planner, gate);
    start_search(planner, gate);
    for (size_t i = 0; i < planner->relays.count; i++) {
        struct zf_member *relay = planner->relays.items[i];

        if (relay != gate && (relay->subnet != gate->subnet || !zf_member_carries_transit(relay)))
            continue;
        zf_waypoint_of(planner, relay)->distance = 0;
        zf_waypoint_of(planner, relay)->descends = relay == gate || !is_up_down(planner);
        planner->order[count++] = relay;
    }
    finish_search(planner, gate, count);
}

static void choose_direct_links(const struct zf_member *source, const struct zf_member *destination,
                                unsigned columns, struct zf_hops *hops)
{
    for (size_t i = 0; i < destination->port_count && hops->count < columns; i++) {
        const struct zf_member_port *port = destination->ports[i];

        if (port->peer && port->peer->owner == source && zf_link_usable(port))
            hops->egress[hops->count++] = port->peer->number;
    }
}

/* By the least hash, so that a link which comes or goes moves only the rows that it is in. */
static unsigned first_choice(const struct zf_trunk *choices, unsigned count, uint32_t row)
{
    uint64_t salt = zf_mix64(row);
    uint64_t least = UINT64_MAX;
    unsigned first = 0;

    for (unsigned i = 0; i < count; i++) {
        uint64_t weight = (salt ^ choices[i].egress * UINT64_C(0x9e3779b97f4a7c15)) * (salt | 1);

        first = weight < least ? i : first;
        least = ZF_MIN(least, weight);
    }
    return first;
}

/* Where there are more equal routes than columns, each destination gets its own few. */
void zf_paths_choose(struct zf_planner *planner, const struct zf_member *source, unsigned columns,
                     struct zf_hops *hops)
{
    const struct zf_member *destination = planner->destination;
    const struct zf_waypoint *here = zf_waypoint_of(planner, source);
    const struct zf_trunk *choices = &planner->choices[here->first_trunk];

    *hops = (struct zf_hops){0};
    columns = ZF_MIN(columns, (unsigned)ZF_HOPS_MAX);
    if (!zf_member_carries_transit(destination))
        choose_direct_links(source, destination, columns, hops);
    if (hops->count || source == destination)
        return;
    if (!zf_member_carries_transit(source))
        list_choices(planner, source);
    if (!here->choices)
        return;

    unsigned next = 0;
    if (here->choices > columns)
        next = first_choice(choices, here->choices,
                            source->cid << 16 |
                                (planner->global ? destination->sid : destination->cid));
    for (; hops->count < ZF_MIN(here->choices, columns); hops->count++) {
        hops->egress[hops->count] = choices[next].egress;
        next = next + 1 == here->choices ? 0 : next + 1;
    }
    hops->switches_ahead = planner->points[choices->member].distance + planner->beyond;
}

void zf_paths_add_detours(const struct zf_planner *planner, const struct zf_member *source,
                          unsigned columns, struct zf_hops *hops)
{
    const struct zf_waypoint *here = zf_waypoint_of(planner, source);

    columns = ZF_MIN(columns, (unsigned)ZF_HOPS_MAX);
    for (size_t i = here->first_trunk; i < here[1].first_trunk && hops->count < columns; i++) {
        uint32_t distance = planner->points[planner->trunks[i].member].distance;

        if (distance == ZF_UNREACHED || distance + planner->beyond <= hops->switches_ahead)
            continue;
        hops->detour[hops->count] =
            ZF_MIN(distance + planner->beyond - hops->switches_ahead, (uint32_t)UINT8_MAX);
        hops->egress[hops->count++] = planner->trunks[i].egress;
    }
}
