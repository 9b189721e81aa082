#include "control/layout/layout.h"

#include <stdio.h>
#include <string.h>

#include "control/layout/caccess.h"
#include "control/layout/contexts.h"
#include "control/layout/desk.h"
#include "control/layout/directory.h"
#include "control/layout/io_unit.h"
#include "control/layout/ledger.h"

#define STRUCTURE(id, name, type, bytes)                                        \
    _Static_assert((bytes) <= ZF_LAYOUT_MAX_BYTES, name " outgrows the masks"); \
    static const struct zf_layout_row rows_##id[] = {
#define ROW(owner, name, field, kind, access, target, values) \
    {#name, values, field, ZF_ROW_##kind, ZF_ROW_##access, ZF_LAYOUT_##target},
#define END(id) \
    }           \
    ;
#include "control/layout/tables/all.def"

const struct zf_layout zf_layouts[ZF_LAYOUT_COUNT] = {
#define STRUCTURE(id, name, type, bytes) {name, type, bytes, rows_##id, ZF_COUNT(rows_##id)},
#define ROW(owner, name, field, kind, access, target, values)
#define END(id)
#include "control/layout/tables/all.def"
};

const zf_control_field zf_core_free_pointers[ZF_CORE_FREE_POINTERS] = {
    ZF_CORE_StructPTR0,  ZF_CORE_StructPTR1,  ZF_CORE_StructPTR2,  ZF_CORE_StructPTR3,
    ZF_CORE_StructPTR4,  ZF_CORE_StructPTR5,  ZF_CORE_StructPTR6,  ZF_CORE_StructPTR7,
    ZF_CORE_StructPTR8,  ZF_CORE_StructPTR9,  ZF_CORE_StructPTR10, ZF_CORE_StructPTR11,
    ZF_CORE_StructPTR12, ZF_CORE_StructPTR13, ZF_CORE_StructPTR14, ZF_CORE_StructPTR15,
};

const struct zf_layout *zf_layout_of_structure(const uint8_t *bytes, size_t size)
{
    if (size < ZF_HEADER_BYTES)
        return NULL;
    if (size >= ZF_DIRECTORY_BYTES && zf_is_directory(bytes))
        return &zf_layouts[ZF_LAYOUT_DIRECTORY];
    if (size >= ZF_DESK_BYTES && zf_is_desk(bytes))
        return &zf_layouts[ZF_LAYOUT_DESK];
    if (size >= ZF_IO_UNIT_BYTES && zf_is_io_unit(bytes))
        return &zf_layouts[ZF_LAYOUT_IO_UNIT];
    if (size >= ZF_CONTEXTS_BYTES && zf_is_contexts(bytes))
        return &zf_layouts[ZF_LAYOUT_CONTEXTS];
    if (size >= ZF_TENANCY_BYTES && zf_is_tenancy(bytes))
        return &zf_layouts[ZF_LAYOUT_TENANCY];
    if (size >= ZF_CONTROL_GROUPS_BYTES && zf_is_control_groups(bytes))
        return &zf_layouts[ZF_LAYOUT_CONTROL_GROUPS];
    for (size_t i = 0; i < ZF_LAYOUT_COUNT; i++)
        if (zf_layouts[i].type == zf_field_get(bytes, ZF_HEADER_Type))
            return &zf_layouts[i];
    return NULL;
}

size_t zf_layout_least_bytes(const struct zf_layout *layout)
{
    if (layout == &zf_layouts[ZF_LAYOUT_IFACE])
        return ZF_IFACE_SHORT_BYTES;
    if (layout == &zf_layouts[ZF_LAYOUT_ISTATS])
        return ZF_ISTATS_COMMON_BYTES;
    return layout ? layout->bytes : ZF_POINTER_UNIT;
}

const struct zf_layout_row *zf_layout_row_at(const struct zf_layout *layout, uint64_t offset,
                                             uint64_t size)
{
    for (size_t i = 0; i < layout->row_count; i++)
        if (zf_field_overlaps(layout->rows[i].field, offset, size))
            return &layout->rows[i];
    return NULL;
}

bool zf_row_value_name(const struct zf_layout_row *row, uint64_t value, struct zf_text *name)
{
    const char *word = row->values;

    for (; value > 0 && *word; value--) {
        word += strcspn(word, " ");
        word += *word == ' ';
    }
    if (*word == '\0' || *word == '-')
        return false;
    snprintf(name->text, sizeof(name->text), "%.*s", (int)strcspn(word, " "), word);
    return true;
}

static void mark(uint8_t *mask, zf_control_field field)
{
    unsigned first = ZF_FIELD_OFFSET(field);

    for (unsigned bit = first; bit < first + ZF_FIELD_WIDTH(field); bit++)
        mask[bit / 8] |= 1U << (bit % 8);
}

void zf_layout_masks(const struct zf_layout *layout, struct zf_access_masks *masks)
{
    uint8_t *const mask_of[] = {
        [ZF_ROW_RW] = masks->stored, [ZF_ROW_W1C] = masks->cleared, [ZF_ROW_WO] = masks->acting};

    memset(masks, 0, sizeof(*masks));
    for (size_t i = 0; i < layout->row_count; i++)
        if (layout->rows[i].access != ZF_ROW_RO)
            mark(mask_of[layout->rows[i].access], layout->rows[i].field);
}
