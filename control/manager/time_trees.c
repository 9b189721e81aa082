/*
 * Two trees for each time domain: one from its grandmaster, and one from its alternate that avoids
 * the grandmaster. A member knows its parent in both, so it needs no manager to change over.
 *
 * The trees depend only on the graph, so a manager that takes over finds nothing to rewrite.
 */
#include <stdlib.h>

#include "base/log.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/timekeeping.h"

#define NO_GTC UINT32_MAX

enum tree {
    MAIN,
    SPARE,
    TREES,
};

/* A member's place in the domain that is being planned. */
struct place {
    uint32_t depth[TREES]; /* counts from 1; 0 where the tree does not reach */
    struct zf_member_port *uplink[TREES];
    bool needed;
    bool responds;
};

struct plan {
    struct zf_manager *manager;
    const struct zf_policy_time_domain *domain;
    uint32_t bit; /* of the domain */
    uint32_t gtc;
    struct zf_member *grandmaster;
    struct zf_member *alternate; /* or NULL */
    struct zf_member *roots[TREES];
    struct place *places;
    struct zf_member **queues[2]; /* each has room for all members */
    char **troubles;              /* by member, over all domains */
};

static struct place *place_of(const struct plan *plan, const struct zf_member *member)
{
    return &plan->places[member->index];
}

static bool is_listed(const struct plan *plan, const struct zf_member *member)
{
    return zf_time_domains_of(member) & plan->bit;
}

static bool supports(const struct zf_member *member, zf_control_field role)
{
    return zf_field_get(member->time->slots[0].bytes, role);
}

static bool has_source(const struct plan *plan, const struct zf_member *member)
{
    return member == plan->grandmaster || member == plan->alternate;
}

static bool has_duty(const struct zf_member *member, const struct zf_policy_time_domain *domain)
{
    for (unsigned i = 0; i < member->time->duty_count; i++)
        if (member->time->duties[i].domain == domain)
            return true;
    return false;
}

/* Structures are kept back for the later domains that list it, and the first for its own. */
static bool has_room(const struct plan *plan, const struct zf_member *member)
{
    uint32_t listed = zf_time_domains_of(member);
    uint32_t later = listed & ~(plan->bit | (plan->bit - 1));
    unsigned kept = is_listed(plan, member) ? 0 : __builtin_popcount(later);

    if (listed & (plan->bit - 1))
        kept += !has_duty(member, &plan->manager->policy.time_domains[__builtin_ctz(listed)]);
    return member->time->duty_count + kept < member->time->slot_count;
}

/* What keeps a member that has been read from any part in the domain, or NULL. */
static const char *handicap(const struct plan *plan, const struct zf_member *member)
{
    if (!member->time->slot_count)
        return "it has no Precision Time structure";
    if (!has_room(plan, member))
        return "its Precision Time structures are all taken by other domains";
    if (has_source(plan, member) &&
        !(supports(member, ZF_PT_PTCAP1_PTGTCSup) && supports(member, ZF_PT_PTCAP1_PTRspSup)))
        return "its PTCAP1 says that it cannot be a grandmaster";
    if (member != plan->grandmaster && !supports(member, ZF_PT_PTCAP1_PTReqSup))
        return "its PTCAP1 says that it cannot request the time";
    if (plan->domain->picoseconds && !supports(member, ZF_PT_PTCAP1_CompPTGranUnit))
        return "it counts in ns, and the domain's 'granularity' is ps";
    return NULL;
}

static bool takes_part(const struct plan *plan, const struct zf_member *member)
{
    return member && zf_time_of(member) && !handicap(plan, member) && !member->tenancy.quarantined;
}

/* Time goes only through what routes go through, so no tenant stands between others and theirs. */
static bool passes_on(const struct zf_member *member)
{
    return zf_member_explores(member) && member->state == ZF_CSTATE_UP &&
           supports(member, ZF_PT_PTCAP1_PTRspSup);
}

