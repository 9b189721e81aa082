/*
 * Programs the ZMMUs: a memory serves its regions, and then each bridge reaches those that it was
 * granted. PTEs are written before the grids that lead to them, and the directory after both.
 */
#include <stdio.h>
#include <stdlib.h>

#include "control/layout/directory.h"
#include "control/manager/model.h"

static struct zf_region *region_of(const struct zf_member *member, const struct zf_window *window)
{
    return &member->manager->regions[window->region];
}

static struct zf_packed_layout pte_layout(const struct zf_member *member, enum zf_part part)
{
    struct zf_packed_layout layout = {0};

    if (member->parts[part] && !zf_pte_layout(member->parts[part]->bytes, &layout))
        layout = (struct zf_packed_layout){0};
    return layout;
}

static void set_grids(struct zf_shadow *table, const struct zf_grid *grids, unsigned count)
{
    for (unsigned i = 0; i < table->size / ZF_GRID_ENTRY_BYTES; i++) {
        uint8_t entry[ZF_GRID_ENTRY_BYTES] = {0};

        if (i < count) {
            zf_field_set(entry, ZF_GRID_ENTRY_PGBaseAddr, grids[i].base >> ZF_PAGE_ADDRESS_SHIFT);
            zf_field_set(entry, ZF_GRID_ENTRY_PageSz, grids[i].page_shift);
            zf_field_set(entry, ZF_GRID_ENTRY_PageCount, grids[i].page_count);
            zf_field_set(entry, ZF_GRID_ENTRY_BasePTEIdx, grids[i].first_pte);
        }
        zf_shadow_set(table, (uint64_t)i * sizeof(entry), entry, sizeof(entry));
    }
}

static void place(struct zf_member *member, struct zf_windows *windows, enum zf_part part)
{
    bool serves = part == ZF_PART_RESPONDER_GRID;
    struct zf_shadow *ptes =
        &member->tables[serves ? ZF_TABLE_RESPONDER_PTES : ZF_TABLE_REQUESTER_PTES];
    struct zf_shadow *table =
        &member->tables[serves ? ZF_TABLE_RESPONDER_GRIDS : ZF_TABLE_REQUESTER_GRIDS];
    struct zf_packed_layout layout = pte_layout(member, part);
    struct zf_zmmu_limits limits = {
        .page_sizes = zf_part_get(member, part, ZF_PAGE_GRID_ZMMUSupPageSizes)
                      << ZF_PAGE_ADDRESS_SHIFT,
        .grids = table->size / ZF_GRID_ENTRY_BYTES,
        .ptes = layout.bytes ? ptes->size / layout.bytes : 0,
        /* A requester's last page may run on: the responder refuses what lies beyond. */
        .window_bits = serves ? ZF_FIELD_WIDTH(layout.fields[ZF_PACKED_WinSz]) : 64,
    };
    struct zf_grid grids[ZF_PAGE_SIZES];

    set_grids(table, grids, zf_windows_place(member->manager, windows, limits, grids));
}

static enum zf_outcome flush(struct zf_member *member, enum zf_table_id table)
{
    zf_shadow_flush(&member->tables[table], &member->manager->channel, &member->work);
    return ZF_NEXT;
}

/* Without a page grid, a memory's addresses are those of its media. */
static void place_served(struct zf_member *member)
{
    uint64_t media = zf_core_get(member, ZF_CORE_MaxData);
    bool translates = member->parts[ZF_PART_RESPONDER_GRID] != NULL;

    if (translates)
        place(member, &member->served, ZF_PART_RESPONDER_GRID);
    for (size_t i = 0; i < member->served.count; i++) {
        struct zf_window *window = &member->served.items[i];
        struct zf_region *region = region_of(member, window);
        char *error = NULL;

        if (!translates)
            window->address = region->media_offset;
        if (translates && !window->placed)
            error = zf_format("the page grid of %s has no room for it: see PTETableSz and "
                              "ZMMUSupPageSizes",
                              member->name);
        else if (media && region->media_offset + region->policy->size - 1 > media)
            error = zf_format("it ends beyond the media of %s: %s", member->name,
                              zf_register_text(member->parts[ZF_PART_CORE], ZF_CORE_MaxData).text);
        window->placed = !error;
        zf_text_replace(&region->error, error);
    }
}

/* A memory that was already running may hold keys that bridges are using. */
static enum zf_outcome read_keys(struct zf_member *member)
{
    const struct zf_shadow *ptes = &member->tables[ZF_TABLE_RESPONDER_PTES];
    unsigned bytes = pte_layout(member, ZF_PART_RESPONDER_GRID).bytes;

