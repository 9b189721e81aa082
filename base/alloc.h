/*
 * Heap allocation that never returns NULL: when the heap is exhausted the process says so and
 * exits. Sizes that come from a user or a peer must be checked against a limit first.
 */
#pragma once

#include <stddef.h>

#include "base/macros.h"

#define ZF_NEVER_NULL __attribute__((returns_nonnull))

/* Passes on what a library allocated, and exits if that is NULL. */
ZF_NEVER_NULL void *zf_or_exit(void *memory);

/* `count` zeroed elements. Release with free(), as with everything here. */
ZF_NEVER_NULL void *zf_alloc(size_t count, size_t size);

/* Zeroed and aligned to a cache line. */
ZF_NEVER_NULL void *zf_alloc_aligned(size_t size);

/* Returns `array` with room for at least `count + 1` elements; element `count` is zeroed. */
ZF_NEVER_NULL void *zf_grow(void *array, size_t count, size_t size);

ZF_NEVER_NULL void *zf_copy(const void *bytes, size_t size);
ZF_NEVER_NULL char *zf_strdup(const char *text);
ZF_NEVER_NULL char *zf_format(const char *format, ...) ZF_PRINTF(1);

/* Adds a zeroed element to an array that only ZF_APPEND has grown, and yields its address. */
#define ZF_APPEND(array, count) \
    ((array) = zf_grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])
