/*
 * The ECRC's methods for VPCLMULQDQ, which many CPUs lack. Their source is compiled again here,
 * with stand-ins for the instructions that are newer than AVX2.
 */
#include <stdlib.h>

#include "tests/unit/wire/samples.h"

#ifdef __x86_64__

#define zf_ecrc_constants stand_in_constants
#define zf_ecrc_find_vector_methods find_stand_in_methods

#include "dataplane/wire/crc_clmul.h"

#pragma GCC diagnostic ignored "-Wpsabi"

#define STAND_IN __attribute__((target("pclmul,avx2"))) static inline

union lanes {
    __m512i whole;
    __m256i halves[2];
    __m128i quarters[4];
    uint32_t words[16];
};

STAND_IN union lanes multiply(union lanes a, union lanes b, int select)
{
    for (unsigned i = 0; i < 4; i++)
        a.quarters[i] = _mm_clmulepi64_si128(_mm_set1_epi64x(a.quarters[i][select & 1]),
                                             _mm_set1_epi64x(b.quarters[i][select >> 4 & 1]), 0x00);
    return a;
}

STAND_IN union lanes load(unsigned mask, const void *from)
{
    union lanes loaded = {0};

    for (unsigned i = 0; i < 16; i++) {
        if (mask >> i & 1)
            loaded.words[i] = zf_load32((const uint8_t *)from + 4 * i);
    }
    return loaded;
}

static bool can_stand_in(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("pclmul");
}

/* Depending on the compiler and its options, these are macros already. */
#undef _mm256_clmulepi64_epi128
#undef _mm512_clmulepi64_epi128
#undef _mm512_extracti64x4_epi64

#define _mm256_clmulepi64_epi128(a, b, select) \
    multiply((union lanes){.halves = {a}}, (union lanes){.halves = {b}}, select).halves[0]
#define _mm512_clmulepi64_epi128(a, b, select) \
    multiply((union lanes){a}, (union lanes){b}, select).whole
#define _mm512_loadu_si512(from) load(UINT16_MAX, from).whole
#define _mm512_maskz_loadu_epi32(mask, from) load((uint16_t)(mask), from).whole
#define _mm512_castsi512_si256(a) (union lanes){a}.halves[0]
#define _mm512_extracti64x4_epi64(a, half) (union lanes){a}.halves[half]
#define __builtin_cpu_supports(feature) (*(feature) != 0)
#define target(features) target("pclmul,avx2")

#include "dataplane/wire/crc_clmul.c" /* NOLINT(bugprone-suspicious-include) */

/* Each packet has an allocation of its own size, so that ASan sees any read beyond it. */
ZF_TEST(wide_methods_agree_with_the_portable_one_on_stand_in_instructions)
{
    struct zf_ecrc_method methods[ZF_ECRC_VECTOR_METHODS];
    uint64_t seed = 1;

    if (!can_stand_in()) {
        puts("skipped: this CPU lacks AVX2 or PCLMULQDQ");
        return;
    }
    ck_assert_uint_eq(find_stand_in_methods(methods), ZF_ECRC_VECTOR_METHODS);
    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        uint8_t *packet = malloc(size);

        for (unsigned round = 0; round < 20; round++) {
            zf_random_fill(&seed, packet, size);
            for (unsigned i = 0; i < ZF_ECRC_VECTOR_METHODS; i++)
                EXPECT(methods[i].syndrome(packet, size) ==
                       zf_ecrc_method_at(0)->syndrome(packet, size));
        }
        free(packet);
    }
}

#endif
