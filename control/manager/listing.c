/*
 * A member's directory of regions. It tells programs where a bridge has each, and a later manager
 * where they all are: in that ZMMU and, on a memory, in the media.
 *
 * An entry keeps its slot, so that a reader never misses one that stays. It appears and disappears
 * by the first word of its name, which is written alone, so that a reader never sees half of one.
 */
#include <stdio.h>

#include "control/layout/directory.h"
#include "control/manager/listing.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"

enum {
    NAME_WORD = 4
};

static uint64_t directory_get(const struct zf_member *member, zf_control_field field)
{
    return zf_part_get(member, ZF_PART_DIRECTORY, field);
}

static uint64_t entries_in_use(const struct zf_member *member)
{
    return ZF_MIN(directory_get(member, ZF_DIRECTORY_Count),
                  directory_get(member, ZF_DIRECTORY_Capacity));
}

static size_t remnants_beside(const struct zf_member *member, const struct zf_windows *windows)
{
    return windows == &member->served ? member->remnant_count : 0;
}

void zf_window_withdraw(struct zf_member *member, const struct zf_windows *windows,
                        const struct zf_window *window)
{
    static const uint8_t zeros[ZF_PACKED_MAX_BYTES];
    struct zf_shadow *ptes = zf_ptes_of(member, windows);

    for (uint64_t i = 0; window->placed && windows->pte_bytes && i < zf_window_pages(window); i++)
        zf_shadow_set(ptes, (window->first_pte + i) * windows->pte_bytes, zeros,
                      windows->pte_bytes);
    if (window->has_slot)
        zf_shadow_set(&member->tables[ZF_TABLE_DIRECTORY],
                      (uint64_t)window->slot * windows->entry_bytes, zeros, NAME_WORD);
}

void zf_listing_fetch(struct zf_member *member, struct zf_windows *windows)
{
    const struct zf_shadow *table = &member->tables[ZF_TABLE_DIRECTORY];

    windows->entry_bytes = directory_get(member, ZF_DIRECTORY_EntrySize);
    if (windows->recovered || !zf_listing_is_for(member, windows) || !entries_in_use(member))
        return;
    zf_batch_read(&member->manager->channel, &member->work, (struct zf_label){.table = table->name},
                  table->address,
                  zf_member_buffer(member, entries_in_use(member) * windows->entry_bytes),
                  entries_in_use(member) * windows->entry_bytes);
}

static void write_entry(struct zf_member *member, const struct zf_windows *windows, uint32_t slot,
                        const struct zf_directory_entry *entry, bool named)
{
    uint8_t bytes[ZF_REGION_ENTRY_BYTES];

    zf_directory_entry_encode(entry, bytes);
    if (!named)
        memset(bytes, 0, NAME_WORD);
    zf_shadow_set(&member->tables[ZF_TABLE_DIRECTORY], (uint64_t)slot * windows->entry_bytes, bytes,
                  sizeof(bytes));
}

void zf_remnant_list(struct zf_member *memory, const struct zf_remnant *remnant)
{
    const struct zf_managed_region *heir =
        zf_share_in(zf_region_by_name(memory->manager, remnant->name), memory);
    bool has_lease =
        heir && heir->lease.known && zf_region_suits(heir, &remnant->stripes, remnant->leased);
    struct zf_directory_entry entry = {
        .size = remnant->size,
        .media_offset = remnant->offset,
        .stripes = remnant->stripes,
        .leased = remnant->leased,
        .lease = has_lease ? heir->lease.record : remnant->lease,
    };

    snprintf(entry.name, sizeof(entry.name), "%s", remnant->name);
    snprintf(entry.memory, sizeof(entry.memory), "%s", memory->name);
    if (remnant->has_slot)
        write_entry(memory, &memory->served, remnant->slot, &entry, true);
}

static bool lies_in_media(const struct zf_member *memory, const struct zf_directory_entry *entry)
{
    uint64_t media = zf_core_get(memory, ZF_CORE_MaxData);

    return entry->size && entry->media_offset % ZF_MEDIA_UNIT == 0 &&
           entry->media_offset <= media && entry->size <= media - entry->media_offset;
}

