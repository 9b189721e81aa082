/*
 * Plans every row of every route table. Endpoints that hang on one switch share that switch's
 * search of the graph, so the searches number the switches and not the components. Each
 * covers one subnet, and there is one more for each subnet as a whole.
 */
#include "control/manager/routing.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/planner.h"
#include "control/manager/sharing.h"
#include "control/manager/tables.h"

static bool is_leaf(const struct zf_planner *planner, const struct zf_member *member)
{
    const struct zf_waypoint *point = zf_waypoint_of(planner, member);

    return !zf_member_carries_transit(member) && point[1].first_trunk - point->first_trunk == 1;
}

static bool is_due(const struct zf_planner *planner)
{
    for (size_t i = 0; i < planner->group.count; i++)
        if (!planner->resumes || planner->group.items[i]->rows_deferred)
            return true;
    return false;
}

static void route_own_packets(struct zf_planner *planner, struct zf_member *source)
{
    bool is_near = source->subnet == planner->destination->subnet;

    if (source->claimed && source != planner->destination && is_near != planner->global)
        zf_rows_originate(planner, source);
}

static void route_managers(struct zf_planner *planner)
{
    route_own_packets(planner, planner->manager->self);
    if (zf_rival(planner->manager))
        route_own_packets(planner, zf_rival(planner->manager));
}

/* Those that send to `destination` get their rows for the planner's, which it is or stands for. */
static void plan_sources(struct zf_planner *planner, const struct zf_member *destination)
{
    struct zf_manager *manager = planner->manager;
    const struct zf_member_list *sources =
        zf_member_is_manager(destination) ? &manager->members : &destination->partners;

    for (size_t i = 0; i < sources->count; i++)
        route_own_packets(planner, sources->items[i]);
}

static void plan_group(struct zf_planner *planner, uint32_t beyond)
{
    planner->beyond = beyond;
    for (size_t i = 0; i < planner->group.count; i++)
        planner->group.items[i]->rows_deferred = false;
    zf_rows_relay(planner);
    for (size_t i = 0; i < planner->group.count; i++) {
        planner->destination = planner->group.items[i];
        route_managers(planner);
        plan_sources(planner, planner->destination);
    }
}

/*
 * A member that was never found has no rows to clear. They may hold what an earlier manager wrote,
 * and carry traffic to a part of the fabric that is yet to be discovered.
 */
static void gather_leaves(struct zf_planner *planner, const struct zf_member *origin)
{
    planner->group.count = 0;
    for (size_t i = 0; zf_member_carries_transit(origin) && i < origin->iface_count; i++) {
        const struct zf_member_port *port = origin->ports[i];

        if (zf_link_usable(port) && !zf_link_crosses(port) && is_leaf(planner, port->peer->owner) &&
            port->peer->owner->cid_fixed)
            planner->group.items[planner->group.count++] = port->peer->owner;
    }
}

/* The origin is a group of its own: its leaves' rows wait for it, and so need its rows first. */
static void plan_around(struct zf_planner *planner, struct zf_member *origin)
{
    planner->group.items[0] = origin;
    planner->group.count = 1;

    bool searched = is_due(planner);
    if (searched) {
        zf_paths_search(planner, origin);
        plan_group(planner, 0);
    }
    gather_leaves(planner, origin);
    if (!is_due(planner))
        return;
    if (!searched)
        zf_paths_search(planner, origin);
    plan_group(planner, 1);
}

static void plan_subnet(struct zf_planner *planner, struct zf_subnet *subnet)
{
    subnet->rows_deferred = false;
    planner->destination = subnet->gate;
    planner->beyond = zf_member_carries_transit(subnet->gate);
    zf_paths_search_subnet(planner);
    zf_rows_relay_to_subnet(planner);
    route_managers(planner);
    for (unsigned cid = 0; cid < ZF_CID_COUNT; cid++)
        if (subnet->by_cid[cid])
            plan_sources(planner, subnet->by_cid[cid]);
}

