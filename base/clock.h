/* Every time and duration in zfab is a count of nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define ZF_MICROSECOND UINT64_C(1000)
#define ZF_MILLISECOND UINT64_C(1000000)
#define ZF_SECOND UINT64_C(1000000000)

/* The due time of something that is not scheduled. */
#define ZF_NEVER UINT64_MAX

static inline uint64_t zf_clock_read(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * ZF_SECOND + (uint64_t)time.tv_nsec;
}

/* The monotonic clock. State machines do not call this: they are handed `now`. */
static inline uint64_t zf_now(void)
{
    return zf_clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec zf_timespec(uint64_t duration)
{
    return (struct timespec){(time_t)(duration / ZF_SECOND), (long)(duration % ZF_SECOND)};
}
