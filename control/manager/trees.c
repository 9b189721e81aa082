/*
 * Each group's tree: the shortest ways from its first member to the others, where links that carry
 * the group already count as nothing. What works is therefore kept, and a new member or a part that
 * was cut off is joined by the fewest links. Where no way for data joins all the members, each part
 * has a tree of its own.
 */
#include <stdlib.h>

#include "base/compare.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/routers.h"

/* Each is true while it equals the search's `mark`. */
struct visit {
    uint32_t is_member;
    uint32_t is_reached;
    uint32_t is_on_tree;
    struct zf_member *root;          /* of its part */
    struct zf_member_port *way_back; /* its own end of the link by which it was reached */
};

struct port_list {
    struct zf_member_port **items;
    size_t count;
};

struct search {
    struct visit *visits; /* by member */
    uint32_t mark;
    unsigned mgid;
    size_t missing;
    struct zf_member *root;
    /* The far ends of links that are yet to be followed. */
    struct port_list in_use;
    struct port_list fresh;
    size_t fresh_taken;
};

static bool can_carry(const struct zf_member *member)
{
    return zf_member_carries_transit(member) &&
           zf_mcprt_address(member->parts[ZF_PART_SWITCH]->bytes);
}

static bool carries_now(const struct search *search, const struct zf_member_port *port)
{
    return port->owner->groups &&
           zf_group_tables_list(&port->owner->groups->held, search->mgid, port->number);
}

static bool leads_on(const struct search *search, const struct zf_member_port *port)
{
    if (!zf_link_usable(port) || zf_link_is_inner(port))
        return false;

    const struct visit *far = &search->visits[port->peer->owner->index];
    return far->is_reached != search->mark &&
           (far->is_member == search->mark || can_carry(port->peer->owner));
}

static void offer(struct search *search, const struct zf_member_port *port)
{
    bool in_use = carries_now(search, port) || carries_now(search, port->peer);
    struct port_list *list = in_use ? &search->in_use : &search->fresh;

    *ZF_APPEND(list->items, list->count) = port->peer;
}

static void reach(struct search *search, struct zf_member *member, struct zf_member_port *way_back)
{
    struct visit *visit = &search->visits[member->index];

    visit->is_reached = search->mark;
    visit->root = search->root;
    visit->way_back = way_back;
    search->missing -= visit->is_member == search->mark;
    for (size_t i = 0; can_carry(member) && i < member->iface_count; i++)
        if (leads_on(search, member->ports[i]))
            offer(search, member->ports[i]);
}

/* A root that passes nothing on has one link: to a carrier if it can, and the one that it has. */
static void leave_root(struct search *search, const struct zf_member *root)
{
    const struct zf_member_port *best = NULL;
    int best_score = -1;

    for (size_t i = 0; i < root->port_count; i++) {
        const struct zf_member_port *port = root->ports[i];
        int score = leads_on(search, port)
                        ? 2 * can_carry(port->peer->owner) + carries_now(search, port)
                        : -1;

        if (score > best_score) {
            best = port;
            best_score = score;
        }
    }
    if (best)
        offer(search, best);
}

static struct zf_member_port *next_arrival(struct search *search)
{
    if (search->in_use.count)
        return search->in_use.items[--search->in_use.count];
    return search->fresh_taken < search->fresh.count ? search->fresh.items[search->fresh_taken++]
                                                     : NULL;
}

/* Returns how many of the group's members it found. */
static size_t explore(struct search *search, struct zf_member *root)
{
    size_t missing = search->missing;

    search->root = root;
    search->in_use.count = search->fresh.count = search->fresh_taken = 0;
    reach(search, root, NULL);
    if (!can_carry(root))
        leave_root(search, root);
    for (struct zf_member_port *port; search->missing && (port = next_arrival(search));)
        if (search->visits[port->owner->index].is_reached != search->mark)
            reach(search, port->owner, port);
    return missing - search->missing;
}

static void want(const struct zf_member_port *port, unsigned mgid)
{
    struct zf_group_tables *wanted = &zf_member_groups(port->owner)->wanted;

    *ZF_APPEND(wanted->words, wanted->word_count) =
        (struct zf_mcprt_word){zf_mcprt_index(mgid, port->number), zf_mcprt_bit(port->number)};
}

static void want_way_back(struct search *search, const struct zf_member *member)
{
    struct visit *visit = &search->visits[member->index];

    while (visit->way_back && visit->is_on_tree != search->mark) {
        visit->is_on_tree = search->mark;
        want(visit->way_back, search->mgid);
        want(visit->way_back->peer, search->mgid);
        visit = &search->visits[visit->way_back->peer->owner->index];
    }
}

