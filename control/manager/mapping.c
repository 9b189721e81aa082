/*
 * Programs the ZMMUs: a memory serves its regions, and then each bridge reaches those that it was
 * granted. What has been withdrawn goes first: its PTEs, then its bytes, and last its entry in the
 * directory, so that a manager which takes over midway finishes the job. Of what is new, PTEs are
 * written before the grids that lead to them, and the directory after both.
 */
#include <stdlib.h>

#include "control/manager/jobs.h"
#include "control/manager/listing.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/pairing.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"
#include "control/manager/sharing.h"

/* The two jobs share the steps that use these. */
static bool serves(const struct zf_member *member)
{
    return member->job == ZF_JOB_SERVE;
}

static struct zf_windows *windows_of(struct zf_member *member)
{
    return serves(member) ? &member->served : &member->granted;
}

static enum zf_part zmmu_of(const struct zf_member *member)
{
    return serves(member) ? ZF_PART_RESPONDER_GRID : ZF_PART_REQUESTER_GRID;
}

static struct zf_shadow *ptes_of(struct zf_member *member)
{
    return zf_ptes_of(member, windows_of(member));
}

static struct zf_shadow *grids_of(struct zf_member *member)
{
    return &member->tables[serves(member) ? ZF_TABLE_RESPONDER_GRIDS : ZF_TABLE_REQUESTER_GRIDS];
}

static struct zf_shadow *directory_of(struct zf_member *member)
{
    return &member->tables[ZF_TABLE_DIRECTORY];
}

static struct zf_managed_region *region_of(const struct zf_member *member,
                                           const struct zf_window *window)
{
    return &member->manager->regions[window->region];
}

static struct zf_packed_layout pte_layout(const struct zf_member *member)
{
    const struct zf_structure *zmmu = member->parts[zmmu_of(member)];
    struct zf_packed_layout layout = {0};

    if (zmmu && !zf_pte_layout(zmmu->bytes, &layout))
        layout = (struct zf_packed_layout){0};
    return layout;
}

static struct zf_zmmu_limits limits_of(struct zf_member *member)
{
    struct zf_packed_layout layout = pte_layout(member);
    bool spares = !serves(member) && zf_has_control_pages(member);

    return (struct zf_zmmu_limits){
        .page_sizes = zf_part_get(member, zmmu_of(member), ZF_PAGE_GRID_ZMMUSupPageSizes)
                      << ZF_PAGE_ADDRESS_SHIFT,
        .grids = grids_of(member)->size / ZF_GRID_ENTRY_BYTES - spares,
        .ptes =
            layout.bytes ? ptes_of(member)->size / layout.bytes - (spares ? ZF_WINDOW_PTES : 0) : 0,
        /* A requester's last page may run on: the responder refuses what lies beyond. */
        .window_bits = serves(member) ? ZF_FIELD_WIDTH(layout.fields[ZF_PACKED_WinSz]) : 64,
    };
}

static void place(struct zf_member *member)
{
    struct zf_windows *windows = windows_of(member);
    struct zf_shadow *table = grids_of(member);

    /* It has only the places that the fabric manager has listed. */
    if (member->enclosed.lent)
        return;
    struct zf_zmmu_limits limits = limits_of(member);

    zf_windows_place(windows, limits);
    for (unsigned i = 0; i < limits.grids; i++) {
        uint8_t entry[ZF_GRID_ENTRY_BYTES] = {0};

        if (i < windows->grid_count) {
            const struct zf_grid *grid = &windows->grids[i];

            zf_field_set(entry, ZF_GRID_ENTRY_PGBaseAddr, grid->base >> ZF_PAGE_ADDRESS_SHIFT);
            zf_field_set(entry, ZF_GRID_ENTRY_PageSz, grid->page_shift);
            zf_field_set(entry, ZF_GRID_ENTRY_PageCount, grid->page_count);
            zf_field_set(entry, ZF_GRID_ENTRY_BasePTEIdx, grid->first_pte);
        }
        zf_shadow_set(table, (uint64_t)i * sizeof(entry), entry, sizeof(entry));
    }
}

