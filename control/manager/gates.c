/*
 * Where the manager's packets enter each subnet. A row of an MPRT cannot tell one member of a
 * subnet from another, so all are reached through one of them, the gate, and from there by the
 * subnet's own links. Where failures have split a subnet, only the gate's part can be kept.
 */
#include <stdlib.h>

#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/probe.h"

/* What a member would be worth as the gate. */
struct candidate {
    struct zf_member *member;
    uint32_t weight;
    uint32_t depth;
};

struct choice {
    struct candidate best;   /* that the search has met */
    uint32_t highest_weight; /* of any member with a link to another subnet */
    bool keeps_gate;         /* no other will do, unless the search never gets there */
    bool entered;
};

struct gating {
    struct zf_manager *manager;
    uint32_t *weights;      /* by member: how much of its subnet it leads to */
    uint32_t *depths;       /* by member */
    struct choice *choices; /* by subnet */
    struct zf_member **queue;
    size_t queued;
};

static bool is_within_subnet(const struct zf_member_port *port)
{
    return zf_link_usable(port) && !zf_link_crosses(port);
}

static bool has_link(const struct zf_member *member, bool crossing)
{
    for (size_t i = 0; i < member->port_count; i++)
        if (zf_link_usable(member->ports[i]) && zf_link_crosses(member->ports[i]) == crossing)
            return true;
    return false;
}

bool zf_member_is_on_border(const struct zf_member *member)
{
    return has_link(member, true) && has_link(member, false);
}

/* The other manager outweighs all else: out of reach, it would take over and fight this one. */
static uint32_t weight_of(const struct zf_member *member)
{
    return member == zf_rival(member->manager) ? member->manager->members.count : 1;
}

