/* The tables and the plot of `zfab bench rfc2544`. */
#include <math.h>

#include "control/cli/bench.h"
#include "control/cli/bench_plot.h"

enum {
    COLUMNS_MAX = 12
};

struct column {
    const char *heading;
    const char *path;
    double unit; /* that a number is divided by; 0 rounds it to a whole one */
};

/* Each also has SIZE first; then the spread, if there were repeats, and LIMIT. */
static const struct section {
    const char *title;
    double spread_unit;
    struct column columns[COLUMNS_MAX];
} sections[ZF_TESTS] = {
    {"Throughput",
     0,
     {{"goal", "goal"},
      {"offered", "offered.fps"},
      {"achieved", "achieved.fps"},
      {"mpps", "achieved.mpps", 1},
      {"gbps", "achieved.gbps", 1},
      {"10g%", "line_percent.10gbe", 1},
      {"25g%", "line_percent.25gbe", 1},
      {"100g%", "line_percent.100gbe", 1},
      {"confirmed", "confirmed"}}},
    {"Latency, in microseconds",
     ZF_MICROSECOND,
     {{"intended", "intended_fps"},
      {"offered", "offered.fps"},
      {"min", "latency_ns.min", ZF_MICROSECOND},
      {"p50", "latency_ns.p50", ZF_MICROSECOND},
      {"p90", "latency_ns.p90", ZF_MICROSECOND},
      {"p99", "latency_ns.p99", ZF_MICROSECOND},
      {"p99.9", "latency_ns.p99_9", ZF_MICROSECOND},
      {"max", "latency_ns.max", ZF_MICROSECOND},
      {"lost", "lost"}}},
    {"Frame loss rate",
     1,
     {{"intended", "intended_fps"},
      {"offered", "offered.fps"},
      {"achieved", "achieved.fps"},
      {"sent", "sent"},
      {"lost", "lost"},
      {"loss%", "loss_percent", 1}}},
    {"Back-to-back frames",
     0,
     {{"frames", "frames"}, {"intended", "intended_fps"}, {"offered", "offered.fps"}}},
};

static bool says(const json_t *result, const char *path, const char *text)
{
    return strcmp(zf_get_text(result, path), text) == 0;
}

static bool generator_limited(const json_t *result)
{
    return says(result, "limit", "generator");
}

static void put_cell(json_t *row, const json_t *result, struct column column)
{
    json_t *value = zf_get(result, column.path);

    if (!json_is_number(value))
        json_object_set(row, column.heading, value ? value : json_null());
    else if (column.unit > 0)
        zf_put_real(row, column.heading, json_number_value(value) / column.unit);
    else
        zf_put_count(row, column.heading, llround(json_number_value(value)));
}

static json_t *table_row(const struct section *section, const json_t *result, bool repeated)
{
    json_t *row = json_object();

    put_cell(row, result, (struct column){"size", "mix"});
    for (const struct column *column = section->columns; column->heading; column++)
        put_cell(row, result, *column);
    if (repeated) {
        put_cell(row, result, (struct column){"least", "spread.min", section->spread_unit});
        put_cell(row, result, (struct column){"most", "spread.max", section->spread_unit});
        put_cell(row, result, (struct column){"stdev", "spread.stdev", section->spread_unit});
    }
    put_cell(row, result, (struct column){"limit", "limit"});
    return row;
}

static void print_section(FILE *out, const json_t *report, enum zf_test test)
{
    const json_t *results = zf_get(report, "results");
    bool repeated = zf_get_number(report, "repeats") > 1;
    json_t *rows = json_array();

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);

        if (says(result, "test", zf_test_names[test]))
            json_array_append_new(rows, table_row(&sections[test], result, repeated));
    }
    if (json_array_size(rows))
        fprintf(out, "\n%s\n", sections[test].title);
    zf_print_table(out, rows);
    json_decref(rows);
}

static struct zf_text time_text(const json_t *report, const char *path)
{
    return zf_duration_text(json_integer_value(zf_get(report, path)));
}

static void print_setting(FILE *out, const json_t *report)
{
    zf_bench_print_heading(out, report);
    if (zf_get(report, "device.tx"))
        fprintf(out, "From %s (%s, %s) to %s (%s, %s)", zf_get_text(report, "device.tx"),
                zf_get_text(report, "nic.tx.model"), zf_get_text(report, "nic.tx.driver"),
                zf_get_text(report, "device.rx"), zf_get_text(report, "nic.rx.model"),
                zf_get_text(report, "nic.rx.driver"));
    else
        fprintf(out, "A switch in memory, over %s ports", zf_get_text(report, "driver"));
    fprintf(out, ", line rate %s, trials of %s, seed %" JSON_INTEGER_FORMAT "\n",
            zf_rate_text(json_integer_value(zf_get(report, "line_rate_bps"))).text,
            time_text(report, "duration_ns").text, json_integer_value(zf_get(report, "seed")));
}

static void print_oddities(FILE *out, const json_t *trials)
{
    static const char *const kinds[][2] = {
        {"wrong", "packets came damaged or altered, and make up for none that was sent"},
        {"duplicated", "packets came again, and were counted once"},
        {"reordered", "packets came out of order"},
        {"foreign", "frames or packets were not the trial's own, and were ignored"},
        {"rx_overflows", "frames were dropped by the generator's own receiving port"},
        {"tx_errors", "frames were dropped by the sending port, and count as lost"},
    };

    for (size_t kind = 0; kind < ZF_COUNT(kinds); kind++) {
        double total = 0;

        for (size_t i = 0; i < json_array_size(trials); i++)
            total += zf_get_number(json_array_get(trials, i), kinds[kind][0]);
        if (total > 0)
            fprintf(out, "In all trials, %.0f %s.\n", total, kinds[kind][1]);
    }
}

