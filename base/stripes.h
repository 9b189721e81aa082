/*
 * A region that is interleaved over several memories. Its stripes go to them in turn, and those
 * that one memory gets, its share, lie end to end there.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    ZF_STRIPES_MAX_WAYS = 16
};

/* All zeros for a region that lies in one memory. */
struct zf_stripes {
    uint32_t way;   /* which of the memories this is about, from 0 */
    uint32_t ways;  /* how many there are */
    uint64_t size;  /* of a stripe: a power of two */
    uint64_t total; /* the bytes of the whole region */
};

struct zf_stripe_place {
    uint32_t way;
    uint64_t offset; /* in that memory's share */
};

static inline uint32_t zf_stripes_ways(const struct zf_stripes *stripes)
{
    return stripes->ways ? stripes->ways : 1;
}

static inline unsigned zf_stripes_shift(const struct zf_stripes *stripes)
{
    return stripes->ways ? __builtin_ctzll(stripes->size) : 0;
}

static inline struct zf_stripe_place zf_stripes_locate(const struct zf_stripes *stripes,
                                                       uint64_t offset)
{
    if (!stripes->ways)
        return (struct zf_stripe_place){0, offset};

    uint64_t stripe = offset / stripes->size;
    return (struct zf_stripe_place){stripe % stripes->ways, stripe / stripes->ways * stripes->size +
                                                                offset % stripes->size};
}

/* The bytes that one of the memories holds. */
static inline uint64_t zf_stripes_share(const struct zf_stripes *stripes, uint32_t way)
{
    struct zf_stripe_place end = zf_stripes_locate(stripes, stripes->total);
    uint64_t rounds = end.offset - end.offset % stripes->size;

    if (way == end.way)
        return end.offset;
    return way < end.way ? rounds + stripes->size : rounds;
}

/* The size of a whole region, from the spec or policy of any of its shares. */
#define ZF_WHOLE_SIZE(share) ((share)->stripes.ways ? (share)->stripes.total : (share)->size)

/* Whether each byte of a share means the same offset in both. */
static inline bool zf_stripes_alike(const struct zf_stripes *one, const struct zf_stripes *other)
{
    return one->way == other->way && one->ways == other->ways && one->size == other->size;
}
