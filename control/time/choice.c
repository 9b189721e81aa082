/*
 * Which feed a clock follows. Responders may lead round in a circle, in which clocks would follow
 * each other with no grandmaster. But whoever has its time from this clock is further from the
 * grandmaster than this one is. So a responder that is further is taken only after a wait, in which
 * this clock says that it has no time, and its followers pass that on.
 */
#include "control/time/keeper_private.h"

/* So long an alternate grandmaster waits for the primary's time before it first gives its own. */
#define FIRST_WAIT (4 * ZF_SECOND)
#define LEAST_WAIT (50 * ZF_MILLISECOND)

enum {
    WAIT_PERIODS = 3,
    SOURCE_FAILURES_MAX = 4,
};

static bool has_waited(const struct zf_keeper *keeper, uint64_t now)
{
    return keeper->feed == ZF_FEED_NONE &&
           now - keeper->lost_at >= ZF_MAX(WAIT_PERIODS * keeper->settings.period, LEAST_WAIT);
}

static bool may_follow(const struct zf_keeper *keeper, enum zf_time_feed feed, uint64_t now)
{
    unsigned offer = zf_requester_offer(&keeper->requesters[feed]);

    /* The count of links is full, or there is no time. */
    if (offer % ZF_DISTANCE_ALTERNATE >= ZF_DISTANCE_ALTERNATE - 2)
        return false;
    if (keeper->settings.is_grandmaster && offer >= ZF_DISTANCE_ALTERNATE)
        return false;
    return !keeper->settings.responds || offer <= keeper->distance || has_waited(keeper, now);
}

static bool may_use_source(const struct zf_keeper *keeper, uint64_t now)
{
    if (!keeper->settings.is_grandmaster || keeper->source_failures >= SOURCE_FAILURES_MAX)
        return false;
    if (!keeper->settings.requests || keeper->feed == ZF_FEED_SOURCE)
        return true;
    return has_waited(keeper, now) &&
           (zf_servo_is_set(&keeper->servo) || now - keeper->lost_at >= FIRST_WAIT);
}

static bool offers_alternate(const struct zf_keeper *keeper, enum zf_time_feed feed)
{
    return zf_requester_offer(&keeper->requesters[feed]) >= ZF_DISTANCE_ALTERNATE;
}

/* The primary grandmaster's time comes before the alternate's, by whichever responder. */
static enum zf_time_feed best_feed(const struct zf_keeper *keeper, uint64_t now)
{
    enum zf_time_feed first = keeper->settings.preferred;
    enum zf_time_feed second = first == ZF_FEED_PRIMARY ? ZF_FEED_ALTERNATE : ZF_FEED_PRIMARY;
    bool has_second = may_follow(keeper, second, now);

    if (may_follow(keeper, first, now) &&
        !(has_second && offers_alternate(keeper, first) && !offers_alternate(keeper, second)))
        return first;
    if (has_second)
        return second;
    return may_use_source(keeper, now) ? ZF_FEED_SOURCE : ZF_FEED_NONE;
}

void zf_keeper_lose_feed(struct zf_keeper *keeper, uint64_t now)
{
    keeper->feed = ZF_FEED_NONE;
    keeper->fed = false;
    keeper->lost_at = now;
}

void zf_keeper_choose(struct zf_keeper *keeper, uint64_t now)
{
    enum zf_time_feed feed = best_feed(keeper, now);

    if (feed != keeper->feed) {
        zf_keeper_lose_feed(keeper, now);
        zf_filter_change_source(&keeper->filter);
        keeper->feed = feed;
    }
    if (feed == ZF_FEED_SOURCE)
        keeper->distance = keeper->settings.requests ? ZF_DISTANCE_ALTERNATE : 0;
    else if (feed != ZF_FEED_NONE)
        keeper->distance = zf_requester_offer(&keeper->requesters[feed]) + 1;
    if (feed == ZF_FEED_NONE && zf_servo_is_set(&keeper->servo) &&
        keeper->state != ZF_TIME_HOLDOVER) {
        keeper->state = ZF_TIME_HOLDOVER;
        keeper->hooks->announce(keeper->context, ZF_TIME_NEWS_HOLDOVER);
    }
}
