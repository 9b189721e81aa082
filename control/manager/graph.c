/*
 * The tree of shortest paths from the manager's bridge. While the fabric is being discovered only
 * the rows for these paths are set, which costs a member its depth and not the fabric's size.
 */
#include <stdlib.h>

#include "control/manager/model.h"

/* A member that is still starting takes control packets on an interface that is not enabled. */
static bool end_usable(const struct zf_member_port *port)
{
    return port->enabled || port->owner->phase != ZF_UP;
}

bool zf_link_usable(const struct zf_member_port *port)
{
    return port->peer && end_usable(port) && end_usable(port->peer);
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

/* Other people's components may answer a directed request from whatever CID they have. */
struct zf_address zf_port_address(const struct zf_member_port *port)
{
    const struct zf_member *relay = port->owner;

    return (struct zf_address){
        .iface = relay == relay->manager->self ? port->number : relay->gateway,
        .dcid = relay->cid,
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
        member->peer.address = (struct zf_address){.iface = member->gateway,
                                                   .dcid = member->cid,
                                                   .deadline = zf_deadline_for(member->depth)};
    else if (member->uplink && member->uplink->peer)
        member->peer.address = zf_port_address(member->uplink->peer);
}

static void reach(struct zf_member_port *from)
{
    struct zf_member *parent = from->owner;
    struct zf_member *member = from->peer->owner;
    uint32_t gateway = parent == parent->manager->self ? from->number : parent->gateway;

    member->moved = parent->moved || member->uplink != from->peer || member->gateway != gateway;
    member->uplink = from->peer;
    member->gateway = gateway;
    member->depth = parent->depth + 1;
}

/* Fills `order` with the members that can be reached, nearest first, and returns their number. */
static size_t search(struct zf_manager *manager, struct zf_member **order)
{
    size_t count = 0;

    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->depth = ZF_UNREACHED;
    manager->self->depth = 0;
    order[count++] = manager->self;
    for (size_t next = 0; next < count; next++) {
        const struct zf_member *member = order[next];

        for (size_t i = 0; zf_member_explores(member) && i < member->iface_count; i++) {
            struct zf_member_port *port = member->ports[i];

            if (zf_link_usable(port) && port->peer->owner->depth == ZF_UNREACHED) {
                reach(port);
                order[count++] = port->peer->owner;
            }
        }
    }
    return count;
}

static void lay_path(struct zf_member *member)
{
    const struct zf_member *self = member->manager->self;
    struct zf_hops hops = {1, member->depth - 1, {member->uplink->number}};

    zf_lprt_set(member, self->cid, &hops);
    if (!zf_ssdt_set(member, self->cid, &hops) && member->phase == ZF_STARTING)
        zf_member_fail(member, "%s, which leaves no row for the manager's CID, %u",
                       zf_register_text(member->parts[ZF_PART_DEST], ZF_DEST_SSDTSize).text,
                       self->cid);

    hops.switches_ahead = 0;
    for (const struct zf_member_port *port = member->uplink->peer; port->owner != self;
         port = port->owner->uplink->peer) {
        hops.egress[0] = port->number;
        if (!zf_lprt_set(port->owner, member->cid, &hops) && member->phase == ZF_STARTING)
            zf_member_fail(
                member, "in %s, %s, which leaves no row for its CID, %u", port->owner->name,
                zf_register_text(port->owner->parts[ZF_PART_SWITCH], ZF_SWITCH_LPRTSize).text,
                member->cid);
        hops.switches_ahead++;
    }
}

static void connect_member(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    /* After a loss all routes are planned at once, and the path is among them. */
    bool follows = member->moved && !(manager->graph_shrank && member->phase == ZF_UP);

    zf_member_aim(member);
    if (member->managed && zf_member_active(member)) {
        zf_event_path_set(member);
        if (member != manager->self && (member->needs_path || follows))
            lay_path(member);
    }
    member->needs_path = false;
}

void zf_graph_search(struct zf_manager *manager)
{
    struct zf_member **order = zf_alloc(manager->members.count, sizeof(struct zf_member *));
    size_t count = search(manager, order);
    struct zf_probe *probe;

    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->depth == ZF_UNREACHED && member->phase != ZF_ABSENT)
            zf_member_lose(member);
    }
    manager->graph_changed = false;
    manager->routes_stale = true;
    for (size_t i = 0; i < count; i++)
        connect_member(order[i]);
    LIST_FOREACH (probe, &manager->probes, in_manager)
        probe->peer.address = zf_port_address(probe->port);
    free(order);
}
