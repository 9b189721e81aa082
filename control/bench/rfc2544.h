/* The four tests of RFC 2544, as series of trials. Whoever calls runs the trials. */
#pragma once

#include "control/bench/trial.h"

enum {
    ZF_SIZES_MAX = 64,
    ZF_LOADS_MAX = 16,
    ZF_REPEATS_MAX = 1000,
};

extern const char *const zf_test_names[ZF_TESTS];

/* A rate as users give it. What it is in frames depends on their size. */
struct zf_rate {
    enum zf_rate_unit {
        ZF_RATE_FRAMES,
        ZF_RATE_PACKETS,
        ZF_RATE_BITS,  /* on the line, with preamble and gap */
        ZF_RATE_SHARE, /* from 0 to 1 */
    } unit;
    double value;
};

struct zf_rfc2544_plan {
    bool tests[ZF_TESTS];
    struct zf_mix mixes[ZF_SIZES_MAX];
    size_t mix_count;
    struct zf_framing framing;
    uint64_t line_rate;                 /* bits a second */
    struct zf_rate min_rate, max_rate;  /* a share is of the line rate */
    struct zf_rate loads[ZF_LOADS_MAX]; /* for latency; a share is of the no-drop rate */
    size_t load_count;
    uint64_t duration, ramp, drain;
    uint64_t confirm; /* 0: not at all */
    double partial_loss;
    double resolution;
    double loss_step;
    uint64_t burst_max;
    unsigned repeats;
};

/* What kept a figure from being higher. */
enum zf_limit {
    ZF_LIMITED_BY_NOTHING,   /* the load was offered as asked, and nothing was lost */
    ZF_LIMITED_BY_DEVICE,    /* it lost packets */
    ZF_LIMITED_BY_PORT,      /* which would take no more: back-pressure, or the line is full */
    ZF_LIMITED_BY_GENERATOR, /* which could not send, or receive, any faster */
    ZF_LIMITED_BY_MAXIMUM,   /* the plan allows no more */
    ZF_LIMITED_BY_STOP,      /* the search was cut short */
};

/* Of the repeats of one measurement. */
struct zf_spread {
    unsigned runs;
    double min, median, max, deviation;
};

struct zf_rfc2544_outcome {
    struct zf_trial trial; /* the one that gave the figure, in the median repeat */
    enum zf_limit limit;
    /* Throughput: frames a second. Latency: p99. Loss: from 0 to 1. Back to back: frames. */
    double figure;
    struct zf_spread spread; /* of the figure */
    bool found;              /* false if a search failed even at its least load, in `trial` */
    bool partial;            /* the partial-drop rate, rather than the no-drop rate */
    bool confirmed;
};

struct zf_rfc2544 {
    const struct zf_rfc2544_plan *plan;
    /* Fills `trial`. False ends the tests. */
    bool (*run_trial)(void *context, const struct zf_trial_request *request,
                      struct zf_trial *trial);
    void *context;

    /* In the order in which they were made. Zeroed memory is a valid start. */
    struct zf_rfc2544_outcome *outcomes;
    size_t outcome_count;
    struct zf_trial *trials;
    size_t trial_count;
};

/* False if `run_trial` ended them. What was measured until then is kept. */
bool zf_rfc2544_run(struct zf_rfc2544 *tests);
void zf_rfc2544_free(struct zf_rfc2544 *tests);

/* Roughly how long the tests take on a device that starts to lose at some rate. */
uint64_t zf_rfc2544_estimate(const struct zf_rfc2544_plan *plan);

/* The frames a second that fill a line. */
static inline double zf_line_frames(double bits_per_second, double frame_size)
{
    return bits_per_second / 8 / (frame_size + ZF_PREAMBLE_AND_GAP);
}

/* Why the trial offered less than it was asked to, or ZF_LIMITED_BY_NOTHING. */
enum zf_limit zf_trial_shortfall(const struct zf_trial *trial);