/* Breadth first, but through an endpoint only to what no switch leads to. */
static void grow(struct plan *plan, enum tree tree)
{
    size_t heads[2] = {0}, tails[2] = {1};

    if (!plan->roots[tree])
        return;
    plan->queues[0][0] = plan->roots[tree];
    place_of(plan, plan->roots[tree])->depth[tree] = 1;
    while (heads[0] < tails[0] || heads[1] < tails[1]) {
        unsigned from = heads[0] == tails[0];
        const struct zf_member *parent = plan->queues[from][heads[from]++];

        for (size_t i = 0; i < parent->iface_count; i++) {
            const struct zf_member_port *port = parent->ports[i];
            struct zf_member *child = zf_link_usable(port) ? port->peer->owner : NULL;

            if (!child || place_of(plan, child)->depth[tree] || child == plan->roots[MAIN] ||
                !takes_part(plan, child))
                continue;
            place_of(plan, child)->depth[tree] = place_of(plan, parent)->depth[tree] + 1;
            place_of(plan, child)->uplink[tree] = port->peer;

            unsigned to = !zf_member_is_switch(child);
            if (passes_on(child))
                plan->queues[to][tails[to]++] = child;
        }
    }
}

static bool keeps_its_time(const struct plan *plan, const struct zf_member *member)
{
    for (unsigned i = 0; i < member->time->slot_count; i++)
        if (zf_time_slot_keeps(&member->time->slots[i], plan->domain, plan->gtc))
            return true;
    return false;
}

static bool misses_a_member(const struct plan *plan)
{
    const struct zf_member_list *members = &plan->manager->members;

    for (size_t i = 0; i < members->count; i++)
        if (is_listed(plan, members->items[i]) && !zf_time_of(members->items[i]))
            return true;
    return false;
}

/*
 * The listed, and all above them. A clock that was stopped would step when it is next wanted, so
 * none is while the grandmaster is away, and no switch's while a member is.
 */
static void mark_needed(struct plan *plan)
{
    const struct zf_member_list *members = &plan->manager->members;
    struct zf_member **stack = plan->queues[0];
    bool incomplete = misses_a_member(plan);
    size_t count = 0;

    for (size_t i = 0; i < members->count; i++) {
        struct zf_member *member = members->items[i];
        bool stays =
            plan->roots[MAIN] != plan->grandmaster || (incomplete && zf_member_is_switch(member));

        plan->places[i].needed =
            zf_time_of(member) && !handicap(plan, member) &&
            (is_listed(plan, member) || (stays && keeps_its_time(plan, member)));
        if (plan->places[i].needed)
            stack[count++] = member;
    }
    while (count) {
        const struct place *place = place_of(plan, stack[--count]);

        for (enum tree tree = MAIN; tree < TREES; tree++) {
            struct zf_member *parent =
                place->uplink[tree] ? place->uplink[tree]->peer->owner : NULL;

            if (parent && !place_of(plan, parent)->needed) {
                place_of(plan, parent)->needed = true;
                stack[count++] = parent;
            }
        }
    }
}

/* Another link to a neighbour that is nearer the grandmaster, and so cannot depend on `member`. */
static struct zf_member_port *find_bypass(const struct plan *plan, const struct zf_member *member)
{
    const struct place *own = place_of(plan, member);

    for (size_t i = 0; i < member->iface_count; i++) {
        struct zf_member_port *port = member->ports[i];

        if (port == own->uplink[MAIN] || !zf_link_usable(port))
            continue;

        const struct zf_member *peer = port->peer->owner;
        const struct place *place = place_of(plan, peer);
        if (place->needed && place->depth[MAIN] && place->depth[MAIN] < own->depth[MAIN] &&
            (peer == plan->roots[MAIN] || (passes_on(peer) && zf_member_is_switch(peer))))
            return port;
    }
    return NULL;
}

/* `port` may be NULL. */
static struct zf_time_responder ask_through(struct plan *plan, struct zf_member_port *port)
{
    if (!port)
        return (struct zf_time_responder){.iface = ZF_PT_NO_IFACE};

    const struct zf_member *peer = port->peer->owner;
    port->carries_time = port->peer->carries_time = true;
    place_of(plan, peer)->responds = true;
    return (struct zf_time_responder){port->number, peer->cid, peer->sid};
}