    place_served(member);
    for (size_t i = 0; i < member->served.count; i++) {
        const struct zf_window *window = &member->served.items[i];
        struct zf_region *region = region_of(member, window);

        free(region->found_pte);
        region->found_pte = NULL;
        if (member->keys_held || member->pristine || !window->placed || !bytes)
            continue;
        region->found_pte = zf_alloc(1, bytes);
        zf_batch_read(
            &member->manager->channel, &member->work, (struct zf_label){.table = ptes->name},
            ptes->address + (uint64_t)window->first_pte * bytes, region->found_pte, bytes);
    }
    return ZF_NEXT;
}

static void choose_keys(struct zf_manager *manager, struct zf_region *region,
                        const struct zf_packed_layout *layout)
{
    const zf_control_field *fields = layout->fields;
    const uint8_t *pte = region->found_pte;
    bool found = pte && zf_field_get(pte, fields[ZF_PACKED_V]) &&
                 zf_field_get(pte, fields[ZF_PACKED_ADDR]) == region->media_offset;

    region->ro_rkey = region->policy->ro_rkey;
    region->rw_rkey = region->policy->rw_rkey;
    if (!fields[ZF_PACKED_RWRKey])
        return;
    region->ro_rkey = zf_key_choose(manager, region->ro_rkey,
                                    found ? zf_field_get(pte, fields[ZF_PACKED_RORKey]) : 0);
    region->rw_rkey = zf_key_choose(manager, region->rw_rkey,
                                    found ? zf_field_get(pte, fields[ZF_PACKED_RWRKey]) : 0);
}

static void set_responder_ptes(struct zf_member *member, const struct zf_window *window,
                               const struct zf_packed_layout *layout)
{
    const struct zf_region *region = region_of(member, window);
    uint64_t page = UINT64_C(1) << window->page_shift;
    uint64_t at = (uint64_t)window->first_pte * layout->bytes;
    uint8_t pte[ZF_PACKED_MAX_BYTES] = {0};

    zf_field_set(pte, layout->fields[ZF_PACKED_V], 1);
    zf_field_set(pte, layout->fields[ZF_PACKED_RORKey], region->ro_rkey);
    zf_field_set(pte, layout->fields[ZF_PACKED_RWRKey], region->rw_rkey);
    for (uint64_t offset = 0; offset < region->policy->size; offset += page, at += layout->bytes) {
        uint64_t left = region->policy->size - offset;

        zf_field_set(pte, layout->fields[ZF_PACKED_ADDR], region->media_offset + offset);
        zf_field_set(pte, layout->fields[ZF_PACKED_WinSz], left < page ? left : 0);
        zf_shadow_set(&member->tables[ZF_TABLE_RESPONDER_PTES], at, pte, layout->bytes);
    }
}

static enum zf_outcome write_responder_ptes(struct zf_member *member)
{
    struct zf_packed_layout layout = pte_layout(member, ZF_PART_RESPONDER_GRID);

    for (size_t i = 0; i < member->served.count; i++) {
        const struct zf_window *window = &member->served.items[i];
        struct zf_region *region = region_of(member, window);

        region->known = window->placed;
        region->address = window->address;
        if (window->placed && !member->keys_held)
            choose_keys(member->manager, region, &layout);
        if (window->placed && layout.bytes)
            set_responder_ptes(member, window, &layout);
    }
    member->keys_held = true;
    return flush(member, ZF_TABLE_RESPONDER_PTES);
}

static enum zf_outcome write_responder_grids(struct zf_member *member)
{
    zf_shadow_confirm(&member->tables[ZF_TABLE_RESPONDER_PTES]);
    return flush(member, ZF_TABLE_RESPONDER_GRIDS);
}

static enum zf_outcome announce_regions(struct zf_member *member)
{
    zf_shadow_confirm(&member->tables[ZF_TABLE_RESPONDER_GRIDS]);
    for (size_t i = 0; i < member->served.count; i++)
        region_of(member, &member->served.items[i])->mapped = member->served.items[i].placed;
    for (size_t i = 0; member->served.count && i < member->partners.count; i++)
        zf_member_schedule(member->partners.items[i], ZF_JOB_REACH);
    return ZF_NEXT;
}

zf_step *const zf_serve_steps[] = {
    read_keys, write_responder_ptes, write_responder_grids, announce_regions, NULL,
};

