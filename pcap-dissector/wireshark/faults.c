/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/faults.h"

#include "control/layout/values.h"
#include "pcap-dissector/wireshark/places.h"

/* A reset undoes every write at once, and the first few say enough. */
#define FAULTS_MAX 4
/* A structure of a later version may be laid out otherwise. */
#define VERSION_MAX 1

struct check {
    wmem_allocator_t *pool;
    const struct zf_ws_map *map;
    struct zf_ws_view *view;
    struct zf_ws_record record;
};

ZF_PRINTF(3) static void fault(struct check *check, zf_control_field field, const char *format, ...)
{
    struct zf_ws_fault **tail = &check->view->faults;
    va_list arguments;

    for (unsigned count = 1; *tail; tail = &(*tail)->next)
        if (++count > FAULTS_MAX)
            return;
    *tail = wmem_new0(wmem_file_scope(), struct zf_ws_fault);
    (*tail)->address = check->record.address + ZF_FIELD_BYTE(field);
    va_start(arguments, format);
    (*tail)->text = wmem_strdup_vprintf(wmem_file_scope(), format, arguments);
    va_end(arguments);
}

/* False if the response does not hold the field. */
static bool shown(const struct check *check, zf_control_field field, uint64_t *value)
{
    *value = zf_field_get(check->record.bytes, field);
    return zf_ws_covers(check->record.present, field);
}

static void compare_with_written(struct check *check, const struct zf_ws_image *image)
{
    const struct zf_ws_record *record = &check->record;
    uint64_t state;

    ZF_WS_FOR_ROWS (row, &record->place->layout)
        if (row->access == ZF_ROW_RW && zf_ws_covers(record->present, row->field) &&
            zf_ws_covers(image->written, row->field) &&
            !zf_ws_row_equal(row, record->bytes, image->bytes))
            fault(check, row->field, "%s reads %s, but %s was written",
                  zf_ws_row_name(check->pool, record, row),
                  zf_ws_row_value(check->pool, row, record->bytes),
                  zf_ws_row_value(check->pool, row, image->bytes));
    if (record->place->part == check->map->core &&
        zf_ws_covers(image->written, ZF_CORE_CControl_ComponentEnb) &&
        zf_field_get(image->bytes, ZF_CORE_CControl_ComponentEnb) &&
        shown(check, ZF_CORE_CStatus_CState, &state) && state != ZF_CSTATE_UP)
        fault(check, ZF_CORE_CStatus_CState,
              "Core.CStatus.CState is %" PRIu64 ", not C-Up, after ComponentEnb", state);
}

void zf_ws_check_read_back(wmem_allocator_t *pool, const struct zf_ws_map *map,
                           struct zf_ws_view *view, uint32_t asked_in)
{
    struct check check = {pool, map, view};

    while (zf_ws_next_record(view, &check.record)) {
        const struct zf_ws_image *image = check.record.place->part->image;

        if (image && !check.record.place->entry_bytes && image->generation == map->generation &&
            image->written_in < asked_in)
            compare_with_written(&check, image);
    }
}

/* False if this is not the structure that it was taken for. */
static bool check_type(struct check *check)
{
    const struct zf_ws_place *place = check->record.place;
    uint64_t type;

    if (!shown(check, ZF_HEADER_Type, &type))
        return true;
    if (place->part == check->map->core && type != ZF_CORE_TYPE)
        fault(check, ZF_HEADER_Type, "Core.Type is 0x%" PRIx64 ", not 0", type);
    for (const struct zf_ws_pointer *pointer = NULL;
         (pointer = zf_ws_next_pointer(place->part, pointer));) {
        enum zf_layout_id target = pointer->row->target;

        if (target < ZF_LAYOUT_COUNT && zf_layouts[target].type != ZF_NO_TYPE &&
            zf_layouts[target].type != type)
            fault(check, ZF_HEADER_Type,
                  "%s leads to 0x%" PRIx64 ", where %s.Type is 0x%" PRIx64 ", not 0x%x",
                  pointer->name, place->address, zf_layouts[target].name, type,
                  zf_layouts[target].type);
        else if (target == ZF_LAYOUT_ANY && type == ZF_CORE_TYPE)
            fault(check, ZF_HEADER_Type, "%s leads to 0x%" PRIx64 ", where Type is 0, as in Core",
                  pointer->name, place->address);
    }
    return place->layout.type == ZF_NO_TYPE || type == place->layout.type;
}

static void check_header(struct check *check, const struct zf_layout *layout)
{
    uint64_t version, size;

    if (layout->type == ZF_NO_TYPE)
        return;
    if (shown(check, ZF_HEADER_Vers, &version) && version > VERSION_MAX)
        fault(check, ZF_HEADER_Vers, "%s.Vers is %" PRIu64 ", but the latest known is %d",
              check->record.name, version, VERSION_MAX);
    if (shown(check, ZF_HEADER_Size, &size) &&
        size * ZF_POINTER_UNIT < zf_layout_least_bytes(layout))
        fault(check, ZF_HEADER_Size, "%s.Size gives %" PRIu64 " bytes, but that structure has %zu",
              check->record.name, size * ZF_POINTER_UNIT, zf_layout_least_bytes(layout));
}

