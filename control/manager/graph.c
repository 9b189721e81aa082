/*
 * The tree of shortest paths from the manager's bridge. While the fabric is being discovered only
 * the rows for these paths are set, which costs a member its depth and not the fabric's size.
 */
#include <stdlib.h>

#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"
#include "control/manager/routers.h"
#include "control/manager/routing.h"
#include "control/manager/tables.h"

/* A member that is still starting takes control packets on an interface that is not enabled. */
static bool end_usable(const struct zf_member_port *port)
{
    return port->enabled || port->owner->phase != ZF_UP;
}

bool zf_link_works(const struct zf_member_port *port)
{
    return port->peer && end_usable(port) && end_usable(port->peer);
}

bool zf_link_usable(const struct zf_member_port *port)
{
    return !port->watch.held && !port->spare && zf_link_works(port);
}

struct zf_member *zf_port_external(const struct zf_member_port *port)
{
    const struct zf_member_list *attached = &port->owner->attached;
    const struct zf_policy *policy = &port->owner->manager->policy;

    for (size_t i = 0; i < attached->count; i++)
        if (policy->components[attached->items[i]->index].attached_interface == port->number)
            return attached->items[i];
    return NULL;
}

/*
 * What is out there may be in any subnet, and must learn the manager's. It need not if it is near.
 */
static bool needs_sids(const struct zf_member_port *port)
{
    const struct zf_manager *manager = port->owner->manager;
    const struct zf_member *external = zf_port_external(port);

    if (external && external->sid == port->owner->sid)
        return external->sid != manager->self->sid;
    return zf_has_subnets(manager);
}

/* Other people's components may answer a directed request from whatever CID they have. */
struct zf_address zf_port_address(const struct zf_member_port *port)
{
    const struct zf_member *relay = port->owner;

    return (struct zf_address){
        .iface = relay == relay->manager->self ? port->number : relay->gateway,
        .dcid = relay->cid,
        .dsid = relay->sid,
        .global = needs_sids(port),
        .dr_iface = port->number,
        .deadline = zf_deadline_for(relay->depth + 1),
        .directed = true,
        .any_responder = zf_port_external(port) != NULL,
    };
}

void zf_member_aim(struct zf_member *member)
{
    if (member == member->manager->self)
        member->peer.address = (struct zf_address){.iface = ZF_MANAGER_LOCAL, .dcid = member->cid};
    else if (member->direct)
        member->peer.address =
            (struct zf_address){.iface = member->gateway,
                                .dcid = member->cid,
                                .dsid = member->sid,
                                .global = member->sid != member->manager->self->sid,
                                .deadline = zf_deadline_for(member->depth)};
    else if (member->uplink && member->uplink->peer)
        member->peer.address = zf_port_address(member->uplink->peer);
}

/*
 * A subnet is entered only at its gate. One that has failed needs no routes, and keeps its error.
 */
static bool leads_on(const struct zf_member_port *from)
{
    const struct zf_member *member = from->peer->owner;

    return !zf_link_crosses(from) || member == member->subnet->gate || member->phase == ZF_FAILED;
}

static void reach(struct zf_member_port *from)
{
    struct zf_member *parent = from->owner;
    struct zf_member *member = from->peer->owner;
    uint32_t gateway = parent == parent->manager->self ? from->number : parent->gateway;

    member->moved |= parent->moved || member->uplink != from->peer || member->gateway != gateway;
    member->uplink = from->peer;
    member->gateway = gateway;
    member->depth = parent->depth + 1;
}

/* Of equal ways back a member keeps the one that it has, so that nothing is written again. */
static struct zf_member_port *usual_way(struct zf_member_port *found)
{
    const struct zf_member_port *uplink = found->peer->owner->uplink;

    if (uplink && zf_link_usable(uplink) && leads_on(uplink->peer) &&
        zf_member_explores(uplink->peer->owner) &&
        uplink->peer->owner->depth == found->owner->depth)
        return uplink->peer;
    return found;
}

