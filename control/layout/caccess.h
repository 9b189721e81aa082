/*
 * The groups into which Control Space is divided, for C-Access. ControlGroups, our own
 * Vendor-Defined structure, says which addresses each has. What is in none is the managers' alone.
 * On a bridge it also lists the windows through which programs reach groups of other components.
 * While it lists any holders, an R-Key serves only them, each for its own groups.
 */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/values.h"

enum zf_control_group {
    ZF_CONTROL_BASELINE,
    ZF_CONTROL_ROUTING,
    ZF_CONTROL_MEDIA,
    ZF_CONTROL_VENDOR,
    ZF_CONTROL_SERVICES,
    ZF_CONTROL_STATISTICS,
    ZF_CONTROL_GROUP_COUNT,
};

enum {
    ZF_GROUP_UNIT = 4096,
    ZF_GROUP_RANGES_MAX = 24,
    ZF_CONTROL_WINDOWS_MAX = 2048,
    ZF_CONTROL_HOLDERS_MAX = 4096,
    ZF_SERVICE_INSTANCE_BYTES = ZF_SERVICE_ENTRY_BYTES - ZF_UUID_BYTES,
};

/* The addresses that one window has in a bridge's ZMMU. */
#define ZF_CONTROL_WINDOW_SPAN (8 * ZF_GIB)

extern const uint8_t zf_control_groups_uuid[ZF_UUID_BYTES];

/* Whether the structure that starts with these bytes is a ControlGroups. */
bool zf_is_control_groups(const uint8_t bytes[ZF_VENDOR_BYTES]);

/* The rows of the table of holders that are in use. */
static inline size_t zf_control_holder_count(const uint8_t groups[ZF_CONTROL_GROUPS_BYTES])
{
    return ZF_MIN(zf_field_get(groups, ZF_CONTROL_GROUPS_HolderCount),
                  (uint64_t)ZF_CONTROL_HOLDERS_MAX);
}

/* "baseline", "routing", ... */
struct zf_text zf_control_group_name(enum zf_control_group group);

struct zf_control_group_ranges {
    size_t count;
    uint8_t entries[ZF_GROUP_RANGES_MAX][ZF_GROUP_RANGE_BYTES];
};

/* The group that has every one of these bytes, or ZF_CONTROL_GROUP_COUNT. */
enum zf_control_group zf_control_group_of(const struct zf_control_group_ranges *ranges,
                                          uint64_t address, uint64_t size);

/* Whether the group has any of them. */
bool zf_control_group_touches(const struct zf_control_group_ranges *ranges,
                              enum zf_control_group group, uint64_t address, uint64_t size);

/* The pages for which a C-Access structure has keys. */
struct zf_caccess_pages {
    uint64_t base;
    uint64_t size; /* of each; 0 if CPageSz has a reserved value */
    uint64_t count;
};

struct zf_caccess_pages zf_caccess_pages(const uint8_t bytes[ZF_CACCESS_BYTES]);
