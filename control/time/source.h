/* Where a grandmaster gets its time. A source is only ever read. */
#pragma once

#include "base/error.h"
#include "control/time/host_clock.h"
#include "control/time/keeper.h"

struct zf_time_source {
    /* False if it has no time now. `reading->host` is near `now`. */
    bool (*read)(void *state, uint64_t now, struct zf_source_reading *reading);
    void (*close)(void *state); /* may be NULL */
    void *state;
};

/* The host's CLOCK_REALTIME. What these two are given outlives the source. */
struct zf_time_source zf_source_of_host(struct zf_host_clock *clock);
struct zf_time_source zf_source_of_oscillator(struct zf_oscillator *oscillator);

/* A PTP hardware clock. One that is missing or fails is opened again for each reading. */
struct zf_time_source zf_source_of_device(const char *name);

void zf_time_source_close(struct zf_time_source *source);
