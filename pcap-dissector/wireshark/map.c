/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/map.h"

enum {
    /* A wrong pointer may lead into the middle of another structure, and must not hide its rest. */
    LOOK_BACK_MAX = 4,
    HEADER_ROWS = 3,
};

#define ADDRESS_MAX ((uint64_t)UINT32_MAX * ZF_POINTER_UNIT)

struct zf_layout zf_ws_header_layout(void)
{
    return (struct zf_layout){"Header", ZF_NO_TYPE, ZF_HEADER_BYTES,
                              zf_layouts[ZF_LAYOUT_CORE].rows, HEADER_ROWS};
}

struct zf_ws_part *zf_ws_part_at(const struct zf_ws_map *map, uint64_t address)
{
    return address <= ADDRESS_MAX && address % ZF_POINTER_UNIT == 0
               ? wmem_tree_lookup32(map->parts, address / ZF_POINTER_UNIT)
               : NULL;
}

static struct zf_ws_part *add_part(struct zf_ws_map *map, uint64_t address)
{
    struct zf_ws_part *part = wmem_new(wmem_file_scope(), struct zf_ws_part);

    *part = (struct zf_ws_part){.address = address, .iface = -1};
    wmem_tree_insert32(map->parts, address / ZF_POINTER_UNIT, part);
    return part;
}

void zf_ws_map_init(struct zf_ws_map *map)
{
    *map = (struct zf_ws_map){.parts = wmem_tree_new(wmem_file_scope())};
    map->core = add_part(map, 0);
}

bool zf_ws_part_get(const struct zf_ws_part *part, zf_control_field field, uint64_t *value)
{
    if (!part->image || !zf_ws_covers(part->image->known, field))
        return false;
    *value = zf_field_get(part->image->bytes, field);
    return true;
}

const struct zf_ws_pointer *zf_ws_next_pointer(const struct zf_ws_part *part,
                                               const struct zf_ws_pointer *last)
{
    const struct zf_ws_pointer *pointer = last ? last->next : part->pointers;

    while (pointer &&
           zf_pointer_get(pointer->owner->image->bytes, pointer->row->field) != part->address)
        pointer = pointer->next;
    return pointer;
}

bool zf_ws_leads_to_table(const struct zf_layout_row *pointer)
{
    return pointer->target == ZF_LAYOUT_PTE ||
           (pointer->target < ZF_LAYOUT_COUNT && pointer->target != ZF_LAYOUT_OPCODE_TABLE &&
            zf_layouts[pointer->target].type == ZF_NO_TYPE);
}

bool zf_ws_shape(const struct zf_ws_map *map, const struct zf_ws_pointer *pointer,
                 struct zf_table_shape *shape)
{
    struct zf_table_owner owner = {pointer->layout, pointer->owner->image->bytes,
                                   map->relay ? map->relay->image->bytes : NULL, map->highest_vc};

    return zf_table_shape(&owner, pointer->row->field, shape) && shape->entry_bytes > 0;
}

static bool place_table(const struct zf_ws_map *map, const struct zf_ws_pointer *pointer,
                        struct zf_ws_place *place)
{
    struct zf_table_shape shape;
    struct zf_layout_row rows[ZF_PACKED_COUNT];

    if (!zf_ws_shape(map, pointer, &shape))
        return false;
    place->layout = shape.layout ? *shape.layout : zf_packed_rows(&shape.packed, rows);
    if (!shape.layout)
        place->layout.rows =
            wmem_memdup(wmem_file_scope(), rows, place->layout.row_count * sizeof(rows[0]));
    if (pointer->row->target == ZF_LAYOUT_PTE)
        place->layout.name = "PTE";
    place->name = shape.name;
    /* Interfaces may share a table, which then is no one's. */
    if (pointer->owner->iface >= 0 && !zf_ws_next_pointer(place->part, pointer))
        place->name = wmem_strdup_printf(wmem_file_scope(), "Interface[%d].%s",
                                         pointer->owner->iface, shape.name);
    place->entry_bytes = shape.entry_bytes;
    place->columns = shape.columns;
    place->size = shape.rows * shape.columns * shape.entry_bytes;
    return true;
}