/* Gives one weight to all the members that explore and are joined to `first`. */
static void weigh_part(struct gating *gating, struct zf_member *first)
{
    struct zf_member **part = gating->queue;
    uint32_t weight = 0;
    size_t count = 1;

    part[0] = first;
    gating->weights[first->index] = 1;
    for (size_t next = 0; next < count; next++) {
        const struct zf_member *member = part[next];

        weight += weight_of(member);
        for (size_t i = 0; zf_member_explores(member) && i < member->iface_count; i++) {
            const struct zf_member_port *port = member->ports[i];

            if (is_within_subnet(port) && !gating->weights[port->peer->owner->index]) {
                gating->weights[port->peer->owner->index] = 1;
                part[count++] = port->peer->owner;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        gating->weights[part[i]->index] = zf_member_explores(part[i]) ? weight : 0;
}

static void weigh(struct gating *gating)
{
    const struct zf_member_list *members = &gating->manager->members;

    for (size_t i = 0; i < members->count; i++)
        if (zf_member_explores(members->items[i]) && !gating->weights[i])
            weigh_part(gating, members->items[i]);
    for (size_t i = 0; i < members->count; i++) {
        struct choice *choice = &gating->choices[members->items[i]->subnet->index];

        if (has_link(members->items[i], true))
            choice->highest_weight = ZF_MAX(choice->highest_weight, gating->weights[i]);
    }
}

static void enqueue(struct gating *gating, struct zf_member *member, uint32_t depth)
{
    gating->depths[member->index] = depth;
    gating->queue[gating->queued++] = member;
}

static void enter(struct gating *gating, struct choice *choice)
{
    choice->entered = true;
    enqueue(gating, choice->best.member, choice->best.depth);
}

static bool is_better(const struct candidate *one, const struct candidate *other)
{
    if (!other->member || one->weight != other->weight)
        return !other->member || one->weight > other->weight;
    if (one->depth != other->depth)
        return one->depth < other->depth;
    return one->member == one->member->subnet->gate;
}

static void meet(struct gating *gating, struct zf_member *member, uint32_t depth)
{
    struct choice *choice = &gating->choices[member->subnet->index];
    struct candidate candidate = {member, gating->weights[member->index], depth};
    const struct zf_member *gate = member->subnet->gate;

    if (choice->entered || (choice->keeps_gate && choice->best.member == gate))
        return;
    if ((choice->keeps_gate && member == gate) || is_better(&candidate, &choice->best))
        choice->best = candidate;
}

static void visit(struct gating *gating, const struct zf_member *member)
{
    uint32_t depth = gating->depths[member->index] + 1;

    for (size_t i = 0; zf_member_explores(member) && i < member->iface_count; i++) {
        const struct zf_member_port *port = member->ports[i];

        if (!zf_link_usable(port) || gating->depths[port->peer->owner->index] != ZF_UNREACHED)
            continue;
        if (zf_link_crosses(port))
            meet(gating, port->peer->owner, depth);
        else
            enqueue(gating, port->peer->owner, depth);
    }
}

static bool is_wanted(const struct choice *choice)
{
    return choice->keeps_gate ? choice->best.member == choice->best.member->subnet->gate
                              : choice->best.weight == choice->highest_weight;
}

/* Enters each subnet at the gate that it wants; or if the search has run dry, one at any. */
static void enter_subnets(struct gating *gating, size_t visited)
{
    struct choice *fallback = NULL;

    for (size_t i = 0; i < gating->manager->subnets.count; i++) {
        struct choice *choice = &gating->choices[i];

        if (choice->entered || !choice->best.member)
            continue;
        if (is_wanted(choice))
            enter(gating, choice);
        else if (!fallback)
            fallback = choice;
    }
    if (fallback && visited == gating->queued)
        enter(gating, fallback);
}

/* Breadth first, a level at a time. */
static void search(struct gating *gating)
{
    struct zf_member *self = gating->manager->self;

    gating->choices[self->subnet->index].best.member = self;
    enter(gating, &gating->choices[self->subnet->index]);
    for (size_t visited = 0; visited < gating->queued;) {
        for (size_t level_end = gating->queued; visited < level_end; visited++)
            visit(gating, gating->queue[visited]);
        enter_subnets(gating, visited);
    }
}

/*
 * Returns whether a gate has moved. With `keep`, one stays for as long as it is as good a way in.
 */
static bool choose(struct zf_manager *manager, bool keep)
{
    size_t count = manager->members.count;
    struct gating gating = {
        .manager = manager,
        .weights = zf_alloc(count, sizeof(uint32_t)),
        .depths = zf_alloc(count, sizeof(uint32_t)),
        .choices = zf_alloc(manager->subnets.count, sizeof(struct choice)),
        .queue = zf_alloc(count, sizeof(struct zf_member *)),
    };
    bool moved = false;

    memset(gating.depths, 0xff, count * sizeof(uint32_t));
    weigh(&gating);
    for (size_t i = 0; keep && i < manager->subnets.count; i++) {
        const struct zf_member *gate = manager->subnets.items[i]->gate;

        gating.choices[i].keeps_gate =
            gate && gating.weights[gate->index] == gating.choices[i].highest_weight;
    }
    search(&gating);
    for (size_t i = 0; i < manager->subnets.count; i++) {
        struct zf_subnet *subnet = manager->subnets.items[i];

        moved |= subnet->gate && subnet->gate != gating.choices[i].best.member;
        subnet->gate = gating.choices[i].best.member;
        subnet->has_rows |= subnet->gate != NULL;
    }
    free(gating.weights);
    free(gating.depths);
    free(gating.choices);
    free(gating.queue);
    return moved;
}

void zf_gates_update(struct zf_manager *manager)
{
    if (!zf_has_subnets(manager) || !choose(manager, true))
        return;
    manager->graph_shrank = true;
    for (size_t i = 0; i < manager->members.count; i++)
        for (size_t j = 0; j < manager->members.items[i]->port_count; j++)
            zf_port_recall(manager->members.items[i]->ports[j]);
}

void zf_gates_review(struct zf_manager *manager)
{
    manager->gates_due = false;
    if (choose(manager, false))
        zf_graph_touch(manager);
}

bool zf_gate_admits(const struct zf_member_port *port, struct zf_member *member)
{
    struct zf_subnet *subnet = member->subnet;

    if (subnet == port->owner->subnet || zf_member_active(member) || has_link(member, false))
        return true;
    if (subnet->gate && zf_member_active(subnet->gate))
        return false;
    if (subnet->gate && subnet->gate != member)
        zf_graph_touch(member->manager);
    subnet->gate = member;
    subnet->has_rows = true;
    return true;
}
