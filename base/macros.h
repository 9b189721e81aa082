/* Small macros that the whole tree uses. */
#pragma once

#include <stddef.h>

#define ZF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ZF_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate their arguments twice. */
#define ZF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ZF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ZF_ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define ZF_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ZF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* States what the compiler and the analyser cannot see. UBSan checks it. */
#define ZF_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define ZF_ALWAYS_INLINE static inline __attribute__((always_inline))
#define ZF_COLD __attribute__((cold, noinline))
#define ZF_UNUSED __attribute__((unused))
#define ZF_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define ZF_CACHE_LINE 64
#define ZF_CACHE_ALIGNED __attribute__((aligned(ZF_CACHE_LINE)))

#define ZF_KIB (1ULL << 10)
#define ZF_MIB (1ULL << 20)
#define ZF_GIB (1ULL << 30)
#define ZF_TIB (1ULL << 40)
