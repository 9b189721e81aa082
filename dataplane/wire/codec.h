/* Decodes and encodes any packet kind from its table. Workers use core64.h and control.h. */
#pragma once

#include "dataplane/wire/header.h"
#include "dataplane/wire/kinds.h"

enum zf_wire_status {
    ZF_WIRE_OK,
    ZF_WIRE_NO_LAYOUT,  /* an unknown opcode, or `lp` or `ms`: decoded as zf_wire_common */
    ZF_WIRE_TRUNCATED,  /* the input ends early: has the fields that are there in full */
    ZF_WIRE_BAD_LENGTH, /* `len` does not suit the flags: has at least the first three words */
};

/* The fields of one packet. Byte strings are borrowed, not copied. */
struct zf_wire_packet {
    const struct zf_wire_kind *kind; /* NULL if too little was there to tell */
    size_t count;
    struct zf_wire_value values[ZF_F_COUNT]; /* decoding lists them in wire order */
    uint8_t slots[ZF_F_COUNT];               /* by field: its index in `values` plus 1, or 0 */
};

/* Starts a packet with no fields. */
static inline void zf_wire_init(struct zf_wire_packet *packet, const struct zf_wire_kind *kind)
{
    packet->kind = kind;
    packet->count = 0;
    memset(packet->slots, 0, sizeof(packet->slots));
}

/* NULL if the packet lacks the field. */
static inline const struct zf_wire_value *zf_wire_get(const struct zf_wire_packet *packet,
                                                      enum zf_wire_field_id field)
{
    return packet->slots[field] ? &packet->values[packet->slots[field] - 1] : NULL;
}

/* 0 if the packet lacks the field. */
static inline uint64_t zf_wire_number(const struct zf_wire_packet *packet,
                                      enum zf_wire_field_id field)
{
    return packet->slots[field] ? packet->values[packet->slots[field] - 1].number : 0;
}

/* The field's value, to be changed. A field that the packet lacks is added as 0 or empty. */
static inline struct zf_wire_value *zf_wire_set(struct zf_wire_packet *packet,
                                                enum zf_wire_field_id field)
{
    if (!packet->slots[field]) {
        packet->values[packet->count++] = (struct zf_wire_value){.field = field};
        packet->slots[field] = packet->count;
    }
    return &packet->values[packet->slots[field] - 1];
}

static inline void zf_wire_set_number(struct zf_wire_packet *packet, enum zf_wire_field_id field,
                                      uint64_t number)
{
    zf_wire_set(packet, field)->number = number;
}

/* Whether the flags of `packet` put this part on the wire. */
static inline bool zf_wire_has_part(const struct zf_wire_packet *packet,
                                    const struct zf_wire_part *part)
{
    return part->present_if == ZF_F_NONE || zf_wire_number(packet, part->present_if);
}

/*
 * Decodes the packet that starts at `bytes`, of which any number may be `available`. Values are
 * as on the wire, but `payload` is without its padding. The CRCs are given, not checked.
 */
enum zf_wire_status zf_wire_decode(const uint8_t *bytes, size_t available,
                                   struct zf_wire_packet *packet);

/* Adds `body` to what zf_wire_decode() made of the same bytes, if all of it is there. */
void zf_wire_add_body(const uint8_t *bytes, size_t available, struct zf_wire_packet *packet);

/*
 * Writes a sealed packet and returns its size. It works out `ocl`, `opcode`, `len`, `pad_cnt` and
 * the CRCs, and other missing fields are 0. Returns 0 if the layout is unknown, or if a value
 * does not fit or has no place in this kind with these flags.
 */
size_t zf_wire_encode(uint8_t out[ZF_PACKET_MAX], const struct zf_wire_packet *packet);
