/*
 * A new policy for a manager that runs. Members and regions that it names again keep all that they
 * have. A member that it no longer names is still routed to while it is there, since its node may
 * not have the new file yet. Once it has gone, nothing is kept of it but its CID.
 */
#include <stdlib.h>

#include "base/text.h"
#include "control/manager/cids.h"
#include "control/manager/graph.h"
#include "control/manager/listing.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/probe.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"
#include "control/manager/tables.h"

static bool is_named(const struct zf_member *member)
{
    return member->index < member->manager->policy.component_count;
}

/* The member that a component of another policy is, or NULL. It may be a stranger. */
static struct zf_member *find_member(const struct zf_manager *manager,
                                     const struct zf_policy_component *component)
{
    if (!component->external)
        return zf_member_by_serial(manager, component->serial);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->external && member->managed == component->managed &&
            strcmp(member->name, component->name) == 0)
            return member;
    }
    return NULL;
}

/* By the component's index in `next`. */
static struct zf_member **find_members(const struct zf_manager *manager,
                                       const struct zf_policy *next)
{
    struct zf_member **found = zf_alloc(next->component_count, sizeof(struct zf_member *));

    for (uint32_t i = 0; i < next->component_count; i++)
        found[i] = find_member(manager, &next->components[i]);
    return found;
}

static bool check_pin(const struct zf_manager *manager, const struct zf_policy_component *component,
                      const struct zf_member *member, const bool *stays, struct zf_error *error)
{
    const struct zf_member *holder =
        zf_member_at(manager, zf_gcid(component->subnet, component->cid % ZF_CID_COUNT));

    if (member && is_named(member) && member->cid_fixed && component->cid != member->cid)
        return zf_fail(error,
                       "%s has CID %u, and keeps it while it runs; write 'cid: %u', or remove "
                       "it with one apply and add it with the next",
                       member->name, member->cid, member->cid);
    if (holder && holder != member && stays[holder->index] && is_named(holder) && holder->cid_fixed)
        return zf_fail(error, "%s cannot have CID %u, which %s is using; pin another, or none",
                       component->name, holder->cid, holder->name);
    return true;
}

static bool check_cids(const struct zf_manager *manager, const struct zf_policy *next,
                       struct zf_member **found, struct zf_error *error)
{
    bool *stays = zf_alloc(manager->members.count, sizeof(*stays));
    bool possible = true;

    for (uint32_t i = 0; i < next->component_count; i++)
        if (found[i])
            stays[found[i]->index] = true;
    for (uint32_t i = 0; possible && i < next->component_count; i++)
        if (next->components[i].has_cid)
            possible = check_pin(manager, &next->components[i], found[i], stays, error);
    free(stays);
    return possible;
}

/* The region that `region` of another policy continues, or NULL. */
static const struct zf_region *predecessor(const struct zf_manager *manager,
                                           const struct zf_policy_region *region,
                                           struct zf_member **found)
{
    const struct zf_region *former = zf_region_by_name(manager, region->name);

    return former && former->memory == found[region->memory] ? former : NULL;
}

static bool check_site(const struct zf_member *memory, const struct zf_policy_region *region,
                       const struct zf_site *site, struct zf_error *error)
{
    uint64_t media = zf_core_get(memory, ZF_CORE_MaxData);

    if (site->room)
        return zf_fail(error,
                       "region %s cannot grow past %s, where the next begins in %s, and regions do "
                       "not move; add the larger one under another name",
                       region->name, zf_size_text(site->room).text, memory->name);
    if (media && site->offset + site->size - 1 > media)
        return zf_fail(error,
                       "%s has no %s in one piece for region %s, and regions do not move; make it "
                       "smaller, or remove a neighbour of a gap",
                       memory->name, zf_size_text(site->size).text, region->name);
    return true;
}

/* Only a new region may take the place of one that the file lacks. */
static bool check_growth(const struct zf_member *memory, const struct zf_policy_region *region,
                         const struct zf_site *site, struct zf_error *error)
{
    const struct zf_remnant *remnant =
        site->chosen ? zf_remnant_in_the_way(memory, region->name, site->offset, site->size) : NULL;

    return !remnant ||
           zf_fail(error,
                   "region %s cannot grow into region %s, which %s holds though the file lacks it; "
                   "to erase %s, add it with one apply and remove it with the next",
                   region->name, remnant->name, memory->name, remnant->name);
}

