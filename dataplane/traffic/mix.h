/* The sizes of a flow's frames: one size, or several in set proportions. */
#pragma once

#include <stdint.h>

/* Frame sizes count the four bytes of FCS, as RFC 2544 does. */
enum {
    ZF_FCS_SIZE = 4,
    ZF_PREAMBLE_AND_GAP = 20, /* what a frame takes on an Ethernet line beyond its size */
    ZF_MIX_PARTS = 8,
    ZF_MIX_FRAMES = 1000, /* the most that the weights may add up to */
};

struct zf_mix {
    unsigned count;
    struct zf_mix_part {
        uint16_t size, weight;
    } parts[ZF_MIX_PARTS];
};

static inline struct zf_mix zf_mix_of_one(unsigned size)
{
    return (struct zf_mix){1, {{size, 1}}};
}

static inline double zf_mix_mean_size(const struct zf_mix *mix)
{
    double bytes = 0;
    double frames = 0;

    for (const struct zf_mix_part *part = mix->parts; part < mix->parts + mix->count; part++) {
        bytes += part->size * part->weight;
        frames += part->weight;
    }
    return bytes / frames;
}
