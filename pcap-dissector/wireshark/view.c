/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/view.h"

#include <epan/to_str.h>
#include <wsutil/pint.h>

static void name_record(struct zf_ws_record *record)
{
    const struct zf_ws_place *place = record->place;

    if (!place->entry_bytes) {
        g_strlcpy(record->name, place->name, sizeof(record->name));
        return;
    }

    uint64_t index = (record->address - place->address) / place->entry_bytes;

    if (!place->columns)
        snprintf(record->name, sizeof(record->name), "%s+0x%" PRIx64, place->name,
                 record->address - place->address);
    else if (place->columns > 1)
        snprintf(record->name, sizeof(record->name), "%s[%" PRIu64 "][%" PRIu64 "]", place->name,
                 index / place->columns, index % place->columns);
    else
        snprintf(record->name, sizeof(record->name), "%s[%" PRIu64 "]", place->name, index);
}

static void fill_record(const struct zf_ws_view *view, struct zf_ws_record *record)
{
    const struct zf_ws_place *place = record->place;
    uint64_t size = place->entry_bytes ? place->entry_bytes : place->size;

    memset(record->bytes, 0, sizeof(record->bytes));
    memset(record->present, 0, sizeof(record->present));
    for (size_t i = 0; i < ZF_MIN(size, sizeof(record->bytes)); i++) {
        uint64_t at = record->address + i - view->address; /* wraps if before the view */

        if (at >= view->size || (view->masked && (at >= 64 || !(view->mask >> at & 1))))
            continue;
        record->present[i] = true;
        record->bytes[i] = view->bytes ? view->bytes[at] : 0;
    }
}

bool zf_ws_next_record(const struct zf_ws_view *view, struct zf_ws_record *record)
{
    const struct zf_ws_place *place = record->place;

    if (place && place->entry_bytes &&
        record->address + place->entry_bytes <
            ZF_MIN(view->address + view->size, place->address + place->size)) {
        record->address += place->entry_bytes;
    } else {
        place = place ? place->next : view->places;
        if (!place)
            return false;
        record->place = place;
        record->address = place->address;
        if (place->entry_bytes && view->address > place->address)
            record->address = view->address - (view->address - place->address) % place->entry_bytes;
    }
    name_record(record);
    fill_record(view, record);
    return true;
}

bool zf_ws_covers(const bool *marks, zf_control_field field)
{
    return !memchr(marks + ZF_FIELD_BYTE(field), false, ZF_FIELD_SPAN(field));
}

bool zf_ws_touches(const bool *marks, zf_control_field field)
{
    return memchr(marks + ZF_FIELD_BYTE(field), true, ZF_FIELD_SPAN(field));
}

const struct zf_layout_row *zf_ws_row_register(const struct zf_layout_row *row)
{
    while (row->kind == ZF_ROW_BITS)
        row--;
    return row;
}

char *zf_ws_row_name(wmem_allocator_t *scope, const struct zf_ws_record *record,
                     const struct zf_layout_row *row)
{
    if (row->kind == ZF_ROW_BITS)
        return wmem_strjoin(scope, ".", record->name, zf_ws_row_register(row)->name, row->name,
                            NULL);
    return wmem_strjoin(scope, ".", record->name, row->name, NULL);
}

bool zf_ws_row_is_hexadecimal(const struct zf_layout_row *row)
{
    return row->kind == ZF_ROW_REGISTER || ZF_FIELD_WIDTH(row->field) >= 32;
}

static char *bytes_value(wmem_allocator_t *scope, const struct zf_layout_row *row,
                         const uint8_t *at)
{
    size_t size = ZF_FIELD_SPAN(row->field);

    if (row->kind == ZF_ROW_TEXT)
        return wmem_strdup_printf(scope, "\"%s\"",
                                  format_text(scope, at, strnlen((const char *)at, size)));
    if (row->kind != ZF_ROW_UUID)
        return bytes_to_str(scope, at, size);

    e_guid_t uuid = {pntoh32(at), pntoh16(at + 4), pntoh16(at + 6)};

    memcpy(uuid.data4, at + 8, sizeof(uuid.data4));
    return guid_to_str(scope, &uuid);
}

char *zf_ws_row_value(wmem_allocator_t *scope, const struct zf_layout_row *row,
                      const uint8_t *bytes)
{
    struct zf_text name;

    if (row->kind == ZF_ROW_TEXT || ZF_FIELD_WIDTH(row->field) > 64)
        return bytes_value(scope, row, bytes + ZF_FIELD_BYTE(row->field));

    uint64_t value = zf_field_get(bytes, row->field);

    if (zf_row_value_name(row, value, &name))
        return wmem_strdup(scope, name.text);
    if (value > 9 && zf_ws_row_is_hexadecimal(row))
        return wmem_strdup_printf(scope, "0x%" PRIx64, value);
    return wmem_strdup_printf(scope, "%" PRIu64, value);
}

bool zf_ws_row_equal(const struct zf_layout_row *row, const uint8_t *a, const uint8_t *b)
{
    size_t first = ZF_FIELD_BYTE(row->field);

    if (ZF_FIELD_WIDTH(row->field) > 64)
        return memcmp(a + first, b + first, ZF_FIELD_SPAN(row->field)) == 0;
    return zf_field_get(a, row->field) == zf_field_get(b, row->field);
}

bool zf_ws_row_is_zero(const struct zf_layout_row *row, const uint8_t *bytes)
{
    static const uint8_t zeros[ZF_LAYOUT_MAX_BYTES];

    return zf_ws_row_equal(row, bytes, zeros);
}

enum zf_layout_id zf_ws_layout_id(const struct zf_ws_place *place)
{
    for (enum zf_layout_id id = 0; id < ZF_LAYOUT_COUNT; id++)
        if (zf_layouts[id].name == place->layout.name && zf_layouts[id].rows == place->layout.rows)
            return id;
    return ZF_LAYOUT_NONE;
}