/* Taking routes away is always safe. */
static void clear_subnet(const struct zf_manager *manager, struct zf_subnet *subnet)
{
    static const struct zf_hops none;
    uint32_t gcid = zf_gcid(subnet->sid, 0);
    const struct zf_member *rival = zf_rival(manager);

    subnet->rows_deferred = false;
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (!member->claimed || member->subnet == subnet)
            continue;
        if (zf_member_relays(member))
            zf_lprt_set_planned(member, gcid, &none);
        zf_ssdt_set(member, gcid, &none);
        if (rival && rival->subnet == subnet)
            zf_standby_path_set(member, &none);
    }
}

/* Returns the links of the longest way to a subnet. */
static uint32_t plan_subnets(struct zf_manager *manager, bool resumes)
{
    struct zf_planner planner;

    zf_planner_open(&planner, manager, true);
    for (size_t i = 0; i < manager->subnets.count; i++) {
        struct zf_subnet *subnet = manager->subnets.items[i];

        if (resumes && !subnet->rows_deferred)
            continue;
        if (subnet->gate)
            plan_subnet(&planner, subnet);
        else if (subnet->has_rows)
            clear_subnet(manager, subnet);
    }
    zf_planner_close(&planner);
    return planner.longest;
}

void zf_peers_plan(struct zf_member *member)
{
    const struct zf_manager *manager = member->manager;
    const struct zf_member *rival = member->owned ? zf_rival(manager) : NULL;

    zf_ssap_set(member, zf_member_gcid(manager->self), member->peer.sequenced);
    if (rival)
        zf_ssap_set(member, zf_member_gcid(rival), member->peer.sequenced);
    for (size_t i = 0; i < member->partners.count; i++) {
        const struct zf_member *partner = member->partners.items[i];

        if (partner->phase == ZF_UP && partner->has_cid && partner != manager->self &&
            partner != rival && !zf_permits_are_awaited(member, partner))
            zf_ssap_set_partner(member, partner);
    }
}

void zf_routing_plan(struct zf_manager *manager, bool is_final)
{
    const struct zf_member_list *members = &manager->members;
    bool resumes = !manager->routes_stale && !manager->graph_shrank;
    struct zf_planner planner;

    /* After a loss, control packets too may have to turn round, so every row is taken as in use. */
    for (size_t i = 0; manager->graph_shrank && i < members->count; i++)
        members->items[i]->unrouted = false;
    /* A plan that could not wait for discovery, or for chains to be reviewed, is not the last. */
    manager->routes_stale &= !is_final;
    manager->graph_shrank = false;
    manager->routes_deferred = manager->rows_confirmed = false;
    manager->routed_depth = ZF_UNREACHED;
    zf_planner_open(&planner, manager, false);
    planner.resumes = resumes;
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->cid_fixed && !is_leaf(&planner, members->items[i]))
            plan_around(&planner, members->items[i]);
    if (zf_has_subnets(manager))
        planner.longest += plan_subnets(manager, resumes);
    if (!resumes)
        manager->longest_route = planner.longest;
    manager->gates_due |= is_final && zf_has_subnets(manager);
    for (size_t i = 0; i < members->count; i++) {
        struct zf_member *member = members->items[i];

        member->unrouted &= member->phase != ZF_UP;
        if (member->claimed) {
            zf_deadlines_set(member);
            zf_peers_plan(member);
        }
        if (is_final) {
            zf_guards_review(member);
            zf_contexts_review(member);
        }
    }
    zf_planner_close(&planner);
}

bool zf_routing_can_go_on(const struct zf_manager *manager)
{
    if (!manager->routes_deferred || !manager->rows_confirmed)
        return false;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        if (zf_member_relays(member) && zf_tables_pending(member) &&
            member->depth <= manager->routed_depth)
            return false;
    }
    return true;
}
