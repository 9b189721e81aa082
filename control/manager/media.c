/*
 * Where regions lie in a memory's media. The manager's file may be older than the one that put them
 * there, so what it does not describe is kept as a remnant. Only a new policy erases anything.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "control/manager/listing.h"
#include "control/manager/media.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"

bool zf_media_is_stored(const struct zf_member *memory)
{
    const struct zf_policy_component *spec = zf_member_spec(memory);

    return zf_part_get(memory, ZF_PART_DIRECTORY, ZF_DIRECTORY_Stored) ||
           (spec && spec->persistent);
}

bool zf_region_suits(const struct zf_managed_region *region, const struct zf_stripes *stripes,
                     bool leased)
{
    return !zf_media_is_stored(region->memory) ||
           (zf_stripes_alike(&region->policy->stripes, stripes) &&
            region->policy->leased == leased);
}

void zf_media_discard(struct zf_member *memory, uint64_t offset, uint64_t size)
{
    if (size)
        *ZF_APPEND(memory->discards, memory->discard_count) = (struct zf_site){offset, size};
}

struct zf_remnant *zf_remnant_named(const struct zf_member *memory, const char *name)
{
    for (size_t i = 0; i < memory->remnant_count; i++)
        if (strcmp(memory->remnants[i].name, name) == 0)
            return &memory->remnants[i];
    return NULL;
}

struct zf_remnant *zf_remnant_add(struct zf_member *memory, const char *name, uint64_t offset,
                                  uint64_t size)
{
    struct zf_remnant *remnant = ZF_APPEND(memory->remnants, memory->remnant_count);

    *remnant = (struct zf_remnant){.offset = offset, .size = size};
    snprintf(remnant->name, sizeof(remnant->name), "%s", name);
    return remnant;
}

void zf_remnant_drop(struct zf_member *memory, struct zf_remnant *remnant)
{
    zf_window_withdraw(memory, &memory->served,
                       &(struct zf_window){.has_slot = remnant->has_slot, .slot = remnant->slot});
    *remnant = memory->remnants[--memory->remnant_count];
}

void zf_remnant_cut(struct zf_member *memory, struct zf_remnant *remnant, uint64_t former_size,
                    uint64_t size)
{
    /* What lies beyond the former size is a later file's, and was never this one's to give up. */
    if (size < remnant->size && (!size || remnant->size <= former_size)) {
        zf_media_discard(memory, remnant->offset + size, remnant->size - size);
        remnant->size = size;
    }
    if (size)
        zf_remnant_list(memory, remnant);
    else
        zf_remnant_drop(memory, remnant);
}

void zf_region_cut_later(const struct zf_managed_region *former, bool confirmed)
{
    struct zf_member *memory = former->memory;
    struct zf_pending_cut *cut = ZF_APPEND(memory->pending_cuts, memory->pending_cut_count);

    *cut = (struct zf_pending_cut){.former_size = former->policy->size, .confirmed = confirmed};
    snprintf(cut->name, sizeof(cut->name), "%s", former->policy->name);
}

/* The policy's region of the same name, if that is in the same memory. */
static struct zf_managed_region *heir_of(const struct zf_member *memory,
                                         const struct zf_remnant *remnant)
{
    return zf_share_in(zf_region_by_name(memory->manager, remnant->name), memory);
}

static bool overlap(uint64_t offset, uint64_t size, uint64_t other, uint64_t other_size)
{
    return offset <= other ? other - offset < size : offset - other < other_size;
}

const struct zf_remnant *zf_remnant_in_the_way(const struct zf_member *memory, const char *name,
                                               uint64_t offset, uint64_t size)
{
    for (size_t i = 0; i < memory->remnant_count; i++) {
        const struct zf_remnant *remnant = &memory->remnants[i];

        if (overlap(offset, size, remnant->offset, remnant->size) &&
            strcmp(remnant->name, name) != 0 && !heir_of(memory, remnant))
            return remnant;
    }
    return NULL;
}

static bool is_in_media(const struct zf_member *memory, uint64_t offset, uint64_t size)
{
    uint64_t media = zf_core_get(memory, ZF_CORE_MaxData);

    return !media || (offset <= media && size - 1 <= media - offset);
}

