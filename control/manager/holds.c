/*
 * The links that routes keep off although they are up: those that flap, and those of a switch that
 * sleeps. One is held only if all that it joins is joined without it.
 */
#include <math.h>
#include <stdlib.h>

#include "base/disjoint_sets.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"

/* A penalty halves in the policy's `damping`. */
enum {
    FLAP_PENALTY = 1000,
    DAMP_ABOVE = 3500,
    RELEASE_BELOW = 1000,
    PENALTY_MAX = 16000,
};

/* How much routes would rather not use a link. */
enum reluctance {
    NONE,
    DAMPED,
    ASLEEP, /* or about to be */
    DEEP_ASLEEP,
    RELUCTANCES,
};

static unsigned penalty_of(const struct zf_member_port *port, uint64_t now)
{
    uint64_t half_life = port->owner->manager->policy.damping;
    double age = (double)(now - ZF_MIN(now, port->watch.penalised_at));

    return half_life ? (unsigned)(port->watch.penalty * exp2(-age / (double)half_life)) : 0;
}

static void plan_release(struct zf_manager *manager, unsigned penalty)
{
    double half_lives = log2((double)penalty / RELEASE_BELOW);
    uint64_t due =
        manager->now + (uint64_t)(half_lives * (double)manager->policy.damping) + ZF_MILLISECOND;
    uint64_t *planned = &manager->watch.release_due;

    *planned = *planned ? ZF_MIN(*planned, due) : due;
}

static void log_link(const struct zf_member_port *port, const char *event, const char *detail)
{
    struct zf_manager *manager = port->owner->manager;

    zf_journal_add(manager,
                   &(struct zf_journal_entry){manager->now, port->owner->name, port->number, event,
                                              "manager", detail},
                   false);
}

void zf_link_penalise(struct zf_member_port *port)
{
    struct zf_manager *manager = port->owner->manager;
    unsigned penalty = ZF_MAX(penalty_of(port, manager->now), penalty_of(port->peer, manager->now));
    bool was_damped = port->watch.damped || port->peer->watch.damped;

    if (!manager->policy.damping)
        return;
    penalty = ZF_MIN(penalty + FLAP_PENALTY, (unsigned)PENALTY_MAX);
    port->watch = port->peer->watch =
        (struct zf_port_watch){.penalised_at = manager->now,
                               .penalty = penalty,
                               .damped = was_damped || penalty > DAMP_ABOVE};
    if (!port->watch.damped)
        return;
    if (!was_damped)
        log_link(port, "link-damped", "it flaps, so routes avoid it wherever there is another way");
    manager->watch.avoiding = true;
    plan_release(manager, penalty);
}

static void release(struct zf_member_port *port)
{
    struct zf_manager *manager = port->owner->manager;

    port->watch.damped = false;
    if (!port->peer)
        return;
    port->peer->watch.damped = false;
    log_link(port, "link-released", "it has been steady for long enough");
    zf_episode_open(manager);
    zf_graph_touch(manager);
}

void zf_damping_release(struct zf_manager *manager)
{
    manager->watch.release_due = 0;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        for (size_t j = 0; j < member->port_count; j++) {
            struct zf_member_port *port = member->ports[j];

            if (port->watch.damped && penalty_of(port, manager->now) < RELEASE_BELOW)
                release(port);
            else if (port->watch.damped)
                plan_release(manager, penalty_of(port, manager->now));
        }
    }
}

struct zf_link_standing zf_manager_link_standing(const struct zf_manager *manager,
                                                 uint32_t component, uint32_t iface, uint64_t now)
{
    const struct zf_member *member = manager->members.items[component];

    if (iface >= member->port_count)
        return (struct zf_link_standing){0};

    const struct zf_member_port *port = member->ports[iface];
    return (struct zf_link_standing){penalty_of(port, now), port->watch.damped,
                                     port->peer && port->watch.held};
}

/* Which endpoints carry transit depends on what is held, so they do not count as another way. */
static bool is_running_switch(const struct zf_member *member)
{
    return zf_member_is_switch(member) && zf_member_carries_transit(member);
}

static bool is_avoided(const struct zf_member *member)
{
    return is_running_switch(member) &&
           (member->watch.draining || zf_cstate_is_asleep(member->state));
}

static enum reluctance reluctance_of(const struct zf_member_port *port)
{
    const struct zf_member *near = port->owner, *far = port->peer->owner;

