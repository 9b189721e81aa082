/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A range of Control Space as it was understood when a packet touched it. */
#pragma once

#include "control/layout/layout.h"
#include "pcap-dissector/wireshark/registry.h"

/* A structure or a table. */
struct zf_ws_place {
    const char *name;        /* "Interface[2]", "SSDT" */
    struct zf_layout layout; /* of the structure or of each entry; its name is the filters' */
    uint64_t address;
    uint64_t size;
    unsigned entry_bytes;    /* 0 for a structure */
    unsigned columns;        /* 0 if they are not known */
    struct zf_ws_part *part; /* what is known of it by now: of use in the first pass only */
    struct zf_ws_place *next;
};

/* Something in a response that cannot be right. */
struct zf_ws_fault {
    const char *text;
    uint64_t address; /* of the register */
    struct zf_ws_fault *next;
};

struct zf_ws_view {
    uint64_t address;
    unsigned size;
    const uint8_t *bytes; /* NULL in a read request, or if they were not captured */
    bool write;
    bool masked;
    uint64_t mask; /* of a Write Partial */
    struct zf_ws_place *places;
    struct zf_ws_fault *faults;
    const char *subject; /* "Core.CV to CID0" */
    const char *summary; /* "Core.CV = 1, Core.CID0 = 5" */
};

/* The share that one structure or table entry has in a view. */
struct zf_ws_record {
    const struct zf_ws_place *place;
    uint64_t address;
    char name[96]; /* "Core", "SSDT[5][0]", or without the columns "SSDT+0x50" */
    uint8_t bytes[ZF_LAYOUT_MAX_BYTES];
    bool present[ZF_LAYOUT_MAX_BYTES];
};

/* ZF_LAYOUT_NONE for packed entries, and for a structure of which only the header is known. */
enum zf_layout_id zf_ws_layout_id(const struct zf_ws_place *place);

/* Steps through a view's records, starting from a `record` whose `place` is NULL. */
bool zf_ws_next_record(const struct zf_ws_view *view, struct zf_ws_record *record);

/* Whether all, or any, of a field's bytes are marked. */
bool zf_ws_covers(const bool *marks, zf_control_field field);
bool zf_ws_touches(const bool *marks, zf_control_field field);

/* The rows below are the record's layout's. Texts are allocated in `scope`. */

/* "Core.CControl.ComponentEnb" */
char *zf_ws_row_name(wmem_allocator_t *scope, const struct zf_ws_record *record,
                     const struct zf_layout_row *row);

/* "5", "0x1000", "C-Up". `bytes` is the start of the row's structure or entry. */
char *zf_ws_row_value(wmem_allocator_t *scope, const struct zf_layout_row *row,
                      const uint8_t *bytes);

/* The register that a BITS row is part of; any other row itself. */
const struct zf_layout_row *zf_ws_row_register(const struct zf_layout_row *row);

/* Whether the field is the same in both. */
bool zf_ws_row_equal(const struct zf_layout_row *row, const uint8_t *a, const uint8_t *b);
bool zf_ws_row_is_zero(const struct zf_layout_row *row, const uint8_t *bytes);

/* Keys, masks, addresses and pointers read best in hexadecimal. */
bool zf_ws_row_is_hexadecimal(const struct zf_layout_row *row);

#define ZF_WS_FOR_ROWS(row, layout)                          \
    for (const struct zf_layout_row *(row) = (layout)->rows; \
         (row) < (layout)->rows + (layout)->row_count; (row)++)
