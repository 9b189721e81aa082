#include "dataplane/traffic/histogram.h"

#include "base/macros.h"

enum {
    STEPS = 1 << ZF_HISTOGRAM_STEP_BITS,
    MILLION = 1000000,
};

static unsigned bucket_of(uint64_t value)
{
    unsigned shift = 63 - __builtin_clzll(value | STEPS) - ZF_HISTOGRAM_STEP_BITS;

    return shift * STEPS + (value >> shift);
}

static uint64_t highest_in(unsigned bucket)
{
    unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

void zf_histogram_add(struct zf_histogram *histogram, uint64_t value)
{
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
    histogram->max = ZF_MAX(histogram->max, value);
}

uint64_t zf_histogram_quantile(const struct zf_histogram *histogram, unsigned per_million)
{
    uint64_t rank = ((unsigned __int128)histogram->count * per_million + MILLION - 1) / MILLION;
    uint64_t below = 0;

    for (unsigned bucket = 0; bucket < ZF_HISTOGRAM_BUCKETS; bucket++) {
        below += histogram->buckets[bucket];
        if (below && below >= rank)
            return ZF_MIN(highest_in(bucket), histogram->max);
    }
    return histogram->max;
}
