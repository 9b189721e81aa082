/* `zfab bench`. */
#include "control/cli/bench.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "control/cli/bench_plot.h"

#define DURATION_DEFAULT (500 * ZF_MILLISECOND)

struct plan {
    struct zf_bench_options options;
    const struct zf_scenario *first, *end;
    struct zf_sizes sizes; /* none: each scenario's own */
};

static const char *const limit_names[] = {
    [ZF_LIMIT_WORKER] = "worker",
    [ZF_LIMIT_GENERATOR] = "generator",
    [ZF_LIMIT_SHARED_CORE] = "shared-core",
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
    zf_nearest_offer(&nearest, "rfc2544");
    zf_error_set(error, "the scenario must be relay, read, write or rfc2544, not '%s'", name);
    zf_nearest_suggest(&nearest, error);
    return false;
}

static bool add_sizes(void *context, const char *text, struct zf_error *error)
{
    struct plan *plan = context;
    size_t first = plan->sizes.count;

    if (!zf_sizes_add(&plan->sizes, text, error))
        return false;
    for (const struct zf_scenario *scenario = plan->first; scenario < plan->end; scenario++) {
        if (plan->sizes.values[first] < scenario->size_min ||
            plan->sizes.values[plan->sizes.count - 1] > scenario->size_max)
            return zf_fail(error, "%s takes sizes from %" PRIu64 " to %s, not %s%s", scenario->name,
                           scenario->size_min, zf_size_text(scenario->size_max).text, text,
                           plan->end - plan->first > 1 ? "; name a scenario to run it alone" : "");
    }
    return true;
}

static bool go_on(void *context ZF_UNUSED, uint64_t now ZF_UNUSED)
{
    return !zf_bench_interrupted();
}

static bool parse_plan(const struct zf_invocation *invocation, struct plan *plan,
                       struct zf_error *error)
{
    *plan = (struct plan){0};
    if (!zf_bench_read_options(invocation, &plan->options, error))
        return false;
    plan->options.duration = DURATION_DEFAULT;
    plan->options.go_on = go_on;
    return parse_scenario(invocation->arguments[0], plan, error) &&
           zf_option_list(invocation, "size", add_sizes, plan, error) &&
           zf_option_time(invocation, "duration", ZF_MILLISECOND, &plan->options.duration, error);
}

static json_t *describe(const struct zf_scenario *scenario, uint64_t size,
                        const struct zf_bench_result *result)
{
    const struct zf_tally *tally = &result->tally;
    json_t *row = json_pack("{s:s}", "scenario", scenario->name);

    zf_put_count(row, "size", size);
    zf_put_real(row, "mpps", result->mpps);
    zf_put_real(row, "gbps", result->gbps);
    if (scenario->sizes_are_frames)
        zf_put_line_shares(row, result->mpps * 1e6 / result->packets_per_unit, (double)size);
    zf_put_real(row, "cycles_per_packet", result->cycles_per_packet);
    zf_put_count(row, "packets", result->packets);
    zf_put_count(row, "packets_per_unit", result->packets_per_unit);
    zf_put_count(row, "time_ns", result->time);
    zf_put_latency(row, &result->latency);
    zf_put_count(row, "sent", tally->sent);
    zf_put_count(row, "duplicated", tally->duplicated);
    zf_put_count(row, "reordered", tally->reordered);
    zf_put_count(row, "verified", tally->verified);
    zf_put_count(row, "lost", zf_tally_missing(tally));
    zf_put_count(row, "wrong", tally->wrong + tally->duplicated);
    zf_put_text(row, "limit", limit_names[result->limit]);
    return row;
}

static bool run_plan(struct zf_bench *bench, const struct plan *plan, json_t *rows,
                     struct zf_error *error)
{
    uint64_t faults = 0;

    for (const struct zf_scenario *scenario = plan->first; scenario < plan->end; scenario++) {
        const uint64_t *sizes = plan->sizes.count ? plan->sizes.values : scenario->default_sizes;
        size_t count = plan->sizes.count ? plan->sizes.count : ZF_SCENARIO_SIZES;

        if (isatty(STDERR_FILENO))
            zf_say("Measuring %s, for about %.0f s...", scenario->name,
                   ceil(zf_bench_run_time(&plan->options) * (double)count / ZF_SECOND));
        for (size_t i = 0; i < count; i++) {
            struct zf_bench_result result;

            if (!zf_bench_run(bench, scenario, sizes[i], &result, error)) {
                zf_error_prefix(error, "%s of %" PRIu64 " bytes", scenario->name, sizes[i]);
                return false;
            }
            json_array_append_new(rows, describe(scenario, sizes[i], &result));
            faults +=
                zf_tally_missing(&result.tally) + result.tally.wrong + result.tally.duplicated;
        }
    }
    return !faults || zf_fail(error, "%" PRIu64 " packets were lost or wrong", faults);
}

static bool generator_limited(const json_t *result)
{
    return strcmp(zf_get_text(result, "limit"), limit_names[ZF_LIMIT_GENERATOR]) == 0;
}

static json_t *table_row(const json_t *result)
{
    return json_pack("{s:O, s:O, s:O, s:O, s:O?, s:I, s:f, s:f, s:f, s:O, s:O, s:O, s:O}",
                     "scenario", zf_get(result, "scenario"), "size", zf_get(result, "size"), "mpps",
                     zf_get(result, "mpps"), "gbps", zf_get(result, "gbps"), "10g%",
                     zf_get(result, "line_percent.10gbe"), "cycles",
                     (json_int_t)llround(zf_get_number(result, "cycles_per_packet")), "p50",
                     zf_get_number(result, "latency_ns.p50") / ZF_MICROSECOND, "p99",
                     zf_get_number(result, "latency_ns.p99") / ZF_MICROSECOND, "p99.9",
                     zf_get_number(result, "latency_ns.p99_9") / ZF_MICROSECOND, "verified",
                     zf_get(result, "verified"), "lost", zf_get(result, "lost"), "wrong",
                     zf_get(result, "wrong"), "limit", zf_get(result, "limit"));
}

