/*
 * The ECRC by carry-less multiplication. A packet is short, so each 8-byte chunk is multiplied by
 * a factor for its distance from the end, the products are added and the sum is reduced once.
 * Unlike a fold, no multiplication waits for another.
 *
 * The first vector takes whatever the packet has beyond a whole number of vectors, and the rest
 * of it is masked off. The others then end exactly where the packet ends.
 */
#include "dataplane/wire/crc_private.h"

#ifdef __x86_64__

#include <immintrin.h>

#define NARROW __attribute__((target("pclmul")))
#define WIDE __attribute__((target("pclmul,avx512f,vpclmulqdq")))

enum {
    WORDS_MAX = 127,
    /* Up to here, adding the lanes of a wide vector costs more than the width saves. */
    NARROW_SIZE_MAX = 64,
};

/* Chunks are two words apart, so each parity of length has a row, farthest chunk first. */
static uint64_t factors[2][(WORDS_MAX + 1) / 2] ZF_CACHE_ALIGNED;
/* The polynomial's inverse modulo x^64, then the polynomial. */
static uint64_t reducers[2];

/* The factors of successive chunks, of which the first starts `remaining` bytes from the end. */
static inline uint64_t *factors_from(size_t remaining)
{
    return &factors[remaining / 4 % 2][WORDS_MAX / 2 - remaining / 8];
}

NARROW static inline __m128i load_narrow(const void *at)
{
    return _mm_loadu_si128(at);
}

NARROW static inline __m128i weigh_narrow(__m128i chunks, const uint64_t *factor)
{
    __m128i pair = load_narrow(factor);

    return _mm_clmulepi64_si128(chunks, pair, 0x00) ^ _mm_clmulepi64_si128(chunks, pair, 0x11);
}

/* Adds the multiple of the polynomial that clears the low 64 bits, which leaves the remainder. */
NARROW static inline uint32_t reduce(__m128i sum)
{
    __m128i pair = load_narrow(reducers);
    __m128i quotient = _mm_clmulepi64_si128(sum, pair, 0x00);

    sum ^= _mm_clmulepi64_si128(quotient, pair, 0x10);
    return (uint32_t)_mm_cvtsi128_si32(_mm_srli_si128(sum, 8)) ^ ZF_ECRC_ONES;
}

NARROW static inline uint32_t narrow_syndrome(const uint8_t *packet, size_t size)
{
    static const uint32_t keep[] = {~0U, ~0U, ~0U, ~0U, 0, 0, 0};
    size_t head = (size - 1) % 16 + 1;
    __m128i first = load_narrow(packet) & load_narrow(&keep[4 - head / 4]);
    __m128i sum = weigh_narrow(first ^ _mm_cvtsi32_si128(ZF_ECRC_ONES), factors_from(size));
    const uint64_t *factor = factors_from(size - head);

    for (size_t at = head; at < size; at += 16, factor += 2)
        sum ^= weigh_narrow(load_narrow(packet + at), factor);
    return reduce(sum);
}

WIDE static inline __m512i weigh_wide(__m512i chunks, const uint64_t *factor)
{
    __m512i pairs = _mm512_loadu_si512(factor);

    return _mm512_clmulepi64_epi128(chunks, pairs, 0x00) ^
           _mm512_clmulepi64_epi128(chunks, pairs, 0x11);
}

WIDE static uint32_t wide_syndrome(const uint8_t *packet, size_t size)
{
    if (size <= NARROW_SIZE_MAX)
        return narrow_syndrome(packet, size);

    size_t head = (size - 1) % 64 + 1;
    __m512i first = _mm512_maskz_loadu_epi32((1U << head / 4) - 1, packet);
    __m512i sum = weigh_wide(first ^ _mm512_maskz_set1_epi32(1, ZF_ECRC_ONES), factors_from(size));
    const uint64_t *factor = factors_from(size - head);

    for (size_t at = head; at < size; at += 64, factor += 8)
        sum ^= weigh_wide(_mm512_loadu_si512(packet + at), factor);

    __m256i half = _mm512_castsi512_si256(sum) ^ _mm512_extracti64x4_epi64(sum, 1);
    return reduce(_mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1));
}

static void fill_constants(void)
{
    const uint64_t polynomial = ZF_ECRC_POLYNOMIAL << 1 | 1;
    uint32_t power = 1U << 23; /* x^0, for the last chunk */
    uint64_t rest = 1;

    /* The shift puts the low 24 powers of each product in the upper half of its vector. */
    for (size_t words = 2; words <= WORDS_MAX; words++) {
        *factors_from(4 * words) = (uint64_t)power << 1;
        power = zf_ecrc_advance(power);
    }
    for (unsigned bit = 0; bit < 64; bit++) {
        if (rest >> bit & 1) {
            reducers[0] |= UINT64_C(1) << bit;
            rest ^= polynomial << bit;
        }
    }
    reducers[1] = polynomial;
}

size_t zf_ecrc_find_vector_methods(struct zf_ecrc_method found[ZF_ECRC_VECTOR_METHODS])
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("pclmul"))
        return 0;
    fill_constants();
    found[0] = (struct zf_ecrc_method){"pclmulqdq", narrow_syndrome};
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("vpclmulqdq"))
        return 1;
    found[1] = (struct zf_ecrc_method){"vpclmulqdq", wide_syndrome};
    return 2;
}

#else

size_t zf_ecrc_find_vector_methods(struct zf_ecrc_method found[ZF_ECRC_VECTOR_METHODS] ZF_UNUSED)
{
    return 0;
}

#endif
