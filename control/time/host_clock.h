/* How far the host's CLOCK_REALTIME is ahead of zf_now(). Only a step changes that. */
#pragma once

#include <stdint.h>

/* What all readings since the last step agree on. It starts zeroed. */
struct zf_host_clock {
    int64_t least;
    int64_t most;
};

/* Takes a reading, by which it lies between `least` and `most`, and returns the best guess. */
int64_t zf_host_clock_narrow(struct zf_host_clock *clock, int64_t least, int64_t most);

/* Does that with the real clocks. */
int64_t zf_host_clock_offset(struct zf_host_clock *clock);
