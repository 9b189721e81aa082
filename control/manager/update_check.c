/* Refuses a new policy that would move a CID or a region. It changes nothing. */
#include <stdlib.h>

#include "base/text.h"
#include "control/manager/media.h"
#include "control/manager/multicast.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"
#include "control/manager/update.h"

static bool check_pin(const struct zf_manager *manager, const struct zf_policy_component *component,
                      const struct zf_member *member, const bool *stays, struct zf_error *error)
{
    const struct zf_member *holder =
        zf_member_at(manager, zf_gcid(component->subnet, component->cid % ZF_CID_COUNT));

    if (member && zf_member_spec(member) && member->cid_fixed && component->cid != member->cid)
        return zf_fail(error,
                       "%s has CID %u, and keeps it while it runs; write 'cid: %u', or remove "
                       "it with one apply and add it with the next",
                       member->name, member->cid, member->cid);
    if (holder && holder != member && stays[holder->index] && zf_member_spec(holder) &&
        holder->cid_fixed)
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
static const struct zf_managed_region *predecessor(const struct zf_manager *manager,
                                                   const struct zf_policy_region *region,
                                                   struct zf_member **found)
{
    return zf_share_in(zf_region_by_name(manager, region->name), found[region->memory]);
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
                               const struct zf_managed_region *former)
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
    struct zf_member **found = zf_members_find(manager, next);
    bool possible =
        check_cids(manager, next, found, error) && zf_groups_check_policy(manager, next, error);

    for (uint32_t i = 0; possible && i < next->component_count; i++)
        if (found[i] && (found[i]->served.count || found[i]->remnant_count) &&
            found[i]->phase == ZF_UP && !zf_member_is_router(found[i]))
            possible = check_media(manager, next, found, i, error);
    free(found);
    return possible;
}
