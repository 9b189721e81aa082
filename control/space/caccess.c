/* The four C-Access structures, one for each page size, and the map of groups that they serve. */
#include "control/space/caccess.h"

#include "control/layout/caccess.h"
#include "control/space/authority.h"
#include "control/space/private.h"
#include "dataplane/endpoint/zmmu.h"

struct caccess {
    uint8_t structures[ZF_CACCESS_STRUCTURES][ZF_CACCESS_BYTES];
    uint8_t groups[ZF_CONTROL_GROUPS_BYTES];
    struct zf_control_group_ranges ranges;
};

/* Where the pages of each size begin, and last where they all end. */
static const uint64_t bases[ZF_CACCESS_STRUCTURES + 1] = {0, ZF_AT_SSAP, ZF_AT_LPRT,
                                                          ZF_AT_LARGEST_PAGES, ZF_SPACE_BYTES};

_Static_assert(ZF_SPACE_BYTES <= ZF_CONTROL_WINDOW_SPAN, "a window maps all of Control Space");

static const struct range {
    enum zf_control_group group;
    unsigned kinds;
    uint64_t start;
    uint64_t end;
} ranges[] = {
    {ZF_CONTROL_BASELINE, ZF_SPACE_ANY, ZF_AT_CORE, ZF_AT_DEST},
    {ZF_CONTROL_ROUTING, ZF_SPACE_ANY, ZF_AT_DEST, ZF_AT_PA},
    {ZF_CONTROL_MEDIA, ZF_SPACE_MEMORY, ZF_AT_PAGE_GRID, ZF_AT_VENDOR},
    {ZF_CONTROL_VENDOR, ZF_SPACE_ANY, ZF_AT_VENDOR, ZF_AT_SERVICES},
    {ZF_CONTROL_SERVICES, ZF_SPACE_ANY, ZF_AT_SERVICES, ZF_AT_CSTATS},
    {ZF_CONTROL_STATISTICS, ZF_SPACE_ANY, ZF_AT_CSTATS, ZF_AT_SPARE_PAGES},
    {ZF_CONTROL_ROUTING, ZF_SPACE_ANY, ZF_AT_SSDT, ZF_AT_REGIONS},
    {ZF_CONTROL_MEDIA, ZF_SPACE_MEMORY, ZF_AT_REGIONS, ZF_AT_EVENT_RECORDS},
    {ZF_CONTROL_ROUTING, ZF_SPACE_SWITCH, ZF_AT_LPRT, ZF_AT_VCAT},
    {ZF_CONTROL_MEDIA, ZF_SPACE_MEMORY, ZF_AT_PTES, ZF_AT_VCAT},
    {ZF_CONTROL_ROUTING, ZF_SPACE_ANY, ZF_AT_VCAT, ZF_AT_CONTROL_WINDOWS},
    {ZF_CONTROL_ROUTING, ZF_SPACE_ANY, ZF_AT_MPRT, ZF_AT_MPRT + 4096 * (uint64_t)ZF_MIB},
};

static struct caccess *state_of(const struct zf_space *space)
{
    return space->features[ZF_FEATURE_CACCESS];
}

static uint64_t keys_address(unsigned structure, uint64_t page)
{
    return ZF_AT_CACCESS_KEYS + structure * ZF_CACCESS_TABLE_BYTES + page * ZF_CACCESS_KEYS_BYTES;
}

static void default_structure(uint8_t *bytes, unsigned index)
{
    zf_structure_start(bytes, ZF_LAYOUT_CACCESS);
    zf_field_set(bytes, ZF_CACCESS_CPageSz, index);
    zf_field_set(bytes, ZF_CACCESS_BaseAddr, bases[index] >> ZF_PAGE_ADDRESS_SHIFT);
    zf_field_set(bytes, ZF_CACCESS_CAccessTableSz,
                 (bases[index + 1] - bases[index]) / zf_caccess_pages(bytes).size);
    zf_structure_point(bytes, ZF_CACCESS_CAccessRKeyPTR, keys_address(index, 0));
    if (index + 1 < ZF_CACCESS_STRUCTURES)
        zf_structure_point(bytes, ZF_CACCESS_NextCAccessPTR,
                           ZF_AT_CACCESS + (index + 1) * ZF_CACCESS_BYTES);
}

