/* `zfab bench one-way`, and `zfab bench reflect` for its far end. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/bench/one_way.h"
#include "control/cli/bench.h"
#include "control/cli/bench_plot.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"

#define TITLE "One-way latency, by Master Time"

struct job {
    struct zf_probe_plan plan;
    struct zf_sizes sizes;
};

static const struct {
    const char *name, *path;
} quantiles[] = {
    {"min", "latency_ns.min"},     {"p50", "latency_ns.p50"}, {"p99", "latency_ns.p99"},
    {"p99.9", "latency_ns.p99_9"}, {"max", "latency_ns.max"},
};

static bool add_sizes(void *context, const char *text, struct zf_error *error)
{
    struct zf_sizes *sizes = context;
    size_t first = sizes->count;

    if (!zf_sizes_add(sizes, text, error))
        return false;
    return (sizes->values[first] >= ZF_PROBE_MIN &&
            sizes->values[sizes->count - 1] <= ZF_GROUP_MESSAGE_MAX) ||
           zf_fail(error, "a message has from %d bytes to %s, not %s", ZF_PROBE_MIN,
                   zf_size_text(ZF_GROUP_MESSAGE_MAX).text, text);
}

static json_t *describe(const char *from, const char *to, size_t size,
                        const struct zf_probe_result *result, const struct zf_one_way *way)
{
    json_t *row = json_pack("{s:s, s:s}", "from", from, "to", to);

    zf_put_count(row, "size", size);
    zf_put_latency(row, &way->latency);
    zf_put_count(row, "negative", way->negative);
    zf_put_count(row, "sent", result->sent);
    zf_put_count(row, "lost", result->lost);
    zf_put_count(row, "unsynchronised", result->unsynchronised);
    return row;
}

static void print_table(FILE *out, const json_t *report)
{
    const json_t *results = zf_get(report, "results");
    json_t *rows = json_array();
    double negative = 0;

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        json_t *row = json_pack("{s:O, s:O, s:O}", "from", zf_get(result, "from"), "to",
                                zf_get(result, "to"), "size", zf_get(result, "size"));

        for (size_t q = 0; q < ZF_COUNT(quantiles); q++) {
            const json_t *time = zf_get(result, quantiles[q].path);

            json_object_set_new(row, quantiles[q].name,
                                time ? json_real(json_number_value(time) / ZF_MICROSECOND)
                                     : json_null());
        }
        json_object_set(row, "samples", zf_get(result, "latency_ns.samples"));
        json_object_set(row, "lost", zf_get(result, "lost"));
        json_array_append_new(rows, row);
        negative += zf_get_number(result, "negative");
    }
    fprintf(out, "%s\n\n", zf_get_text(report, "title"));
    zf_print_table(out, rows);
    json_decref(rows);
    fprintf(out,
            "\nMIN to MAX: microseconds from submitting a message until the far bridge has it,\n"
            "by each end's own clock in domain '%s'. LOST: probes that had no answer.\n",
            zf_get_text(report, "domain"));
    if (negative > 0)
        fprintf(out, "%.0f seemed to arrive before they left: the clocks differ by that much.\n",
                negative);
}

static void plot(FILE *out, const json_t *report)
{
    const json_t *results = zf_get(report, "results");
    struct zf_chart charts[] = {
        {"Median, in microseconds", "Bytes in a message; by the bridge that sent it"},
        {"99th percentile, in microseconds", "Bytes in a message; by the bridge that sent it"},
    };
    char *setting = zf_format("zfab %s, group %s, time domain %s", zf_get_text(report, "zfab"),
                              zf_get_text(report, "group"), zf_get_text(report, "domain"));

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        struct zf_text size = zf_size_text(json_integer_value(zf_get(result, "size")));

        for (size_t chart = 0; chart < ZF_COUNT(charts) && zf_get(result, "latency_ns.p50");
             chart++)
            zf_chart_add(&charts[chart], zf_get_text(result, "from"), size.text,
                         zf_get_number(result, quantiles[1 + chart].path) / ZF_MICROSECOND);
    }
    zf_print_page(out, &(struct zf_captions){zf_get_text(report, "title"), {setting, ""}, ""},
                  charts, ZF_COUNT(charts));
    free(setting);
}

static bool measure_sizes(struct zf_probe_end *end, struct job *job, json_t *rows,
                          struct zf_error *error)
{
    const char *own = zf_probe_end_bridge(end);
    struct zf_probe_plan *plan = &job->plan;
    uint64_t unsynchronised = 0;
    uint64_t lost = 0;

    for (size_t i = 0; i < job->sizes.count && !zf_bench_interrupted(); i++) {
        struct zf_probe_result result;

        plan->size = job->sizes.values[i];
        if (!zf_probe_measure(end, plan, &result, error))
            return false;
        json_array_append_new(rows, describe(own, plan->peer, plan->size, &result, &result.out));
        json_array_append_new(rows, describe(plan->peer, own, plan->size, &result, &result.back));
        unsynchronised += result.unsynchronised;
        lost += result.lost;
    }
    if (zf_bench_interrupted())
        return zf_fail(error, "interrupted");
    if (unsynchronised)
        return zf_fail(error,
                       "%" PRIu64 " probes were not timed, as the ends lost their common "
                       "time; see 'zfab show time'",
                       unsynchronised);
    return !lost || zf_fail(error, "%" PRIu64 " probes had no answer", lost);
}

static bool measure(struct zf_probe_end *end, const struct zf_invocation *invocation,
                    struct job *job, struct zf_error *error)
{
    static const struct zf_bench_forms forms = {print_table, plot};
    const char *title = zf_option_value(invocation, "title");
    json_t *report =
        json_pack("{s:s, s:s, s:s, s:[]}", "zfab", ZF_VERSION, "group", invocation->arguments[0],
                  "domain", zf_probe_end_domain(end), "results");

    zf_put_text(report, "title", title ? title : TITLE);
    zf_put_count(report, "duration_ns", job->plan.duration);
    zf_put_count(report, "interval_ns", job->plan.interval);
    zf_bench_catch_signals();

    bool passed = measure_sizes(end, job, zf_get(report, "results"), error);
    bool delivered = zf_bench_deliver(invocation, report, &forms, error);
    json_decref(report);
    return passed && delivered;
}

/* A peer that the node knows but does not host has a `bench reflect` of its own. */
static bool open_reflector(struct zf_client *client, const char *group, const char *own,
                           struct zf_probe_plan *plan, struct zf_error *error)
{
    struct zf_master_clock clock;

