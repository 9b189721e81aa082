/* `zfab time plot`: a saved run as charts over time. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/bench.h"
#include "control/cli/bench_plot.h"
#include "control/cli/commands.h"
#include "control/cli/time_run.h"

enum {
    SLICES = 600, /* of the run, each about a pixel wide */
    LOCK_CHART = ZF_RUN_FIGURES,
    CHARTS
};

#define X_TITLE "Seconds"

/* Before its first lock a clock may be a second out, which would flatten all that follows. */
static size_t first_lock(const struct zf_run_clock *clock)
{
    size_t first = 0;

    while (first < clock->count && !clock->samples[first].locked)
        first++;
    return first;
}

static size_t slice_of(const struct zf_time_run *run, const struct zf_run_sample *sample)
{
    return run->length > 0 ? (size_t)(sample->time / run->length * SLICES) : 0;
}

static void add_point(struct zf_chart *chart, const char *series, double x, double y)
{
    zf_chart_add(chart, series, "", y)->x = x;
}

/* Each slice gives its least and its most, so a long run stays small and keeps its peaks. */
static void add_line(struct zf_chart *chart, const struct zf_time_run *run,
                     const struct zf_run_clock *clock, const char *name, enum zf_run_figure figure)
{
    const struct zf_run_sample *least[SLICES + 1] = {0};
    const struct zf_run_sample *most[SLICES + 1] = {0};
    double unit = figure == ZF_RUN_FREQUENCY ? 1000 : 1;

    for (size_t i = first_lock(clock); i < clock->count; i++) {
        const struct zf_run_sample *sample = &clock->samples[i];
        size_t slice = slice_of(run, sample);
        double value = sample->figures[figure];

        if (isnan(value) || (figure == ZF_RUN_OFFSET && sample->rejected))
            continue;
        if (!least[slice] || value < least[slice]->figures[figure])
            least[slice] = sample;
        if (!most[slice] || value > most[slice]->figures[figure])
            most[slice] = sample;
    }
    for (size_t slice = 0; slice <= SLICES; slice++) {
        if (least[slice])
            add_point(chart, name, least[slice]->time, least[slice]->figures[figure] / unit);
        if (most[slice] != least[slice])
            add_point(chart, name, most[slice]->time, most[slice]->figures[figure] / unit);
    }
}

/* A lock that is lost for a moment counts for its whole slice, so that it shows. */
static void add_locks(struct zf_chart *chart, const struct zf_time_run *run)
{
    unsigned locked[SLICES + 1] = {0};

    for (const struct zf_run_clock *clock = run->clocks; clock < run->clocks + run->clock_count;
         clock++) {
        bool is_locked = clock->samples[0].locked;
        size_t next = 0;

        for (size_t slice = 0; slice <= SLICES; slice++) {
            bool throughout = is_locked;

            for (; next < clock->count && slice_of(run, &clock->samples[next]) <= slice; next++) {
                is_locked = clock->samples[next].locked;
                throughout &= is_locked;
            }
            locked[slice] += throughout;
        }
    }
    for (size_t slice = 0; slice <= SLICES; slice++)
        add_point(chart, "locked", run->length * (double)slice / SLICES, locked[slice]);
}

/* With its domain only where the component has several. A file may hold any bytes. */
static json_t *name_clocks(const struct zf_time_run *run)
{
    const struct zf_run_clock *end = run->clocks + run->clock_count;
    json_t *names = json_array();

    for (const struct zf_run_clock *clock = run->clocks; clock < end; clock++) {
        unsigned domains = 0;

        for (const struct zf_run_clock *other = run->clocks; other < end; other++)
            domains += strcmp(other->component, clock->component) == 0;

        char *name = domains > 1 ? zf_format("%s, %s", clock->component, clock->domain)
                                 : zf_strdup(clock->component);
        json_array_append_new(names, zf_clean_text(name));
        free(name);
    }
    return names;
}

static char *summarise(const struct zf_time_run *run)
{
    time_t seconds = (time_t)(run->start / (long long)ZF_SECOND);
    size_t rejected = 0;
    struct zf_text start;
    struct tm parts;

    for (size_t i = 0; i < run->clock_count; i++) {
        for (size_t j = 0; j < run->clocks[i].count; j++)
            rejected += run->clocks[i].samples[j].rejected;
    }
    strftime(start.text, sizeof(start.text), "%F %T", gmtime_r(&seconds, &parts));
    return zf_format("%zu samples in %.1f s from %s UTC, of which the servo rejected %zu",
                     run->sample_count, run->length, start.text, rejected);
}

