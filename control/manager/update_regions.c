/* Carries regions, windows and partners over to a new policy, and withdraws those that it lacks. */
#include <stdlib.h>

#include "control/manager/listing.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"
#include "control/manager/routers.h"
#include "control/manager/seat_private.h"
#include "control/manager/tables.h"
#include "control/manager/update.h"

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

static struct zf_managed_region *successor(const struct zf_manager *manager,
                                           const struct zf_managed_region *former)
{
    return zf_share_in(zf_region_by_name(manager, former->policy->name), former->memory);
}

static bool pins_another(uint32_t pinned, uint32_t key)
{
    return pinned && pinned != key;
}

/*
 * Erases what a region gives up: all of it if `size` is 0. One that is resized becomes a remnant
 * until it has new pages, so that the directory shows its bytes all the while.
 */
static void resize_site(const struct zf_managed_region *former, uint64_t size)
{
    struct zf_member *memory = former->memory;
    struct zf_remnant *remnant = zf_remnant_named(memory, former->policy->name);

    if (!remnant && former->sited) {
        remnant = zf_remnant_add(memory, former->policy->name, former->media_offset,
                                 former->policy->size);
        remnant->stripes = former->policy->stripes;
        remnant->leased = former->policy->leased;
        remnant->lease = former->lease.record;
    }
    if (remnant)
        zf_remnant_cut(memory, remnant, former->policy->size, size);
}

/* The user is asked to confirm the loss of stored bytes only if the file says that they are. */
static bool may_erase(const struct zf_manager *manager, const struct zf_managed_region *former)
{
    const struct zf_member *memory = former->memory;

    if (memory->departed)
        return !former->policy->persistent && !zf_media_is_stored(memory);
    return manager->policy.components[memory->index].persistent || !zf_media_is_stored(memory);
}

/* One that stands by leaves it to the other, which may put new data there before a takeover. */
static bool must_cut_later(const struct zf_manager *manager, const struct zf_member *memory)
{
    bool in_charge = !manager->seat || !manager->seat->standing_by;

    return in_charge && !memory->served.recovered && !memory->departed &&
           !zf_member_is_router(memory);
}

/* A stored region gains or loses its 'lease' only when the user has given up what it holds. */
static void follow_lease(const struct zf_managed_region *former,
                         const struct zf_managed_region *region)
{
    struct zf_remnant *remnant = zf_remnant_named(former->memory, former->policy->name);

    if (remnant && remnant->leased != region->policy->leased &&
        former->policy->leased != region->policy->leased) {
        remnant->leased = region->policy->leased;
        zf_member_schedule(former->memory, ZF_JOB_SERVE);
    }
}

/* Returns whether its memory has work to do. */
static bool carry_region(struct zf_manager *manager, struct zf_managed_region *former,
                         const struct zf_policy *former_policy)
{
    struct zf_managed_region *region = successor(manager, former);
    uint64_t size = former->policy->size;
    uint64_t next_size = region ? region->policy->size : 0;

    if (next_size != size)
        resize_site(former, may_erase(manager, former) ? next_size : size);
    if (next_size < size && must_cut_later(manager, former->memory))
        zf_region_cut_later(former, manager->policy.components[former->memory->index].persistent);
    if (!region)
        return true;
    follow_lease(former, region);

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
    return !region->mapped || policy->leased != former->policy->leased;
}

/* A region that is resized keeps its slot in the memory's directory. */
static void withdraw(struct zf_member *member, const struct zf_windows *windows,
                     struct zf_window old, const struct zf_managed_region *former)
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
                          const struct zf_windows *had, const struct zf_managed_region *formers)
{
    bool differ = windows->count != had->count;

    for (const struct zf_window *old = had->items; had->count && old < had->items + had->count;
         old++) {
        struct zf_window *window = zf_window_on(member->manager, windows,
                                                successor(member->manager, &formers[old->region]));
        struct zf_window kept = *old;

        if (!window || window->size != old->size || window->stripe_shift != old->stripe_shift) {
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
                           const struct zf_managed_region *formers)
{
    if (carry_windows(member, &member->served, &held->served, formers) || !member->served.recovered)
        zf_job_restart(member, ZF_JOB_SERVE);
    if (carry_windows(member, &member->granted, &held->granted, formers))
        zf_job_restart(member, ZF_JOB_REACH);
    if (held->partners.count)
        close_to_former_partners(member, &held->partners);
    if (held->partners.count && !zf_member_is_manager(member))
        drop_partners(member, &held->partners);
    free(held->served.items);
    free(held->granted.items);
    free(held->partners.items);
}

void zf_regions_follow_policy(struct zf_manager *manager, const struct zf_policy *former_policy)
{
    uint32_t former_count = former_policy->region_count;
    struct holdings *held = zf_alloc(manager->members.count, sizeof(*held));
    struct zf_managed_region *formers = zf_regions_detach(manager);

    for (size_t i = 0; i < manager->members.count; i++)
        held[i] = take_holdings(manager->members.items[i]);
    zf_regions_init(manager, formers, former_count);
    for (uint32_t i = 0; i < manager->policy.region_count; i++)
        manager->regions[i].added = manager->regions[i].memory->served.recovered;
    for (uint32_t i = 0; i < former_count; i++)
        if (carry_region(manager, &formers[i], former_policy))
            zf_job_restart(formers[i].memory, ZF_JOB_SERVE);
    for (size_t i = 0; i < manager->members.count; i++)
        carry_holdings(manager->members.items[i], &held[i], formers);
    zf_regions_free(formers, former_count);
    free(held);
}
