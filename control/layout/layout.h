/*
 * The layouts of Control Space: Gen-Z 1.1's, and our own directory of regions. The tables in
 * tables/ give each structure or table entry X these constants, for zf_field_get and zf_field_set:
 *
 *   ZF_X_Field              ZF_CORE_CID0, ZF_ROUTE_ENTRY_EI
 *   ZF_X_Register_Bits      ZF_CORE_CControl_ComponentEnb, counted from the start of Core too
 *   ZF_X_BYTES, ZF_X_TYPE   its size, and the Type in its header
 *   ZF_LAYOUT_X             its index in zf_layouts
 */
#pragma once

#include "base/text.h"
#include "control/layout/field.h"

/* The type of a table entry, which has no header. */
#define ZF_NO_TYPE 0xffff

enum {
#define STRUCTURE(id, name, type, bytes) ZF_##id##_TYPE = (type), ZF_##id##_BYTES = (bytes),
#define ROW(owner, name, field, kind, access, target, values) ZF_##owner##_##name = (field),
#define END(id)
#include "control/layout/tables/all.def"

    /* Every structure starts as Core does. */
    ZF_HEADER_Type = ZF_CORE_Type,
    ZF_HEADER_Vers = ZF_CORE_Vers,
    ZF_HEADER_Size = ZF_CORE_Size,
    ZF_HEADER_BYTES = 4,

    /* An interface without VCAT, LPRT and key masks ends early, as do the common statistics. */
    ZF_IFACE_SHORT_BYTES = ZF_FIELD_BYTE(ZF_IFACE_VCATPTR),
    ZF_ISTATS_COMMON_BYTES = ZF_FIELD_BYTE(ZF_ISTATS_TotalXmitReqs),

    /* No layout is larger. */
    ZF_LAYOUT_MAX_BYTES = ZF_RKD_BYTES,
};

enum zf_layout_id {
#define STRUCTURE(id, name, type, bytes) ZF_LAYOUT_##id,
#define ROW(owner, name, field, kind, access, target, values)
#define END(id)
#include "control/layout/tables/all.def"
    ZF_LAYOUT_COUNT,

    /* What else a pointer may lead to. */
    ZF_LAYOUT_ANY,  /* a structure, whose header says which */
    ZF_LAYOUT_PTE,  /* PTEs, laid out as their page grid says (packed.h) */
    ZF_LAYOUT_NONE, /* a table with no layout here; also the target of what is no pointer */
};

enum zf_row_access {
    ZF_ROW_RO,
    ZF_ROW_RW,
    ZF_ROW_W1C, /* writing 1 clears the bit */
    ZF_ROW_WO,  /* writing acts, and it reads as 0 */
};

enum zf_row_kind {
    ZF_ROW_NUMBER,
    ZF_ROW_POINTER,
    ZF_ROW_UUID,     /* the byte that is printed first has the lowest address */
    ZF_ROW_TEXT,     /* padded with NULs, if shorter than the field */
    ZF_ROW_REGISTER, /* the BITS rows that follow are its parts, and hold the access */
    ZF_ROW_BITS,
};

struct zf_layout_row {
    const char *name;
    const char *values; /* read it with zf_row_value_name */
    zf_control_field field;
    enum zf_row_kind kind;
    enum zf_row_access access;
    enum zf_layout_id target;
};

/* Rows are in order of offset. Bits that no row covers are reserved. */
struct zf_layout {
    const char *name;
    unsigned type;
    unsigned bytes;
    const struct zf_layout_row *rows;
    size_t row_count;
};

extern const struct zf_layout zf_layouts[ZF_LAYOUT_COUNT];

/* The layout of the structure whose first `size` bytes these are, or NULL if there is none. */
const struct zf_layout *zf_layout_of_structure(const uint8_t *bytes, size_t size);

/* The least Size, in bytes, that such a structure may have. NULL stands for an unknown type. */
size_t zf_layout_least_bytes(const struct zf_layout *layout);

/* The first field or register that overlaps `size` bytes from byte `offset`, or NULL. */
const struct zf_layout_row *zf_layout_row_at(const struct zf_layout *layout, uint64_t offset,
                                             uint64_t size);

/* False if the value has no name. */
bool zf_row_value_name(const struct zf_layout_row *row, uint64_t value, struct zf_text *name);

/* What a write does to each bit. A bit in none of the masks is read-only or reserved. */
struct zf_access_masks {
    uint8_t stored[ZF_LAYOUT_MAX_BYTES];
    uint8_t cleared[ZF_LAYOUT_MAX_BYTES];
    uint8_t acting[ZF_LAYOUT_MAX_BYTES];
};

void zf_layout_masks(const struct zf_layout *layout, struct zf_access_masks *masks);

/* The pointers in Core that may lead to a structure of any type. */
#define ZF_CORE_FREE_POINTERS 16
extern const zf_control_field zf_core_free_pointers[ZF_CORE_FREE_POINTERS];
