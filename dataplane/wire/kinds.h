/* The layout of each packet kind, as a table that drives the codec and the dissector. */
#pragma once

#include <stdbool.h>

#include "dataplane/wire/fields.h"

/* A run of bits. Parts fill little-endian words from bit 0; only byte strings span words. */
struct zf_wire_part {
    uint8_t field;      /* enum zf_wire_field_id */
    uint8_t bits;       /* 0 for the one part that takes what the others leave of the packet */
    uint8_t low_bit;    /* where this part lies in the field's value */
    uint8_t present_if; /* a flag in the first three words, or ZF_F_NONE for always */
};

/* Its name is zf_opcode_name(ocl, opcode). */
struct zf_wire_kind {
    uint8_t ocl, opcode;
    uint8_t part_count;
    const struct zf_wire_part *parts;
    bool project_defined; /* Gen-Z gives it an opcode, and no public layout */
};

extern const struct zf_wire_kind zf_wire_kinds[];
extern const size_t zf_wire_kind_count;

/* What all packets share: the common header, `body` and the ECRC. */
extern const struct zf_wire_kind zf_wire_common;

/* NULL if the layout is unknown. */
const struct zf_wire_kind *zf_wire_kind_find(unsigned ocl, unsigned opcode);
