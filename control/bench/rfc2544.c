#include "control/bench/rfc2544.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "control/bench/search.h"

/* A trial that offers this share of its rate has kept up. */
#define KEPT_UP 0.99

enum {
    REFUSAL_SHARE = 10,  /* a port that is full for one part in so many of the time is the limit */
    TYPICAL_SEARCH = 12, /* trials, of which half lose */
    TYPICAL_FURTHER_SEARCH = 4,
    TYPICAL_LOSS_STEPS = 6,
};

const char *const zf_test_names[ZF_TESTS] = {"throughput", "latency", "loss", "back-to-back"};

/* The tests of one size. */
struct series {
    struct zf_rfc2544 *tests;
    const struct zf_rfc2544_plan *plan;
    const struct zf_mix *mix;
    uint64_t min_rate, max_rate;
    double no_drop_rate; /* 0 if none was found */
    bool stopped;
};

/* The attempts of one search, which are the trials from `first` on. */
struct history {
    size_t first;
    struct zf_attempt *attempts;
    size_t count;
};

struct repeats {
    struct zf_rfc2544_outcome *outcomes;
    size_t count;
};

/* In frames a second, and at least 1. A share is of `whole`. */
static uint64_t rate_in_frames(const struct zf_rfc2544_plan *plan, const struct zf_mix *mix,
                               struct zf_rate rate, double whole)
{
    double frames = rate.value;

    if (rate.unit == ZF_RATE_PACKETS)
        frames /= zf_flow_packets_per_frame(&plan->framing, mix);
    else if (rate.unit == ZF_RATE_BITS)
        frames = zf_line_frames(rate.value, zf_mix_mean_size(mix));
    else if (rate.unit == ZF_RATE_SHARE)
        frames *= whole;
    return (uint64_t)fmax(frames, 1);
}

enum zf_limit zf_trial_shortfall(const struct zf_trial *trial)
{
    if (zf_trial_rate(trial, trial->frames + 1) >= KEPT_UP * (double)trial->request.rate)
        return ZF_LIMITED_BY_NOTHING;
    if (zf_was_crowded(trial->preempted, trial->time))
        return ZF_LIMITED_BY_GENERATOR;
    return trial->refused_time * REFUSAL_SHARE > trial->time ? ZF_LIMITED_BY_PORT
                                                             : ZF_LIMITED_BY_GENERATOR;
}

/* A frame that our own port dropped may have held one packet, or as many as were sent in one. */
static enum zf_limit blame_loss(const struct zf_trial *trial)
{
    if (!trial->frames)
        return ZF_LIMITED_BY_PORT;
    if (trial->held_back)
        return ZF_LIMITED_BY_GENERATOR;

    double overflowed = (double)trial->rx_overflows / (double)trial->frames;
    return overflowed >= zf_trial_loss(trial) ? ZF_LIMITED_BY_GENERATOR : ZF_LIMITED_BY_DEVICE;
}

static enum zf_limit limit_of(const struct zf_trial *trial)
{
    return zf_trial_loss(trial) > 0 ? blame_loss(trial) : zf_trial_shortfall(trial);
}

/* A trial is at least one frame. */
static uint64_t measurable(const struct zf_rfc2544_plan *plan, uint64_t rate)
{
    return ZF_MAX(rate, (ZF_SECOND + plan->duration - 1) / plan->duration);
}

/* `load` is a rate, or a burst's length. NULL once stopped, else valid until the next trial. */
static const struct zf_trial *run(struct series *series, enum zf_test test, uint64_t load,
                                  uint64_t duration)
{
    const struct zf_rfc2544_plan *plan = series->plan;
    struct zf_rfc2544 *tests = series->tests;
    struct zf_trial_request request = {test, *series->mix, .drain = plan->drain};
    struct zf_trial trial;

    if (test == ZF_TEST_BACK_TO_BACK) {
        request.rate = series->max_rate;
        request.burst = load;
    } else {
        request.rate = measurable(plan, load);
        request.duration = duration;
        request.ramp = plan->ramp;
    }
    series->stopped = series->stopped || !tests->run_trial(tests->context, &request, &trial);
    if (series->stopped)
        return NULL;
    *ZF_APPEND(tests->trials, tests->trial_count) = trial;
    return &tests->trials[tests->trial_count - 1];
}

static int by_figure(const void *a, const void *b)
{
    double left = ((const struct zf_rfc2544_outcome *)a)->figure;
    double right = ((const struct zf_rfc2544_outcome *)b)->figure;

    return ZF_COMPARE(left, right);
}