    if (strcmp(own, plan->peer) == 0) {
        zf_client_mark_invalid(client);
        return zf_fail(error, "%s cannot probe itself; name the sender with --as", own);
    }
    if (!zf_master_clock_fetch(client, plan->peer, &clock, error))
        return !zf_client_was_invalid(client);
    plan->reflector = zf_probe_end_open(client, group, plan->peer, error);
    return plan->reflector != NULL;
}

static struct zf_probe_end *open_own(struct zf_client *client,
                                     const struct zf_invocation *invocation, struct zf_error *error)
{
    if (!zf_call_plain(client, "settle", error))
        return NULL;
    return zf_probe_end_open(client, invocation->arguments[0], zf_option_value(invocation, "as"),
                             error);
}

static bool probe(struct zf_client *client, const struct zf_invocation *invocation, void *context,
                  struct zf_error *error)
{
    struct job *job = context;
    struct zf_probe_end *end = open_own(client, invocation, error);
    bool measured = end &&
                    open_reflector(client, invocation->arguments[0], zf_probe_end_bridge(end),
                                   &job->plan, error) &&
                    zf_probe_check(end, &job->plan, error) && measure(end, invocation, job, error);

    zf_probe_end_close(job->plan.reflector);
    zf_probe_end_close(end);
    return measured;
}

static enum zf_exit run_one_way(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct job job = {{invocation->arguments[1], .size = ZF_PROBE_MIN, .duration = ZF_SECOND,
                       .interrupted = zf_bench_interrupted}};

    if (!zf_option_list(invocation, "size", add_sizes, &job.sizes, error) ||
        !zf_option_time(invocation, "duration", ZF_MILLISECOND, &job.plan.duration, error) ||
        !zf_option_time(invocation, "interval", 0, &job.plan.interval, error) ||
        !zf_bench_check_outputs(invocation, error))
        return ZF_EXIT_USAGE;
    if (!job.sizes.count)
        job.sizes = (struct zf_sizes){{64, 256, 4096}, 3};
    return zf_with_node(invocation, probe, &job, error);
}

static bool reflect(struct zf_client *client, const struct zf_invocation *invocation,
                    void *duration, struct zf_error *error)
{
    uint64_t time = *(const uint64_t *)duration;
    uint64_t finish = time == ZF_NEVER ? ZF_NEVER : zf_now() + time;
    struct zf_probe_end *end = open_own(client, invocation, error);
    bool going = end != NULL;

    if (going)
        zf_say("zfab: answering probes as %s", zf_probe_end_bridge(end));
    while (going && zf_now() < finish)
        going = zf_probe_reflect(end, finish, error);
    zf_probe_end_close(end);
    return going;
}

static enum zf_exit run_reflect(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint64_t duration = ZF_NEVER;

    if (!zf_option_seconds(invocation, "duration", &duration, error))
        return ZF_EXIT_USAGE;
    return zf_with_node(invocation, reflect, &duration, error);
}

const struct zf_command zf_bench_one_way_command = {
    .name = "bench one-way",
    .arguments = "GROUP PEER",
    .summary = "Measure the latency each way between two synchronised bridges",
    .description =
        "Sends probes through a running fabric to the bridge PEER, as messages to a\n"
        "multicast group that both are in. Each end reads its own Master Time, so both\n"
        "must be locked in one time domain. On another node, PEER needs 'zfab bench reflect'.",
    .examples = "zfab multicast create probes host0 host1\n"
                "zfab bench one-way probes host1 --as host0\n"
                "zfab bench one-way probes host1 --size 64 --interval 1ms --duration 10s --json",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that probes (default: the first member on this node)"},
            {"size", "LIST", "Bytes in a message, from 48 to 16KiB (default: 64,256,4KiB)"},
            {"duration", "TIME", "How long to measure each size (default: 1s)"},
            {"interval", "TIME", "A pause between an answer and the next probe (default: none)"},
            ZF_BENCH_OUTPUT_OPTIONS,
            {NULL},
        },
    .run = run_one_way,
};

const struct zf_command zf_bench_reflect_command = {
    .name = "bench reflect",
    .arguments = "GROUP",
    .summary = "Answer the probes of 'zfab bench one-way' on another node",
    .description = "Says on standard error when it has begun.",
    .examples = "zfab bench reflect probes --as host1",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that answers (default: the first member on this node)"},
            {"duration", "TIME", "End after this long"},
            {NULL},
        },
    .run = run_reflect,
};
