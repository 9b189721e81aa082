/* `zfab bench`. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "control/bench/bench.h"
#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "dataplane/engine/engine.h"

#define DURATION_DEFAULT (500 * ZF_MILLISECOND)
#define DURATION_MAX (3600 * ZF_SECOND)

enum {
    SIZES_MAX = 64
};

struct plan {
    struct zf_bench_options options;
    const struct zf_scenario *first, *end;
    uint64_t sizes[SIZES_MAX];
    size_t size_count; /* 0: each scenario's own */
};

struct report {
    json_t *rows; /* for --json, or else for the table */
    bool json;
    bool generator_limited;
    uint64_t faults;
};

static bool parse_scenario(const char *name, struct plan *plan, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = name};

    plan->first = zf_scenarios;
    plan->end = zf_scenarios + ZF_SCENARIO_COUNT;
    if (!name)
        return true;
    for (; plan->first < plan->end; plan->first++) {
        if (strcmp(plan->first->name, name) == 0) {
            plan->end = plan->first + 1;
            return true;
        }
        zf_nearest_offer(&nearest, plan->first->name);
    }
    zf_error_set(error, "the scenario must be relay, read or write, not '%s'", name);
    zf_nearest_suggest(&nearest, error);
    return false;
}

static bool add_size(struct plan *plan, const char *text, struct zf_error *error)
{
    uint64_t size = 0;

    if (plan->size_count == SIZES_MAX)
        return zf_fail(error, "give at most %d sizes", SIZES_MAX);
    if (!zf_parse_size(text, &size, error))
        return false;
    for (const struct zf_scenario *scenario = plan->first; scenario < plan->end; scenario++) {
        if (size < scenario->size_min || size > scenario->size_max)
            return zf_fail(error, "%s takes sizes from %" PRIu64 " to %s, not %s%s", scenario->name,
                           scenario->size_min, zf_size_text(scenario->size_max).text, text,
                           plan->end - plan->first > 1 ? "; name a scenario to run it alone" : "");
    }
    plan->sizes[plan->size_count++] = size;
    return true;
}

static bool parse_sizes(const char *list, struct plan *plan, struct zf_error *error)
{
    if (!list)
        return true;

    char *copy = zf_strdup(list);
    bool parsed = true;
    for (char *rest = copy; parsed && rest;)
        parsed = add_size(plan, strsep(&rest, ","), error);
    free(copy);
    if (!parsed)
        zf_error_prefix(error, "--size");
    return parsed;
}

static bool parse_duration(const char *text, uint64_t *duration, struct zf_error *error)
{
    *duration = DURATION_DEFAULT;
    if (!text)
        return true;

    char *with_unit = zf_format("%s%s", text, text[strspn(text, "0123456789.")] ? "" : "s");
    bool parsed = zf_parse_duration(with_unit, duration, error);
    free(with_unit);
    return (parsed && *duration >= ZF_MILLISECOND && *duration <= DURATION_MAX) ||
           zf_fail(error, "--duration must be from 1ms to 60min, as in 200ms or 5s, not '%s'",
                   text);
}

static bool parse_plan(const struct zf_invocation *invocation, struct plan *plan,
                       struct zf_error *error)
{
    uint64_t workers = 0;

    *plan = (struct plan){
        .options = {.seed = 1, .eal = {(int)invocation->rest_count, invocation->rest}}};
    if (!parse_scenario(invocation->arguments[0], plan, error) ||
        !parse_sizes(zf_option_value(invocation, "size"), plan, error) ||
        !parse_duration(zf_option_value(invocation, "duration"), &plan->options.duration, error) ||
        !zf_option_number(invocation, "seed", 0, INT64_MAX, &plan->options.seed, error) ||
        !zf_option_number(invocation, "workers", 1, ZF_WORKERS_MAX, &workers, error))
        return false;
    plan->options.workers = workers;
    return true;
}

static const char *limit_name(enum zf_bench_limit limit)
{
    static const char *const names[] = {
        [ZF_LIMIT_WORKER] = "worker",
        [ZF_LIMIT_GENERATOR] = "generator",
        [ZF_LIMIT_SHARED_CORE] = "shared-core",
    };

    return names[limit];
}

static void put_count(json_t *row, const char *key, uint64_t count)
{
    json_object_set_new(row, key, json_integer((json_int_t)count));
}

static void put_real(json_t *row, const char *key, double value)
{
    json_object_set_new(row, key, json_real(value));
}

static void fill_table_row(json_t *row, const struct zf_bench_result *result)
{
    put_count(row, "cycles", llround(result->cycles_per_packet));
    put_real(row, "p50", (double)result->p50 / ZF_MICROSECOND);
    put_real(row, "p99", (double)result->p99 / ZF_MICROSECOND);
    put_real(row, "p99.9", (double)result->p999 / ZF_MICROSECOND);
}

static void fill_json_row(json_t *row, const struct zf_bench_result *result)
{
    json_t *latency = json_object();

    put_real(row, "cycles_per_packet", result->cycles_per_packet);
    put_count(row, "packets", result->packets);
    put_count(row, "packets_per_unit", result->packets_per_unit);
    put_count(row, "time_ns", result->time);
    put_count(latency, "samples", result->latency_samples);
    put_count(latency, "p50", result->p50);
    put_count(latency, "p99", result->p99);
    put_count(latency, "p99_9", result->p999);
    put_count(latency, "max", result->latency_max);
    json_object_set_new(row, "latency_ns", latency);
    put_count(row, "sent", result->tally.sent);
    put_count(row, "duplicated", result->tally.duplicated);
    put_count(row, "reordered", result->tally.reordered);
}

