/*
 * Which lines of a memory are poisoned. Only its worker adds any; every other call is for any
 * thread, and none locks. Zeroed memory is an empty set.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ZF_POISON_LINE = 64,
    ZF_POISON_BLOCK = 1024, /* the lines that share a slot */
    ZF_POISON_BUCKETS = 512,
    ZF_POISON_WAYS = 8,
    ZF_POISON_SLOTS = ZF_POISON_BUCKETS * ZF_POISON_WAYS,
};

struct zf_poison {
    _Atomic uint64_t lines;
    _Atomic uint64_t changes;
    /* A block's number, and below it a bit for each of its lines. With no bit, it is free. */
    _Atomic uint64_t slots[ZF_POISON_SLOTS];
};

static inline bool zf_poison_any(const struct zf_poison *poison)
{
    return atomic_load_explicit(&poison->lines, memory_order_relaxed);
}

/* Poisons each line that the bytes touch. False if there is no room for some. */
bool zf_poison_add(struct zf_poison *poison, uint64_t offset, uint64_t size);

/* Cures the lines that the bytes cover whole. */
void zf_poison_cure(struct zf_poison *poison, uint64_t offset, uint64_t size);

/* Whether the bytes touch a poisoned line; and whether they touch one that they do not cover. */
bool zf_poison_touches(const struct zf_poison *poison, uint64_t offset, uint64_t size);
bool zf_poison_outlasts(const struct zf_poison *poison, uint64_t offset, uint64_t size);

/* As a catalog's record. Release the bytes, which may be NULL, with free(). */
uint8_t *zf_poison_encode(const struct zf_poison *poison, size_t *size);
bool zf_poison_decode(struct zf_poison *poison, const uint8_t *bytes, size_t size,
                      uint64_t media_size);