static struct zf_site site_for(const struct zf_member *memory,
                               const struct zf_policy_region *region,
                               const struct zf_region *former)
{
    const struct zf_remnant *remnant = zf_remnant_named(memory, region->name);

    if (remnant)
        return (struct zf_site){remnant->offset, ZF_MAX(remnant->size, region->size), true};
    return (struct zf_site){former ? former->media_offset : 0, region->size,
                            former && former->sited};
}

static bool check_media(const struct zf_manager *manager, const struct zf_policy *next,
                        struct zf_member **found, uint32_t memory, struct zf_error *error)
{
    struct zf_site *sites = NULL;
    size_t count = 0;
    bool fits = true;

    for (uint32_t i = 0; i < next->region_count; i++) {
        const struct zf_policy_region *region = &next->regions[i];

        if (region->memory != memory)
            continue;

        struct zf_site site = site_for(found[memory], region, predecessor(manager, region, found));
        *ZF_APPEND(sites, count) = site;
        fits = fits && check_growth(found[memory], region, &site, error);
    }
    zf_sites_choose(sites, count);
    for (uint32_t i = 0, at = 0; fits && at < count; i++)
        if (next->regions[i].memory == memory)
            fits = check_site(found[memory], &next->regions[i], &sites[at++], error);
    free(sites);
    return fits;
}

bool zf_manager_check_policy(const struct zf_manager *manager, const struct zf_policy *next,
                             struct zf_error *error)
{
    struct zf_member **found = find_members(manager, next);
    bool possible =
        check_cids(manager, next, found, error) && zf_groups_check_policy(manager, next, error);

    for (uint32_t i = 0; possible && i < next->component_count; i++)
        if (found[i] && (found[i]->served.count || found[i]->remnant_count) &&
            found[i]->phase == ZF_UP && !zf_member_is_router(found[i]))
            possible = check_media(manager, next, found, i, error);
    free(found);
    return possible;
}

static void number_members(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->index = i;
}

/* The policy's members come first, under their indices. */
static void arrange_members(struct zf_manager *manager, const struct zf_policy *next)
{
    struct zf_member **found = find_members(manager, next);
    struct zf_member_list arranged = {0};

    for (size_t i = 0; i < manager->policy.component_count; i++)
        manager->members.items[i]->departed = true;
    for (uint32_t i = 0; i < next->component_count; i++) {
        struct zf_member *member = found[i] ? found[i] : zf_member_add(manager, NULL);

        zf_member_identify(member, &next->components[i]);
        member->departed = false;
        member->index = ZF_POLICY_NONE;
        *ZF_APPEND(arranged.items, arranged.count) = member;
    }
    for (size_t i = 0; i < manager->members.count; i++)
        if (manager->members.items[i]->index != ZF_POLICY_NONE)
            *ZF_APPEND(arranged.items, arranged.count) = manager->members.items[i];
    free(manager->members.items);
    free(found);
    manager->members = arranged;
    number_members(manager);
}

/* What is behind an interface has to be judged again once the policy puts an external there. */
static void attach_externals(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++)
        manager->members.items[i]->attached.count = 0;
    zf_members_attach(manager);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *host = manager->members.items[i];

        for (size_t j = 0; host->attached.count && j < host->iface_count; j++) {
            struct zf_member_port *port = host->ports[j];
            const struct zf_member *external = zf_port_external(port);

            if (!external || (port->peer && port->peer->owner == external))
                continue;
            zf_link_break(port);
            zf_port_forget(port);
            zf_port_doubt(port);
        }
    }
}

/* What the last policy gave a member. */
struct holdings {
    struct zf_windows served;
    struct zf_windows granted;
    struct zf_member_list partners;
};

static struct holdings take_holdings(struct zf_member *member)
{
    struct holdings held = {member->served, member->granted, member->partners};

    member->served.items = member->granted.items = NULL;
    member->served.count = member->granted.count = 0;
    member->partners = (struct zf_member_list){0};
    return held;
}

