/*
 * Estimates Master Time from samples: a Kalman filter of its phase and frequency against the
 * oscillator. The estimate may jump. servo.h makes a clock of it that does not.
 */
#pragma once

#include <stdbool.h>

#include "control/time/delays.h"
#include "control/time/oscillator.h"

enum {
    ZF_FILTER_WARM_UP = 6, /* samples are held back, until their delays can be compared */
    ZF_FILTER_READY = 10,  /* have been used before the estimate is trusted */
};

/* Master Time was `master` when the oscillator read `local`. */
struct zf_time_point {
    zf_picos local;
    zf_picos master;
    double delay;  /* ns: the propagation time that went into it */
    bool borrowed; /* that was not measured by this exchange, and so says nothing about it */
};

enum zf_time_verdict {
    ZF_TIME_USED,
    ZF_TIME_DELAYED, /* its packets took longer than the link's usual */
    ZF_TIME_OUTLIER, /* it is far from the estimate, and those before it were not */
};

/* It starts zeroed. Errors are in nanoseconds, and spans in seconds. */
struct zf_filter {
    zf_picos local;
    zf_picos master;
    double rate; /* what Master Time gains on the oscillator, as a fraction */
    double phase_variance, covariance, rate_variance;

    double scatter;    /* the variance of a prompt sample */
    double last_error; /* of the last that was used */
    double lean;       /* the recent errors' mean, in standard deviations */

    unsigned used;
    unsigned calm;     /* those used since the source last changed or moved */
    unsigned outliers; /* in a row, and on one side */
    double first_outlier;
    zf_picos first_outlier_at;

    unsigned held_count;
    struct zf_time_point held[ZF_FILTER_WARM_UP];
};

/* `delays` are those of the sample's link, its own included. */
enum zf_time_verdict zf_filter_add(struct zf_filter *filter, const struct zf_time_point *point,
                                   const struct zf_delays *delays);

/* The samples that follow come from elsewhere. */
void zf_filter_change_source(struct zf_filter *filter);

static inline bool zf_filter_is_ready(const struct zf_filter *filter)
{
    return filter->used >= ZF_FILTER_READY;
}

/* Before the first sample this is the oscillator's own time. */
static inline zf_picos zf_filter_read(const struct zf_filter *filter, zf_picos local)
{
    return filter->master + zf_picos_scale(local - filter->local, filter->rate);
}