/* The start of the structure, from the view if it shows more of that than was known. */
static size_t find_header(const struct zf_ws_part *part, const struct zf_ws_view *view,
                          const uint8_t **bytes)
{
    size_t known = 0;

    while (part->image && known < ZF_LAYOUT_MAX_BYTES && part->image->known[known])
        known++;
    *bytes = part->image ? part->image->bytes : NULL;
    if (!view->bytes || view->write || part->address < view->address)
        return known;

    size_t shown = view->address + view->size - part->address;

    if (shown < known)
        return known;
    *bytes = view->bytes + (part->address - view->address);
    return shown;
}

/* What the pointers promise, preferring one that the header bears out; else what that says. */
static const struct zf_layout *choose_layout(const struct zf_ws_part *part,
                                             const struct zf_layout *by_header)
{
    const struct zf_layout *promised = NULL;

    if (part->address == 0)
        return &zf_layouts[ZF_LAYOUT_CORE];
    for (const struct zf_ws_pointer *pointer = NULL;
         (pointer = zf_ws_next_pointer(part, pointer));) {
        if (pointer->row->target >= ZF_LAYOUT_COUNT || zf_ws_leads_to_table(pointer->row))
            continue;
        promised = &zf_layouts[pointer->row->target];
        if (promised == by_header)
            break;
    }
    return promised ? promised : by_header;
}

static void place_structure(const struct zf_ws_view *view, struct zf_ws_place *place)
{
    const uint8_t *header;
    size_t known = find_header(place->part, view, &header);
    const struct zf_layout *by_header = zf_layout_of_structure(header, known);
    const struct zf_layout *layout = choose_layout(place->part, by_header);
    uint64_t stated = known >= ZF_HEADER_BYTES ? zf_pointer_get(header, ZF_HEADER_Size) : 0;

    if (!layout) {
        place->layout = zf_ws_header_layout();
        place->name = wmem_strdup_printf(wmem_file_scope(), "Structure@0x%" PRIx64, place->address);
        place->size = ZF_MAX(stated, ZF_HEADER_BYTES);
        return;
    }
    place->layout = *layout;
    place->name = layout->name;
    if (place->part->iface >= 0)
        place->name =
            wmem_strdup_printf(wmem_file_scope(), "%s[%d]", layout->name, place->part->iface);
    place->size = layout->bytes;
    /* Some structures may end early, and the next may follow at once. */
    if (layout == by_header && stated >= zf_layout_least_bytes(layout))
        place->size = ZF_MIN(stated, layout->bytes);
}

static bool place_part(const struct zf_ws_map *map, const struct zf_ws_view *view,
                       struct zf_ws_part *part, struct zf_ws_place *place)
{
    const struct zf_ws_pointer *pointer = zf_ws_next_pointer(part, NULL);

    *place = (struct zf_ws_place){.address = part->address, .part = part};
    if (!pointer && part != map->core)
        return false;
    if (pointer && zf_ws_leads_to_table(pointer->row))
        return place_table(map, pointer, place);
    place_structure(view, place);
    return true;
}

static bool find_place(const struct zf_ws_map *map, const struct zf_ws_view *view, uint64_t at,
                       struct zf_ws_place *place)
{
    uint32_t key = ZF_MIN(at, ADDRESS_MAX) / ZF_POINTER_UNIT;

    if (at < ZF_CORE_BYTES && !zf_ws_part_at(map, at))
        key = 0;
    for (unsigned i = 0; i < LOOK_BACK_MAX; i++) {
        struct zf_ws_part *part = wmem_tree_lookup32_le(map->parts, key);

        if (place_part(map, view, part, place) && at - place->address < place->size)
            return true;
        if (part == map->core)
            break;
        key = part->address / ZF_POINTER_UNIT - 1;
    }
    return false;
}

void zf_ws_map_resolve(const struct zf_ws_map *map, struct zf_ws_view *view)
{
    struct zf_ws_place **tail = &view->places;
    struct zf_ws_place place;

    for (uint64_t at = view->address; at < view->address + view->size;) {
        /* After the first, places can only begin where a pointer leads. */
        if ((at == view->address || zf_ws_part_at(map, at)) && find_place(map, view, at, &place) &&
            (at == view->address || place.address == at)) {
            *tail = wmem_memdup(wmem_file_scope(), &place, sizeof(place));
            tail = &(*tail)->next;
            at = place.address + place.size;
        } else {
            at = ZF_ROUND_UP(at + 1, ZF_POINTER_UNIT);
        }
    }
}

static struct zf_ws_image *image_of(struct zf_ws_part *part)
{
    if (!part->image)
        part->image = wmem_new0(wmem_file_scope(), struct zf_ws_image);
    return part->image;
}