/* A region that a file made smaller is listed with both sizes. The larger covers the other. */
static void keep_as_remnant(struct zf_member *memory, const struct zf_directory_entry *entry,
                            struct zf_window found)
{
    struct zf_remnant *twin = zf_remnant_named(memory, entry->name);

    if (!twin || twin->size < entry->size) {
        if (twin)
            zf_remnant_drop(memory, twin);

        struct zf_remnant *remnant =
            zf_remnant_add(memory, entry->name, entry->media_offset, entry->size);
        remnant->stripes = entry->stripes;
        remnant->leased = entry->leased;
        remnant->lease = entry->lease;
        remnant->has_slot = true;
        remnant->slot = found.slot;
        zf_remnant_list(memory, remnant);
        found.has_slot = false;
    }
    zf_window_withdraw(memory, &memory->served, &found);
}

/* An entry that holds a lease has no room for its memory's name. */
static bool is_about(const struct zf_directory_entry *entry, const struct zf_managed_region *region,
                     const struct zf_window *window)
{
    return (entry->lease.state || strcmp(entry->memory, region->memory->name) == 0) &&
           (!window->stripe_shift || window->stripe_shift == entry->page_shift);
}

static void adopt_entry(struct zf_member *member, struct zf_windows *windows, uint32_t slot,
                        const struct zf_zmmu_limits *limits)
{
    struct zf_directory_entry entry;

    zf_directory_entry_decode(member->buffer + (size_t)slot * windows->entry_bytes, &entry);

    struct zf_managed_region *region = zf_region_by_name(member->manager, entry.name);
    if (windows == &member->served)
        region = zf_share_in(region, member);

    struct zf_window *window = zf_window_on(member->manager, windows, region);
    struct zf_window found = {.size = entry.size,
                              .page_shift = entry.page_shift,
                              .first_pte = entry.first_pte,
                              .address = entry.address,
                              .has_slot = true,
                              .listed = true,
                              .slot = slot};

    if (window && (window->has_slot || !is_about(&entry, region, window)))
        window = NULL;
    if (window && windows == &member->served &&
        !zf_region_suits(region, &entry.stripes, entry.leased))
        window = NULL;
    found.placed = zf_window_is_possible(&found, limits);
    if (found.placed)
        zf_windows_avoid(windows, found.address);

    bool sited = windows == &member->served && lies_in_media(member, &entry);
    if (!window || !found.placed || window->size != found.size) {
        if (sited)
            keep_as_remnant(member, &entry, found);
        else
            zf_window_withdraw(member, windows, &found);
        return;
    }
    if (sited) {
        region->media_offset = entry.media_offset;
        region->sited = true;
        zf_lease_adopt(member->manager, region, &entry.lease);
    }
    found.region = window->region;
    found.writable = window->writable;
    found.stripe_shift = window->stripe_shift;
    *window = found;
}

/* An empty directory has been reset, and gets again what this manager knows to have been there. */
void zf_listing_adopt(struct zf_member *member, struct zf_windows *windows,
                      const struct zf_zmmu_limits *limits)
{
    uint64_t count = zf_listing_is_for(member, windows) ? entries_in_use(member) : 0;

    for (size_t i = 0; i < windows->count; i++) {
        struct zf_window *window = &windows->items[i];

        window->has_slot = window->listed = false;
        window->placed &= !count;
        if (windows == &member->served)
            member->manager->regions[window->region].sited &= !count;
    }
    if (count && windows == &member->served)
        member->remnant_count = 0;
    for (size_t i = 0; i < remnants_beside(member, windows); i++)
        member->remnants[i].has_slot = false;
    for (uint32_t slot = 0; slot < count; slot++)
        if (member->buffer[(size_t)slot * windows->entry_bytes])
            adopt_entry(member, windows, slot, limits);
    if (count)
        zf_windows_derive_grids(windows);
}

struct slots {
    bool taken[ZF_DIRECTORY_MAX_ENTRIES];
    uint32_t next;
    uint32_t capacity;
};

