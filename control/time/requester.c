#include "control/time/requester.h"

/* How long it waits for a response. That doubles with each loss, and is more on a long link. */
#define FIRST_PATIENCE (16 * ZF_MILLISECOND)
#define LONGEST_PATIENCE (256 * ZF_MILLISECOND)
#define LONGEST_ROUND_TRIP (4 * ZF_SECOND)

enum {
    UNANSWERED_MAX = 8,
    BARREN_MAX = 64,
};

/*
 * Master Time at T1 is T2 - ((T4 - T1) - (T3 - T2)) / 2. It is kept as the same line's point in the
 * middle of the exchange, where an error in the frequency cancels.
 */
static void measure(struct zf_requester *requester, struct zf_time_reckoning reckoning,
                    zf_picos turnaround, struct zf_time_point *point)
{
    const struct zf_time_exchange *exchange = &requester->previous;
    zf_picos round_trip =
        zf_oscillator_read(reckoning.oscillator, exchange->t4.time) - point->local;

    point->delay =
        zf_picos_to_ns(zf_picos_scale(round_trip, reckoning.filter->rate) - turnaround) / 2;
    point->local += round_trip / 2;
    point->master = exchange->t2 + turnaround / 2;
    zf_delays_add(&requester->delays, point->delay);
}

/* Ends the previous exchange. One that lacks T4 or `turnaround` borrows the link's usual delay. */
static struct zf_time_yield conclude(struct zf_requester *requester,
                                     struct zf_time_reckoning reckoning, const zf_picos *turnaround)
{
    struct zf_time_exchange *exchange = &requester->previous;
    struct zf_time_yield yield = {ZF_YIELD_SAMPLE, .host = exchange->t1.time,
                                  .stamps = exchange->t1.kind};
    bool is_whole = turnaround && exchange->t4.kind;

    if (!exchange->answered)
        return (struct zf_time_yield){ZF_YIELD_NOTHING};
    exchange->answered = false;
    if (!exchange->has_t2 || !exchange->t1.kind || (!is_whole && !requester->delays.count))
        return (struct zf_time_yield){exchange->offered ? ZF_YIELD_UNSTAMPED : ZF_YIELD_NOTHING};
    yield.point.local = zf_oscillator_read(reckoning.oscillator, exchange->t1.time);
    if (is_whole) {
        measure(requester, reckoning, *turnaround, &yield.point);
        yield.host += (int64_t)(exchange->t4.time - exchange->t1.time) / 2;
        yield.stamps = ZF_MIN(exchange->t1.kind, exchange->t4.kind);
        requester->barren = 0;
    } else {
        yield.point.delay = requester->delays.usual;
        yield.point.master = exchange->t2 - zf_picos_from_ns(yield.point.delay);
        yield.point.borrowed = true;
    }
    return yield;
}

struct zf_time_yield zf_requester_ask(struct zf_requester *requester,
                                      struct zf_time_reckoning reckoning,
                                      struct zf_time_packet *request, uint64_t now)
{
    struct zf_time_yield yield = conclude(requester, reckoning, NULL);

    if (requester->asked && !requester->current.answered && requester->unanswered < UNANSWERED_MAX)
        requester->unanswered++;
    request->first = !requester->current.answered;
    request->header.tag = (requester->current.tag + 1) % ZF_TAG_COUNT;
    requester->previous = requester->current;
    requester->current = (struct zf_time_exchange){.tag = request->header.tag};
    requester->asked = true;
    requester->gap = now - requester->asked_at;
    requester->asked_at = now;
    return yield;
}

void zf_requester_departed(struct zf_requester *requester, unsigned tag, struct zf_stamp stamp)
{
    if (tag == requester->current.tag)
        requester->current.t1 = stamp;
    else if (tag == requester->previous.tag)
        requester->previous.t1 = stamp;
}

struct zf_time_yield zf_requester_take(struct zf_requester *requester,
                                       struct zf_time_reckoning reckoning,
                                       const struct zf_time_packet *response, struct zf_stamp stamp,
                                       uint64_t now)
{
    struct zf_time_exchange *exchange = &requester->current;
    zf_picos near = zf_filter_read(reckoning.filter, zf_oscillator_read(reckoning.oscillator, now));
    zf_picos turnaround = zf_time_from_units(response->turnaround, response->in_picos, 0);

    exchange->answered = true;
    exchange->offered = response->distance != ZF_DISTANCE_NONE;
    exchange->has_t2 = response->has_time;
    exchange->t2 = zf_time_from_units(response->master_time, response->in_picos, near);
    exchange->t4 = stamp;
    requester->round_trip = now - requester->asked_at;
    requester->unanswered = 0;
    requester->heard = true;
    requester->distance = response->distance;
    if (response->distance == ZF_DISTANCE_NONE)
        requester->barren = 0;
    else if (requester->barren < BARREN_MAX)
        requester->barren++;
    return conclude(requester, reckoning,
                    response->turnaround == ZF_TURNAROUND_UNKNOWN ? NULL : &turnaround);
}

void zf_requester_note_late(struct zf_requester *requester, unsigned tag, uint64_t now)
{
    unsigned age = (requester->current.tag - tag) % ZF_TAG_COUNT;

    if (age > 0 && age <= requester->unanswered)
        requester->round_trip = now - requester->asked_at + age * requester->gap;
}

uint64_t zf_requester_due(const struct zf_requester *requester, uint64_t period)
{
    uint64_t patience = ZF_MIN(FIRST_PATIENCE << requester->unanswered, LONGEST_PATIENCE);
    uint64_t round_trip = ZF_MIN(requester->round_trip, LONGEST_ROUND_TRIP);

    if (!requester->asked)
        return 0;
    if (requester->current.answered)
        return requester->asked_at + period;
    if (requester->unanswered == UNANSWERED_MAX)
        patience = ZF_MAX(period, patience);
    return requester->asked_at + ZF_MAX(patience, 2 * round_trip);
}

unsigned zf_requester_offer(const struct zf_requester *requester)
{
    bool is_lost = requester->unanswered == UNANSWERED_MAX || requester->barren == BARREN_MAX;

    return requester->heard && !is_lost ? requester->distance : ZF_DISTANCE_NONE;
}
