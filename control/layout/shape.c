#include "control/layout/shape.h"

#include "control/layout/permits.h"

#include "control/layout/caccess.h"
#include "control/layout/contexts.h"
#include "control/layout/groups.h"
#include "control/layout/io_unit.h"

#define REQUESTER_VCAT_ROWS 16

static bool fixed(struct zf_table_shape *shape, const char *name, enum zf_layout_id entry,
                  uint64_t rows, unsigned columns)
{
    *shape =
        (struct zf_table_shape){name, rows, columns, zf_layouts[entry].bytes, &zf_layouts[entry]};
    return columns > 0;
}

static bool packed(struct zf_table_shape *shape, const char *name, uint64_t rows)
{
    *shape = (struct zf_table_shape){name, rows, 1, shape->packed.bytes, NULL, shape->packed};
    return true;
}

static bool interface_table(const struct zf_table_owner *owner, zf_control_field pointer,
                            struct zf_table_shape *shape)
{
    const uint8_t *relay = owner->component_switch;

    if (!relay)
        return false;
    if (pointer == ZF_IFACE_VCATPTR)
        return fixed(shape, "VCAT", ZF_LAYOUT_VCAT_ENTRY,
                     zf_field_get(owner->bytes, ZF_IFACE_HVS) + 1,
                     zf_count_get(relay, ZF_SWITCH_UVCATSZ));

    bool local = pointer == ZF_IFACE_LPRTPTR;

    return fixed(shape, local ? "LPRT" : "MPRT", ZF_LAYOUT_ROUTE_ENTRY,
                 zf_count_get(relay, local ? ZF_SWITCH_LPRTSize : ZF_SWITCH_MPRTSize),
                 zf_field_get(relay, ZF_SWITCH_MaxRoutes));
}

static bool destination_table(const struct zf_table_owner *owner, zf_control_field pointer,
                              struct zf_table_shape *shape)
{
    const uint8_t *bytes = owner->bytes;
    unsigned routes = zf_field_get(bytes, ZF_DEST_MaxRoutes);

    switch (pointer) {
    case ZF_DEST_SSDTPTR:
        return fixed(shape, "SSDT", ZF_LAYOUT_ROUTE_ENTRY, zf_count_get(bytes, ZF_DEST_SSDTSize),
                     routes);
    case ZF_DEST_MSDTPTR:
        return fixed(shape, "MSDT", ZF_LAYOUT_ROUTE_ENTRY, zf_count_get(bytes, ZF_DEST_MSDTSize),
                     routes);
    case ZF_DEST_REQVCATPTR:
        return fixed(shape, "REQ-VCAT", ZF_LAYOUT_VCAT_ENTRY, REQUESTER_VCAT_ROWS,
                     zf_count_get(bytes, ZF_DEST_REQVCATSZ));
    case ZF_DEST_RSPVCATPTR:
        return fixed(shape, "RSP-VCAT", ZF_LAYOUT_VCAT_ENTRY, owner->highest_vc + 1,
                     zf_count_get(bytes, ZF_DEST_RSPVCATSZ));
    default:
        return fixed(shape, "RIT", ZF_LAYOUT_RIT_ENTRY, zf_field_get(bytes, ZF_DEST_RITSize), 1);
    }
}

static bool peer_table(const uint8_t *pa, zf_control_field pointer, struct zf_table_shape *shape)
{
    if (pointer == ZF_PA_PAPTR)
        return fixed(shape, "PA", ZF_LAYOUT_PA_ENTRY, zf_count_get(pa, ZF_PA_PASz), 1);
    if (!zf_ssap_layout(pa, &shape->packed))
        return false;
    switch (pointer) {
    case ZF_PA_SSAPPTR:
        return packed(shape, "SSAP", zf_count_get(pa, ZF_PA_SSAPSz));
    case ZF_PA_MCAPPTR:
        return packed(shape, "MCAP", zf_count_get(pa, ZF_PA_MCAPSz));
    case ZF_PA_MSAPPTR:
        return packed(shape, "MSAP", zf_count_get(pa, ZF_PA_MSAPSz));
    default:
        return packed(shape, "MSMCAP", zf_count_get(pa, ZF_PA_MSMCAPSz));
    }
}

static bool page_grid_table(const uint8_t *grid, zf_control_field pointer,
                            struct zf_table_shape *shape)
{
    if (pointer == ZF_PAGE_GRID_PGBasePTR || pointer == ZF_PAGE_GRID_RestrictedPGBasePTR)
        return fixed(shape, "PageGrids", ZF_LAYOUT_GRID_ENTRY,
                     zf_count_get(grid, ZF_PAGE_GRID_PGTableSz), 1);
    return zf_pte_layout(grid, &shape->packed) &&
           packed(shape, "PTEs", zf_field_get(grid, ZF_PAGE_GRID_PTETableSz));
}

static bool region_table(const uint8_t *directory, struct zf_table_shape *shape)
{
    fixed(shape, "Regions", ZF_LAYOUT_REGION_ENTRY, zf_field_get(directory, ZF_DIRECTORY_Capacity),
          1);
    shape->entry_bytes = zf_field_get(directory, ZF_DIRECTORY_EntrySize);
    return shape->entry_bytes >= ZF_REGION_ENTRY_BYTES && shape->entry_bytes <= ZF_LAYOUT_MAX_BYTES;
}

