/* How long the control channel waits for an answer, going by how long answers have taken. */
#pragma once

#include <stdint.h>

struct zf_round_trip {
    uint64_t mean; /* 0 until measured */
    uint64_t deviation;
    uint64_t least_timeout; /* stands in for a measurement while only repeats are answered */
};

/*
 * In both, `peer` is the estimate for the request's peer, and `all` is that for every peer
 * together, which serves until `peer` has been measured. `tries` counts transmissions from 1.
 */
uint64_t zf_round_trip_timeout(const struct zf_round_trip *peer, const struct zf_round_trip *all,
                               unsigned tries);

/* For an answer that came `elapsed` after the first transmission. */
void zf_round_trip_learn(struct zf_round_trip *peer, struct zf_round_trip *all, unsigned tries,
                         uint64_t elapsed);
