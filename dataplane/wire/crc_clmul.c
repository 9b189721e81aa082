/* The vector methods of the ECRC, and their constants. crc_clmul.h explains the arithmetic. */
#include "dataplane/wire/crc_private.h"

#ifdef __x86_64__

#include "dataplane/wire/crc_clmul.h"

#define AVX __attribute__((target("pclmul,avx")))
#define DOUBLE __attribute__((target("pclmul,avx2,vpclmulqdq")))
#define WIDE __attribute__((target("pclmul,avx512f,vpclmulqdq")))

enum {
    WORDS_MAX = 127,
    /* Up to here, adding the lanes of a wide vector costs more than the width saves. */
    NARROW_SIZE_MAX = 64,
};

struct zf_ecrc_constants zf_ecrc_constants;

/* Chunks are two words apart, so each parity of length has a row, farthest chunk first. */
static uint64_t factors[2][(WORDS_MAX + 1) / 2] ZF_CACHE_ALIGNED;

/* The factors of successive chunks, of which the first starts `remaining` bytes from the end. */
static inline uint64_t *factors_from(size_t remaining)
{
    return &factors[remaining / 4 % 2][WORDS_MAX / 2 - remaining / 8];
}

ZF_CLMUL static uint32_t sse_syndrome(const uint8_t *packet, size_t size)
{
    return zf_clmul_syndrome(packet, size);
}

/* The same arithmetic, without the copies that two-operand instructions need. */
AVX static uint32_t avx_syndrome(const uint8_t *packet, size_t size)
{
    return zf_clmul_syndrome(packet, size);
}

DOUBLE static inline __m256i weigh_double(__m256i chunks, const uint64_t *factor)
{
    __m256i pairs = _mm256_loadu_si256((const void *)factor);

    return _mm256_clmulepi64_epi128(chunks, pairs, 0x00) ^
           _mm256_clmulepi64_epi128(chunks, pairs, 0x11);
}

/* For CPUs that have VPCLMULQDQ but no AVX-512. */
DOUBLE static uint32_t double_syndrome(const uint8_t *packet, size_t size)
{
    if (size <= NARROW_SIZE_MAX)
        return zf_clmul_syndrome(packet, size);

    size_t head = (size - 1) % 32 + 1;
    __m256i in_head =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(head / 4), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256i sum =
        weigh_double(_mm256_loadu_si256((const void *)packet) & in_head, factors_from(size));
    const uint64_t *factor = factors_from(size - head);

    for (size_t at = head; at < size; at += 32, factor += 4)
        sum ^= weigh_double(_mm256_loadu_si256((const void *)(packet + at)), factor);
    return zf_clmul_reduce(_mm256_castsi256_si128(sum) ^ _mm256_extracti128_si256(sum, 1), size);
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
        return zf_clmul_syndrome(packet, size);

    size_t head = (size - 1) % 64 + 1;
    __m512i sum =
        weigh_wide(_mm512_maskz_loadu_epi32((1U << head / 4) - 1, packet), factors_from(size));
    const uint64_t *factor = factors_from(size - head);

    for (size_t at = head; at < size; at += 64, factor += 8)
        sum ^= weigh_wide(_mm512_loadu_si512(packet + at), factor);

    __m256i half = _mm512_castsi512_si256(sum) ^ _mm512_extracti64x4_epi64(sum, 1);
    return zf_clmul_reduce(_mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1), size);
}

static void fill_factors(void)
{
    uint32_t power = 1U << 23; /* x^0, for the last chunk */

    /* The shift puts the low 24 powers of each product in the upper half of its vector. */
    for (size_t words = 2; words <= WORDS_MAX; words++) {
        *factors_from(4 * words) = (uint64_t)power << 1;
        power = zf_ecrc_advance(power);
    }
    for (size_t i = 0; i < ZF_PACKET_MAX / 16; i++)
        memcpy(&zf_ecrc_constants.tail_factors[i], factors_from(16 * (i + 1)), sizeof(__m128i));
}

static void fill_reducers(void)
{
    uint64_t reducers[2] = {0, ZF_ECRC_POLYNOMIAL << 1 | 1};
    uint64_t rest = 1;

    for (unsigned bit = 0; bit < 64; bit++) {
        if (rest >> bit & 1) {
            reducers[0] |= UINT64_C(1) << bit;
            rest ^= reducers[1] << bit;
        }
    }
    memcpy(&zf_ecrc_constants.reducers, reducers, sizeof(reducers));
}

static void fill_plans(void)
{
    static const uint8_t zeros[ZF_PACKET_MAX];

    for (size_t size = ZF_PACKET_MIN; size <= ZF_PACKET_MAX; size += 4) {
        struct zf_ecrc_plan *plan = &zf_ecrc_constants.plans[size / 4];

        memset(&plan->head_mask, 0xff, (size - 1) % 16 + 1);
        memcpy(&plan->head_factors, factors_from(size), sizeof(__m128i));
        zf_ecrc_constants.biases[size / 4] = zf_ecrc_portable(zeros, size - ZF_ECRC_SIZE);
    }
}

size_t zf_ecrc_find_vector_methods(struct zf_ecrc_method found[ZF_ECRC_VECTOR_METHODS])
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("pclmul"))
        return 0;
    fill_factors();
    fill_reducers();
    fill_plans();
    found[0] = (struct zf_ecrc_method){"pclmulqdq", sse_syndrome};
    if (!__builtin_cpu_supports("avx"))
        return 1;
    found[1] = (struct zf_ecrc_method){"pclmulqdq", avx_syndrome};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("vpclmulqdq"))
        return 2;
    found[2] = (struct zf_ecrc_method){"vpclmulqdq", double_syndrome, true};
    if (!__builtin_cpu_supports("avx512f"))
        return 3;
    found[3] = (struct zf_ecrc_method){"vpclmulqdq", wide_syndrome, true};
    return 4;
}

#else

size_t zf_ecrc_find_vector_methods(struct zf_ecrc_method found[ZF_ECRC_VECTOR_METHODS] ZF_UNUSED)
{
    return 0;
}

#endif
