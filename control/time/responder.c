#include "control/time/responder.h"

/* A requester that has restarted may begin within these, and loses as many requests at most. */
enum {
    LATE_TAGS = 4
};

bool zf_responder_is_new(const struct zf_responder *responder, const struct zf_time_packet *request)
{
    unsigned age = (unsigned)(responder->tag - request->header.tag) % ZF_TAG_COUNT;

    return !responder->asked || age >= LATE_TAGS;
}

static zf_picos master_time(struct zf_time_reckoning reckoning, struct zf_stamp stamp)
{
    return zf_filter_read(reckoning.filter, zf_oscillator_read(reckoning.oscillator, stamp.time));
}

static uint32_t turnaround(const struct zf_responder *last, struct zf_time_reckoning reckoning,
                           struct zf_granularity granularity)
{
    if (!last->t2.kind || !last->t3.kind || last->t3.time < last->t2.time)
        return ZF_TURNAROUND_UNKNOWN;

    zf_picos span = master_time(reckoning, last->t3) - master_time(reckoning, last->t2);
    zf_picos units = zf_time_to_units(span, granularity);
    return units < ZF_TURNAROUND_UNKNOWN ? (uint32_t)units : ZF_TURNAROUND_UNKNOWN;
}

void zf_responder_answer(struct zf_responder *responder, struct zf_time_reckoning reckoning,
                         struct zf_granularity granularity, const struct zf_time_packet *request,
                         struct zf_stamp stamp, struct zf_time_packet *response)
{
    bool gives = response->distance != ZF_DISTANCE_NONE;
    bool follows_on = !request->first && request->header.tag == (responder->tag + 1) % ZF_TAG_COUNT;

    response->in_picos = granularity.in_picos;
    response->turnaround =
        gives && follows_on ? turnaround(responder, reckoning, granularity) : ZF_TURNAROUND_UNKNOWN;
    response->has_time = gives && stamp.kind;
    if (response->has_time)
        response->master_time =
            (uint64_t)zf_time_to_units(master_time(reckoning, stamp), granularity);
    *responder = (struct zf_responder){true, request->header.tag, stamp};
}

void zf_responder_departed(struct zf_responder *responder, unsigned tag, struct zf_stamp stamp)
{
    if (responder->asked && tag == responder->tag)
        responder->t3 = stamp;
}
