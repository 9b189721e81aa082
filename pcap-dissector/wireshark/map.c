/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/map.h"

struct zf_ws_part *zf_ws_part_at(const struct zf_ws_map *map, uint64_t address)
{
    return address <= ZF_WS_ADDRESS_MAX && address % ZF_POINTER_UNIT == 0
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

static gboolean adopt_part(ZF_UNUSED const void *key, void *value, void *context)
{
    struct zf_ws_map *map = context;
    struct zf_ws_part *part = value;

    if (!zf_ws_part_at(map, part->address))
        wmem_tree_insert32(map->parts, part->address / ZF_POINTER_UNIT, part);
    return false;
}

void zf_ws_map_adopt(struct zf_ws_map *map, const struct zf_ws_map *other)
{
    wmem_tree_foreach(other->parts, adopt_part, map);
    if (!map->relay)
        map->relay = other->relay;
    map->highest_vc = ZF_MAX(map->highest_vc, other->highest_vc);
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

    if (!target || target > ZF_WS_ADDRESS_MAX || row->target == ZF_LAYOUT_NONE)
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