/* Reports the median repeat, which is the lower of two, and frees them all. */
static struct zf_spread conclude(struct series *series, struct repeats repeats)
{
    double mean = 0;
    double squares = 0;

    if (!repeats.count)
        return (struct zf_spread){0};
    qsort(repeats.outcomes, repeats.count, sizeof(*repeats.outcomes), by_figure);
    for (size_t i = 0; i < repeats.count; i++)
        mean += repeats.outcomes[i].figure / (double)repeats.count;
    for (size_t i = 0; i < repeats.count; i++)
        squares += pow(repeats.outcomes[i].figure - mean, 2);

    struct zf_rfc2544_outcome median = repeats.outcomes[(repeats.count - 1) / 2];
    median.spread =
        (struct zf_spread){repeats.count, repeats.outcomes[0].figure, median.figure,
                           repeats.outcomes[repeats.count - 1].figure,
                           repeats.count > 1 ? sqrt(squares / (double)(repeats.count - 1)) : 0};
    *ZF_APPEND(series->tests->outcomes, series->tests->outcome_count) = median;
    free(repeats.outcomes);
    return median.spread;
}

static struct zf_advice search(struct series *series, enum zf_test test, const struct zf_goal *goal,
                               struct history *history)
{
    const struct zf_rfc2544_plan *plan = series->plan;

    for (;;) {
        struct zf_advice advice = zf_search_advise(goal, history->attempts, history->count);
        uint64_t duration = advice.thorough ? plan->confirm : plan->duration;
        const struct zf_trial *trial =
            advice.load ? run(series, test, advice.load, duration) : NULL;

        if (!trial)
            return advice;
        *ZF_APPEND(history->attempts, history->count) = (struct zf_attempt){
            advice.load,
            trial->request.burst ? (double)trial->frames : zf_trial_rate(trial, trial->frames),
            zf_trial_loss(trial), advice.thorough};
    }
}

static struct zf_rfc2544_outcome interpret(const struct zf_trial *trials,
                                           const struct history *history, struct zf_advice advice)
{
    const struct zf_attempt *shown = advice.best ? advice.best : advice.failure;
    struct zf_rfc2544_outcome outcome = {trials[shown - history->attempts], .found = advice.best,
                                         .figure = advice.best ? advice.best->offered : 0};
    enum zf_limit shortfall = zf_trial_shortfall(&outcome.trial);

    if (advice.load)
        outcome.limit = ZF_LIMITED_BY_STOP;
    /* A rate that was confirmed short of its mark says less about the device than about us. */
    else if (advice.failure && (!shortfall || !advice.best || outcome.trial.request.burst))
        outcome.limit = blame_loss(&trials[advice.failure - history->attempts]);
    else
        outcome.limit = shortfall ? shortfall : ZF_LIMITED_BY_MAXIMUM;
    return outcome;
}

/* A search that was stopped counts only if it has a figure, and no whole one came before. */
static void repeat_search(struct series *series, enum zf_test test, const struct zf_goal *goal,
                          struct history *history, struct repeats *repeats)
{
    if (series->stopped)
        return;

    struct zf_advice advice = search(series, test, goal, history);
    if (advice.load ? !advice.best || repeats->count : !advice.best && !advice.failure)
        return;

    struct zf_rfc2544_outcome outcome =
        interpret(series->tests->trials + history->first, history, advice);
    outcome.partial = goal->loss > 0;
    outcome.confirmed = outcome.found && series->plan->confirm &&
                        outcome.trial.request.duration >= series->plan->confirm;
    *ZF_APPEND(repeats->outcomes, repeats->count) = outcome;
}

static void test_throughput(struct series *series)
{
    const struct zf_rfc2544_plan *plan = series->plan;
    struct zf_goal goal = {series->min_rate, series->max_rate, 0, plan->resolution,
                           plan->confirm > plan->duration};
    struct zf_goal partial_goal = goal;
    struct repeats no_drop = {0};
    struct repeats partial = {0};

    partial_goal.loss = plan->partial_loss;
    for (unsigned i = 0; i < plan->repeats; i++) {
        struct history history = {series->tests->trial_count};

        repeat_search(series, ZF_TEST_THROUGHPUT, &goal, &history, &no_drop);
        if (plan->partial_loss > 0)
            repeat_search(series, ZF_TEST_THROUGHPUT, &partial_goal, &history, &partial);
        free(history.attempts);
    }
    series->no_drop_rate = conclude(series, no_drop).median;
    conclude(series, partial);
}