/* A read-only bridge sends the read-only key, so that it is the memory that refuses a write. */
static void set_requester_ptes(struct zf_member *member, const struct zf_window *window,
                               const struct zf_packed_layout *layout)
{
    const struct zf_region *region = region_of(member, window);
    const struct zf_member *memory = member->manager->members.items[region->policy->memory];
    uint64_t page = UINT64_C(1) << window->page_shift;
    uint64_t at = (uint64_t)window->first_pte * layout->bytes;
    uint8_t pte[ZF_PACKED_MAX_BYTES] = {0};

    zf_field_set(pte, layout->fields[ZF_PACKED_V], 1);
    zf_field_set(pte, layout->fields[ZF_PACKED_LclDest], memory->cid);
    zf_field_set(pte, layout->fields[ZF_PACKED_RKey],
                 window->writable ? region->rw_rkey : region->ro_rkey);
    for (uint64_t offset = 0; offset < region->policy->size; offset += page, at += layout->bytes) {
        zf_field_set(pte, layout->fields[ZF_PACKED_ADDR],
                     (region->address + offset) >> ZF_PAGE_ADDRESS_SHIFT);
        zf_shadow_set(&member->tables[ZF_TABLE_REQUESTER_PTES], at, pte, layout->bytes);
    }
}

/* The pages of a region whose memory was never found keep their place, and stay as they are. */
static enum zf_outcome write_requester_ptes(struct zf_member *member)
{
    struct zf_packed_layout layout = pte_layout(member, ZF_PART_REQUESTER_GRID);

    zf_text_replace(&member->shortfall, NULL);
    if (!member->parts[ZF_PART_REQUESTER_GRID])
        return ZF_NEXT;
    place(member, &member->granted, ZF_PART_REQUESTER_GRID);
    for (size_t i = 0; i < member->granted.count; i++) {
        const struct zf_window *window = &member->granted.items[i];

        if (window->placed && region_of(member, window)->known)
            set_requester_ptes(member, window, &layout);
        else if (!window->placed && !member->shortfall)
            member->shortfall =
                zf_format("ComponentPageGrid.PTETableSz leaves no room for region %s; grant it "
                          "fewer or smaller regions",
                          region_of(member, window)->policy->name);
    }
    return flush(member, ZF_TABLE_REQUESTER_PTES);
}

static enum zf_outcome write_requester_grids(struct zf_member *member)
{
    zf_shadow_confirm(&member->tables[ZF_TABLE_REQUESTER_PTES]);
    return flush(member, ZF_TABLE_REQUESTER_GRIDS);
}

static void set_directory_entry(struct zf_member *member, const struct zf_window *window,
                                uint64_t offset)
{
    const struct zf_policy_region *region = region_of(member, window)->policy;
    struct zf_directory_entry entry = {
        .address = window->address, .size = region->size, .writable = window->writable};
    uint8_t bytes[ZF_REGION_ENTRY_BYTES];

    snprintf(entry.name, sizeof(entry.name), "%s", region->name);
    snprintf(entry.memory, sizeof(entry.memory), "%s",
             member->manager->members.items[region->memory]->name);
    zf_directory_entry_encode(&entry, bytes);
    zf_shadow_set(&member->tables[ZF_TABLE_DIRECTORY], offset, bytes, sizeof(bytes));
}

static enum zf_outcome write_directory(struct zf_member *member)
{
    uint64_t capacity = zf_part_get(member, ZF_PART_DIRECTORY, ZF_DIRECTORY_Capacity);
    uint64_t stride = zf_part_get(member, ZF_PART_DIRECTORY, ZF_DIRECTORY_EntrySize);

    zf_shadow_confirm(&member->tables[ZF_TABLE_REQUESTER_GRIDS]);
    member->cursor = 0;
    for (size_t i = 0; member->parts[ZF_PART_DIRECTORY] && i < member->granted.count; i++) {
        if (!member->granted.items[i].placed)
            continue;
        if (member->cursor < capacity)
            set_directory_entry(member, &member->granted.items[i], member->cursor++ * stride);
        else if (!member->shortfall)
            member->shortfall = zf_strdup("RegionDirectory.Capacity is too small for its regions");
    }
    return flush(member, ZF_TABLE_DIRECTORY);
}

static enum zf_outcome write_directory_count(struct zf_member *member)
{
    zf_shadow_confirm(&member->tables[ZF_TABLE_DIRECTORY]);
    zf_structure_update(member, member->parts[ZF_PART_DIRECTORY],
                        ZF_SETTINGS({ZF_DIRECTORY_Count, member->cursor}));
    return ZF_NEXT;
}

zf_step *const zf_reach_steps[] = {
    write_requester_ptes, write_requester_grids, write_directory, write_directory_count, NULL,
};