static void plot(FILE *out, const struct zf_time_run *run, const char *title)
{
    static const char *const titles[CHARTS] = {
        [ZF_RUN_ERROR] = "Error: Master Time less the host's clock, in nanoseconds",
        [ZF_RUN_OFFSET] = "Offset of each sample that was used, in nanoseconds",
        [ZF_RUN_DELAY] = "Path delay, in nanoseconds",
        [ZF_RUN_FREQUENCY] = "How fast each oscillator runs, in parts per million",
        [LOCK_CHART] = "Clocks that are locked",
    };
    struct zf_chart charts[CHARTS];
    json_t *names = name_clocks(run);
    json_t *heading = zf_clean_text(title ? title : "Precision Time");
    char *summary = summarise(run);

    for (size_t chart = 0; chart < CHARTS; chart++) {
        charts[chart] = (struct zf_chart){
            titles[chart], X_TITLE, true, .dense = true, .x_end = run->length, .palette = names};
        for (size_t i = 0; i < run->clock_count && chart != LOCK_CHART; i++)
            add_line(&charts[chart], run, &run->clocks[i],
                     json_string_value(json_array_get(names, i)), chart);
    }
    add_locks(&charts[LOCK_CHART], run);
    zf_print_page(out,
                  &(struct zf_captions){json_string_value(heading),
                                        {summary, "Each line begins when its clock first locks."},
                                        run->has_more_clocks ? "The run has more clocks." : ""},
                  charts, CHARTS);
    free(summary);
    json_decref(heading);
    json_decref(names);
}

static bool deliver(const struct zf_invocation *invocation, const struct zf_time_run *run,
                    struct zf_error *error)
{
    const char *path = zf_option_value(invocation, "output");
    FILE *out = path ? fopen(path, "we") : stdout;

    if (run->has_more_clocks)
        zf_say("zfab: only the first %d clocks are drawn; name the components that you want",
               ZF_RUN_CLOCKS_MAX);
    if (out) {
        plot(out, run, zf_option_value(invocation, "title"));

        bool failed = ferror(out);
        if (!path || (fclose(out) == 0 && !failed))
            return true;
    }
    return zf_fail(error, "cannot write %s: %s", path, strerror(errno));
}

static bool check_output(const char *path, struct zf_error *error)
{
    const char *ending = path ? strrchr(path, '.') : NULL;

    if (!path)
        return !isatty(STDOUT_FILENO) || zf_fail(error, "name a file for the SVG with --output");
    return (ending && strcasecmp(ending, ".svg") == 0) ||
           zf_fail(error, "--output must end in .svg, not '%s'", path);
}

static enum zf_exit run_plot(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *path = invocation->arguments[0];
    bool is_piped = strcmp(path, "-") == 0;
    struct zf_time_run run;

    if (!check_output(zf_option_value(invocation, "output"), error))
        return ZF_EXIT_USAGE;

    FILE *in = is_piped ? stdin : fopen(path, "re");
    if (!in) {
        zf_error_set(error, "cannot read %s: %s", path, strerror(errno));
        return ZF_EXIT_USAGE;
    }

    enum zf_exit status = ZF_EXIT_USAGE;
    if (zf_time_run_read(in, invocation->arguments + 1, &run, error))
        status = deliver(invocation, &run, error) ? ZF_EXIT_OK : ZF_EXIT_FAILED;
    else
        zf_error_prefix(error, "%s", is_piped ? "standard input" : path);
    if (!is_piped)
        fclose(in);
    zf_time_run_free(&run);
    return status;
}

const struct zf_command zf_time_plot_command = {
    .name = "time plot",
    .arguments = "FILE [COMPONENT...]",
    .summary = "Draw a saved run of 'show time --follow' as an SVG",
    .description = "FILE is the run's CSV, or - for standard input. The charts give the error,\n"
                   "offset, path delay, frequency and lock of up to eight components.",
    .examples = "zfab show time --follow --history --duration 30s -o run.csv\n"
                "zfab time plot run.csv -o run.svg\n"
                "zfab time plot run.csv sw0 mem0 > two.svg",
    .options =
        (const struct zf_option[]){
            {"output", "FILE", "Write the SVG there, in place of standard output", 'o'},
            {"title", "TEXT", "A heading for the plot"},
            {NULL},
        },
    .run = run_plot,
};
