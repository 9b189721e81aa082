/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/places.h"

enum {
    /* A wrong pointer may lead into the middle of another structure, and must not hide its rest. */
    LOOK_BACK_MAX = 4,
    HEADER_ROWS = 3,
    /* A table of unknown size reaches to the next known place, but no further than this. */
    UNSIZED_TABLE_BYTES = 1 << 20,
};

struct zf_layout zf_ws_header_layout(void)
{
    return (struct zf_layout){"Header", ZF_NO_TYPE, ZF_HEADER_BYTES,
                              zf_layouts[ZF_LAYOUT_CORE].rows, HEADER_ROWS};
}

static const uint8_t *fill_in(uint8_t bytes[ZF_LAYOUT_MAX_BYTES], const struct zf_ws_part *part,
                              uint8_t unseen)
{
    for (size_t i = 0; part && i < ZF_LAYOUT_MAX_BYTES; i++)
        bytes[i] = part->image->known[i] ? part->image->bytes[i] : unseen;
    return part ? bytes : NULL;
}

bool zf_ws_shape(const struct zf_ws_map *map, const struct zf_ws_pointer *pointer, uint8_t unseen,
                 struct zf_table_shape *shape)
{
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES], relay[ZF_LAYOUT_MAX_BYTES];
    struct zf_table_owner owner = {pointer->layout, fill_in(bytes, pointer->owner, unseen),
                                   fill_in(relay, map->relay, unseen), map->highest_vc};

    *shape = (struct zf_table_shape){0};
    return zf_table_shape(&owner, pointer->row->field, shape) && shape->entry_bytes > 0;
}

static void take_shape(const struct zf_table_shape *shape, struct zf_ws_place *place)
{
    struct zf_layout_row rows[ZF_PACKED_COUNT];

    place->name = shape->name;
    place->layout = shape->layout ? *shape->layout : zf_packed_rows(&shape->packed, rows);
    if (!shape->layout)
        place->layout.rows =
            wmem_memdup(wmem_file_scope(), rows, place->layout.row_count * sizeof(rows[0]));
    place->entry_bytes = shape->entry_bytes;
    place->columns = shape->columns;
    place->size = shape->rows * shape->columns * shape->entry_bytes;
}

/* The pointer alone gives a name and, unless the component chooses it, the layout of an entry. */
static void do_without_shape(const struct zf_layout_row *pointer, struct zf_ws_place *place)
{
    bool chosen = pointer->target == ZF_LAYOUT_PTE || pointer->target == ZF_LAYOUT_SSAP_ENTRY;
    size_t length = strlen(pointer->name) - (g_str_has_suffix(pointer->name, "PTR") ? 3 : 0);

    place->name = wmem_strndup(wmem_file_scope(), pointer->name, length);
    place->layout = chosen ? (struct zf_layout){"", ZF_NO_TYPE, sizeof(uint32_t), pointer, 0}
                           : zf_layouts[pointer->target];
    place->entry_bytes = place->layout.bytes;
}

/*
 * A manager need not read a table's sizes before it uses the table. What comes out the same for two
 * different guesses at the unseen bytes is known.
 */
static void place_table(const struct zf_ws_map *map, const struct zf_ws_pointer *pointer,
                        struct zf_ws_place *place)
{
    struct zf_table_shape shape, other;
    bool known = zf_ws_shape(map, pointer, 0, &shape) && zf_ws_shape(map, pointer, 0x55, &other) &&
                 shape.columns == other.columns && shape.entry_bytes == other.entry_bytes &&
                 memcmp(shape.packed.fields, other.packed.fields, sizeof(shape.packed.fields)) == 0;

    if (known)
        take_shape(&shape, place);
    else
        do_without_shape(pointer->row, place);
    if (!known || shape.rows != other.rows)
        place->size = ZF_MAX(place->size, UNSIZED_TABLE_BYTES);
    if (pointer->row->target == ZF_LAYOUT_PTE)
        place->layout.name = "PTE";
    /* Interfaces may share a table, which then is no one's. */
    if (pointer->owner->iface >= 0 && !zf_ws_next_pointer(place->part, pointer))
        place->name = wmem_strdup_printf(wmem_file_scope(), "Interface[%d].%s",
                                         pointer->owner->iface, place->name);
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
        place_table(map, pointer, place);
    else
        place_structure(view, place);
    return true;
}

static bool find_place(const struct zf_ws_map *map, const struct zf_ws_view *view, uint64_t at,
                       struct zf_ws_place *place)
{
    uint32_t key = ZF_MIN(at, ZF_WS_ADDRESS_MAX) / ZF_POINTER_UNIT;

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

void zf_ws_resolve(const struct zf_ws_map *map, struct zf_ws_view *view)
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