static bool is_listed(struct zf_ws_part *part, const struct zf_ws_pointer *wanted)
{
    struct zf_ws_pointer *pointer = part->pointers;

    for (unsigned i = 1; pointer; i++, pointer = pointer->next) {
        if (pointer->owner == wanted->owner && pointer->row == wanted->row)
            return true;
        if (i == ZF_WS_POINTERS_MAX)
            pointer->next = NULL;
    }
    return false;
}

static void follow(struct zf_ws_map *map, const struct zf_ws_record *record,
                   const struct zf_layout_row *row, enum zf_layout_id layout)
{
    const struct zf_ws_part *owner = record->place->part;
    uint64_t target = zf_pointer_get(owner->image->bytes, row->field);
    struct zf_ws_pointer pointer = {.owner = owner, .layout = layout, .row = row};
    struct zf_ws_part *part = zf_ws_part_at(map, target);

    if (!target || target > ADDRESS_MAX || row->target == ZF_LAYOUT_NONE)
        return;
    if (!part)
        part = add_part(map, target);
    if (is_listed(part, &pointer))
        return;
    /* Interfaces are numbered along their chain. The rings of groups do not count. */
    if (!zf_ws_next_pointer(part, NULL) || part->iface < 0) {
        if (row->target != ZF_LAYOUT_IFACE)
            part->iface = row->target == ZF_LAYOUT_ANY ? -1 : owner->iface;
        else if (layout == ZF_LAYOUT_CORE || row->field == ZF_IFACE_NextInterfacePTR)
            part->iface = owner->iface + 1;
    }
    pointer.name = zf_ws_row_name(wmem_file_scope(), record, row);
    pointer.next = part->pointers;
    part->pointers = wmem_memdup(wmem_file_scope(), &pointer, sizeof(pointer));
}

static void learn(struct zf_ws_map *map, const struct zf_ws_record *record)
{
    struct zf_ws_part *part = record->place->part;
    enum zf_layout_id layout = zf_ws_layout_id(record->place);
    uint64_t value;

    /* What is not the promised structure holds no pointers either. */
    if (layout == ZF_LAYOUT_NONE ||
        (part != map->core && zf_layouts[layout].type != ZF_NO_TYPE &&
         zf_ws_part_get(part, ZF_HEADER_Type, &value) && value != zf_layouts[layout].type))
        return;
    if (layout == ZF_LAYOUT_SWITCH)
        map->relay = part;
    if (layout == ZF_LAYOUT_IFACE && zf_ws_part_get(part, ZF_IFACE_HVS, &value))
        map->highest_vc = ZF_MAX(map->highest_vc, value);
    ZF_WS_FOR_ROWS (row, &record->place->layout)
        if (row->kind == ZF_ROW_POINTER && zf_ws_covers(part->image->known, row->field))
            follow(map, record, row, layout);
}

void zf_ws_map_read(struct zf_ws_map *map, const struct zf_ws_view *view)
{
    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);) {
        if (record.place->entry_bytes)
            continue;

        struct zf_ws_image *image = image_of(record.place->part);

        for (size_t i = 0; i < ZF_LAYOUT_MAX_BYTES; i++) {
            if (record.present[i]) {
                image->bytes[i] = record.bytes[i];
                image->known[i] = true;
                image->written[i] = false;
            }
        }
        learn(map, &record);
    }
}

void zf_ws_map_writing(const struct zf_ws_view *view)
{
    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);)
        for (size_t i = 0; record.place->part->image && i < ZF_LAYOUT_MAX_BYTES; i++)
            record.place->part->image->written[i] &= !record.present[i];
}

void zf_ws_map_written(struct zf_ws_map *map, const struct zf_ws_view *view, uint32_t frame)
{
    struct zf_access_masks masks;

    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);) {
        if (record.place->entry_bytes)
            continue;

        struct zf_ws_image *image = image_of(record.place->part);

        if (image->generation != map->generation)
            memset(image->written, 0, sizeof(image->written));
        image->generation = map->generation;
        image->written_in = frame;
        zf_layout_masks(&record.place->layout, &masks);
        for (size_t i = 0; i < ZF_LAYOUT_MAX_BYTES; i++) {
            if (!record.present[i] || !masks.stored[i])
                continue;
            image->bytes[i] =
                (image->bytes[i] & ~masks.stored[i]) | (record.bytes[i] & masks.stored[i]);
            image->known[i] = image->written[i] = true;
        }
    }
}
