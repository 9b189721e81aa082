/* For qsort(), bsearch() and tsearch(). */
#pragma once

#include <stdint.h>

/* Negative, zero or positive, where a subtraction could overflow. Evaluates its arguments twice. */
#define ZF_COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static inline int zf_compare_u32(const void *left, const void *right)
{
    return ZF_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static inline int zf_compare_u64(const void *left, const void *right)
{
    return ZF_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
