/*
 * The ECRC by carry-less multiplication, inline, for code that only runs where the CPU has it.
 *
 * A packet is short, so each 8-byte chunk is multiplied by a factor for its distance from the end,
 * the products are added and the sum is reduced once. Unlike a fold, no multiplication waits for
 * another. Vectors are counted back from the packet's end; the head is whatever that leaves.
 */
#pragma once

#include <immintrin.h>

#include "dataplane/wire/crc.h"

#define ZF_CLMUL __attribute__((target("pclmul")))

/* What depends on a packet's length. */
struct zf_ecrc_plan {
    __m128i head_mask;
    __m128i head_factors;
};

/* Filled before main() and never written again. */
extern struct zf_ecrc_constants {
    __m128i reducers;               /* the polynomial's inverse modulo x^64, then the polynomial */
    __m128i tail_factors[32];       /* [n]: of the vector that ends n vectors before the end */
    struct zf_ecrc_plan plans[128]; /* by length in words, as is the next */
    uint32_t biases[128];           /* what the initial value and the final XOR add */
} zf_ecrc_constants;

ZF_CLMUL ZF_ALWAYS_INLINE __m128i zf_clmul_weigh(__m128i chunks, __m128i factors)
{
    return _mm_clmulepi64_si128(chunks, factors, 0x00) ^
           _mm_clmulepi64_si128(chunks, factors, 0x11);
}

ZF_CLMUL ZF_ALWAYS_INLINE __m128i zf_clmul_tail(const uint8_t *end, size_t vectors_after)
{
    return zf_clmul_weigh(_mm_loadu_si128((const void *)(end - 16 * (vectors_after + 1))),
                          zf_ecrc_constants.tail_factors[vectors_after]);
}

/* The last chunk's factor is a single power, so moving its bytes will do. */
ZF_CLMUL ZF_ALWAYS_INLINE __m128i zf_clmul_last(const uint8_t *end)
{
    __m128i chunks = _mm_loadu_si128((const void *)(end - 16));

    return _mm_clmulepi64_si128(chunks, zf_ecrc_constants.tail_factors[0], 0x00) ^
           _mm_slli_si128(_mm_srli_si128(chunks, 8), 3);
}

/* Adds the multiple of the polynomial that clears the low 64 bits, which leaves the remainder. */
ZF_CLMUL ZF_ALWAYS_INLINE uint32_t zf_clmul_reduce(__m128i sum, size_t size)
{
    __m128i quotient = _mm_clmulepi64_si128(sum, zf_ecrc_constants.reducers, 0x00);

    sum ^= _mm_clmulepi64_si128(quotient, zf_ecrc_constants.reducers, 0x10);
    return (uint32_t)((__v4su)sum)[2] ^ zf_ecrc_constants.biases[size / 4];
}

ZF_CLMUL ZF_ALWAYS_INLINE uint32_t zf_clmul_syndrome(const uint8_t *packet, size_t size)
{
    const struct zf_ecrc_plan *plan = &zf_ecrc_constants.plans[size / 4];
    const uint8_t *end = packet + size;
    __m128i head = _mm_loadu_si128((const void *)packet) & plan->head_mask;
    __m128i sum = _mm_clmulepi64_si128(head, plan->head_factors, 0x00);

    if ((size - 1) % 16 >= 8)
        sum ^= _mm_clmulepi64_si128(head, plan->head_factors, 0x11);

        /* Unrolled whole, each vector costs one compare beside its arithmetic. */
#pragma GCC unroll 32
    for (size_t i = 0; i < ZF_PACKET_MAX / 16; i++) {
        if (size <= 16 * (i + 1))
            break;
        sum ^= i ? zf_clmul_tail(end, i) : zf_clmul_last(end);
    }
    return zf_clmul_reduce(sum, size);
}