static void plan_tree(struct search *search, struct zf_group *group)
{
    const struct zf_member *main_root = NULL;
    size_t most = 0;

    search->mark++;
    search->mgid = group->mgid;
    search->missing = 0;
    for (size_t i = 0; i < group->member_count; i++) {
        struct zf_member *member = group->members[i].member;

        if (member->phase != ZF_UP || member->tenancy.quarantined)
            continue;
        search->visits[member->index].is_member = search->mark;
        search->missing++;
    }
    for (size_t i = 0; i < group->member_count; i++) {
        struct zf_group_member *seat = &group->members[i];
        const struct visit *visit = &search->visits[seat->member->index];

        seat->reached = visit->is_member == search->mark;
        if (!seat->reached)
            continue;

        size_t found = visit->is_reached == search->mark ? 0 : explore(search, seat->member);
        if (found > most) {
            most = found;
            main_root = seat->member;
        }
        want_way_back(search, seat->member);
    }
    for (size_t i = 0; i < group->member_count; i++)
        group->members[i].reached &=
            search->visits[group->members[i].member->index].root == main_root;
}

static int compare_words(const void *left, const void *right)
{
    const struct zf_mcprt_word *a = left, *b = right;

    return ZF_COMPARE(a->index, b->index);
}

static void merge_words(struct zf_group_tables *tables)
{
    size_t kept = 0;

    if (tables->word_count)
        qsort(tables->words, tables->word_count, sizeof(*tables->words), compare_words);
    for (size_t i = 0; i < tables->word_count; i++) {
        if (kept && tables->words[kept - 1].index == tables->words[i].index)
            tables->words[kept - 1].bits |= tables->words[i].bits;
        else
            tables->words[kept++] = tables->words[i];
    }
    tables->word_count = kept;
}

/* `seat` is NULL on a manager's bridge that is to record a group without being in it. */
static void want_listing(struct zf_member *member, const struct zf_group *group,
                         const struct zf_group_member *seat)
{
    struct zf_group_tables *wanted = &zf_member_groups(member)->wanted;
    struct zf_group_listing listing = {group->mgid, {.created = group->created}};

    memcpy(listing.entry.name, group->name, sizeof(group->name));
    memcpy(listing.entry.partition, group->partition, sizeof(group->partition));
    if (seat) {
        listing.entry.ifaces = zf_group_tables_word(wanted, zf_mcprt_index(group->mgid, 0));
        listing.entry.akey = group->akey;
        listing.entry.member = true;
        listing.entry.global = zf_has_subnets(member->manager);
        listing.entry.joined = seat->joined;
    }
    *ZF_APPEND(wanted->listings, wanted->listing_count) = listing;
}

/* The managers' bridges record every group, since one may have no bridge in it. */
static void want_listings(struct zf_manager *manager, const struct zf_group *group)
{
    struct zf_member *keepers[] = {manager->self, zf_rival(manager)};

    for (size_t i = 0; i < group->member_count; i++)
        want_listing(group->members[i].member, group, &group->members[i]);
    for (size_t i = 0; i < ZF_COUNT(keepers); i++)
        if (keepers[i] && !zf_group_member_find(group, keepers[i]))
            want_listing(keepers[i], group, NULL);
}

/* An endpoint needs its integrated switch only for a group that it has two links for. */
static void drop_leaf_words(struct zf_group_tables *tables)
{
    size_t kept = 0;

    for (size_t i = 0; i < tables->word_count; i++)
        if (__builtin_popcount(tables->words[i].bits) > 1)
            tables->words[kept++] = tables->words[i];
    tables->word_count = kept;
}

void zf_trees_plan(struct zf_manager *manager)
{
    const struct zf_member_list *members = &manager->members;
    struct search search = {zf_alloc(members->count, sizeof(struct visit))};
    struct zf_group *by_mgid[ZF_MGID_COUNT] = {0};

    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->groups)
            zf_group_tables_clear(&members->items[i]->groups->wanted);
    for (size_t i = 0; i < manager->multicast->group_count; i++) {
        struct zf_group *group = &manager->multicast->groups[i];

        by_mgid[group->mgid] = group;
        plan_tree(&search, group);
    }
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->groups)
            merge_words(&members->items[i]->groups->wanted);
    for (unsigned mgid = 0; mgid < ZF_MGID_COUNT; mgid++)
        if (by_mgid[mgid])
            want_listings(manager, by_mgid[mgid]);
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->groups && !zf_member_is_switch(members->items[i]))
            drop_leaf_words(&members->items[i]->groups->wanted);
    free(search.visits);
    free(search.in_use.items);
    free(search.fresh.items);
}