/* Fills `order` with the members that can be reached, nearest first, and returns their number. */
static size_t search(struct zf_manager *manager, struct zf_member **order)
{
    size_t count = 0;

    zf_gates_update(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->depth = ZF_UNREACHED;
    manager->self->depth = 0;
    order[count++] = manager->self;
    for (size_t next = 0; next < count; next++) {
        const struct zf_member *member = order[next];

        for (size_t i = 0; zf_member_explores(member) && i < member->iface_count; i++) {
            struct zf_member_port *port = member->ports[i];

            if (zf_link_usable(port) && port->peer->owner->depth == ZF_UNREACHED &&
                leads_on(port)) {
                reach(usual_way(port));
                order[count++] = port->peer->owner;
            }
        }
    }
    return count;
}

bool zf_path_written(const struct zf_member *member)
{
    for (const struct zf_member *at = member; at->uplink && at->uplink->peer;) {
        at = at->uplink->peer->owner;
        if (zf_tables_pending(at) && at->written_stamp < member->path_stamp)
            return false;
    }
    return true;
}

static void connect_member(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    /* After a loss all routes are planned at once, and the path is among them. */
    bool follows = member->moved && !(manager->graph_shrank && member->phase == ZF_UP);
    bool laid = true;

    member->only_adding = member->grown = false;
    zf_member_aim(member);
    if (member->managed && zf_member_active(member)) {
        zf_event_path_set(member);
        if (member != manager->self && (member->needs_path || follows))
            laid = zf_rows_lay_path(member);
    }
    member->moved = false;
    member->needs_path = !laid;
    manager->paths_deferred |= !laid;
    zf_guards_review_around(member);
    for (size_t i = 0; zf_member_explores(member) && i < member->iface_count; i++)
        if (member->ports[i]->probe)
            member->ports[i]->probe->peer.address = zf_port_address(member->ports[i]);
}

static void search_afresh(struct zf_manager *manager)
{
    struct zf_member **order = zf_alloc(manager->members.count, sizeof(struct zf_member *));
    size_t count = search(manager, order);

    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->depth == ZF_UNREACHED && member->phase != ZF_ABSENT)
            zf_member_lose(member);
        member->grown = false;
    }
    manager->graph_changed = manager->paths_deferred = false;
    manager->stirred = true;
    for (size_t i = 0; i < count; i++)
        connect_member(order[i]);
    free(order);
}

/* Takes the link if that brings its far end nearer, which then has to pass the gain on. */
static void try_link(struct zf_member_port *from, struct zf_member_list *changed)
{
    struct zf_member *member = from->peer->owner;

    if (!zf_member_explores(from->owner) || from->owner->depth == ZF_UNREACHED ||
        from->owner->depth + 1 >= member->depth || !leads_on(from))
        return;
    reach(from);
    member->moved = true;
    zf_graph_grow(member);
    *ZF_APPEND(changed->items, changed->count) = member;
}

/* As a member comes up, its interfaces that are not enabled cease to be usable. */
static bool keeps_its_way(const struct zf_member *member)
{
    if (member == member->manager->self)
        return member->depth == 0;
    return member->depth == ZF_UNREACHED ||
           (member->uplink && zf_link_usable(member->uplink) && leads_on(member->uplink->peer));
}

/* Carries the last search on from the members that have grown. */
static void extend_search(struct zf_manager *manager, struct zf_member_list *changed)
{
    for (size_t i = 0; i < changed->count; i++) {
        const struct zf_member *member = changed->items[i];

        for (size_t j = 0; j < member->port_count; j++) {
            if (zf_link_usable(member->ports[j])) {
                try_link(member->ports[j]->peer, changed);
                try_link(member->ports[j], changed);
            }
        }
    }
    for (size_t i = 0; i < changed->count; i++)
        manager->graph_changed |= changed->items[i]->depth == ZF_UNREACHED;
    for (size_t i = 0; i < changed->count && !manager->graph_changed; i++)
        if (changed->items[i]->grown)
            connect_member(changed->items[i]);
}

/* Returns whether there was anything to do. */
static bool update_once(struct zf_manager *manager)
{
    struct zf_member_list grown = {0};
    struct zf_member *member;

    ZF_FOR_AWAKE (member, manager) {
        if (!member->grown)
            continue;
        *ZF_APPEND(grown.items, grown.count) = member;
        manager->graph_changed |= !keeps_its_way(member);
    }

    bool changed = manager->graph_changed || grown.count;
    if (changed && zf_holds_review(manager))
        manager->graph_changed = true;
    if (manager->graph_changed) {
        zf_routers_review_links(manager);
        search_afresh(manager);
    } else {
        extend_search(manager, &grown);
    }
    free(grown.items);
    return changed;
}

void zf_graph_update(struct zf_manager *manager)
{
    while (update_once(manager))
        manager->routes_stale = true;
}
