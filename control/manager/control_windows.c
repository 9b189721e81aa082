/*
 * Maps, in a bridge's ZMMU, the groups of others' Control Space that it is granted. Each has a
 * window in which an address is the window's plus the control address, and whose PTEs have that
 * group's R-Key. The bridge's table of windows is the only record of where they are: a window keeps
 * its slot there, so that an address that a program holds never comes to mean another component.
 */
#include <stdio.h>
#include <stdlib.h>

#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"

/* Above every zone that regions use. */
#define WINDOWS_BASE (UINT64_C(1) << 62)
#define PAGE (UINT64_C(1) << ZF_WINDOW_PAGE_SHIFT)
#define ENTRY ZF_CONTROL_WINDOW_BYTES
#define NAME_BYTES ZF_FIELD_SPAN(ZF_CONTROL_WINDOW_Component)

static struct zf_packed_layout pte_layout(const struct zf_member *member)
{
    const struct zf_structure *zmmu = member->parts[ZF_PART_REQUESTER_GRID];
    struct zf_packed_layout layout;

    return zmmu && zf_pte_layout(zmmu->bytes, &layout) ? layout : (struct zf_packed_layout){0};
}

static uint64_t pte_count(const struct zf_member *member)
{
    return zf_part_get(member, ZF_PART_REQUESTER_GRID, ZF_PAGE_GRID_PTETableSz);
}

bool zf_has_control_pages(const struct zf_member *member)
{
    return !member->external && pte_layout(member).fields[ZF_PACKED_ST] &&
           pte_count(member) > ZF_WINDOW_PTES &&
           member->tables[ZF_TABLE_REQUESTER_GRIDS].size > ZF_GRID_ENTRY_BYTES;
}

static uint64_t groups_get(const struct zf_member *member, zf_control_field field)
{
    return zf_field_get(zf_control_groups_of(member)->bytes, field);
}

static size_t capacity(const struct zf_member *member)
{
    return ZF_MIN(groups_get(member, ZF_CONTROL_GROUPS_WindowCapacity),
                  (uint64_t)ZF_CONTROL_WINDOWS_MAX);
}

static uint64_t table_address(const struct zf_member *member)
{
    return zf_pointer_get(zf_control_groups_of(member)->bytes, ZF_CONTROL_GROUPS_WindowsPTR);
}

/* The member's `buffer` holds the table as it was found. */
static enum zf_outcome read_table(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    if (!sharing || (!sharing->plan.targets.count && !sharing->windows_due) ||
        !zf_has_control_pages(member))
        return zf_job_end(member);
    sharing->windows_due = true;
    if (zf_optional_fetch(member, ZF_LAYOUT_CONTROL_GROUPS) == ZF_AGAIN)
        return ZF_AGAIN;
    if (!zf_control_groups_of(member) || !table_address(member))
        return zf_job_end(member);
    sharing->window_count =
        ZF_MIN(groups_get(member, ZF_CONTROL_GROUPS_WindowCount), capacity(member));
    zf_member_buffer(member, capacity(member) * ENTRY);
    if (sharing->window_count)
        zf_batch_read(&member->manager->channel, &member->work,
                      (struct zf_label){.table = "ControlWindows"}, table_address(member),
                      member->buffer, sharing->window_count * ENTRY);
    return ZF_NEXT;
}

/* That of the window, or else one that is and was empty; or the capacity if there is none. */
static size_t slot_for(const struct zf_member *member, const struct zf_member *target,
                       enum zf_control_group group)
{
    const struct zf_sharing *sharing = member->sharing;
    size_t slot = 0, end = capacity(member);

    for (size_t i = 0; i < sharing->window_count; i++) {
        const uint8_t *found = member->buffer + i * ENTRY;

        if (zf_field_get(found, ZF_CONTROL_WINDOW_Group) == group &&
            strncmp((const char *)found, target->name, NAME_BYTES) == 0)
            return i;
    }
    while (slot < end && (member->buffer[slot * ENTRY] || sharing->windows[slot * ENTRY]))
        slot++;
    return slot;
}

static void describe(uint8_t *entry, size_t slot, const struct zf_share *share,
                     enum zf_control_group group)
{
    const struct zf_member *target = share->other;

    snprintf((char *)entry, NAME_BYTES, "%s", target->name);
    zf_field_set(entry, ZF_CONTROL_WINDOW_Address, WINDOWS_BASE + slot * ZF_WINDOW_PAGES * PAGE);
    zf_field_set(entry, ZF_CONTROL_WINDOW_RKey, zf_share_key(target, share, group));
    zf_field_set(entry, ZF_CONTROL_WINDOW_CID, target->cid);
    zf_field_set(entry, ZF_CONTROL_WINDOW_SID, target->sid);
    zf_field_set(entry, ZF_CONTROL_WINDOW_Group, group);
    zf_field_set(entry, ZF_CONTROL_WINDOW_Writable, share->writable >> group & 1);
    zf_field_set(entry, ZF_CONTROL_WINDOW_RangeCount, target->sharing->ranges.count);
    zf_field_set(entry, ZF_CONTROL_WINDOW_RangesAddress, target->sharing->ranges_address);
}

/*
 * `target` is NULL to clear the window. That of the baseline maps all of Control Space, so that
 * what was not granted is refused by the target, which reports it.
 */
