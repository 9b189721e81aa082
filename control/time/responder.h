/* The responder's side of the exchanges over one interface. */
#pragma once

#include "control/time/requester.h"

/* The last exchange. It starts zeroed. */
struct zf_responder {
    bool asked;
    uint16_t tag;
    struct zf_stamp t2, t3;
};

/* False for a copy or a late request, whose stamp would be paired with another's. */
bool zf_responder_is_new(const struct zf_responder *responder,
                         const struct zf_time_packet *request);

/* Fills in the times of `response`, whose `distance` says whether there are any to give. */
void zf_responder_answer(struct zf_responder *responder, struct zf_time_reckoning reckoning,
                         struct zf_granularity granularity, const struct zf_time_packet *request,
                         struct zf_stamp stamp, struct zf_time_packet *response);

void zf_responder_departed(struct zf_responder *responder, unsigned tag, struct zf_stamp stamp);
