/*
 * Our own use of the Next Header, which lets a responder tell a late duplicate from a new request
 * that reuses its tag. A response echoes the epoch and the number.
 */
#pragma once

#include "dataplane/wire/header.h"

/* In a request, `number` - `oldest` is always below this. */
#define ZF_SEQUENCE_WINDOW 512

struct zf_sequence {
    uint64_t epoch;
    uint32_t number;
    union {
        uint32_t oldest;      /* requests: the oldest number still unanswered */
        uint32_t incarnation; /* responses: the responder's, which changes when it resets */
    };
};

static inline struct zf_sequence zf_sequence_load(const uint8_t *next_header)
{
    return (struct zf_sequence){
        .epoch = zf_load64(next_header),
        .number = zf_load32(next_header + 8),
        .oldest = zf_load32(next_header + 12),
    };
}

static inline void zf_sequence_store(uint8_t *next_header, const struct zf_sequence *sequence)
{
    zf_store64(next_header, sequence->epoch);
    zf_store32(next_header + 8, sequence->number);
    zf_store32(next_header + 12, sequence->oldest);
}

/* Whether number `a` comes before `b`. Numbers wrap, so they must be less than 2^31 apart. */
static inline bool zf_sequence_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}