static struct zf_region *successor(const struct zf_manager *manager, const struct zf_region *former)
{
    struct zf_region *region = zf_region_by_name(manager, former->policy->name);

    return region && region->memory == former->memory ? region : NULL;
}

static bool pins_another(uint32_t pinned, uint32_t key)
{
    return pinned && pinned != key;
}

/*
 * Erases what a region gives up: all of it if `size` is 0. One that is resized becomes a remnant
 * until it has new pages, so that the directory shows its bytes all the while.
 */
static void resize_site(const struct zf_region *former, uint64_t size)
{
    struct zf_member *memory = former->memory;
    struct zf_remnant *remnant = zf_remnant_named(memory, former->policy->name);

    if (!remnant && former->sited)
        remnant = zf_remnant_add(memory, former->policy->name, former->media_offset,
                                 former->policy->size);
    if (!remnant)
        return;
    /* What lies beyond the former size is a later file's, and was never this one's to give up. */
    if (size < remnant->size && (!size || remnant->size <= former->policy->size)) {
        zf_media_discard(memory, remnant->offset + size, remnant->size - size);
        remnant->size = size;
    }
    if (size)
        zf_remnant_list(memory, remnant);
    else
        zf_remnant_drop(memory, remnant);
}

/* Returns whether its memory has work to do. */
static bool carry_region(struct zf_manager *manager, struct zf_region *former,
                         const struct zf_policy *former_policy)
{
    struct zf_region *region = successor(manager, former);
    uint64_t size = former->policy->size;

    if (!region || region->policy->size != size)
        resize_site(former, region ? region->policy->size : 0);
    if (!region)
        return true;

    const struct zf_policy_region *policy = region->policy;
    bool rekeyed = former->keyed && (pins_another(policy->ro_rkey, former->ro_rkey) ||
                                     pins_another(policy->rw_rkey, former->rw_rkey));
    *region = *former;
    former->error = NULL;
    region->policy = policy;
    zf_region_review_keys(manager, region, former, former_policy);
    if (region->keyed) {
        zf_region_key_choose(manager, region, region->ro_rkey, 0);
        zf_region_key_choose(manager, region, region->rw_rkey, 0);
    }
    region->keyed &= !rekeyed;
    region->may_have_keys |= rekeyed;
    region->known &= policy->size == size;
    region->mapped &= region->known && !rekeyed;
    return !region->mapped;
}

/* A region that is resized keeps its slot in the memory's directory. */
static void withdraw(struct zf_member *member, const struct zf_windows *windows,
                     struct zf_window old, const struct zf_region *former)
{
    struct zf_remnant *remnant =
        windows == &member->served ? zf_remnant_named(member, former->policy->name) : NULL;

    if (remnant && !remnant->has_slot && old.has_slot) {
        remnant->has_slot = true;
        remnant->slot = old.slot;
        zf_remnant_list(member, remnant);
        old.has_slot = false;
    }
    zf_window_withdraw(member, windows, &old);
}

/* Returns whether they differ from those that it had. */
static bool carry_windows(struct zf_member *member, struct zf_windows *windows,
                          const struct zf_windows *had, const struct zf_region *formers)
{
    bool differ = windows->count != had->count;

    for (const struct zf_window *old = had->items; had->count && old < had->items + had->count;
         old++) {
        struct zf_window *window = zf_window_on(member->manager, windows,
                                                successor(member->manager, &formers[old->region]));
        struct zf_window kept = *old;

        if (!window || window->size != old->size) {
            withdraw(member, windows, *old, &formers[old->region]);
            differ = true;
            continue;
        }
        /* A job that is under way knows windows by their order. */
        differ |= window->writable != old->writable || window - windows->items != old - had->items;
        kept.region = window->region;
        kept.writable = window->writable;
        *window = kept;
    }
    return differ;
}

/* A job that is under way begins again, once what it has sent is answered. */
static void redo(struct zf_member *member, enum zf_job_id job)
{
    if (member->next_step && member->job == job)
        member->next_step = NULL;
    zf_member_schedule(member, job);
}

/* Which of the member's own rows leads to the other: its SSDT's come first, then its MSDT's. */
static size_t row_for(const struct zf_member *member, const struct zf_member *other)
{
    return other->sid == member->sid ? other->cid : ZF_CID_COUNT + other->subnet->index;
}

