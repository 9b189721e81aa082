/*
 * The order of a link's settings, by their stamps. A stamp is a time of day, or 0 if nothing was
 * set. They compare round a circle, so that no stamp from another node is the last word.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool zf_setting_is_later(uint64_t stamp, uint64_t other)
{
    return stamp && (!other || (int64_t)(stamp - other) > 0);
}

/* The stamp for a change to settings that have `stamp`. */
static inline uint64_t zf_setting_after(uint64_t stamp, uint64_t time_of_day)
{
    return zf_setting_is_later(time_of_day, stamp) ? time_of_day : stamp + 1;
}
