#include "control/layout/decode.h"

#include <inttypes.h>
#include <string.h>
#include <uuid/uuid.h>

#include "base/hex.h"
#include "base/printable.h"
#include "control/layout/values.h"

/* Readers that hold JSON numbers as doubles would round wider ones. */
#define MAX_NUMBER_BITS 52

/* The bytes are a component's, so they may be anything: keep terminals and JSON safe. */
static json_t *decode_text(const uint8_t *bytes, size_t size)
{
    char text[ZF_LAYOUT_MAX_BYTES + 1];

    memcpy(text, bytes, size);
    text[size] = '\0';
    zf_make_printable(text, "");
    return json_string(text);
}

/* In order of address, as keys and digests are written. */
static json_t *decode_bytes(const uint8_t *bytes, size_t size)
{
    char text[2 * ZF_LAYOUT_MAX_BYTES];

    zf_hex_write(text, bytes, size);
    return json_stringn(text, 2 * size);
}

static json_t *decode_value(const struct zf_layout_row *row, const uint8_t *bytes)
{
    struct zf_text text;

    if (row->kind == ZF_ROW_TEXT)
        return decode_text(bytes + ZF_FIELD_BYTE(row->field), ZF_FIELD_SPAN(row->field));
    if (row->kind == ZF_ROW_UUID) {
        uuid_unparse_lower(bytes + ZF_FIELD_BYTE(row->field), text.text);
        return json_string(text.text);
    }
    if (ZF_FIELD_WIDTH(row->field) > 64)
        return decode_bytes(bytes + ZF_FIELD_BYTE(row->field), ZF_FIELD_SPAN(row->field));

    uint64_t value = zf_field_get(bytes, row->field);

    if (zf_row_value_name(row, value, &text))
        return json_string(text.text);
    if (ZF_FIELD_WIDTH(row->field) > MAX_NUMBER_BITS)
        return json_sprintf("0x%" PRIx64, value);
    return json_integer((json_int_t)value);
}

static json_t *decode_rows(const struct zf_layout *layout, const uint8_t *bytes, size_t size)
{
    json_t *fields = json_object();
    json_t *parts = NULL;

    for (const struct zf_layout_row *row = layout->rows; row < layout->rows + layout->row_count;
         row++) {
        if (ZF_FIELD_BYTE(row->field) + ZF_FIELD_SPAN(row->field) > size)
            break;
        if (row->kind == ZF_ROW_REGISTER)
            json_object_set_new(fields, row->name, parts = json_object());
        else
            json_object_set_new(row->kind == ZF_ROW_BITS ? parts : fields, row->name,
                                decode_value(row, bytes));
    }
    return fields;
}

/* What the bits of PTEATTRl mean depends on the kind of ZMMU. */
static json_t *decode_pte_attributes(const uint8_t *page_grid)
{
    bool requester =
        zf_field_get(page_grid, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType) == ZF_ZMMU_TYPE_REQUESTER;

    return decode_rows(&zf_layouts[requester ? ZF_LAYOUT_REQ_ATTR : ZF_LAYOUT_RSP_ATTR],
                       page_grid + ZF_FIELD_BYTE(ZF_PAGE_GRID_PTEATTRl),
                       ZF_FIELD_SPAN(ZF_PAGE_GRID_PTEATTRl));
}

json_t *zf_layout_decode(const struct zf_layout *layout, const uint8_t *bytes, size_t size)
{
    json_t *fields = decode_rows(layout, bytes, size);

    if (layout == &zf_layouts[ZF_LAYOUT_PAGE_GRID] && size >= layout->bytes)
        json_object_set_new(fields, "PTEATTRl", decode_pte_attributes(bytes));
    return fields;
}
