/* The phases of a run: a warm-up, throughput at saturation, then latency with one in flight. */
#include <event2/event.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/bench/private.h"
#include "dataplane/traffic/histogram.h"

/* What has not come back after this much silence is lost. A busy machine can be slow. */
#define SILENCE_LIMIT (5 * ZF_SECOND)
#define SPIN_BEFORE_YIELD (20 * ZF_MICROSECOND)
#define TURN_PERIOD ZF_MILLISECOND

/* A generator that waits for less than one part in this many of the time is the limit. */
#define SLACK 10

struct pace {
    uint64_t now;
    uint64_t last_progress;
    uint64_t waited;
};

struct throughput {
    uint64_t packets;
    uint64_t time;
    uint64_t busy_time; /* the workers' */
    uint64_t waited;    /* the generator's */
};

static struct pace start_pace(void)
{
    uint64_t now = zf_now();

    return (struct pace){now, now, 0};
}

/* Ends one round of the generator's loop. False once it has waited in vain for too long. */
static bool keep_pace(struct zf_bench *bench, struct pace *pace, bool progressed)
{
    if (pace->now >= bench->next_turn) {
        event_base_loop(bench->events, EVLOOP_NONBLOCK);
        bench->next_turn = pace->now + TURN_PERIOD;
    }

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
    struct pace pace = start_pace();
    uint64_t start = pace.now;
    bool alive;

    do {
        bool collected = load->collect(load);
        bool offered = load->offer(load, UINT_MAX);

        alive = keep_pace(load->bench, &pace, collected || offered);
    } while (alive && pace.now < end && !load->lap_is_over);
    if (alive)
        drain(load, &pace);
    total->time += pace.last_progress - start;
    total->waited += pace.waited;
    total->busy_time += busy_time(load->bench) - busy_before;
}

/* Each phase does nothing, or no more, once packets have gone missing: they stay in flight. */
static bool saturate(struct zf_load *load, uint64_t duration, struct throughput *total,
                     struct zf_error *error)
{
    uint64_t verified_before = load->tally->verified;
    uint64_t end = zf_now() + duration;

    for (bool more = true; more && !load->in_flight; more = zf_now() < end) {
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
        more = pace.now < end;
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
    if (setting->shared_core)
        result->limit = ZF_LIMIT_SHARED_CORE;
    else
        result->limit = total->waited * SLACK < total->time ? ZF_LIMIT_GENERATOR : ZF_LIMIT_WORKER;
}

static void report_latency(const struct zf_histogram *latencies, struct zf_bench_result *result)
{
    result->latency_samples = latencies->count;
    result->p50 = zf_histogram_quantile(latencies, 500000);
    result->p99 = zf_histogram_quantile(latencies, 990000);
    result->p999 = zf_histogram_quantile(latencies, 999000);
    result->latency_max = latencies->max;
}

bool zf_load_measure(struct zf_load *load, struct zf_bench_result *result, struct zf_error *error)
{
    uint64_t duration = load->bench->options.duration;
    struct zf_histogram *latencies = zf_alloc(1, sizeof(*latencies));
    struct throughput warm_up = {0};
    struct throughput total = {0};
    bool measured = saturate(load, duration / 10, &warm_up, error) &&
                    saturate(load, duration, &total, error) &&
                    time_round_trips(load, duration / 4, latencies, error);

    /* A duplicate of the last packet comes after nothing is waited for any more. */
    nanosleep(&(struct timespec){.tv_nsec = 2 * ZF_MILLISECOND}, NULL);
    load->collect(load);
    report_throughput(&load->bench->setting, &total, result);
    report_latency(latencies, result);
    result->tally = *load->tally;
    free(latencies);
    return measured;
}