static void default_groups(const struct zf_space *space, struct caccess *state)
{
    state->ranges.count = 0;
    for (const struct range *range = ranges; range < ranges + ZF_COUNT(ranges); range++) {
        if (!(range->kinds & space->kind))
            continue;

        uint8_t *entry = state->ranges.entries[state->ranges.count++];

        zf_field_set(entry, ZF_GROUP_RANGE_Start, range->start / ZF_GROUP_UNIT);
        zf_field_set(entry, ZF_GROUP_RANGE_Units, (range->end - range->start) / ZF_GROUP_UNIT);
        zf_field_set(entry, ZF_GROUP_RANGE_Group, range->group);
    }
    zf_structure_start(state->groups, ZF_LAYOUT_CONTROL_GROUPS);
    memcpy(state->groups + ZF_FIELD_BYTE(ZF_CONTROL_GROUPS_VDUUID), zf_control_groups_uuid,
           ZF_UUID_BYTES);
    zf_field_set(state->groups, ZF_CONTROL_GROUPS_RangeCount, state->ranges.count);
    zf_structure_point(state->groups, ZF_CONTROL_GROUPS_RangesPTR, ZF_AT_GROUP_RANGES);
    zf_structure_point(state->groups, ZF_CONTROL_GROUPS_HoldersPTR, ZF_AT_CONTROL_HOLDERS);
    if (space->kind == ZF_SPACE_BRIDGE) {
        zf_structure_point(state->groups, ZF_CONTROL_GROUPS_WindowsPTR, ZF_AT_CONTROL_WINDOWS);
        zf_field_set(state->groups, ZF_CONTROL_GROUPS_WindowCapacity, ZF_CONTROL_WINDOWS_MAX);
    }
}

static void reset(struct zf_space *space, void *context)
{
    struct caccess *state = context;

    for (unsigned i = 0; i < ZF_CACCESS_STRUCTURES; i++)
        default_structure(state->structures[i], i);
    default_groups(space, state);
    zf_structure_point(space->core, ZF_CORE_CAccessPTR, ZF_AT_CACCESS);
}

static void structure_changed(struct zf_space *space, const struct zf_change *change)
{
    uint8_t closed[ZF_CACCESS_KEYS_BYTES] = {0};

    if (!zf_field_get(change->actions, ZF_CACCESS_CAccessCTL_ResetTables))
        return;
    zf_field_set(closed, ZF_CACCESS_KEYS_RORKey, ZF_RKEY_NO_ACCESS);
    zf_field_set(closed, ZF_CACCESS_KEYS_RWRKey, ZF_RKEY_NO_ACCESS);
    for (unsigned page = 0; page < ZF_CACCESS_ROWS; page++)
        zf_store_write(&space->tables, keys_address(change->iface, page), closed, sizeof(closed),
                       ZF_RKEY_NO_ACCESS);
}

static unsigned structure_count(ZF_UNUSED const struct zf_space *space)
{
    return ZF_CACCESS_STRUCTURES;
}

static unsigned range_count(const struct zf_space *space)
{
    return state_of(space)->ranges.count;
}

static const struct zf_area_type areas[] = {
    {"CAccess", ZF_SPACE_ANY, ZF_LAYOUT_CACCESS, ZF_AT_CACCESS, ZF_CACCESS_BYTES, structure_changed,
     offsetof(struct caccess, structures), .count = structure_count},
    {"CAccessRKeys", ZF_SPACE_ANY, ZF_LAYOUT_CACCESS_KEYS, ZF_AT_CACCESS_KEYS,
     ZF_CACCESS_TABLE_BYTES, .rows = ZF_CACCESS_ROWS, .columns = 1, .count = structure_count},
    ZF_HUNG_STRUCTURE("ControlGroups", ZF_SPACE_ANY, CONTROL_GROUPS, struct caccess, groups, NULL),
    {"GroupRange", ZF_SPACE_ANY, ZF_LAYOUT_GROUP_RANGE, ZF_AT_GROUP_RANGES, ZF_GROUP_RANGE_BYTES,
     .member = offsetof(struct caccess, ranges.entries), .count = range_count},
    {"ControlHolders", ZF_SPACE_ANY, ZF_LAYOUT_CONTROL_HOLDER, ZF_AT_CONTROL_HOLDERS,
     .rows = ZF_CONTROL_HOLDERS_MAX, .columns = 1},
    {"ControlWindows", ZF_SPACE_BRIDGE, ZF_LAYOUT_CONTROL_WINDOW, ZF_AT_CONTROL_WINDOWS,
     .rows = ZF_CONTROL_WINDOWS_MAX, .columns = 1},
};

const struct zf_feature zf_feature_caccess = {
    .state_bytes = sizeof(struct caccess),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};

bool zf_space_control_window(const struct zf_space *space, unsigned slot, uint8_t *entry)
{
    if (slot >= ZF_CONTROL_WINDOWS_MAX ||
        slot >= zf_field_get(state_of(space)->groups, ZF_CONTROL_GROUPS_WindowCount))
        return false;
    zf_space_load(space, ZF_AT_CONTROL_WINDOWS + slot * ZF_CONTROL_WINDOW_BYTES, entry,
                  ZF_CONTROL_WINDOW_BYTES);
    return true;
}

/*
 * Whatever the keys say: with Core, the C-Access structures or their keys, all else would follow.
 */
static bool is_reserved(uint64_t address, bool is_write)
{
    return zf_caccess_holds_keys(address) ||
           address - ZF_AT_CONTROL_HOLDERS < ZF_CONTROL_HOLDERS_MAX * ZF_CONTROL_HOLDER_BYTES ||
           (is_write && address < ZF_AT_IFACE);
}