static void add_row(struct report *report, const char *scenario, uint64_t size,
                    const struct zf_bench_result *result)
{
    const struct zf_tally *tally = &result->tally;
    json_t *row = json_pack("{s:s}", "scenario", scenario);

    put_count(row, "size", size);
    put_real(row, "mpps", result->mpps);
    put_real(row, "gbps", result->gbps);
    (report->json ? fill_json_row : fill_table_row)(row, result);
    put_count(row, "verified", tally->verified);
    put_count(row, "lost", zf_tally_missing(tally));
    put_count(row, "wrong", tally->wrong + tally->duplicated);
    json_object_set_new(row, "limit", json_string(limit_name(result->limit)));
    json_array_append_new(report->rows, row);
    report->faults += zf_tally_missing(tally) + tally->wrong + tally->duplicated;
    report->generator_limited |= result->limit == ZF_LIMIT_GENERATOR;
}

static bool run_plan(struct zf_bench *bench, const struct plan *plan, struct report *report,
                     struct zf_error *error)
{
    for (const struct zf_scenario *scenario = plan->first; scenario < plan->end; scenario++) {
        const uint64_t *sizes = plan->size_count ? plan->sizes : scenario->default_sizes;
        size_t count = plan->size_count ? plan->size_count : ZF_SCENARIO_SIZES;

        if (isatty(STDERR_FILENO))
            zf_say("Measuring %s...", scenario->name);
        for (size_t i = 0; i < count; i++) {
            struct zf_bench_result result;

            if (!zf_bench_run(bench, scenario, sizes[i], &result, error)) {
                zf_error_prefix(error, "%s of %" PRIu64 " bytes", scenario->name, sizes[i]);
                return false;
            }
            add_row(report, scenario->name, sizes[i], &result);
        }
    }
    return true;
}

static void print_json(const struct zf_bench_setting *setting,
                       const struct zf_bench_options *options, const struct report *report)
{
    json_t *json = json_pack("{s:s, s:s, s:s, s:s, s:s, s:b}", "zfab", ZF_VERSION, "dpdk",
                             setting->dpdk, "cpu", setting->cpu, "ecrc", setting->ecrc, "driver",
                             setting->driver, "shared_core", setting->shared_core);

    put_count(json, "tsc_hz", setting->tsc_hz);
    put_count(json, "workers", setting->workers);
    put_count(json, "seed", options->seed);
    put_count(json, "duration_ns", options->duration);
    json_object_set(json, "results", report->rows);
    zf_print_json(json);
    json_decref(json);
}

static void print_table(const struct zf_bench_setting *setting,
                        const struct zf_bench_options *options, const struct report *report)
{
    printf("zfab %s, DPDK %s, %s\n", ZF_VERSION, setting->dpdk, setting->cpu);
    printf("%u worker%s, ECRC by %s, %s ports, seed %" PRIu64 ", %s a row\n\n", setting->workers,
           setting->workers == 1 ? "" : "s", setting->ecrc, setting->driver, options->seed,
           zf_duration_text(options->duration).text);
    zf_print_table(stdout, report->rows);
    printf("\nRelay: SIZE and GBPS count frames with their FCS; above %d bytes they are bundles.\n"
           "Read, write: SIZE and GBPS count data; a packet is a request for up to 256 bytes.\n"
           "CYCLES: the workers' busy time for each packet, at the TSC's %.2f GHz.\n"
           "P50 to P99.9: microseconds, with one frame or operation in flight.\n",
           ZF_FLOW_SINGLE_MAX, (double)setting->tsc_hz / 1e9);
    if (setting->shared_core)
        puts("The generator and a worker shared a core, so the figures include both.");
    if (report->generator_limited)
        puts("Where the generator was the limit, the node can do more than the row shows.");
}

static enum zf_exit run_bench(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct plan plan;

    if (!parse_plan(invocation, &plan, error))
        return ZF_EXIT_USAGE;
    zf_log_set_level(zf_option_value(invocation, "verbose") ? ZF_LOG_DEBUG : ZF_LOG_WARNING);

    struct zf_bench *bench = zf_bench_start(&plan.options, error);
    if (!bench)
        return ZF_EXIT_FAILED;

    struct report report = {json_array(), zf_option_value(invocation, "json")};
    bool ran = run_plan(bench, &plan, &report, error);
    if (json_array_size(report.rows))
        (report.json ? print_json : print_table)(zf_bench_setting(bench), &plan.options, &report);
    json_decref(report.rows);
    zf_bench_stop(bench);
    if (ran && report.faults)
        zf_error_set(error, "%" PRIu64 " packets were lost or wrong", report.faults);
    return ran && !report.faults ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

const struct zf_command zf_bench_command = {
    .name = "bench",
    .arguments = "[SCENARIO]",
    .rest = "EAL OPTIONS",
    .summary = "Measure packet rates and latency",
    .description = "Runs a fabric of its own and verifies all that crosses it. SCENARIO is relay\n"
                   "(frames through a switch), read or write (bridge, switch, memory); with none,\n"
                   "all three run. A lost or wrong packet makes the exit status 1.",
    .examples = "zfab bench\n"
                "zfab bench relay --size 64,308 --duration 5s -- -l 2,3\n"
                "zfab bench write --size 4KiB --json",
    .options =
        (const struct zf_option[]){
            {"size", "LIST", "Frame sizes with FCS, or bytes an operation, separated by commas"},
            {"duration", "TIME", "How long to measure each rate (default: 500ms)"},
            {"seed", "N", "Chooses the data (default: 1)"},
            {"workers", "N", "Threads that move packets (default: 1)"},
            {"verbose", NULL, "Log what the node and DPDK do", 'v'},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_bench,
};
