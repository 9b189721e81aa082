/* Latencies in bounded memory: exact below 256, and less than 1% too high above. */
#pragma once

#include <stdint.h>

enum {
    ZF_HISTOGRAM_STEP_BITS = 7, /* each doubling is cut into this many bits' worth of buckets */
    ZF_HISTOGRAM_BUCKETS = (65 - ZF_HISTOGRAM_STEP_BITS) << ZF_HISTOGRAM_STEP_BITS,
};

/* Zeroed memory is an empty histogram. */
struct zf_histogram {
    uint64_t count;
    uint64_t max;
    uint64_t buckets[ZF_HISTOGRAM_BUCKETS];
};

void zf_histogram_add(struct zf_histogram *histogram, uint64_t value);

/* The least value that `per_million` of the samples do not exceed; 0 with no samples. */
uint64_t zf_histogram_quantile(const struct zf_histogram *histogram, unsigned per_million);