static bool is_holder(const struct zf_space *space, uint32_t source, uint64_t address,
                      bool is_write)
{
    const struct caccess *state = state_of(space);
    size_t count = zf_control_holder_count(state->groups);
    enum zf_control_group group = zf_control_group_of(&state->ranges, address, 1);
    zf_control_field mask = is_write ? ZF_CONTROL_HOLDER_WriteGroups : ZF_CONTROL_HOLDER_ReadGroups;
    uint8_t entry[ZF_CONTROL_HOLDER_BYTES];

    for (size_t i = 0; i < count; i++) {
        zf_space_load(space, ZF_AT_CONTROL_HOLDERS + i * sizeof(entry), entry, sizeof(entry));
        if (zf_field_get(entry, ZF_CONTROL_HOLDER_Requester) == source &&
            (zf_field_get(entry, mask) >> group & 1))
            return true;
    }
    return count == 0;
}

static enum zf_caccess_verdict judge_byte(const struct zf_space *space,
                                          const struct zf_control_request *request,
                                          uint64_t address, bool is_write)
{
    unsigned index = 0;
    uint8_t keys[ZF_CACCESS_KEYS_BYTES];

    while (index + 1 < ZF_CACCESS_STRUCTURES && address >= bases[index + 1])
        index++;

    const uint8_t *structure = state_of(space)->structures[index];
    struct zf_caccess_pages pages = zf_caccess_pages(structure);
    uint64_t page = (address - pages.base) / pages.size;

    if (!zf_field_get(structure, ZF_CACCESS_CAccessCTL_RKeyEnb))
        return ZF_CACCESS_OFF;
    if (page >= pages.count || is_reserved(address, is_write))
        return ZF_CACCESS_CLOSED;
    zf_space_load(space, keys_address(index, page), keys, sizeof(keys));

    bool fits =
        zf_key_opens(zf_field_get(keys, ZF_CACCESS_KEYS_RWRKey), request->rkey) ||
        (!is_write && zf_key_opens(zf_field_get(keys, ZF_CACCESS_KEYS_RORKey), request->rkey));
    return fits && is_holder(space, zf_request_source(space, request), address, is_write)
               ? ZF_CACCESS_OPEN
               : ZF_CACCESS_CLOSED;
}

/* A request is shorter than any page, so it lies in the pages of its two ends. */
enum zf_caccess_verdict zf_caccess_judge(const struct zf_space *space,
                                         const struct zf_control_request *request)
{
    bool is_write = request->header.opcode != ZF_OP_READ;
    enum zf_caccess_verdict first = judge_byte(space, request, request->address, is_write);
    enum zf_caccess_verdict last =
        judge_byte(space, request, request->address + request->size - 1, is_write);

    return first == last ? first : ZF_CACCESS_CLOSED;
}

/*
 * Zeroes the bits of a field in the bytes that were read from `offset` of its structure or entry.
 */
static void hide(zf_control_field field, int64_t offset, uint8_t *bytes, size_t size)
{
    for (unsigned i = 0; i < ZF_FIELD_WIDTH(field); i++) {
        unsigned bit = ZF_FIELD_OFFSET(field) + i;
        uint64_t at = bit / 8 - offset;

        if (at < size)
            bytes[at] &= ~(1U << bit % 8);
    }
}

void zf_caccess_redact(struct zf_space *space, const struct zf_control_request *request,
                       uint8_t *bytes)
{
    uint64_t end = request->address + request->size;
    struct zf_area area;

    for (uint64_t at = request->address; at < end;) {
        if (!zf_area_find(space, at, &area)) {
            at++;
            continue;
        }

        uint64_t entry = at - (at - area.address) % area.entry_bytes;
        int64_t offset = (int64_t)(request->address - entry);

        if (area.type->layout == ZF_LAYOUT_CORE) {
            hide(ZF_CORE_MGRUUID, offset, bytes, request->size);
        } else if (area.type->layout == ZF_LAYOUT_IFACE && area.size == ZF_IFACE_BYTES) {
            hide(ZF_IFACE_IngressAKeyMask, offset, bytes, request->size);
            hide(ZF_IFACE_EgressAKeyMask, offset, bytes, request->size);
        } else if (area.type->layout == ZF_LAYOUT_PTE &&
                   judge_byte(space, request, at, true) != ZF_CACCESS_OPEN) {
            /* One who may write the PTEs could as well choose their keys. */
            hide(space->pte.fields[ZF_PACKED_RKey], offset, bytes, request->size);
            hide(space->pte.fields[ZF_PACKED_RORKey], offset, bytes, request->size);
            hide(space->pte.fields[ZF_PACKED_RWRKey], offset, bytes, request->size);
        }
        at = entry + area.entry_bytes;
    }
}
