#include "control/time/filter.h"

#include "base/macros.h"

#define NS_PER_SECOND 1e9

/* How far clocks are expected to wander in a second, as variances: of ns, and of ns a second. */
#define PHASE_WANDER 25.0
#define RATE_WANDER 100.0

#define FIRST_RATE_VARIANCE 4e12 /* 2,000 ppm */
#define RATE_MAX 0.02
#define LEAST_SCATTER 4.0

/* A sample is refused beyond so many standard deviations, and this many nanoseconds more. */
#define DELAY_DEVIATIONS 4.0
#define ERROR_DEVIATIONS 5.0
#define ALLOWANCE 30.0

/* The means of scatter and lean remember about this many samples. */
#define MEMORY 16
/* Five times the lean that noise alone gives. */
#define LEAN_MAX 0.9

enum {
    OUTLIERS_TO_BELIEVE = 4
};

static double square(double value)
{
    return value * value;
}

static double seconds(zf_picos span)
{
    return zf_picos_to_ns(span) / NS_PER_SECOND;
}

static void advance(struct zf_filter *filter, zf_picos local)
{
    double span = seconds(local - filter->local);
    double length = fabs(span);

    filter->master = zf_filter_read(filter, local);
    filter->local = local;
    filter->phase_variance += span * (2 * filter->covariance + span * filter->rate_variance) +
                              length * (PHASE_WANDER + RATE_WANDER * square(span) / 3);
    filter->covariance += span * (filter->rate_variance + RATE_WANDER * length / 2);
    filter->rate_variance += RATE_WANDER * length;
}

static void correct(struct zf_filter *filter, double error, double variance)
{
    double total = filter->phase_variance + variance;
    double rate = filter->rate + filter->covariance / total * error / NS_PER_SECOND;

    filter->master += zf_picos_from_ns(filter->phase_variance / total * error);
    filter->rate = fmax(-RATE_MAX, fmin(RATE_MAX, rate));
    filter->rate_variance = fmax(0, filter->rate_variance - square(filter->covariance) / total);
    filter->covariance *= variance / total;
    filter->phase_variance *= variance / total;
}

/* The step from one error to the next shows the noise, and hides an error of the estimate. */
static void learn_noise(struct zf_filter *filter, double error, double variance)
{
    double total = filter->phase_variance + variance;
    double seen = square(error - filter->last_error) / 2 * variance / total;

    filter->scatter += (seen - filter->scatter) / ZF_MIN(filter->used + 1, (unsigned)MEMORY);
    filter->last_error = error;
    filter->lean += (error / sqrt(total) - filter->lean) / MEMORY;
    /* Errors that keep to one side mean that a frequency has changed. */
    if (fabs(filter->lean) > LEAN_MAX) {
        filter->phase_variance += variance / 4;
        filter->rate_variance = 4 * filter->rate_variance + variance / 4;
        filter->lean /= 2;
    }
}

/* The source has jumped or changed speed. The slope of the outliers says how much of each. */
static void start_over(struct zf_filter *filter, double error, double variance)
{
    double span = fmax(seconds(filter->local - filter->first_outlier_at), 1e-3);
    double change = square(error - filter->first_outlier);

    filter->master += zf_picos_from_ns(error);
    filter->phase_variance = variance;
    filter->covariance = 0;
    filter->rate_variance += change > 8 * variance ? 4 * change / square(span) : variance;
    filter->rate_variance = fmin(filter->rate_variance, FIRST_RATE_VARIANCE);
    filter->last_error = filter->lean = 0;
    filter->outliers = filter->calm = 0;
}

static enum zf_time_verdict doubt(struct zf_filter *filter, double error, double variance)
{
    if (!filter->outliers || (error > 0) != (filter->first_outlier > 0)) {
        /* Outliers on both sides are noise that has grown. */
        if (filter->outliers)
            filter->scatter = 2 * fmax(filter->scatter, LEAST_SCATTER);
        filter->outliers = 0;
        filter->first_outlier = error;
        filter->first_outlier_at = filter->local;
    }
    if (++filter->outliers < OUTLIERS_TO_BELIEVE)
        return ZF_TIME_OUTLIER;
    start_over(filter, error, variance);
    return ZF_TIME_USED;
}

static void begin(struct zf_filter *filter, const struct zf_time_point *point, double variance)
{
    filter->local = point->local;
    filter->master = point->master;
    filter->phase_variance = variance;
    filter->rate_variance = FIRST_RATE_VARIANCE;
    filter->used = 1;
}

static enum zf_time_verdict weigh(struct zf_filter *filter, const struct zf_time_point *point,
                                  const struct zf_delays *delays)
{
    /* The two directions' noise adds up in the delay as it does in the time. */
    double noise = fmax(fmax(filter->scatter, square(delays->spread)), LEAST_SCATTER);
    /* A wait in one direction moves the time by as much as it adds to the delay. */
    double excess = fmax(0, point->delay - delays->usual);
    double variance = point->borrowed ? 4 * noise : noise + square(excess);

    if (excess > DELAY_DEVIATIONS * sqrt(noise) + ALLOWANCE)
        return ZF_TIME_DELAYED;
    if (!filter->used) {
        begin(filter, point, variance);
        return ZF_TIME_USED;
    }
    advance(filter, point->local);

    double error = zf_picos_to_ns(point->master - filter->master);
    if (fabs(error) > ERROR_DEVIATIONS * sqrt(filter->phase_variance + variance) + ALLOWANCE)
        return point->borrowed ? ZF_TIME_OUTLIER : doubt(filter, error, variance);
    if (!point->borrowed) {
        filter->outliers = 0;
        if (filter->used > 2)
            learn_noise(filter, error, variance);
    }
    correct(filter, error, variance);
    filter->used += filter->used < UINT32_MAX - 1;
    filter->calm += filter->calm < UINT32_MAX;
    return ZF_TIME_USED;
}

static enum zf_time_verdict warm_up(struct zf_filter *filter, const struct zf_time_point *point,
                                    const struct zf_delays *delays)
{
    filter->held[filter->held_count++] = *point;
    for (unsigned i = 0; filter->held_count == ZF_FILTER_WARM_UP && i < ZF_FILTER_WARM_UP; i++)
        weigh(filter, &filter->held[i], delays);
    return ZF_TIME_USED;
}

enum zf_time_verdict zf_filter_add(struct zf_filter *filter, const struct zf_time_point *point,
                                   const struct zf_delays *delays)
{
    if (zf_filter_is_ready(filter))
        return weigh(filter, point, delays);
    if (point->borrowed)
        return ZF_TIME_OUTLIER;
    if (filter->held_count < ZF_FILTER_WARM_UP)
        return warm_up(filter, point, delays);
    return weigh(filter, point, delays);
}

void zf_filter_change_source(struct zf_filter *filter)
{
    if (!zf_filter_is_ready(filter))
        *filter = (struct zf_filter){0};
    filter->outliers = filter->calm = 0;
}