static void test_back_to_back(struct series *series)
{
    struct zf_goal goal = {1, series->plan->burst_max, 0, series->plan->resolution};
    struct repeats repeats = {0};

    for (unsigned i = 0; i < series->plan->repeats; i++) {
        struct history history = {series->tests->trial_count};

        repeat_search(series, ZF_TEST_BACK_TO_BACK, &goal, &history, &repeats);
        free(history.attempts);
    }
    conclude(series, repeats);
}

static struct zf_spread hold_rate(struct series *series, enum zf_test test, uint64_t rate)
{
    struct repeats repeats = {0};

    while (repeats.count < series->plan->repeats) {
        const struct zf_trial *trial = run(series, test, rate, series->plan->duration);

        if (!trial)
            break;
        *ZF_APPEND(repeats.outcomes, repeats.count) = (struct zf_rfc2544_outcome){
            *trial, limit_of(trial),
            test == ZF_TEST_LATENCY ? (double)trial->latency.p99 : zf_trial_loss(trial),
            .found = true};
    }
    return conclude(series, repeats);
}

static void test_latency(struct series *series)
{
    const struct zf_rfc2544_plan *plan = series->plan;

    for (const struct zf_rate *load = plan->loads; load < plan->loads + plan->load_count; load++) {
        if (load->unit != ZF_RATE_SHARE || series->no_drop_rate > 0)
            hold_rate(series, ZF_TEST_LATENCY,
                      rate_in_frames(plan, series->mix, *load, series->no_drop_rate));
    }
}

/* Steps down until two steps in a row lose nothing, from as much as could be offered. */
static void test_loss(struct series *series)
{
    const struct zf_rfc2544 *tests = series->tests;
    unsigned steps = (unsigned)ceil(1 / series->plan->loss_step - 1e-9);
    double top = (double)series->max_rate;

    for (unsigned step = 0, clean = 0; step < steps && clean < 2; step++) {
        double rate = top * (1 - step * series->plan->loss_step);

        clean = hold_rate(series, ZF_TEST_LOSS, llround(rate)).max > 0 ? 0 : clean + 1;
        if (series->stopped)
            return;

        const struct zf_trial *trial = &tests->outcomes[tests->outcome_count - 1].trial;
        if (!step && zf_trial_shortfall(trial))
            top = zf_trial_rate(trial, trial->frames);
    }
}

bool zf_rfc2544_run(struct zf_rfc2544 *tests)
{
    static void (*const functions[ZF_TESTS])(struct series *) = {test_throughput, test_latency,
                                                                 test_loss, test_back_to_back};
    const struct zf_rfc2544_plan *plan = tests->plan;

    for (const struct zf_mix *mix = plan->mixes; mix < plan->mixes + plan->mix_count; mix++) {
        double line = zf_line_frames((double)plan->line_rate, zf_mix_mean_size(mix));
        uint64_t least = measurable(plan, rate_in_frames(plan, mix, plan->min_rate, line));
        uint64_t most = measurable(plan, rate_in_frames(plan, mix, plan->max_rate, line));
        struct series series = {tests, plan, mix, ZF_MIN(least, most), most};

        for (unsigned test = 0; test < ZF_TESTS; test++) {
            if (plan->tests[test])
                functions[test](&series);
            if (series.stopped)
                return false;
        }
    }
    return true;
}

void zf_rfc2544_free(struct zf_rfc2544 *tests)
{
    free(tests->outcomes);
    free(tests->trials);
}

uint64_t zf_rfc2544_estimate(const struct zf_rfc2544_plan *plan)
{
    uint64_t trial = plan->ramp + plan->duration;
    uint64_t mixed_trial = trial + plan->drain / 2;
    uint64_t confirmation = plan->confirm > plan->duration ? plan->ramp + plan->confirm : 0;
    uint64_t partial = TYPICAL_FURTHER_SEARCH * mixed_trial + confirmation;
    const uint64_t times[ZF_TESTS] = {
        TYPICAL_SEARCH * mixed_trial + confirmation + (plan->partial_loss > 0 ? partial : 0),
        plan->load_count * trial,
        (uint64_t)(TYPICAL_LOSS_STEPS * 0.1 / plan->loss_step + 1) * mixed_trial,
        TYPICAL_SEARCH * (plan->drain / 2),
    };
    double total = 0;

    for (unsigned test = 0; test < ZF_TESTS; test++)
        total += plan->tests[test] ? (double)times[test] : 0;
    return (uint64_t)fmin(total * (double)plan->mix_count * plan->repeats, INT64_MAX);
}
