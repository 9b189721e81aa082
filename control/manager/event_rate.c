#include "control/manager/event_rate.h"

#include "base/clock.h"

static void begin_second(struct zf_event_rate *rate, uint64_t now)
{
    bool follows_on = now < rate->second_ends + ZF_SECOND;

    /* In a flood the breaks are our own doing. */
    rate->flooding =
        follows_on && rate->count > ZF_UNBROKEN_EVENTS_MAX && (rate->flooding || !rate->had_break);
    rate->second_ends = now + ZF_SECOND;
    rate->count = 0;
    rate->had_break = false;
}

bool zf_event_rate_admits(struct zf_event_rate *rate, bool surveying, uint64_t now)
{
    if (now >= rate->second_ends)
        begin_second(rate, now);
    rate->had_break |= !surveying && rate->count;
    rate->flooding |= ++rate->count > ZF_EVENTS_MAX;

    bool admitted = !rate->flooding || (!surveying && now >= rate->pause_ends);
    if (admitted || surveying)
        rate->pause_ends = now + ZF_FLOOD_PAUSE_MS * ZF_MILLISECOND;
    return admitted;
}
