/*
 * The requester's side of the exchanges with one responder. A response brings T2 of its own
 * exchange and T3 - T2 of the one before, so each sample is complete one exchange later.
 */
#pragma once

#include "control/time/filter.h"
#include "control/time/packets.h"
#include "dataplane/device/stamp.h"

/* The stamps of one exchange. T1 and T4 are on the host's clock, and their kind may be none. */
struct zf_time_exchange {
    uint16_t tag;
    bool answered;
    bool offered; /* the responder had time to give */
    bool has_t2;
    struct zf_stamp t1;
    zf_picos t2;
    struct zf_stamp t4;
};

/* It starts zeroed, but for `current.tag`, which may be any. */
struct zf_requester {
    struct zf_time_exchange current, previous;
    bool asked;
    uint64_t asked_at;
    uint64_t gap;        /* from the request before that one */
    uint64_t round_trip; /* of the last exchange, with the threads' waits in it */
    unsigned unanswered; /* requests in a row before the current one */
    unsigned barren;     /* responses in a row that gave no sample */
    bool heard;
    unsigned distance; /* the responder's, once `heard` */
    struct zf_delays delays;
};

/* What an exchange came to. */
struct zf_time_yield {
    enum {
        ZF_YIELD_NOTHING,
        ZF_YIELD_UNSTAMPED, /* the responder had time to give, but a stamp is missing */
        ZF_YIELD_SAMPLE,
    } kind;
    struct zf_time_point point;
    uint64_t host; /* the point's time on the host's clock */
    enum zf_stamp_kind stamps;
};

/* The clock that stamps are read by, and what is known of Master Time. */
struct zf_time_reckoning {
    const struct zf_oscillator *oscillator;
    const struct zf_filter *filter;
};

/* Begins an exchange, and sets the tag and NP of `request`. It gives up on an older one. */
struct zf_time_yield zf_requester_ask(struct zf_requester *requester,
                                      struct zf_time_reckoning reckoning,
                                      struct zf_time_packet *request, uint64_t now);

void zf_requester_departed(struct zf_requester *requester, unsigned tag, struct zf_stamp stamp);

static inline bool zf_requester_awaits(const struct zf_requester *requester, unsigned tag)
{
    return requester->asked && !requester->current.answered && requester->current.tag == tag;
}

/* For the response that it awaits. */
struct zf_time_yield zf_requester_take(struct zf_requester *requester,
                                       struct zf_time_reckoning reckoning,
                                       const struct zf_time_packet *response, struct zf_stamp stamp,
                                       uint64_t now);

/* For any other. One that it gave up on shows that the link needs more patience. */
void zf_requester_note_late(struct zf_requester *requester, unsigned tag, uint64_t now);

/* When to ask next: `period` after the last time, or sooner if that brought no response. */
uint64_t zf_requester_due(const struct zf_requester *requester, uint64_t period);

/* The responder's distance; ZF_DISTANCE_NONE if it has no time, is silent or gives no samples. */
unsigned zf_requester_offer(const struct zf_requester *requester);
