#include <stdio.h>

#include "control/space/private.h"

enum {
    SWITCH = ZF_SPACE_SWITCH,
    ENDPOINT = ZF_SPACE_BRIDGE | ZF_SPACE_MEMORY,
    INTEGRATED = ZF_SPACE_INTEGRATED,
    RELAY = SWITCH | INTEGRATED,
    ALL = SWITCH | ENDPOINT,
};

static unsigned extension_count(const struct zf_space *space)
{
    return space->extension_count;
}

/* clang-format off */
#define STRUCTURE(name, kinds, id, member, changed) \
    {name, kinds, ZF_LAYOUT_##id, ZF_AT_##id, 0, changed, offsetof(struct zf_space, member)}
#define IFACE_STRUCTURE(name, id, member, changed) \
    {name, ALL, ZF_LAYOUT_##id, ZF_AT_##id, ZF_IFACE_STRIDE, changed, \
     offsetof(struct zf_space_iface, member)}
#define TABLE(name, kinds, entry, at, stride, rows, columns, changed) \
    {name, kinds, ZF_LAYOUT_##entry, ZF_AT_##at, stride, changed, 0, rows, columns}

static const struct zf_area_type types[] = {
    STRUCTURE("Core",        ALL,      CORE,         core,       zf_space_core_changed),
    STRUCTURE("OpCodeSet",   ALL,      OPCODE_SET,   opcode_set, NULL),
    STRUCTURE("OpCodeTable", ALL,      OPCODE_TABLE, opcodes,    zf_space_opcodes_changed),
    STRUCTURE("Destination", ALL,      DEST,         dest,       NULL),
    STRUCTURE("PA",          ALL,      PA,           pa,         zf_space_settings_changed),
    STRUCTURE("ErrorSignal", ALL,      SIGNAL,       signal,     zf_space_signal_changed),
    STRUCTURE("Switch",      RELAY,    SWITCH,       relay,      zf_space_relay_changed),
    STRUCTURE("Congestion",  SWITCH,   CONGESTION,   congestion, zf_space_congestion_changed),
    STRUCTURE("PageGrid",    ENDPOINT, PAGE_GRID,    page_grid,  NULL),
    STRUCTURE("Directory",   ENDPOINT, DIRECTORY,    directory,  zf_space_directory_changed),
    STRUCTURE("Event",       ALL,      EVENTS,       event,      NULL),
    STRUCTURE("Statistics",  ALL,      CSTATS,       statistics, zf_space_totals_changed),
    STRUCTURE("PM",          ALL,      PM,           pm,         zf_space_pm_changed),

    IFACE_STRUCTURE("Interface",  IFACE,  bytes, zf_space_iface_changed),
    IFACE_STRUCTURE("PHY",        PHY,    phy,   NULL),
    IFACE_STRUCTURE("Statistics", ISTATS, stats, zf_space_statistics_changed),
    IFACE_STRUCTURE("Mechanical", MECHANICAL, mechanical, NULL),

    {"Extension", ALL, ZF_LAYOUT_EXTENSION, ZF_AT_EXTENSION, ZF_EXTENSION_BYTES,
     .member = offsetof(struct zf_space, extensions), .count = extension_count},

    TABLE("VCAT", RELAY, VCAT_ENTRY, VCAT, ZF_VCAT_BYTES, ZF_VCS, ZF_VC_ACTIONS,
          zf_space_vcat_changed),
    {"LPRT", SWITCH, ZF_LAYOUT_ROUTE_ENTRY, ZF_AT_LPRT, ZF_ROUTE_TABLE_BYTES, zf_space_lprt_changed,
     .rows = ZF_CID_COUNT, .columns = ZF_ROUTES_MAX, .count = zf_space_lprt_count},
    TABLE("LPRT", INTEGRATED, ROUTE_ENTRY, INTEGRATED_LPRT, 0, ZF_CID_COUNT, ZF_ROUTES_MAX,
          zf_space_lprt_changed),
    TABLE("SSDT", ALL, ROUTE_ENTRY, SSDT, 0, ZF_CID_COUNT, ZF_ROUTES_MAX, zf_space_ssdt_changed),
    TABLE("RIT", ALL, RIT_ENTRY, RIT, 0, ZF_RIT_ROWS, 1, zf_space_settings_changed),
    TABLE("REQ-VCAT", ALL, VCAT_ENTRY, REQ_VCAT, 0, ZF_REQ_VCAT_ROWS, ZF_VC_ACTIONS,
          zf_space_settings_changed),
    TABLE("RSP-VCAT", ALL, VCAT_ENTRY, RSP_VCAT, 0, ZF_VCS, ZF_VC_ACTIONS,
          zf_space_settings_changed),
    TABLE("SSAP", ALL, SSAP_ENTRY, SSAP, 0, ZF_CID_COUNT, 1, zf_space_ssap_changed),
    TABLE("PA", ALL, PA_ENTRY, PA_TABLE, 0, ZF_PA_ROWS, 1, zf_space_pa_table_changed),
    TABLE("PageGrids", ENDPOINT, GRID_ENTRY, GRIDS, 0, ZF_ZMMU_GRIDS, 1, zf_space_grids_changed),
    TABLE("PTEs", ENDPOINT, PTE, PTES, 0, ZF_ZMMU_PTES, 1, zf_space_ptes_changed),
    TABLE("Regions", ENDPOINT, REGION_ENTRY, REGIONS, 0, ZF_DIRECTORY_MAX_ENTRIES, 1,
          zf_space_regions_changed),
    TABLE("EventRecords", ZF_SPACE_BRIDGE, EVENT_RECORD, EVENT_RECORDS, 0, ZF_EVENT_RECORDS, 1,
          NULL),
};
/* clang-format on */

/* The masks are the same in every space of a kind, so they are worked out once. */
static const struct zf_access_masks *masks_of(const struct zf_space *space, enum zf_layout_id id)
{
    static struct {
        bool ready;
        struct zf_access_masks masks;
    } cache[ZF_LAYOUT_COUNT + 2];
    size_t index = id == ZF_LAYOUT_PTE ? ZF_LAYOUT_COUNT + (space->kind == ZF_SPACE_BRIDGE) : id;

    if (!cache[index].ready) {
        struct zf_layout_row rows[ZF_PACKED_COUNT];
        struct zf_layout layout =
            id == ZF_LAYOUT_PTE ? zf_packed_rows(&space->pte, rows) : zf_layouts[id];

        zf_layout_masks(&layout, &cache[index].masks);
        cache[index].ready = true;
    }
    return &cache[index].masks;
}

static unsigned entry_bytes(const struct zf_space *space, enum zf_layout_id id)
{
    if (id == ZF_LAYOUT_PTE)
        return space->pte.bytes;
    if (id == ZF_LAYOUT_IFACE && !zf_space_relays(space))
        return ZF_IFACE_SHORT_BYTES;
    return zf_layouts[id].bytes;
}

static unsigned instances(const struct zf_space *space, const struct zf_area_type *type)
{
    if (!type->stride)
        return 1;
    return type->count ? type->count(space) : space->config.iface_count;
}

bool zf_area_applies(const struct zf_space *space, const struct zf_area_type *type)
{
    return type->kinds & (space->kind | (zf_space_integrates_switch(space) ? INTEGRATED : 0));
}

/* `holder` is what the `member` of a structure counts from, unless each interface has one. */
static bool find_among(struct zf_space *space, const struct zf_area_type *first, size_t count,
                       void *holder, uint64_t address, struct zf_area *area)
{
    for (const struct zf_area_type *type = first; type < first + count; type++) {
        if (address < type->address || !zf_area_applies(space, type))
            continue;

        uint64_t index = type->stride ? (address - type->address) / type->stride : 0;
        uint64_t start = type->address + index * type->stride;
        unsigned entry = entry_bytes(space, type->layout);
        uint64_t size = type->rows ? (uint64_t)type->rows * type->columns * entry : entry;

        if (address - start >= size || index >= instances(space, type))
            continue;
        *area =
            (struct zf_area){type, start, size, index, entry, NULL, masks_of(space, type->layout)};
        if (type->rows)
            return true;
        if (type->stride && !type->count)
            area->bytes = (uint8_t *)&space->ifaces[index] + type->member;
        else
            area->bytes = (uint8_t *)holder + type->member + index * entry;
        return true;
    }
    return false;
}

bool zf_area_find(struct zf_space *space, uint64_t address, struct zf_area *area)
{
    if (find_among(space, types, ZF_COUNT(types), space, address, area))
        return true;
    for (unsigned id = 0; zf_features[id]; id++)
        if (space->features[id] &&
            find_among(space, zf_features[id]->areas, zf_features[id]->area_count,
                       space->features[id], address, area))
            return true;
    return false;
}

void zf_area_name(struct zf_space *space, uint64_t address, char *name, size_t size)
{
    struct zf_area area;
    char owner[32];

    if (!zf_area_find(space, address, &area)) {
        snprintf(name, size, zf_space_contains(space, address, 1) ? "a hole" : "beyond MaxCTL");
        return;
    }

    const struct zf_area_type *type = area.type;
    unsigned offset = address - area.address;
    unsigned index = offset / area.entry_bytes;
    bool numbered = type->address == ZF_AT_LPRT
                        ? space->config.lprt_per_iface
                        : type->stride && (!type->count || type->count(space) > 1);

    snprintf(owner, sizeof(owner), numbered ? "%s%u" : "%s", type->name, area.iface);
    if (area.bytes) {
        const struct zf_layout_row *row = zf_layout_row_at(&zf_layouts[type->layout], offset, 1);

        snprintf(name, size, "%s.%s", owner, row ? row->name : "reserved");
    } else if (type->columns > 1) {
        snprintf(name, size, "%s[%u][%u]", owner, index / type->columns, index % type->columns);
    } else {
        snprintf(name, size, "%s[%u]", owner, index);
    }
}