static enum zf_outcome flush(struct zf_member *member, struct zf_shadow *table)
{
    zf_shadow_flush(table, &member->manager->channel, &member->work);
    return ZF_NEXT;
}

static enum zf_outcome read_directory(struct zf_member *member)
{
    zf_listing_fetch(member, windows_of(member));
    return ZF_NEXT;
}

/* A memory that the policy has never named is someone's, so even its pages stay. */
static enum zf_outcome spare_strangers(struct zf_member *member)
{
    return member->identity ? ZF_NEXT : zf_job_end(member);
}

static enum zf_outcome revoke_ptes(struct zf_member *member)
{
    struct zf_windows *windows = windows_of(member);

    if (!windows->recovered) {
        struct zf_zmmu_limits limits = limits_of(member);

        windows->pte_bytes = pte_layout(member).bytes;
        zf_listing_adopt(member, windows, &limits);
        for (size_t i = 0; serves(member) && i < windows->count; i++)
            region_of(member, &windows->items[i])->may_have_keys = !member->pristine;
        windows->recovered = true;
    }
    if (serves(member))
        (zf_member_is_router(member) ? zf_router_site : zf_regions_site)(member);
    member->cursor = 0;
    return flush(member, ptes_of(member));
}

/* One at a time, since there is one register. `cursor` says that the last has been sent. */
static enum zf_outcome erase_discards(struct zf_member *member)
{
    member->discard_count -= member->cursor;
    if (!member->discard_count)
        return ZF_NEXT;

    const struct zf_site *site = &member->discards[member->discard_count - 1];
    zf_structure_write(member, member->parts[ZF_PART_DIRECTORY],
                       ZF_SETTINGS({ZF_DIRECTORY_EraseOffset, site->offset},
                                   {ZF_DIRECTORY_EraseLength, site->size},
                                   {ZF_DIRECTORY_Erase, 1}));
    member->cursor = 1;
    return ZF_AGAIN;
}

static enum zf_outcome unlist(struct zf_member *member)
{
    zf_shadow_confirm(ptes_of(member));
    return flush(member, directory_of(member));
}

/* Without a page grid, a memory's addresses are those of its media. */
static void place_served(struct zf_member *member)
{
    bool translates = member->parts[ZF_PART_RESPONDER_GRID] != NULL;

    if (translates)
        place(member);
    for (size_t i = 0; i < member->served.count; i++) {
        struct zf_window *window = &member->served.items[i];
        struct zf_managed_region *region = region_of(member, window);
        char *error = NULL;

        if (!translates)
            window->address = region->media_offset;
        if (window->barred)
            error = zf_region_why_unsited(region);
        else if (translates && !window->placed)
            error = zf_format("the page grid of %s has no room for it: see PTETableSz and "
                              "ZMMUSupPageSizes",
                              member->name);
        window->placed = !error;
        zf_text_replace(&region->error, error);
    }
}

/* A memory that was already running may hold keys that bridges are using. */
static enum zf_outcome read_keys(struct zf_member *member)
{
    const struct zf_shadow *ptes = ptes_of(member);
    size_t bytes = member->served.pte_bytes;
    uint8_t *found = zf_member_buffer(member, member->served.count * bytes);

    zf_shadow_confirm(directory_of(member));
    place_served(member);
    for (size_t i = 0; bytes && i < member->served.count; i++) {
        const struct zf_window *window = &member->served.items[i];

        if (window->placed && region_of(member, window)->may_have_keys)
            zf_batch_read(&member->manager->channel, &member->work,
                          (struct zf_label){.table = ptes->name},
                          ptes->address + window->first_pte * bytes, found + i * bytes, bytes);
    }
    return ZF_NEXT;
}

