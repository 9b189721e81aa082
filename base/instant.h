/* The host's two clocks at one instant. They are slewed alike, so only a step moves them apart. */
#pragma once

#include "base/clock.h"

struct zf_instant {
    uint64_t monotonic, real;
};

/* The quickest of a few tries, since any one may be interrupted. */
static inline struct zf_instant zf_instant_now(void)
{
    uint64_t quickest = UINT64_MAX;
    struct zf_instant instant = {0};

    for (unsigned i = 0; i < 5; i++) {
        uint64_t before = zf_now();
        uint64_t real = zf_clock_read(CLOCK_REALTIME);
        uint64_t took = zf_now() - before;

        if (took < quickest) {
            quickest = took;
            instant = (struct zf_instant){before + took / 2, real};
        }
    }
    return instant;
}

/* What to add to zf_now() to get CLOCK_REALTIME. */
static inline uint64_t zf_realtime_lead(void)
{
    struct zf_instant now = zf_instant_now();

    return now.real - now.monotonic;
}
