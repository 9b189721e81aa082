#include "dataplane/device/nic_clock.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

#define PERIOD (20 * ZF_MILLISECOND)

/* Older readings would blur what a servo has since done to either clock. */
#define MEMORY ZF_SECOND

/*
 * A reading that misses the line by more than this, its own doubt and a change of rate, is a step.
 */
#define STEP_MIN (5 * ZF_MICROSECOND)
#define RATE_CHANGE_MAX 200e-6

/* Keeps a reading that claims to be exact from outweighing all others. */
#define DOUBT_MIN 20.0

static uint64_t span_of(const struct zf_nic_clock *clock)
{
    return clock->readings[0].host - clock->readings[clock->count - 1].host;
}

/* A line is never drawn further beyond its readings than they lie apart. */
bool zf_nic_clock_wants_reading(const struct zf_nic_clock *clock, uint64_t now)
{
    return !clock->count || now >= clock->readings[0].host + ZF_MIN(PERIOD, span_of(clock));
}

static double since_latest(const struct zf_nic_clock *clock, uint64_t ticks)
{
    return clock->bias + clock->tick * (double)(int64_t)(ticks - clock->readings[0].time);
}

static bool has_stepped(const struct zf_nic_clock *clock, const struct zf_phc_reading *reading)
{
    if (clock->count && (int64_t)(reading->time - clock->readings[0].time) <= 0)
        return true;
    if (clock->count < 2)
        return false;

    double passed = (double)(reading->host - clock->readings[0].host);
    double doubt = (double)(STEP_MIN + reading->uncertainty + clock->readings[0].uncertainty);
    return fabs(since_latest(clock, reading->time) - passed) >
           doubt * (1 + passed / (double)(span_of(clock) + 1)) + passed * RATE_CHANGE_MAX;
}

/* Least squares, in which a reading that was interrupted counts for little. */
static void draw_line(struct zf_nic_clock *clock)
{
    const struct zf_phc_reading *latest = clock->readings;
    struct {
        double weight, x, y, xx, xy;
    } sum = {0};

    for (const struct zf_phc_reading *each = latest; each < latest + clock->count; each++) {
        double doubt = DOUBT_MIN + (double)each->uncertainty;
        double weight = 1 / (doubt * doubt);
        double x = (double)(int64_t)(each->time - latest->time);
        double y = (double)(int64_t)(each->host - latest->host);

        sum.weight += weight;
        sum.x += weight * x;
        sum.y += weight * y;
        sum.xx += weight * x * x;
        sum.xy += weight * x * y;
    }

    double spread = sum.weight * sum.xx - sum.x * sum.x;
    clock->tick = spread > 0 ? (sum.weight * sum.xy - sum.x * sum.y) / spread : 0;
    clock->bias = (sum.y - clock->tick * sum.x) / sum.weight;
}

void zf_nic_clock_add(struct zf_nic_clock *clock, const struct zf_phc_reading *reading)
{
    unsigned kept =
        has_stepped(clock, reading) ? 0 : ZF_MIN(clock->count, ZF_NIC_CLOCK_READINGS - 1);

    while (kept > 1 && reading->host - clock->readings[kept - 1].host > MEMORY)
        kept--;
    memmove(clock->readings + 1, clock->readings, kept * sizeof(*reading));
    clock->readings[0] = *reading;
    clock->count = kept + 1;
    draw_line(clock);
}

uint64_t zf_nic_clock_to_host(const struct zf_nic_clock *clock, uint64_t ticks)
{
    double since = since_latest(clock, ticks);

    if (clock->tick <= 0 || fabs(since) > (double)(3600 * ZF_SECOND))
        return 0;
    return clock->readings[0].host + (uint64_t)llround(since);
}
