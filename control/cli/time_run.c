#include "control/cli/time_run.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

enum column {
    TIME = ZF_RUN_FIGURES,
    COMPONENT,
    DOMAIN,
    LOCKED,
    USED,
    COLUMNS
};

enum {
    CELLS_MAX = 64,
    LINE_BYTES = 4096,
};

/* Beyond any count of nanoseconds, and far from overflowing an axis. */
#define FIGURE_MAX 1e19

static const char *const headings[COLUMNS] = {
    [ZF_RUN_ERROR] = "error_ns",
    [ZF_RUN_OFFSET] = "offset_ns",
    [ZF_RUN_DELAY] = "path_delay_ns",
    [ZF_RUN_FREQUENCY] = "frequency_ppb",
    [TIME] = "time_ns",
    [COMPONENT] = "component",
    [DOMAIN] = "domain",
    [LOCKED] = "locked",
    [USED] = "used",
};

struct reader {
    char *const *only;
    struct zf_time_run *run;
    size_t width; /* 0 until the headings have been read */
    size_t places[COLUMNS];
    bool started;
};

/* Splits and unquotes in place. */
static size_t split(char *line, char *cells[CELLS_MAX])
{
    size_t count = 1;
    bool quoted = false;
    char *to = line;

    cells[0] = line;
    for (const char *from = line; *from && *from != '\r' && *from != '\n'; from++) {
        if (*from == '"' && !(quoted && from[1] == '"')) {
            quoted = !quoted;
        } else if (*from == ',' && !quoted && count < CELLS_MAX) {
            *to++ = '\0';
            cells[count++] = to;
        } else {
            from += *from == '"';
            *to++ = *from;
        }
    }
    *to = '\0';
    return count;
}

static bool take_headings(struct reader *reader, char **cells, size_t count, struct zf_error *error)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        size_t *place = &reader->places[column];

        while (*place < count && strcmp(cells[*place], headings[column]) != 0)
            ++*place;
        if (*place == count)
            return zf_fail(error,
                           "there is no column '%s'; save a run with 'zfab show time "
                           "--follow --output FILE'",
                           headings[column]);
    }
    reader->width = count;
    return true;
}

static bool is_wanted(char *const *only, const char *component)
{
    for (char *const *name = only; *name; name++) {
        if (strcmp(*name, component) == 0)
            return true;
    }
    return !*only;
}

/* NULL if there is no room for another. */
static struct zf_run_clock *clock_for(struct zf_time_run *run, const char *component,
                                      const char *domain)
{
    struct zf_run_clock *clock = run->clocks;

    for (; clock < run->clocks + run->clock_count; clock++) {
        if (strcmp(clock->component, component) == 0 && strcmp(clock->domain, domain) == 0)
            return clock;
    }
    if (run->clock_count == ZF_RUN_CLOCKS_MAX) {
        run->has_more_clocks = true;
        return NULL;
    }
    run->clock_count++;
    *clock = (struct zf_run_clock){zf_strdup(component), zf_strdup(domain)};
    return clock;
}

static bool read_figures(const struct reader *reader, char **cells, struct zf_run_sample *sample,
                         struct zf_error *error)
{
    for (size_t figure = 0; figure < ZF_RUN_FIGURES; figure++) {
        const char *text = cells[reader->places[figure]];
        char *end = NULL;

        sample->figures[figure] = *text ? strtod(text, &end) : NAN;
        if (end && (*end || !(fabs(sample->figures[figure]) < FIGURE_MAX)))
            return zf_fail(error, "%s must be a number, not '%.40s'", headings[figure], text);
    }
    sample->locked = strcmp(cells[reader->places[LOCKED]], "true") == 0;
    sample->rejected = strcmp(cells[reader->places[USED]], "false") == 0;
    return true;
}

static bool take_sample(struct reader *reader, char **cells, struct zf_error *error)
{
    const char *component = cells[reader->places[COMPONENT]];
    const char *when = cells[reader->places[TIME]];
    struct zf_time_run *run = reader->run;
    struct zf_run_sample sample;
    char *end;
    long long time = strtoll(when, &end, 10);

    if (*end || end == when || time < 0)
        return zf_fail(error, "time_ns must be a whole number, not '%.40s'", when);
    if (!read_figures(reader, cells, &sample, error))
        return false;
    if (!reader->started)
        run->start = time;
    reader->started = true;
    sample.time = fmax(0, (double)(time - run->start) / ZF_SECOND);
    run->length = fmax(run->length, sample.time);

    struct zf_run_clock *clock = is_wanted(reader->only, component)
                                     ? clock_for(run, component, cells[reader->places[DOMAIN]])
                                     : NULL;
    if (clock)
        *ZF_APPEND(clock->samples, clock->count) = sample;
    run->sample_count += clock != NULL;
    return run->sample_count <= ZF_RUN_SAMPLES_MAX ||
           zf_fail(error, "a plot takes %d samples at most; name fewer components",
                   ZF_RUN_SAMPLES_MAX);
}

static bool take_line(struct reader *reader, char *line, bool is_last, struct zf_error *error)
{
    bool is_whole = strchr(line, '\n');
    char *cells[CELLS_MAX];
    size_t count = split(line, cells);

    if (!is_whole && !is_last)
        return zf_fail(error, "it is not a line of text of under %d bytes", LINE_BYTES);
    if (!reader->width)
        return take_headings(reader, cells, count, error);
    if (count == reader->width)
        return take_sample(reader, cells, error);
    /* A run that is still being saved may end in the middle of a line. */
    return !is_whole || (count == 1 && !*line) ||
           zf_fail(error, "it has %zu cells, but the headings have %zu", count, reader->width);
}

static bool has_component(const struct zf_time_run *run, const char *name)
{
    for (size_t i = 0; i < run->clock_count; i++) {
        if (strcmp(run->clocks[i].component, name) == 0)
            return true;
    }
    return false;
}

bool zf_time_run_read(FILE *in, char *const *only, struct zf_time_run *run, struct zf_error *error)
{
    struct reader reader = {only, run};
    char line[LINE_BYTES];

    *run = (struct zf_time_run){0};
    for (size_t number = 1; fgets(line, sizeof(line), in); number++) {
        if (!take_line(&reader, line, feof(in), error)) {
            zf_error_prefix(error, "line %zu", number);
            return false;
        }
    }
    if (ferror(in))
        return zf_fail(error, "cannot read it: %s", strerror(errno));
    for (; *only && !run->has_more_clocks; only++) {
        if (!has_component(run, *only))
            return zf_fail(error, "it has no samples of '%s'", *only);
    }
    return run->sample_count || zf_fail(error, "it has no samples");
}

void zf_time_run_free(struct zf_time_run *run)
{
    for (size_t i = 0; i < run->clock_count; i++) {
        free(run->clocks[i].component);
        free(run->clocks[i].domain);
        free(run->clocks[i].samples);
    }
}