static void choose_keys(struct zf_manager *manager, struct zf_managed_region *region,
                        const uint8_t *pte, const struct zf_packed_layout *layout)
{
    const zf_control_field *fields = layout->fields;

    region->ro_rkey = region->policy->ro_rkey;
    region->rw_rkey = region->policy->rw_rkey;
    region->keyed = true;
    region->may_have_keys = false;
    if (!fields[ZF_PACKED_RWRKey])
        return;

    bool found = zf_field_get(pte, fields[ZF_PACKED_V]) &&
                 zf_field_get(pte, fields[ZF_PACKED_ADDR]) == region->media_offset;
    region->ro_rkey = zf_region_key_choose(manager, region, region->ro_rkey,
                                           found ? zf_field_get(pte, fields[ZF_PACKED_RORKey]) : 0);
    region->rw_rkey = zf_region_key_choose(manager, region, region->rw_rkey,
                                           found ? zf_field_get(pte, fields[ZF_PACKED_RWRKey]) : 0);
}

static void set_responder_ptes(struct zf_member *member, const struct zf_window *window,
                               const struct zf_packed_layout *layout)
{
    const struct zf_managed_region *region = region_of(member, window);
    uint64_t page = UINT64_C(1) << window->page_shift;
    uint64_t at = (uint64_t)window->first_pte * layout->bytes;
    uint8_t pte[ZF_PACKED_MAX_BYTES] = {0};

    zf_field_set(pte, layout->fields[ZF_PACKED_V], 1);
    zf_field_set(pte, layout->fields[ZF_PACKED_RORKey], region->ro_rkey);
    zf_field_set(pte, layout->fields[ZF_PACKED_RWRKey], region->rw_rkey);
    for (uint64_t offset = 0; offset < window->size; offset += page, at += layout->bytes) {
        uint64_t left = window->size - offset;

        zf_field_set(pte, layout->fields[ZF_PACKED_ADDR], region->media_offset + offset);
        zf_field_set(pte, layout->fields[ZF_PACKED_WinSz], left < page ? left : 0);
        zf_shadow_set(ptes_of(member), at, pte, layout->bytes);
    }
}

static enum zf_outcome write_responder_ptes(struct zf_member *member)
{
    struct zf_packed_layout layout = pte_layout(member);

    zf_scrubs_rekey(member);
    for (size_t i = 0; i < member->served.count; i++) {
        const struct zf_window *window = &member->served.items[i];
        struct zf_managed_region *region = region_of(member, window);

        region->known = window->placed;
        region->address = window->address;
        if (window->placed && !region->keyed)
            choose_keys(member->manager, region, member->buffer + i * layout.bytes, &layout);
        if (window->placed && layout.bytes)
            set_responder_ptes(member, window, &layout);
    }
    zf_member_buffer(member, 0);
    return flush(member, ptes_of(member));
}

static enum zf_outcome write_grids(struct zf_member *member)
{
    zf_shadow_confirm(ptes_of(member));
    return flush(member, grids_of(member));
}

static enum zf_outcome write_entries(struct zf_member *member)
{
    zf_shadow_confirm(grids_of(member));
    if (serves(member))
        zf_leases_begin_saving(member);
    if (!zf_listing_set(member, windows_of(member), false) && !serves(member) && !member->shortfall)
        member->shortfall = zf_strdup("RegionDirectory.Capacity is too small for its regions");
    return flush(member, directory_of(member));
}

static enum zf_outcome write_names(struct zf_member *member)
{
    zf_shadow_confirm(directory_of(member));
    zf_listing_set(member, windows_of(member), true);
    return flush(member, directory_of(member));
}

static enum zf_outcome write_count(struct zf_member *member)
{
    zf_shadow_confirm(directory_of(member));
    zf_listing_write_count(member, windows_of(member));
    return ZF_NEXT;
}

static enum zf_outcome announce_regions(struct zf_member *member)
{
    for (size_t i = 0; i < member->served.count; i++)
        region_of(member, &member->served.items[i])->mapped = member->served.items[i].placed;
    for (size_t i = 0; member->served.count && i < member->partners.count; i++)
        if (!zf_member_may_pair(member->partners.items[i]))
            zf_member_schedule(member->partners.items[i], ZF_JOB_REACH);
    return ZF_NEXT;
}

zf_step *const zf_serve_steps[] = {
    spare_strangers,
    read_directory,
    revoke_ptes,
    erase_discards,
    unlist,
    read_keys,
    write_responder_ptes,
    zf_permits_begin,
    zf_permits_write,
    write_grids,
    write_entries,
    write_names,
    write_count,
    zf_scrubs_discard,
    erase_discards,
    zf_leases_await_storing,
    zf_router_open_side,
    announce_regions,
    NULL,
};