static void write_ptes(struct zf_member *member, size_t slot, const struct zf_member *target)
{
    const uint8_t *entry = member->sharing->windows + slot * ENTRY;
    enum zf_control_group group = zf_field_get(entry, ZF_CONTROL_WINDOW_Group);
    struct zf_packed_layout layout = pte_layout(member);
    uint64_t first = pte_count(member) - ZF_WINDOW_PTES + slot * ZF_WINDOW_PAGES;
    uint8_t *ptes = zf_alloc(ZF_WINDOW_PAGES, layout.bytes);

    for (uint64_t page = 0; target && page < ZF_WINDOW_PAGES; page++) {
        uint8_t *pte = ptes + page * layout.bytes;

        if (group != ZF_CONTROL_BASELINE &&
            !zf_control_group_touches(&target->sharing->ranges, group, page * PAGE, PAGE))
            continue;
        zf_pte_aim(pte, &layout, member, target);
        zf_field_set(pte, layout.fields[ZF_PACKED_ST], 1);
        zf_field_set(pte, layout.fields[ZF_PACKED_RKey],
                     zf_field_get(entry, ZF_CONTROL_WINDOW_RKey));
        zf_field_set(pte, layout.fields[ZF_PACKED_ADDR], page * PAGE >> ZF_PAGE_ADDRESS_SHIFT);
    }
    zf_batch_write(&member->manager->channel, &member->work, (struct zf_label){.table = "PTEs"},
                   member->tables[ZF_TABLE_REQUESTER_PTES].address + first * layout.bytes, ptes,
                   ZF_WINDOW_PAGES * layout.bytes);
    free(ptes);
}

static bool is_changed(const struct zf_member *member, size_t slot)
{
    return memcmp(member->sharing->windows + slot * ENTRY, member->buffer + slot * ENTRY, ENTRY) !=
           0;
}

/* False if there is no slot. A window on a target that has no keys yet stays as it is. */
static bool open_window(struct zf_member *member, const struct zf_share *share,
                        enum zf_control_group group)
{
    struct zf_sharing *sharing = member->sharing;
    const struct zf_member *target = share->other;
    size_t slot = slot_for(member, target, group);

    if (slot == capacity(member))
        return false;
    if (!target->sharing->ranges_address || target->sharing->keys_changed ||
        !zf_share_key(target, share, group)) {
        memcpy(sharing->windows + slot * ENTRY, member->buffer + slot * ENTRY, ENTRY);
        return true;
    }
    describe(sharing->windows + slot * ENTRY, slot, share, group);
    sharing->window_count = ZF_MAX(sharing->window_count, slot + 1);
    if (is_changed(member, slot) || sharing->mapped != member->life)
        write_ptes(member, slot, target);
    return true;
}

static enum zf_outcome write_pages(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    bool fits = true, freed = false;

    free(sharing->windows);
    sharing->windows = zf_alloc(capacity(member), ENTRY);
    for (size_t i = 0; i < sharing->plan.targets.count; i++)
        for (enum zf_control_group group = 0; group < ZF_CONTROL_GROUP_COUNT; group++)
            if (sharing->plan.targets.items[i].readable >> group & 1)
                fits &= open_window(member, &sharing->plan.targets.items[i], group);
    for (size_t slot = 0; slot < sharing->window_count; slot++) {
        if (sharing->windows[slot * ENTRY] || !member->buffer[slot * ENTRY])
            continue;
        write_ptes(member, slot, NULL);
        freed = true;
    }
    if (!fits && freed)
        zf_member_schedule(member, ZF_JOB_WINDOWS);
    return ZF_NEXT;
}

static void write_grid(struct zf_member *member)
{
    const struct zf_shadow *grids = &member->tables[ZF_TABLE_REQUESTER_GRIDS];
    uint8_t entry[ZF_GRID_ENTRY_BYTES] = {0};

    if (member->sharing->window_count) {
        zf_field_set(entry, ZF_GRID_ENTRY_PGBaseAddr, WINDOWS_BASE >> ZF_PAGE_ADDRESS_SHIFT);
        zf_field_set(entry, ZF_GRID_ENTRY_PageSz, ZF_WINDOW_PAGE_SHIFT);
        zf_field_set(entry, ZF_GRID_ENTRY_PageCount,
                     member->sharing->window_count * ZF_WINDOW_PAGES);
        zf_field_set(entry, ZF_GRID_ENTRY_BasePTEIdx, pte_count(member) - ZF_WINDOW_PTES);
    }
    zf_batch_write(&member->manager->channel, &member->work,
                   (struct zf_label){.table = grids->name},
                   grids->address + grids->size - sizeof(entry), entry, sizeof(entry));
}

static enum zf_outcome write_entries(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    for (size_t slot = 0; slot < sharing->window_count; slot++)
        if (is_changed(member, slot))
            zf_batch_write(&member->manager->channel, &member->work,
                           (struct zf_label){.table = "ControlWindows"},
                           table_address(member) + slot * ENTRY, sharing->windows + slot * ENTRY,
                           ENTRY);
    while (sharing->window_count && !sharing->windows[(sharing->window_count - 1) * ENTRY])
        sharing->window_count--;
    write_grid(member);
    return ZF_NEXT;
}

static enum zf_outcome write_count(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    zf_structure_update(member, zf_control_groups_of(member),
                        ZF_SETTINGS({ZF_CONTROL_GROUPS_WindowCount, sharing->window_count}));
    zf_member_buffer(member, 0);
    free(sharing->windows);
    sharing->windows = NULL;
    sharing->windows_due = sharing->window_count > 0;
    sharing->mapped = member->life;
    return ZF_NEXT;
}

zf_step *const zf_window_steps[] = {read_table, write_pages, write_entries, write_count, NULL};