static void print_table(FILE *out, const json_t *report)
{
    const json_t *results = zf_get(report, "results");
    double workers = zf_get_number(report, "workers");
    json_t *rows = json_array();
    bool limited = false;
    bool shared = false;

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);

        json_array_append_new(rows, table_row(result));
        limited |= generator_limited(result);
        shared |= strcmp(zf_get_text(result, "limit"), limit_names[ZF_LIMIT_SHARED_CORE]) == 0;
    }
    zf_bench_print_heading(out, report);
    fprintf(out, "%.0f worker%s, ECRC by %s, %s ports, seed %" JSON_INTEGER_FORMAT ", %s a row\n\n",
            workers, workers > 1 ? "s" : "", zf_get_text(report, "ecrc"),
            zf_get_text(report, "driver"), json_integer_value(zf_get(report, "seed")),
            zf_duration_text(json_integer_value(zf_get(report, "duration_ns"))).text);
    zf_print_table(out, rows);
    json_decref(rows);
    fprintf(out,
            "\nRelay: SIZE and GBPS count frames with their FCS; above %d bytes they are bundles.\n"
            "Read, write: SIZE and GBPS count data; a packet is a request for up to 256 bytes.\n"
            "CYCLES: the workers' busy time for each packet, at the TSC's %.2f GHz.\n"
            "P50 to P99.9: microseconds, with one frame or operation in flight.\n",
            ZF_FLOW_SINGLE_MAX, zf_get_number(report, "tsc_hz") / 1e9);
    if (json_is_true(zf_get(report, "shared_core")))
        fputs("The generator and a worker shared a core, so the figures include both.\n", out);
    else if (shared)
        fputs(ZF_BENCH_CROWDED_NOTE, out);
    if (limited)
        fputs("Where the generator was the limit, the node can do more than the row shows.\n", out);
}

static void plot(FILE *out, const json_t *report)
{
    static const char *const paths[] = {"mpps", "gbps", "latency_ns.p50"};
    static const double units[] = {1, 1, ZF_MICROSECOND};
    const char *frames = "Frame size with FCS, in bytes";
    const char *operations = "Bytes in an operation";
    const json_t *results = zf_get(report, "results");
    struct zf_chart charts[] = {
        {"Relay, in millions of packets a second", frames},
        {"Relay, in gigabits a second", frames},
        {"Relay: median latency with one frame in flight, in microseconds", frames},
        {"Memory, in millions of packets a second", operations},
        {"Memory, in gigabits a second", operations},
        {"Memory: median latency with one operation in flight, in microseconds", operations},
    };

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        struct zf_text size = zf_size_text(json_integer_value(zf_get(result, "size")));
        struct zf_chart *own = zf_get(result, "line_percent") ? charts : charts + ZF_COUNT(paths);

        for (size_t chart = 0; chart < ZF_COUNT(paths); chart++)
            zf_chart_add(&own[chart], zf_get_text(result, "scenario"), size.text,
                         zf_get_number(result, paths[chart]) / units[chart])
                ->faint = units[chart] == 1 && generator_limited(result);
    }
    zf_print_charts(out, report, "zfab bench", charts, ZF_COUNT(charts));
}

static enum zf_exit run_bench(const struct zf_invocation *invocation, struct zf_error *error)
{
    static const struct zf_bench_forms forms = {print_table, plot};
    struct plan plan;

    if (!parse_plan(invocation, &plan, error))
        return ZF_EXIT_USAGE;
    zf_bench_catch_signals();

    struct zf_bench *bench = zf_bench_start(&plan.options, error);
    if (!bench)
        return ZF_EXIT_FAILED;

    json_t *report = zf_bench_new_report(invocation, zf_bench_setting(bench), &plan.options);
    bool passed = run_plan(bench, &plan, zf_get(report, "results"), error);
    bool delivered = zf_bench_deliver(invocation, report, &forms, error);
    json_decref(report);
    zf_bench_stop(bench);
    return passed && delivered ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

const struct zf_command zf_bench_command = {
    .name = "bench",
    .arguments = "[SCENARIO]",
    .rest = "EAL OPTIONS",
    .summary = "Measure packet rates and latency",
    .description = "Runs a fabric of its own and verifies all that crosses it. SCENARIO is relay\n"
                   "(frames through a switch), read or write (bridge, switch, memory); with none,\n"
                   "all three run. A lost or wrong packet makes the exit status 1.\n"
                   "To measure any other device, see 'zfab bench rfc2544 --help'. For the latency\n"
                   "each way in a running fabric, see 'zfab bench one-way --help'.",
    .examples = "zfab bench\n"
                "zfab bench relay --size 64,308 --duration 5s -- -l 2,3\n"
                "zfab bench relay --size 64-308:32 -o relay.svg\n"
                "zfab bench write --size 4KiB --json",
    .options =
        (const struct zf_option[]){
            {"size", "LIST", "Frame sizes with FCS, or bytes an operation: 64,128 or 64-308:32"},
            {"duration", "TIME", "How long to measure each rate (default: 500ms)"},
            ZF_BENCH_COMMON_OPTIONS,
            {NULL},
        },
    .run = run_bench,
};