/* One that neither tree reaches keeps its role with no responder, and so holds over. */
static void give_duty(struct plan *plan, const struct zf_member *member)
{
    const struct place *place = place_of(plan, member);
    struct zf_member_port *primary = place->uplink[place->depth[MAIN] ? MAIN : SPARE];
    struct zf_member_port *second = place->uplink[SPARE];

    if (!second || second == primary)
        second = find_bypass(plan, member);
    member->time->duties[member->time->duty_count++] = (struct zf_time_duty){
        .domain = plan->domain,
        .gtc = plan->gtc,
        .requests = member != plan->grandmaster,
        .has_source = has_source(plan, member),
        .picoseconds = plan->domain->picoseconds,
        .interval = plan->domain->interval,
        .primary = ask_through(plan, primary),
        .alternate = ask_through(plan, second),
    };
}

/* A switch is a boundary component even while no one asks it. */
static void give_duties(struct plan *plan)
{
    const struct zf_member_list *members = &plan->manager->members;

    for (size_t i = 0; i < members->count; i++)
        if (plan->places[i].needed)
            give_duty(plan, members->items[i]);
    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member *member = members->items[i];

        if (plan->places[i].needed)
            member->time->duties[member->time->duty_count - 1].responds =
                plan->places[i].responds || has_source(plan, member) ||
                (zf_member_is_switch(member) && supports(member, ZF_PT_PTCAP1_PTRspSup));
    }
}

static bool names_a_domain(const struct zf_manager *manager, uint32_t gtc)
{
    for (uint32_t i = 0; i < manager->policy.time_domain_count; i++) {
        const struct zf_member *grandmaster =
            manager->members.items[manager->policy.time_domains[i].grandmaster];

        if (zf_member_has_lasting_cid(grandmaster) && zf_member_gcid(grandmaster) == gtc)
            return true;
    }
    return false;
}

/* Whether its clock runs, and is not known to be another domain's. */
static bool may_serve(const struct plan *plan, const struct zf_time_slot *slot)
{
    return zf_time_slot_runs(slot) && !names_a_domain(plan->manager, zf_time_slot_gtc(slot)) &&
           (!slot->domain[0] || strcmp(slot->domain, plan->domain->name) == 0);
}

/* The ID under which the alternate has a source, which it has in only one domain. */
static uint32_t gtc_at_alternate(const struct plan *plan)
{
    const struct zf_member_time *time = plan->alternate ? zf_time_of(plan->alternate) : NULL;

    for (unsigned i = 0; time && i < time->slot_count; i++) {
        const struct zf_time_slot *slot = &time->slots[i];

        if (zf_field_get(slot->bytes, ZF_PT_PTCTL_PTGTCEnb) && may_serve(plan, slot))
            return zf_time_slot_gtc(slot);
    }
    return plan->alternate && zf_member_has_lasting_cid(plan->alternate)
               ? zf_member_gcid(plan->alternate)
               : NO_GTC;
}

/* A manager that has never met the grandmaster goes on with the name that the members use. */
static uint32_t choose_gtc(const struct plan *plan)
{
    const struct zf_member_list *members = &plan->manager->members;

    if (zf_member_has_lasting_cid(plan->grandmaster))
        return zf_member_gcid(plan->grandmaster);
    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member_time *time = zf_time_of(members->items[i]);
        uint32_t listed = zf_time_domains_of(members->items[i]);

        if (!time || !time->slot_count || (listed & -listed) != plan->bit)
            continue;

        const struct zf_time_slot *own = &time->slots[0];
        if (may_serve(plan, own))
            return zf_time_slot_gtc(own);
    }
    return gtc_at_alternate(plan);
}

static const char *why_unserved(const struct plan *plan, const struct zf_member *member)
{
    const struct place *place = place_of(plan, member);

    if (handicap(plan, member))
        return handicap(plan, member);
    if (member->tenancy.quarantined)
        return "it is quarantined";
    if (place->depth[MAIN] || place->depth[SPARE] || !plan->roots[MAIN])
        return NULL;
    return "no chain of switches with a free Precision Time structure leads to it from the "
           "grandmaster";
}