/* The plan sets an endpoint's rows for its partners and the managers, but clears no others. */
static void drop_partners(struct zf_member *member, const struct zf_member_list *had)
{
    const struct zf_manager *manager = member->manager;
    bool *stays = zf_alloc(ZF_CID_COUNT + manager->subnets.count, sizeof(*stays));

    stays[row_for(member, manager->self)] = true;
    if (zf_rival(manager))
        stays[row_for(member, zf_rival(manager))] = true;
    for (size_t i = 0; i < member->partners.count; i++)
        stays[row_for(member, member->partners.items[i])] |= member->partners.items[i]->has_cid;
    for (size_t i = 0; i < had->count; i++)
        if (had->items[i]->cid_fixed && !stays[row_for(member, had->items[i])])
            zf_ssdt_set(member, zf_member_gcid(had->items[i]), &(struct zf_hops){0});
    free(stays);
}

/* A route may have to stay, as one to a whole subnet does, but a tenant's key need not. */
static void close_to_former_partners(struct zf_member *member, const struct zf_member_list *had)
{
    if (!member->manager->policy.partition_count || !member->claimed)
        return;

    bool *stays = zf_alloc(member->manager->members.count, sizeof(*stays));
    for (size_t i = 0; i < member->partners.count; i++)
        stays[member->partners.items[i]->index] = true;
    for (size_t i = 0; i < had->count; i++)
        if (had->items[i]->cid_fixed && !stays[had->items[i]->index] &&
            !zf_member_is_manager(had->items[i]))
            zf_ssap_close(member, zf_member_gcid(had->items[i]));
    free(stays);
}

static void carry_holdings(struct zf_member *member, struct holdings *held,
                           const struct zf_region *formers)
{
    if (carry_windows(member, &member->served, &held->served, formers) || !member->served.recovered)
        redo(member, ZF_JOB_SERVE);
    if (carry_windows(member, &member->granted, &held->granted, formers))
        redo(member, ZF_JOB_REACH);
    if (held->partners.count)
        close_to_former_partners(member, &held->partners);
    if (held->partners.count && !zf_member_is_manager(member))
        drop_partners(member, &held->partners);
    free(held->served.items);
    free(held->granted.items);
    free(held->partners.items);
}

void zf_manager_update(struct zf_manager *manager, const struct zf_policy *next)
{
    const struct zf_policy former_policy = manager->policy;
    uint32_t former_count = former_policy.region_count;

    arrange_members(manager, next);
    manager->policy = *next;
    zf_cids_update(manager);
    attach_externals(manager);
    zf_tenancy_follow_policy(manager, &former_policy);
    zf_groups_follow_policy(manager);

    struct holdings *held = zf_alloc(manager->members.count, sizeof(*held));
    struct zf_region *formers = zf_regions_detach(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        held[i] = take_holdings(manager->members.items[i]);
    zf_regions_init(manager);
    for (uint32_t i = 0; i < next->region_count; i++)
        manager->regions[i].added = manager->regions[i].memory->served.recovered;
    for (uint32_t i = 0; i < former_count; i++)
        if (carry_region(manager, &formers[i], &former_policy))
            redo(formers[i].memory, ZF_JOB_SERVE);
    for (size_t i = 0; i < manager->members.count; i++)
        carry_holdings(manager->members.items[i], &held[i], formers);
    zf_regions_free(formers, former_count);
    free(held);

    zf_admissions_review(manager);
    zf_tenancy_refresh(manager);

    /* As after a loss, routes are planned before anything is sent. */
    manager->graph_shrank = true;
    zf_graph_touch(manager);
    zf_members_reap(manager);
}

void zf_members_reap(struct zf_manager *manager)
{
    bool settled = zf_manager_settled(manager);
    size_t kept = manager->policy.component_count;

    for (size_t i = kept; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->departed && member->phase == ZF_ABSENT &&
            member != manager->watch.power.member && (!member->cid_fixed || settled)) {
            zf_cids_retire(member);
            zf_member_free(member);
        } else {
            member->index = kept;
            manager->members.items[kept++] = member;
        }
    }
    manager->members.count = kept;
}
