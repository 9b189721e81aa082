#include "control/manager/round_trip.h"

#include "base/clock.h"
#include "base/macros.h"

#define TIMEOUT_MIN (5 * ZF_MILLISECOND)
#define TIMEOUT_UNMEASURED (20 * ZF_MILLISECOND)
#define TIMEOUT_MAX (500 * ZF_MILLISECOND)
#define BACKOFF_MAX (50 * ZF_MILLISECOND)

uint64_t zf_round_trip_timeout(const struct zf_round_trip *peer, const struct zf_round_trip *all,
                               unsigned tries)
{
    const struct zf_round_trip *estimate = peer->mean ? peer : all;
    uint64_t timeout = TIMEOUT_UNMEASURED;

    if (estimate->mean)
        timeout = estimate->mean + ZF_MAX(4 * estimate->deviation, TIMEOUT_MIN);
    timeout = ZF_MIN(ZF_MAX(timeout, peer->least_timeout), TIMEOUT_MAX);

    uint64_t backed_off = timeout << ZF_MIN(tries - 1, 8U);
    return ZF_MAX(timeout, ZF_MIN(backed_off, BACKOFF_MAX));
}

/* Jacobson's estimator, with TCP's gains. */
static void measure(struct zf_round_trip *estimate, uint64_t sample)
{
    sample = ZF_MAX(sample, 1);
    if (!estimate->mean) {
        *estimate = (struct zf_round_trip){sample, sample / 2};
        return;
    }

    uint64_t error = sample > estimate->mean ? sample - estimate->mean : estimate->mean - sample;
    estimate->deviation = (3 * estimate->deviation + error) / 4;
    estimate->mean = ZF_MAX((7 * estimate->mean + sample) / 8, 1);
}

void zf_round_trip_learn(struct zf_round_trip *peer, struct zf_round_trip *all, unsigned tries,
                         uint64_t elapsed)
{
    /* The answer to a repeated request may be to any of its copies, so it measures nothing. */
    if (tries > 1) {
        peer->least_timeout =
            ZF_MIN(elapsed + TIMEOUT_MIN, 2 * zf_round_trip_timeout(peer, all, 1));
        return;
    }
    measure(peer, elapsed);
    measure(all, elapsed);
    peer->least_timeout = 0;
}