static void mark_slot(struct slots *slots, bool has_slot, uint32_t slot)
{
    if (has_slot && slot < slots->capacity)
        slots->taken[slot] = true;
}

static bool take_slot(struct slots *slots, uint32_t *slot)
{
    while (slots->next < slots->capacity && slots->taken[slots->next])
        slots->next++;
    *slot = slots->next++;
    return *slot < slots->capacity;
}

/* False if the directory is too small. */
static bool assign_slots(struct zf_member *member, struct zf_windows *windows)
{
    struct slots slots = {.capacity = ZF_MIN(directory_get(member, ZF_DIRECTORY_Capacity),
                                             (uint64_t)ZF_DIRECTORY_MAX_ENTRIES)};
    bool enough = true;

    for (size_t i = 0; i < windows->count; i++)
        mark_slot(&slots, windows->items[i].has_slot, windows->items[i].slot);
    for (size_t i = 0; i < remnants_beside(member, windows); i++)
        mark_slot(&slots, member->remnants[i].has_slot, member->remnants[i].slot);
    for (size_t i = 0; i < remnants_beside(member, windows); i++)
        if (!member->remnants[i].has_slot)
            member->remnants[i].has_slot = take_slot(&slots, &member->remnants[i].slot);
    for (size_t i = 0; i < windows->count; i++) {
        struct zf_window *window = &windows->items[i];

        if (window->has_slot || !window->placed)
            continue;
        window->has_slot = take_slot(&slots, &window->slot);
        enough &= window->has_slot;
    }
    return enough;
}

static bool is_persistent(const struct zf_managed_region *region)
{
    bool persistent = region->policy->persistent;

    ZF_EACH_SHARE (share, region - region->policy->stripes.way)
        persistent |= zf_media_is_stored(share->memory);
    return persistent;
}

static void set_entry(struct zf_member *member, const struct zf_windows *windows,
                      const struct zf_window *window)
{
    const struct zf_managed_region *region = &member->manager->regions[window->region];
    struct zf_directory_entry entry = {
        .address = window->address,
        .size = window->size,
        .writable = window->writable,
        .presented = region->policy->presents,
        .persistent = is_persistent(region),
        .page_shift = window->placed ? window->page_shift : 0,
        .first_pte = window->first_pte,
        .media_offset = windows == &member->served ? region->media_offset : 0,
        .stripes = region->policy->stripes,
        .leased = region->policy->leased,
    };
    bool holds_data = windows == &member->served && region->sited;

    if (windows == &member->served)
        entry.lease = region->lease.record;
    snprintf(entry.name, sizeof(entry.name), "%s", region->policy->name);
    snprintf(entry.memory, sizeof(entry.memory), "%s", region->memory->name);
    write_entry(member, windows, window->slot, &entry,
                window->listed && (window->placed || holds_data));
}

bool zf_listing_set(struct zf_member *member, struct zf_windows *windows, bool with_names)
{
    if (!zf_listing_is_for(member, windows))
        return true;

    bool enough = assign_slots(member, windows);
    for (size_t i = 0; i < windows->count; i++) {
        struct zf_window *window = &windows->items[i];

        if (!window->has_slot)
            continue;
        /* No one reads beyond Count. */
        window->listed |= with_names || window->slot >= entries_in_use(member);
        set_entry(member, windows, window);
    }
    for (size_t i = 0; i < remnants_beside(member, windows); i++)
        zf_remnant_list(member, &member->remnants[i]);
    return enough;
}

void zf_listing_write_count(struct zf_member *member, const struct zf_windows *windows)
{
    uint32_t count = 0;

    for (size_t i = 0; i < windows->count; i++)
        if (windows->items[i].has_slot)
            count = ZF_MAX(count, windows->items[i].slot + 1);
    for (size_t i = 0; i < remnants_beside(member, windows); i++)
        if (member->remnants[i].has_slot)
            count = ZF_MAX(count, member->remnants[i].slot + 1);
    if (zf_listing_is_for(member, windows))
        zf_structure_update(member, member->parts[ZF_PART_DIRECTORY],
                            ZF_SETTINGS({ZF_DIRECTORY_Count, count}));
}