static void note_troubles(const struct plan *plan)
{
    const struct zf_member_list *members = &plan->manager->members;

    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member *member = members->items[i];
        const char *why =
            zf_time_of(member) && is_listed(plan, member) ? why_unserved(plan, member) : NULL;

        if (why && !plan->troubles[i])
            plan->troubles[i] =
                zf_format("it takes no part in time domain %s: %s", plan->domain->name, why);
    }
}

/* `member` may be NULL. A domain that is left with no leader is one event, not one a member. */
static void note_leader(const struct plan *plan, const struct zf_member *member)
{
    struct zf_manager *manager = plan->manager;
    bool leads = member == plan->roots[MAIN];

    if (!member || !member->time || member->time->leads == leads)
        return;
    member->time->leads = leads;
    if (leads)
        zf_manager_record(manager, manager->now, member->name, "time-grandmaster",
                          "it leads time domain %s%s", plan->domain->name,
                          member == plan->alternate ? ", as its alternate" : "");
    else if (!plan->roots[MAIN])
        zf_manager_record(manager, manager->now, member->name, "time-no-grandmaster",
                          "time domain %s has lost it, and has no other grandmaster",
                          plan->domain->name);
}

static bool plan_domain(struct plan *plan, uint32_t index)
{
    const struct zf_member_list *members = &plan->manager->members;
    const struct zf_policy_time_domain *domain = &plan->manager->policy.time_domains[index];

    plan->domain = domain;
    plan->bit = 1U << index;
    plan->grandmaster = members->items[domain->grandmaster];
    plan->alternate =
        domain->alternate == ZF_POLICY_NONE ? NULL : members->items[domain->alternate];
    plan->gtc = choose_gtc(plan);

    struct zf_member *spare = takes_part(plan, plan->alternate) ? plan->alternate : NULL;
    bool as_planned = takes_part(plan, plan->grandmaster);
    plan->roots[MAIN] = as_planned ? plan->grandmaster : spare;
    plan->roots[SPARE] = as_planned ? spare : NULL;
    memset(plan->places, 0, members->count * sizeof(*plan->places));
    grow(plan, MAIN);
    grow(plan, SPARE);
    note_troubles(plan);
    note_leader(plan, plan->grandmaster);
    note_leader(plan, plan->alternate);
    if (plan->gtc == NO_GTC)
        return false;
    mark_needed(plan);
    give_duties(plan);
    return true;
}

static void report(struct zf_member *member, char *trouble)
{
    if (!zf_time_of(member) || !zf_text_replace(&member->time->trouble, trouble) || !trouble)
        return;
    zf_log(ZF_LOG_WARNING, "manager: %s: %s", member->name, trouble);
    zf_manager_record(member->manager, member->manager->now, member->name, "time-unserved", "%s",
                      trouble);
}

bool zf_time_trees_plan(struct zf_manager *manager)
{
    const struct zf_member_list *members = &manager->members;
    struct plan plan = {
        .manager = manager,
        .places = zf_alloc(members->count, sizeof(*plan.places)),
        .queues = {zf_alloc(members->count, sizeof(struct zf_member *)),
                   zf_alloc(members->count, sizeof(struct zf_member *))},
        .troubles = zf_alloc(members->count, sizeof(*plan.troubles)),
    };
    bool whole = true;

    for (size_t i = 0; i < members->count; i++) {
        const struct zf_member *member = members->items[i];

        if (member->time)
            member->time->duty_count = 0;
        for (size_t j = 0; j < member->port_count; j++)
            member->ports[j]->carries_time = false;
    }
    for (uint32_t i = 0; i < manager->policy.time_domain_count; i++)
        whole &= plan_domain(&plan, i);
    for (size_t i = 0; i < members->count; i++)
        report(members->items[i], plan.troubles[i]);
    free(plan.places);
    free(plan.queues[0]);
    free(plan.queues[1]);
    free(plan.troubles);
    return whole;
}