    if ((is_avoided(near) && near->state == ZF_CSTATE_DLP) ||
        (is_avoided(far) && far->state == ZF_CSTATE_DLP))
        return DEEP_ASLEEP;
    if (is_avoided(near) || is_avoided(far))
        return ASLEEP;
    return port->watch.damped || port->peer->watch.damped ? DAMPED : NONE;
}

/* `islands` is a union-find of the switches, by member, that the links in use join. */
static uint32_t island_of(uint32_t *islands, const struct zf_member *member)
{
    return zf_set_root(islands, member->index);
}

static bool reaches_island(uint32_t *islands, const struct zf_member *endpoint,
                           const struct zf_member *target)
{
    for (size_t i = 0; i < endpoint->port_count; i++)
        if (zf_link_usable(endpoint->ports[i]) &&
            island_of(islands, endpoint->ports[i]->peer->owner) == island_of(islands, target))
            return true;
    return false;
}

/* Puts the link to use if it joins what is not joined yet, or if there is nothing against it. */
static void consider(uint32_t *islands, struct zf_member_port *port, enum reluctance reluctance)
{
    const struct zf_member *near = port->owner, *far = port->peer->owner;
    bool joined;

    if (is_running_switch(near)) {
        joined = island_of(islands, near) == island_of(islands, far);
        islands[island_of(islands, near)] = island_of(islands, far);
    } else {
        joined = reluctance != NONE && reaches_island(islands, near, far);
    }
    port->watch.held = port->peer->watch.held = joined && reluctance != NONE;
}

/*
 * Links between switches come first, since which others are needed depends on them. All within
 * subnets come before any `across` their borders, which cannot stand in for them.
 */
static void consider_all(struct zf_manager *manager, uint32_t *islands, bool across,
                         bool between_switches, enum reluctance reluctance)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        if (is_running_switch(member) != between_switches)
            continue;
        for (size_t j = 0; j < member->port_count; j++) {
            struct zf_member_port *port = member->ports[j];

            if (zf_link_works(port) && port->watch.held && reluctance_of(port) == reluctance &&
                zf_link_crosses(port) == across &&
                (!between_switches || is_running_switch(port->peer->owner)))
                consider(islands, port, reluctance);
        }
    }
}

/* A switch that is avoided keeps one link, for the manager. A second means that data needs it. */
bool zf_member_is_needed(const struct zf_member *member)
{
    unsigned links = 0;

    for (size_t i = 0; zf_member_carries_transit(member) && i < member->port_count; i++)
        links += zf_link_usable(member->ports[i]);
    return links > 1;
}

/* Holds every link that works, and returns which were held, by port. */
static bool *hold_all(struct zf_manager *manager)
{
    bool *before = NULL;
    size_t count = 0;

    manager->watch.avoiding = false;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        manager->watch.avoiding |=
            is_avoided(member) || (member->parts[ZF_PART_SWITCH] && member->state == ZF_CSTATE_DLP);
        for (size_t j = 0; j < member->port_count; j++) {
            struct zf_member_port *port = member->ports[j];

            *ZF_APPEND(before, count) = port->watch.held;
            port->watch.held = zf_link_works(port);
            manager->watch.avoiding |= port->watch.damped;
        }
    }
    return before;
}

bool zf_holds_review(struct zf_manager *manager)
{
    if (!manager->watch.avoiding)
        return false;

    uint32_t *islands = zf_alloc(manager->members.count, sizeof(*islands));
    bool *before = hold_all(manager);
    bool changed = false;

    for (uint32_t i = 0; i < manager->members.count; i++)
        islands[i] = i;
    for (unsigned across = 0; across <= zf_has_subnets(manager); across++)
        for (unsigned pass = 0; pass < 2 * RELUCTANCES; pass++)
            consider_all(manager, islands, across, pass < RELUCTANCES, pass % RELUCTANCES);
    for (size_t i = 0, at = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->state == ZF_CSTATE_DLP && zf_member_is_needed(member))
            zf_member_schedule(member, ZF_JOB_SURVEY);
        for (size_t j = 0; before && j < member->port_count; j++, at++) {
            changed |= member->ports[j]->watch.held != before[at];
            manager->graph_shrank |= member->ports[j]->watch.held && !before[at];
        }
    }
    free(islands);
    free(before);
    return changed;
}

void zf_holds_touch(struct zf_manager *manager)
{
    manager->watch.avoiding = true;
    zf_episode_open(manager);
    zf_graph_touch(manager);
}