static void check_core(struct check *check)
{
    const uint8_t *uuid = check->record.bytes + ZF_FIELD_BYTE(ZF_CORE_ZUUID);
    uint64_t pointer;

    if (zf_ws_covers(check->record.present, ZF_CORE_ZUUID) &&
        memcmp(uuid, zf_genz_uuid, ZF_UUID_BYTES) != 0)
        fault(check, ZF_CORE_ZUUID, "Core.ZUUID is not that of a Gen-Z component");
    if (shown(check, ZF_CORE_Interface0PTR, &pointer) && !pointer)
        fault(check, ZF_CORE_Interface0PTR, "Core.Interface0PTR is 0, so it has no interface");
}

static void check_interface(struct check *check)
{
    const char *name = check->record.name;
    int number = check->record.place->part->iface;
    uint64_t id, next, count;

    if (number < 0)
        return;
    if (shown(check, ZF_IFACE_InterfaceID, &id) && id != (unsigned)number)
        fault(check, ZF_IFACE_InterfaceID, "%s.InterfaceID is %" PRIu64 ", not %d", name, id,
              number);
    if (!shown(check, ZF_IFACE_NextInterfacePTR, &next))
        return;

    const struct zf_ws_part *following = zf_ws_part_at(check->map, next * ZF_POINTER_UNIT);

    if (!next && zf_ws_part_get(check->map->core, ZF_CORE_MaxInterface, &count) &&
        number + 1U < count)
        fault(check, ZF_IFACE_NextInterfacePTR,
              "%s.NextInterfacePTR is 0, but Core.MaxInterface is %" PRIu64, name, count);
    if (following && following->iface >= 0 && following->iface <= number)
        fault(check, ZF_IFACE_NextInterfacePTR, "%s.NextInterfacePTR leads back to interface %d",
              name, following->iface);
}

/* Whether the capture has shown all that the sizes of this structure's tables depend on. */
static bool knows_sizes(const struct check *check, enum zf_layout_id layout)
{
    const struct zf_ws_place *place = check->record.place;
    uint64_t routes;

    if (memchr(place->part->image->known, false, place->size))
        return false;
    return layout != ZF_LAYOUT_IFACE ||
           (check->map->relay && zf_ws_part_get(check->map->relay, ZF_SWITCH_UVCATSZ, &routes));
}

static void check_pointer(struct check *check, enum zf_layout_id layout,
                          const struct zf_layout_row *row)
{
    struct zf_ws_pointer pointer = {
        .owner = check->record.place->part, .layout = layout, .row = row};
    const char *name = zf_ws_row_name(check->pool, &check->record, row);
    uint64_t target = zf_pointer_get(check->record.bytes, row->field);
    uint64_t limit = 0;
    struct zf_table_shape shape;

    zf_ws_part_get(check->map->core, ZF_CORE_MaxCTL, &limit);
    if (limit && target > limit)
        fault(check, row->field, "%s leads to 0x%" PRIx64 ", beyond Core.MaxCTL", name, target);
    else if (target < ZF_CORE_BYTES)
        fault(check, row->field, "%s leads to 0x%" PRIx64 ", inside Core", name, target);
    else if (!zf_ws_leads_to_table(row) || !knows_sizes(check, layout))
        return;
    else if (!zf_ws_shape(check->map, &pointer, 0, &shape))
        fault(check, row->field, "The table behind %s has an impossible size", name);
    else if (limit && target + shape.rows * shape.columns * shape.entry_bytes > limit + 1)
        fault(check, row->field, "The table behind %s ends beyond Core.MaxCTL", name);
}

void zf_ws_check_values(wmem_allocator_t *pool, const struct zf_ws_map *map,
                        struct zf_ws_view *view)
{
    struct check check = {pool, map, view};
    uint64_t target;

    while (zf_ws_next_record(view, &check.record)) {
        enum zf_layout_id layout = zf_ws_layout_id(check.record.place);

        if (check.record.place->entry_bytes || !check_type(&check) || layout == ZF_LAYOUT_NONE)
            continue;
        check_header(&check, &zf_layouts[layout]);
        if (check.record.place->part == map->core)
            check_core(&check);
        if (layout == ZF_LAYOUT_IFACE)
            check_interface(&check);
        ZF_WS_FOR_ROWS (row, &zf_layouts[layout])
            if (row->kind == ZF_ROW_POINTER && shown(&check, row->field, &target) && target)
                check_pointer(&check, layout, row);
    }
}