static bool control_groups_table(const uint8_t *groups, zf_control_field pointer,
                                 struct zf_table_shape *shape)
{
    if (pointer == ZF_CONTROL_GROUPS_RangesPTR)
        return fixed(shape, "GroupRanges", ZF_LAYOUT_GROUP_RANGE,
                     zf_field_get(groups, ZF_CONTROL_GROUPS_RangeCount), 1);
    if (pointer == ZF_CONTROL_GROUPS_HoldersPTR)
        return fixed(shape, "ControlHolders", ZF_LAYOUT_CONTROL_HOLDER,
                     ZF_MAX(zf_control_holder_count(groups), (size_t)1), 1);
    return fixed(shape, "ControlWindows", ZF_LAYOUT_CONTROL_WINDOW,
                 zf_field_get(groups, ZF_CONTROL_GROUPS_WindowCount), 1);
}

/* An entry's size follows from its instances, so this ends before any that has other than one. */
static bool service_table(const uint8_t *services, struct zf_table_shape *shape)
{
    const uint8_t *class = services + ZF_SERVICES_BYTES;
    uint64_t size = ZF_MIN(zf_pointer_get(services, ZF_HEADER_Size), (uint64_t)ZF_LAYOUT_MAX_BYTES);
    uint64_t rows = 0;

    for (; rows < zf_field_get(services, ZF_SERVICES_SUUIDTableSz) && class < services + size &&
           zf_field_get(class, ZF_SERVICE_CLASS_MaxSI) == 1;
         class += ZF_SERVICE_CLASS_BYTES)
        rows++;
    return fixed(shape, "Services", ZF_LAYOUT_SERVICE_ENTRY, rows, 1);
}

bool zf_table_shape(const struct zf_table_owner *owner, zf_control_field pointer,
                    struct zf_table_shape *shape)
{
    switch (owner->id) {
    case ZF_LAYOUT_IFACE:
        return interface_table(owner, pointer, shape);
    case ZF_LAYOUT_DEST:
        return destination_table(owner, pointer, shape);
    case ZF_LAYOUT_PA:
        return peer_table(owner->bytes, pointer, shape);
    case ZF_LAYOUT_PAGE_GRID:
        return page_grid_table(owner->bytes, pointer, shape);
    case ZF_LAYOUT_EVENTS:
        return fixed(shape, "EventRecords", ZF_LAYOUT_EVENT_RECORD,
                     zf_field_get(owner->bytes, ZF_EVENTS_Capacity), 1);
    case ZF_LAYOUT_IMAGE:
        return fixed(shape, "ImageWindow", ZF_LAYOUT_IMAGE_DATA,
                     zf_field_get(owner->bytes, ZF_IMAGE_MaxLength) / ZF_IMAGE_DATA_BYTES, 1);
    case ZF_LAYOUT_SWITCH:
        return pointer == ZF_SWITCH_MCPRTPTR && zf_mcprt_address(owner->bytes) &&
               fixed(shape, "MCPRT", ZF_LAYOUT_MCPRT_ENTRY,
                     (uint64_t)ZF_MGID_COUNT * zf_mcprt_banks(ZF_MAX(owner->iface_count, 1U)), 1);
    case ZF_LAYOUT_MULTICAST:
        return zf_group_table_address(owner->bytes) &&
               fixed(shape, "Groups", ZF_LAYOUT_GROUP_ENTRY, ZF_MGID_COUNT, 1);
    case ZF_LAYOUT_CACCESS:
        return fixed(shape, "CAccessRKeys", ZF_LAYOUT_CACCESS_KEYS,
                     zf_field_get(owner->bytes, ZF_CACCESS_CAccessTableSz), 1);
    case ZF_LAYOUT_CONTROL_GROUPS:
        return control_groups_table(owner->bytes, pointer, shape);
    case ZF_LAYOUT_SERVICES:
        return service_table(owner->bytes, shape);
    case ZF_LAYOUT_CONTEXTS:
        return fixed(shape, "ContextGrants", ZF_LAYOUT_CONTEXT_GRANT,
                     ZF_MAX(zf_context_grants_end(owner->bytes), 1U), 1);
    case ZF_LAYOUT_IO_UNIT:
        return fixed(shape, "IOPorts", ZF_LAYOUT_IO_PORT, zf_io_unit_port_count(owner->bytes), 1);
    case ZF_LAYOUT_REQUESTER_BANKS:
        return fixed(shape, "RequesterBanks", ZF_LAYOUT_REQUESTER_BANK,
                     zf_field_get(owner->bytes, ZF_REQUESTER_BANKS_Capacity), 1);
    case ZF_LAYOUT_RESPONDER_BANKS:
        return fixed(shape, "ResponderBanks", ZF_LAYOUT_RESPONDER_BANK,
                     zf_field_get(owner->bytes, ZF_RESPONDER_BANKS_Capacity), 1);
    case ZF_LAYOUT_TENANCY:
        if (pointer == ZF_TENANCY_PermitPTR)
            return fixed(shape, "Permits", ZF_LAYOUT_PERMIT,
                         ZF_MAX(zf_permits_end(owner->bytes), 1U), 1);
        return fixed(shape, "Ledger", ZF_LAYOUT_LEDGER_ENTRY,
                     zf_field_get(owner->bytes, ZF_TENANCY_Capacity), 1);
    case ZF_LAYOUT_DIRECTORY:
        return region_table(owner->bytes, shape);
    default:
        return false;
    }
}