void zf_pte_aim(uint8_t *pte, const struct zf_packed_layout *layout, const struct zf_member *member,
                const struct zf_member *responder)
{
    zf_field_set(pte, layout->fields[ZF_PACKED_V], 1);
    zf_field_set(pte, layout->fields[ZF_PACKED_LclDest], responder->cid);
    if (responder->sid != member->sid) {
        zf_field_set(pte, layout->fields[ZF_PACKED_DATTR], ZF_DATTR_GLOBAL);
        zf_field_set(pte, layout->fields[ZF_PACKED_GblDest], responder->sid);
    }
}

/*
 * Sets the pages that lead to one share of the region: every one, or those of its stripes. A
 * read-only bridge sends the read-only key, so that it is the memory that refuses a write.
 */
static void set_requester_ptes(struct zf_member *member, const struct zf_window *window,
                               const struct zf_managed_region *region,
                               const struct zf_packed_layout *layout)
{
    const struct zf_stripes *stripes = &region->policy->stripes;
    uint64_t page = UINT64_C(1) << window->page_shift;
    uint64_t at = ((uint64_t)window->first_pte + stripes->way) * layout->bytes;
    uint64_t stride = (uint64_t)zf_stripes_ways(stripes) * layout->bytes;
    uint8_t pte[ZF_PACKED_MAX_BYTES] = {0};

    zf_pte_aim(pte, layout, member, region->memory);
    zf_field_set(pte, layout->fields[ZF_PACKED_RKey],
                 window->writable ? region->rw_rkey : region->ro_rkey);
    for (uint64_t offset = 0; offset < region->policy->size; offset += page, at += stride) {
        zf_field_set(pte, layout->fields[ZF_PACKED_ADDR],
                     (region->address + offset) >> ZF_PAGE_ADDRESS_SHIFT);
        zf_shadow_set(ptes_of(member), at, pte, layout->bytes);
    }
}

static void check_subnet_support(struct zf_member *member, const struct zf_managed_region *region)
{
    const struct zf_member *memory = region->memory;
    const struct zf_structure *core = memory->parts[ZF_PART_CORE];

    if (member->shortfall || memory->sid == member->sid || memory->phase != ZF_UP || !core ||
        zf_core_get(memory, ZF_CORE_CAP1_SubnetSup))
        return;
    member->shortfall = zf_format(
        "region %s is on %s, whose %s, so it cannot be reached from another subnet; use a router",
        region->policy->name, memory->name, zf_register_text(core, ZF_CORE_CAP1_SubnetSup).text);
}

/* The pages of a region whose memory was never found keep their place, and stay as they are. */
static enum zf_outcome write_requester_ptes(struct zf_member *member)
{
    struct zf_packed_layout layout = pte_layout(member);

    zf_shadow_confirm(directory_of(member));
    zf_text_replace(&member->shortfall, NULL);
    zf_member_buffer(member, 0);
    if (!member->parts[ZF_PART_REQUESTER_GRID])
        return ZF_NEXT;
    place(member);
    for (size_t i = 0; i < member->granted.count; i++) {
        const struct zf_window *window = &member->granted.items[i];

        ZF_EACH_SHARE (share, region_of(member, window)) {
            check_subnet_support(member, share);
            if (window->placed && share->known)
                set_requester_ptes(member, window, share, &layout);
        }
        if (!window->placed && !member->shortfall)
            member->shortfall =
                zf_format("ComponentPageGrid.PTETableSz leaves no room for region %s; grant it "
                          "fewer or smaller regions",
                          region_of(member, window)->policy->name);
    }
    return flush(member, ptes_of(member));
}

zf_step *const zf_reach_steps[] = {
    read_directory,    revoke_ptes,          unlist,
    zf_domains_widen,  write_requester_ptes, write_grids,
    zf_domains_narrow, write_entries,        write_names,
    write_count,       zf_router_open_side,  NULL,
};
