#include "control/bench/search.h"

#include <math.h>

#include "base/macros.h"

/* A generator that fell short may have been this much faster between its stalls. */
#define PEAK_OVER_MEAN 1.25

struct bounds {
    const struct zf_attempt *failure;
    const struct zf_attempt *pass; /* at the highest load below the failure's */
    const struct zf_attempt *best;
    unsigned refutations; /* thorough attempts that failed */
};

static bool is_better(const struct zf_attempt *attempt, const struct zf_attempt *than)
{
    return attempt->thorough != than->thorough ? attempt->thorough
                                               : attempt->offered > than->offered;
}

static struct bounds find_bounds(const struct zf_goal *goal, const struct zf_attempt *attempts,
                                 size_t count)
{
    struct bounds bounds = {0};

    for (size_t i = 0; i < count; i++) {
        const struct zf_attempt *attempt = &attempts[i];

        if (attempt->loss <= goal->loss)
            continue;
        bounds.refutations += attempt->thorough;
        if (!bounds.failure || attempt->load < bounds.failure->load)
            bounds.failure = attempt;
    }
    for (size_t i = 0; i < count; i++) {
        const struct zf_attempt *attempt = &attempts[i];

        if ((bounds.failure && attempt->load >= bounds.failure->load) ||
            (bounds.refutations && !attempt->thorough))
            continue;
        if (!bounds.pass || attempt->load >= bounds.pass->load)
            bounds.pass = attempt;
        if (!bounds.best || is_better(attempt, bounds.best))
            bounds.best = attempt;
    }
    return bounds;
}

/* Loads far above what the generator managed would only repeat the failure. */
static uint64_t ceiling_of(const struct bounds *bounds)
{
    uint64_t peak = (uint64_t)(bounds->failure->offered * PEAK_OVER_MEAN);

    return peak > bounds->pass->load ? ZF_MIN(peak, bounds->failure->load) : bounds->failure->load;
}

static uint64_t step_down(const struct zf_goal *goal, const struct bounds *bounds)
{
    const struct zf_attempt *failure = bounds->failure;
    double step = bounds->refutations ? goal->resolution / 2 * pow(4, bounds->refutations) : 1;
    double lower = failure->offered * (1 - fmax(fmin(step, 0.5), failure->loss));

    return ZF_MAX(ZF_MIN((uint64_t)lower, failure->load - 1), goal->least);
}

/* 0 once the bounds are as close as the goal wants them. */
static uint64_t next_load(const struct zf_goal *goal, const struct bounds *bounds)
{
    if (!bounds->failure)
        return bounds->pass && bounds->pass->load >= goal->most ? 0 : goal->most;
    if (!bounds->pass)
        return bounds->failure->load > goal->least ? step_down(goal, bounds) : 0;

    uint64_t ceiling = ceiling_of(bounds);
    uint64_t gap = ceiling - bounds->pass->load;
    return gap > 1 && (double)gap > goal->resolution * (double)ceiling ? ceiling - gap / 2 : 0;
}

struct zf_advice zf_search_advise(const struct zf_goal *goal, const struct zf_attempt *attempts,
                                  size_t count)
{
    struct bounds bounds = find_bounds(goal, attempts, count);
    struct zf_advice advice = {next_load(goal, &bounds), bounds.refutations > 0, bounds.best,
                               bounds.failure};

    if (!advice.load && goal->confirm && bounds.pass && !bounds.pass->thorough) {
        advice.load = bounds.pass->load;
        advice.thorough = true;
    }
    return advice;
}
