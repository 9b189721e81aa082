/* For threads that may block: not workers, nor the event loop. A signal ends a sleep early. */
#pragma once

#include "base/clock.h"

static inline void zf_sleep(uint64_t duration)
{
    struct timespec length = zf_timespec(duration);

    nanosleep(&length, NULL);
}

/* `time` is on the clock of zf_now(). */
static inline void zf_sleep_until(uint64_t time)
{
    struct timespec until = zf_timespec(time);

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}