static bool can_grow(const struct zf_member *memory, const struct zf_remnant *from, uint64_t size)
{
    for (size_t i = 0; i < memory->remnant_count; i++)
        if (&memory->remnants[i] != from &&
            overlap(from->offset, size, memory->remnants[i].offset, 1))
            return false;
    for (size_t i = 0; i < memory->served.count; i++) {
        const struct zf_managed_region *other = zf_served_region(memory, i);

        if (other->sited && overlap(from->offset, size, other->media_offset, 1) &&
            other != heir_of(memory, from))
            return false;
    }
    return is_in_media(memory, from->offset, size);
}

/* A remnant stays while its region is the smaller of the two, or has no room to be the larger. */
static void reclaim(struct zf_member *memory, struct zf_window *window,
                    struct zf_managed_region *region)
{
    struct zf_remnant *remnant = zf_remnant_named(memory, region->policy->name);
    uint64_t size = region->policy->size;

    if (!remnant)
        return;
    if (!zf_region_suits(region, &remnant->stripes, remnant->leased)) {
        region->sited = false;
        return;
    }
    if (!region->lease.known)
        zf_lease_adopt(memory->manager, region, &remnant->lease);
    region->media_offset = remnant->offset;
    region->sited = size <= remnant->size || can_grow(memory, remnant, size);
    if (!region->sited || size < remnant->size)
        return;
    if (remnant->has_slot && !window->has_slot) {
        window->has_slot = window->listed = true;
        window->slot = remnant->slot;
        remnant->has_slot = false;
    }
    zf_remnant_drop(memory, remnant);
}

/* In the order of the windows, and with room for the remnants and the end of the media. */
static struct zf_site *list_sites(const struct zf_member *memory)
{
    struct zf_site *sites =
        zf_alloc(memory->served.count + memory->remnant_count + 1, sizeof(*sites));

    for (size_t i = 0; i < memory->served.count; i++) {
        const struct zf_managed_region *region = zf_served_region(memory, i);
        const struct zf_remnant *own = zf_remnant_named(memory, region->policy->name);

        sites[i] =
            own ? (struct zf_site){own->offset, own->size, true}
                : (struct zf_site){region->media_offset, region->policy->size, region->sited};
    }
    return sites;
}

static void take_site(struct zf_member *memory, struct zf_managed_region *region, uint64_t offset)
{
    if (zf_remnant_named(memory, region->policy->name))
        return;
    region->media_offset = offset;
    region->sited = is_in_media(memory, offset, region->policy->size);
}

static void site_in_free_media(struct zf_member *memory)
{
    struct zf_site *sites = list_sites(memory);
    uint64_t end = ZF_ROUND_UP(zf_core_get(memory, ZF_CORE_MaxData), ZF_MEDIA_UNIT);
    size_t count = memory->served.count;

    for (size_t i = 0; i < memory->remnant_count; i++)
        if (!heir_of(memory, &memory->remnants[i]))
            sites[count++] =
                (struct zf_site){memory->remnants[i].offset, memory->remnants[i].size, true};
    /* So that a region which does not fit takes no room from those after it. */
    if (memory->remnant_count && end && end < UINT64_MAX / 2)
        sites[count++] = (struct zf_site){end, ZF_MEDIA_UNIT, true};
    zf_sites_choose(sites, count);
    for (size_t i = 0; i < memory->served.count; i++)
        take_site(memory, zf_served_region(memory, i), sites[i].offset);
    free(sites);
}

static void announce(const struct zf_member *memory, const char *event, char *detail)
{
    zf_log(ZF_LOG_WARNING, "manager: %s: %s", memory->name, detail);
    zf_manager_record(memory->manager, memory->manager->now, memory->name, event, "%s", detail);
    free(detail);
}

static void evict_for(struct zf_member *memory, const struct zf_managed_region *region)
{
    const struct zf_policy_region *policy = region->policy;
    const struct zf_remnant *remnant;

    while ((remnant =
                zf_remnant_in_the_way(memory, policy->name, region->media_offset, policy->size))) {
        announce(memory, "region-erased",
                 zf_format("region %s, which the file lacks, was erased to make room for %s",
                           remnant->name, policy->name));
        zf_media_discard(memory, remnant->offset, remnant->size);
        zf_remnant_drop(memory, zf_remnant_named(memory, remnant->name));
    }
}

