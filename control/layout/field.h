/* A run of bits in Control Space. Bit n is bit n % 8 of byte n / 8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An offset and a width in one integer, so that fields are compile-time constants. */
typedef uint32_t zf_control_field;

#define ZF_CONTROL_FIELD(offset, width) ((offset) << 10 | (width))
#define ZF_FIELD_OFFSET(field) ((field) >> 10)
#define ZF_FIELD_WIDTH(field) ((field)&0x3ff)

/* The first byte that holds some of the field, and how many bytes do. */
#define ZF_FIELD_BYTE(field) (ZF_FIELD_OFFSET(field) / 8)
#define ZF_FIELD_SPAN(field) ((ZF_FIELD_OFFSET(field) % 8 + ZF_FIELD_WIDTH(field) + 7) / 8)

/*
 * `bytes` is the start of the field's structure or entry, of which only the field's span is
 * touched. The width is at most 64. A field of width 0 reads as 0 and ignores writes.
 */
static inline uint64_t zf_field_get(const void *bytes, zf_control_field field)
{
    const uint8_t *first = (const uint8_t *)bytes + ZF_FIELD_BYTE(field);
    unsigned __int128 mask = ((unsigned __int128)1 << ZF_FIELD_WIDTH(field)) - 1;
    unsigned __int128 bits = 0;

    for (unsigned i = 0; i < ZF_FIELD_SPAN(field); i++)
        bits |= (unsigned __int128)first[i] << (8 * i);
    return (uint64_t)((bits >> (ZF_FIELD_OFFSET(field) % 8)) & mask);
}

/* Bits of `value` beyond the field's width are left out. */
static inline void zf_field_set(void *bytes, zf_control_field field, uint64_t value)
{
    uint8_t *first = (uint8_t *)bytes + ZF_FIELD_BYTE(field);
    unsigned shift = ZF_FIELD_OFFSET(field) % 8;
    unsigned __int128 mask = (((unsigned __int128)1 << ZF_FIELD_WIDTH(field)) - 1) << shift;
    unsigned __int128 bits = ((unsigned __int128)value << shift) & mask;

    for (unsigned i = 0; i < ZF_FIELD_SPAN(field); i++)
        first[i] = (uint8_t)((first[i] & ~(mask >> (8 * i))) | (bits >> (8 * i)));
}

/* Whether `size` bytes from byte `offset` of the structure hold any of the field. */
static inline bool zf_field_overlaps(zf_control_field field, uint64_t offset, uint64_t size)
{
    return offset < ZF_FIELD_BYTE(field) + ZF_FIELD_SPAN(field) &&
           offset + size > ZF_FIELD_BYTE(field);
}

/* Pointers and the Size of a structure count units of this many bytes. */
#define ZF_POINTER_UNIT 16

/* The byte address that a pointer holds; 0 means absent. */
static inline uint64_t zf_pointer_get(const void *bytes, zf_control_field pointer)
{
    return zf_field_get(bytes, pointer) * ZF_POINTER_UNIT;
}

/* The value of a count in which 0 stands for the largest, as in SSDTSize and RSPVCATSZ. */
static inline uint64_t zf_count_get(const void *bytes, zf_control_field count)
{
    uint64_t value = zf_field_get(bytes, count);

    return value ? value : UINT64_C(1) << ZF_FIELD_WIDTH(count);
}
