#include "control/layout/caccess.h"

#include <string.h>

#include "control/layout/vendor.h"

const uint8_t zf_control_groups_uuid[ZF_UUID_BYTES] = {
    0x7a, 0x66, 0xab, 0x14, 0x6b, 0x90, 0x4e, 0x51, 0x8c, 0x2d, 0x35, 0xe7, 0x0a, 0x4f, 0x91, 0xd6};

bool zf_is_control_groups(const uint8_t bytes[ZF_VENDOR_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_control_groups_uuid);
}

struct zf_text zf_control_group_name(enum zf_control_group group)
{
    const struct zf_layout *layout = &zf_layouts[ZF_LAYOUT_CONTROL_WINDOW];
    struct zf_text name = {"protected"};

    zf_row_value_name(zf_layout_row_at(layout, ZF_FIELD_BYTE(ZF_CONTROL_WINDOW_Group), 1), group,
                      &name);
    return name;
}

static uint64_t start_of(const uint8_t *range)
{
    return zf_field_get(range, ZF_GROUP_RANGE_Start) * ZF_GROUP_UNIT;
}

static uint64_t end_of(const uint8_t *range)
{
    return start_of(range) + zf_field_get(range, ZF_GROUP_RANGE_Units) * ZF_GROUP_UNIT;
}

enum zf_control_group zf_control_group_of(const struct zf_control_group_ranges *ranges,
                                          uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < ranges->count; i++) {
        const uint8_t *range = ranges->entries[i];
        uint64_t group = zf_field_get(range, ZF_GROUP_RANGE_Group);

        if (address >= start_of(range) && address + size <= end_of(range) &&
            group < ZF_CONTROL_GROUP_COUNT)
            return (enum zf_control_group)group;
    }
    return ZF_CONTROL_GROUP_COUNT;
}

bool zf_control_group_touches(const struct zf_control_group_ranges *ranges,
                              enum zf_control_group group, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < ranges->count; i++) {
        const uint8_t *range = ranges->entries[i];

        if (zf_field_get(range, ZF_GROUP_RANGE_Group) == group && address < end_of(range) &&
            start_of(range) < address + size)
            return true;
    }
    return false;
}

struct zf_caccess_pages zf_caccess_pages(const uint8_t bytes[ZF_CACCESS_BYTES])
{
    static const uint64_t sizes[] = {4 * ZF_KIB, 64 * ZF_KIB, ZF_MIB, 32 * ZF_MIB};
    uint64_t code = zf_field_get(bytes, ZF_CACCESS_CPageSz);

    if (code >= ZF_COUNT(sizes))
        return (struct zf_caccess_pages){0};
    return (struct zf_caccess_pages){zf_field_get(bytes, ZF_CACCESS_BaseAddr)
                                         << ZF_PAGE_ADDRESS_SHIFT,
                                     sizes[code], zf_field_get(bytes, ZF_CACCESS_CAccessTableSz)};
}
