/* The time of day, as the logs write it. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

/* A reading of CLOCK_REALTIME, to the microsecond: 2001-09-09T01:46:40.000000Z. */
static inline struct zf_text zf_utc_text(uint64_t realtime)
{
    struct timespec time = zf_timespec(realtime);
    struct zf_text out;
    struct tm parts;
    size_t length = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&time.tv_sec, &parts));

    snprintf(out.text + length, sizeof(out.text) - length, ".%06ldZ", time.tv_nsec / 1000);
    return out;
}