static void print_notes(FILE *out, const json_t *report)
{
    const json_t *results = zf_get(report, "results");
    bool limited = false;
    bool partial = false;
    bool crowded = false;

    fputs("\nSIZE counts the FCS. INTENDED, OFFERED and ACHIEVED are frames a second: asked for, "
          "sent,\nand verified on return.\n",
          out);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);

        limited |= generator_limited(result);
        partial |= says(result, "goal", "partial-drop");
        crowded |= zf_was_crowded(json_integer_value(zf_get(result, "preempted_ns")),
                                  json_integer_value(zf_get(result, "time_ns")));
        if (json_is_false(zf_get(result, "found")))
            fprintf(out, "Size %s has no %s %s: even the least that was tried lost %.3g%%.\n",
                    zf_get_text(result, "mix"),
                    zf_get(result, "goal") ? zf_get_text(result, "goal") : "back-to-back",
                    zf_get(result, "goal") ? "rate" : "burst",
                    zf_get_number(result, "loss_percent"));
    }
    if (partial)
        fprintf(out, "The partial-drop rate allows a loss of %g%%.\n",
                zf_get_number(report, "partial_loss_percent"));
    if (zf_get_number(report, "repeats") > 1)
        fputs("Each row is the median repeat. LEAST, MOST and STDEV are of OFFERED, P99, LOSS% and "
              "FRAMES.\n",
              out);
    if (limited)
        fputs("Where the generator was the limit, the device may do more than the row shows.\n",
              out);
    if (json_is_true(zf_get(report, "shared_core")))
        fputs("There were fewer CPUs than threads, or only one, so the figures are low.\n", out);
    else if (crowded)
        fputs(ZF_BENCH_CROWDED_NOTE, out);
    print_oddities(out, zf_get(report, "trials"));
}

static void print_tables(FILE *out, const json_t *report)
{
    print_setting(out, report);
    for (enum zf_test test = 0; test < ZF_TESTS; test++)
        print_section(out, report, test);
    print_notes(out, report);
}

/* Adds the value at `path`, times `scale`, with whiskers in proportion to the row's spread. */
static struct zf_point *add_with_spread(struct zf_chart *chart, const json_t *result,
                                        const char *series, const char *label, const char *path,
                                        double scale)
{
    double median = zf_get_number(result, "spread.median");
    struct zf_point *point =
        zf_chart_add(chart, series, label, zf_get_number(result, path) * scale);

    scale = median > 0 ? point->y / median : says(result, "spread.of", path) ? scale : 0;
    point->low = zf_get_number(result, "spread.min") * scale;
    point->high = zf_get_number(result, "spread.max") * scale;
    point->faint = generator_limited(result);
    return point;
}

static void add_latency(struct zf_chart *chart, const json_t *result)
{
    double microseconds = 1.0 / ZF_MICROSECOND;
    double rate = zf_get_number(result, "intended_fps");
    const char *const *prefix = (const char *const[]){"", "k", "M", "G", NULL};
    char label[sizeof(chart->points->label)];

    for (; rate >= 999.5 && prefix[1]; prefix++)
        rate /= 1000;
    snprintf(label, sizeof(label), "%s\n%.3g%s", zf_get_text(result, "mix"), rate, *prefix);
    zf_chart_add(chart, "p50", label, zf_get_number(result, "latency_ns.p50") * microseconds)
        ->faint = generator_limited(result);
    add_with_spread(chart, result, "p99", label, "latency_ns.p99", microseconds);
    zf_chart_add(chart, "p99.9", label, zf_get_number(result, "latency_ns.p99_9") * microseconds)
        ->faint = generator_limited(result);
}

static void plot(FILE *out, const json_t *report)
{
    enum {
        MPPS,
        GBPS,
        LATENCY,
        LOSS,
        BURST
    };
    const char *sizes = "Frame size with FCS, in bytes";
    const json_t *results = zf_get(report, "results");
    struct zf_chart charts[] = {
        [MPPS] = {"Throughput, in millions of packets a second", sizes},
        [GBPS] = {"Throughput, in gigabits a second", sizes},
        [LATENCY] = {"Latency, in microseconds", "Frame size, and frames a second intended"},
        [LOSS] = {"Loss, in percent, by frame size", "Millions of packets a second offered", true},
        [BURST] = {"Longest burst without loss, in frames", sizes},
    };

    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *goal = zf_get_text(result, "goal");
        const char *mix = zf_get_text(result, "mix");

        if (says(result, "test", zf_test_names[ZF_TEST_THROUGHPUT])) {
            add_with_spread(&charts[MPPS], result, goal, mix, "achieved.mpps", 1);
            add_with_spread(&charts[GBPS], result, goal, mix, "achieved.gbps", 1);
        } else if (says(result, "test", zf_test_names[ZF_TEST_LATENCY])) {
            add_latency(&charts[LATENCY], result);
        } else if (says(result, "test", zf_test_names[ZF_TEST_LOSS])) {
            add_with_spread(&charts[LOSS], result, mix, "", "loss_percent", 1)->x =
                zf_get_number(result, "offered.mpps");
        } else {
            add_with_spread(&charts[BURST], result, "burst", mix, "frames", 1);
        }
    }
    zf_print_charts(out, report, "RFC 2544 tests", charts, ZF_COUNT(charts));
}

const struct zf_bench_forms zf_rfc2544_forms = {print_tables, plot};