/* A region that was in the file from the start may be one that a later file has replaced. */
static void site_over_remnants(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->served.count; i++) {
        struct zf_managed_region *region = zf_served_region(memory, i);

        if (region->sited || !region->added || zf_remnant_named(memory, region->policy->name))
            continue;

        struct zf_site *sites = list_sites(memory);
        for (size_t j = 0; j < memory->served.count; j++)
            if (j != i && !sites[j].chosen)
                sites[j].size = 0;
        zf_sites_choose(sites, memory->served.count);
        take_site(memory, region, sites[i].offset);
        if (region->sited)
            evict_for(memory, region);
        free(sites);
    }
}

/* For a region that does not suit its remnant. */
static const char *difference(const struct zf_managed_region *region,
                              const struct zf_remnant *remnant)
{
    if (region->policy->leased == remnant->leased)
        return "other stripes";
    return remnant->leased ? "no 'lease'" : "a 'lease'";
}

static void announce_remnant(const struct zf_member *memory, struct zf_remnant *remnant)
{
    const struct zf_managed_region *heir = heir_of(memory, remnant);

    if (remnant->announced)
        return;
    remnant->announced = true;

    struct zf_text size = zf_size_text(heir ? heir->policy->size : 0);
    bool clashes = heir && !zf_region_suits(heir, &remnant->stripes, remnant->leased);
    const char *given = clashes ? difference(heir, remnant) : size.text;
    announce(memory, "region-kept",
             zf_format("it holds region %s, of %s at 0x%" PRIx64 ", which the file %s%s; its data "
                       "is kept until you %s a file that has it",
                       remnant->name, zf_size_text(remnant->size).text, remnant->offset,
                       heir ? "gives " : "lacks", heir ? given : "",
                       clashes ? "restart the manager with" : "apply"));
}

static void make_pending_cuts(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->pending_cut_count; i++) {
        const struct zf_pending_cut *cut = &memory->pending_cuts[i];
        struct zf_remnant *remnant = zf_remnant_named(memory, cut->name);
        const struct zf_managed_region *heir = remnant ? heir_of(memory, remnant) : NULL;

        if (remnant && (cut->confirmed || !zf_media_is_stored(memory)))
            zf_remnant_cut(memory, remnant, cut->former_size, heir ? heir->policy->size : 0);
    }
    memory->pending_cut_count = 0;
}

void zf_regions_site(struct zf_member *memory)
{
    struct zf_windows *windows = &memory->served;

    make_pending_cuts(memory);
    for (size_t i = 0; i < windows->count; i++)
        reclaim(memory, &windows->items[i], zf_served_region(memory, i));
    site_in_free_media(memory);
    if (!zf_media_is_stored(memory))
        site_over_remnants(memory);
    for (size_t i = 0; i < windows->count; i++) {
        struct zf_managed_region *region = zf_served_region(memory, i);

        region->added &= !region->sited;
        windows->items[i].barred = !region->sited;
        windows->items[i].placed &= region->sited;
    }
    for (size_t i = 0; i < memory->remnant_count; i++)
        announce_remnant(memory, &memory->remnants[i]);
}

char *zf_region_why_unsited(const struct zf_managed_region *region)
{
    const struct zf_member *memory = region->memory;
    const struct zf_policy_region *policy = region->policy;
    const struct zf_remnant *own = zf_remnant_named(memory, policy->name);
    const struct zf_remnant *other = zf_remnant_in_the_way(memory, policy->name, 0, UINT64_MAX);

    if (policy->presents)
        return zf_format("the far side of %s has no pages for region %s; see 'zfab show discovery'",
                         memory->name, memory->manager->policy.regions[policy->source].name);
    if (own && !zf_region_suits(region, &own->stripes, own->leased))
        return zf_format("the manager's file gives it %s, unlike what %s has stored; restart the "
                         "manager's node with the right file, or that of %s with this one and "
                         "--discard %s",
                         difference(region, own), memory->name, memory->name, policy->name);
    if (own)
        return zf_format("it has %s in %s and no room to grow, and regions do not move; apply a "
                         "file that gives it that size",
                         zf_size_text(own->size).text, memory->name);
    if (other)
        return zf_format("%s has no room for it beside region %s, which the file lacks; apply a "
                         "file that has %s, or erase that by removing %s with one apply and adding "
                         "it with the next",
                         memory->name, other->name, other->name, policy->name);
    return zf_format("it ends beyond the media of %s: %s", memory->name,
                     zf_register_text(memory->parts[ZF_PART_CORE], ZF_CORE_MaxData).text);
}
