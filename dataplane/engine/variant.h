/*
 * For a stage's inner loops, which are compiled once for any CPU and once, with ZF_FOR_AVX2, for
 * those with AVX2, BMI2 and PCLMULQDQ.
 */
#pragma once

#include "dataplane/wire/crc.h"

typedef uint64_t zf_bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

static inline bool zf_cpu_suits_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

#ifdef ZF_FOR_AVX2

#include "dataplane/wire/crc_clmul.h"

#define ZF_VARIANT(name) name##_avx2

/* Only wider vectors repay a call, and only for a long packet. */
ZF_ALWAYS_INLINE uint32_t zf_loop_syndrome(const uint8_t *packet, size_t size)
{
    return size > 96 && zf_ecrc_best.is_wide ? zf_ecrc_best.syndrome(packet, size)
                                             : zf_clmul_syndrome(packet, size);
}

ZF_ALWAYS_INLINE bool zf_bytes32_agree(const zf_bytes32 *a, const zf_bytes32 *b,
                                       const zf_bytes32 *mask)
{
    return _mm256_testz_si256((__m256i)(*a ^ *b), (__m256i)*mask);
}

#else

#define ZF_VARIANT(name) name##_portable

ZF_ALWAYS_INLINE uint32_t zf_loop_syndrome(const uint8_t *packet, size_t size)
{
    return zf_ecrc_best.syndrome(packet, size);
}

ZF_ALWAYS_INLINE bool zf_bytes32_agree(const zf_bytes32 *a, const zf_bytes32 *b,
                                       const zf_bytes32 *mask)
{
    zf_bytes32 difference = (*a ^ *b) & *mask;

    return !(difference[0] | difference[1] | difference[2] | difference[3]);
}

#endif

ZF_ALWAYS_INLINE bool zf_loop_ecrc_ok(const uint8_t *packet, size_t size)
{
    return zf_loop_syndrome(packet, size) == 0;
}

/*
 * Runs `call`, which inlines a loop, in a branch of its own for the smallest sizes. The
 * compiler then knows how many vectors the ECRC takes, and leaves no test of that in the loop.
 */
#define ZF_BY_SIZE(size, call)                                              \
    do {                                                                    \
        /* NOLINTBEGIN(bugprone-branch-clone) */                            \
        if ((size) == 28) /* a Read */                                      \
            (call);                                                         \
        else if ((size) == 40) /* the most that the smallest frame holds */ \
            (call);                                                         \
        else if ((size) <= 32)                                              \
            (call);                                                         \
        else if ((size) <= 48)                                              \
            (call);                                                         \
        else                                                                \
            (call);                                                         \
        /* NOLINTEND(bugprone-branch-clone) */                              \
    } while (0)
