/* The phases of a run: a warm-up, throughput at saturation, then latency with one in flight. */
#include <limits.h>
#include <sched.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sleep.h"
#include "control/bench/private.h"
#include "dataplane/traffic/histogram.h"

/* What has not come back after this much silence is lost. A busy machine can be slow. */
#define SILENCE_LIMIT (5 * ZF_SECOND)
#define SPIN_BEFORE_YIELD (20 * ZF_MICROSECOND)

/* A generator that waits for less than one part in this many of the time is the limit. */
#define SLACK 10

/* These phases last one part in so many of the duration. */
enum {
    WARM_UP_PARTS = 10,
    LATENCY_PARTS = 4,
};

struct pace {
    uint64_t now;
    uint64_t last_progress;
    uint64_t waited;
};

struct throughput {
    uint64_t packets;
    uint64_t time;
    uint64_t busy_time; /* the workers' */
    uint64_t waited;    /* the generator's, as is the next */
    uint64_t preempted;
};

static struct pace start_pace(void)
{
    uint64_t now = zf_now();

    return (struct pace){now, now, 0};
}

/* Ends one round of the generator's loop. False once it has waited in vain for too long. */
static bool keep_pace(struct zf_bench *bench, struct pace *pace, bool progressed)
{
    zf_bench_turn(bench, pace->now);

    /* As of the round's start: time spent stopped or preempted since then proves no silence. */
    uint64_t silence = progressed ? 0 : pace->now - pace->last_progress;
    if (!progressed && (bench->setting.shared_core || silence > SPIN_BEFORE_YIELD))
        sched_yield();

    uint64_t now = zf_now();
    if (progressed)
        pace->last_progress = now;
    else
        pace->waited += now - pace->now;
    pace->now = now;
    return silence < SILENCE_LIMIT;
}

static bool drain(struct zf_load *load, struct pace *pace)
{
    while (load->in_flight) {
        if (!keep_pace(load->bench, pace, load->collect(load)))
            return false;
    }
    return true;
}

bool zf_load_drain(struct zf_load *load)
{
    struct pace pace = start_pace();

    return drain(load, &pace);
}

static uint64_t busy_time(const struct zf_bench *bench)
{
    uint64_t total = 0;

    for (unsigned i = 0; i < bench->setting.workers; i++)
        total += zf_engine_worker_load(zf_node_engine(bench->node), i).busy_time;
    return total;
}

static bool audit(struct zf_load *load, struct zf_error *error)
{
    return !load->audit || load->audit(load, error);
}

static void saturate_for_a_lap(struct zf_load *load, uint64_t end, struct throughput *total)
{
    uint64_t busy_before = busy_time(load->bench);
    uint64_t cpu_before = zf_clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct pace pace = start_pace();
    uint64_t start = pace.now;
    bool alive;

    do {
        bool collected = load->collect(load);
        bool offered = load->offer(load, UINT_MAX);

        alive = keep_pace(load->bench, &pace, collected || offered);
    } while (alive && pace.now < end && !load->lap_is_over && !load->bench->stopped);
    if (alive)
        drain(load, &pace);
    total->time += pace.last_progress - start;
    total->waited += pace.waited;
    total->preempted += zf_preempted_time(pace.last_progress - start, cpu_before);
    total->busy_time += busy_time(load->bench) - busy_before;
}

/* Each phase does nothing, or no more, once packets have gone missing: they stay in flight. */
static bool saturate(struct zf_load *load, uint64_t duration, struct throughput *total,
                     struct zf_error *error)
{
    uint64_t verified_before = load->tally->verified;
    uint64_t end = zf_now() + duration;

    for (bool more = true; more && !load->in_flight && !load->bench->stopped;
         more = zf_now() < end) {
        saturate_for_a_lap(load, end, total);
        if (!audit(load, error))
            return false;
    }
    total->packets = load->tally->verified - verified_before;
    return true;
}

static bool time_round_trips(struct zf_load *load, uint64_t duration,
                             struct zf_histogram *latencies, struct zf_error *error)
{
    uint64_t end = zf_now() + duration;

    for (bool more = true; more && !load->in_flight;) {
        struct pace pace = start_pace();
        uint64_t start = pace.now;

        if (load->offer(load, 1) && drain(load, &pace))
            zf_histogram_add(latencies, pace.now - start);
        more = pace.now < end && !load->bench->stopped;
        if ((load->lap_is_over || load->in_flight || !more) && !audit(load, error))
            return false;
    }
    return true;
}

static void report_throughput(const struct zf_bench_setting *setting,
                              const struct throughput *total, struct zf_bench_result *result)
{
    result->packets = total->packets;
    result->time = total->time;
    if (total->packets)
        result->cycles_per_packet =
            (double)total->busy_time / ZF_SECOND * (double)setting->tsc_hz / (double)total->packets;
    if (setting->shared_core || zf_was_crowded(total->preempted, total->time))
        result->limit = ZF_LIMIT_SHARED_CORE;
    else
        result->limit = total->waited * SLACK < total->time ? ZF_LIMIT_GENERATOR : ZF_LIMIT_WORKER;
}

double zf_bench_run_time(const struct zf_bench_options *options)
{
    return (double)options->duration * (1 + 1.0 / WARM_UP_PARTS + 1.0 / LATENCY_PARTS);
}

bool zf_load_measure(struct zf_load *load, struct zf_bench_result *result, struct zf_error *error)
{
    uint64_t duration = load->bench->options.duration;
    struct zf_histogram *latencies = zf_alloc(1, sizeof(*latencies));
    struct throughput warm_up = {0};
    struct throughput total = {0};
    bool measured = saturate(load, duration / WARM_UP_PARTS, &warm_up, error) &&
                    saturate(load, duration, &total, error) &&
                    time_round_trips(load, duration / LATENCY_PARTS, latencies, error);

    /* A duplicate of the last packet comes after nothing is waited for any more. */
    zf_sleep(2 * ZF_MILLISECOND);
    load->collect(load);
    report_throughput(&load->bench->setting, &total, result);
    result->latency = zf_latency_of(latencies);
    result->tally = *load->tally;
    free(latencies);
    return measured;
}
