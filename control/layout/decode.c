#include "control/layout/decode.h"

#include <inttypes.h>
#include <string.h>
#include <uuid/uuid.h>

#include "base/hex.h"
#include "control/layout/values.h"

/* Readers that hold JSON numbers as doubles would round wider ones. */
#define MAX_NUMBER_BITS 52

/* A copy with '?' for each control character, and without `utf8` for all that is not ASCII. */
static json_t *printable(const uint8_t *bytes, size_t length, bool utf8)
{
    char text[ZF_LAYOUT_MAX_BYTES];

    for (size_t i = 0; i < length; i++) {
        bool c1_control = bytes[i] == 0xc2 && i + 1 < length && bytes[i + 1] < 0xa0;
        bool control = bytes[i] < ' ' || bytes[i] == 0x7f || c1_control;

        text[i] = (char)(control || (bytes[i] > 0x7f && !utf8) ? '?' : bytes[i]);
    }
    return json_stringn(text, length);
}

/* The bytes are a component's, so they may be anything: keep terminals and JSON safe. */
static json_t *decode_text(const uint8_t *bytes, size_t size)
{
    size_t length = strnlen((const char *)bytes, size);
    json_t *text = printable(bytes, length, true);

    return text ? text : printable(bytes, length, false);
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
