/* `zfab show time --follow`: each sample as it is taken, as text, JSON or CSV. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/sleep.h"
#include "control/cli/bench.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/time_follow.h"

#define POLL_INTERVAL (100 * ZF_MILLISECOND)

/* A component with no sample in this long has a line without one, so that a lost lock shows. */
#define SILENCE ZF_SECOND

#define TEXT_LINE "%-12s  %-*s %-9s %13s %10s %11s %13s%s\n"
#define NAME_CELLS 12

struct follower {
    const char *component; /* or NULL */
    bool as_json, as_csv;
    const char *path; /* of `file` */
    FILE *file;
    uint64_t left; /* samples */
    uint64_t duration;
    json_t *request;
    json_int_t roll_call; /* the number of the first sample since the last one */
    uint64_t roll_call_due;
};

static const char *const columns[] = {
    "time_ns", "component",    "domain",        "state",         "locked",   "offset_ns",
    "used",    "raw_delay_ns", "path_delay_ns", "frequency_ppb", "error_ns", "timestamps",
};

/* With a NULL `row`, the headings. */
static void print_csv(FILE *out, const json_t *row)
{
    for (size_t i = 0; i < ZF_COUNT(columns); i++) {
        fprintf(out, "%s%s", i ? "," : "", row ? "" : columns[i]);
        zf_print_csv_cell(out, json_object_get(row, columns[i]));
    }
    fputc('\n', out);
}

static struct zf_text figure(const json_t *row, const char *key, int decimals, double unit)
{
    const json_t *value = json_object_get(row, key);
    struct zf_text text = {"-"};

    if (json_is_number(value))
        snprintf(text.text, sizeof(text.text), "%.*f", decimals, json_number_value(value) / unit);
    return text;
}

static void print_text(const json_t *row)
{
    struct timespec time = zf_timespec(json_integer_value(json_object_get(row, "time_ns")));
    struct zf_text when;
    struct tm parts;
    size_t length = strftime(when.text, sizeof(when.text), "%T", gmtime_r(&time.tv_sec, &parts));

    snprintf(when.text + length, sizeof(when.text) - length, ".%03ld", time.tv_nsec / 1000000);
    printf(TEXT_LINE, when.text, zf_padded_width(zf_get_text(row, "component"), NAME_CELLS),
           zf_get_text(row, "component"), zf_get_text(row, "state"),
           figure(row, "offset_ns", 1, 1).text, figure(row, "path_delay_ns", 1, 1).text,
           figure(row, "frequency_ppb", 3, 1000).text, figure(row, "error_ns", 1, 1).text,
           json_is_false(json_object_get(row, "used")) ? "  rejected" : "");
}

static void print_headings(const struct follower *follower)
{
    if (follower->file)
        print_csv(follower->file, NULL);
    if (follower->as_csv)
        print_csv(stdout, NULL);
    else if (!follower->as_json)
        printf(TEXT_LINE, "TIME (UTC)", NAME_CELLS, "COMPONENT", "STATE", "OFFSET ns", "DELAY ns",
               "FREQ ppm", "ERROR ns", "");
}

static bool print_rows(struct follower *follower, const json_t *rows, struct zf_error *error)
{
    for (size_t i = 0; i < json_array_size(rows) && follower->left; i++, follower->left--) {
        const json_t *row = json_array_get(rows, i);

        if (follower->file)
            print_csv(follower->file, row);
        if (follower->as_csv) {
            print_csv(stdout, row);
        } else if (follower->as_json) {
            json_dumpf(row, stdout, JSON_REAL_PRECISION(15));
            putchar('\n');
        } else {
            print_text(row);
        }
    }
    if (follower->file && (fflush(follower->file) != 0 || ferror(follower->file)))
        return zf_fail(error, "cannot write %s: %s", follower->path, strerror(errno));
    return zf_output_flush(error);
}

static json_t *fetch_page(struct zf_client *client, struct follower *follower,
                          struct zf_error *error)
{
    json_t *request = json_copy(follower->request);
    bool call_roll = zf_now() >= follower->roll_call_due;

    if (call_roll && follower->roll_call_due)
        json_object_set_new(request, "silent_since", json_integer(follower->roll_call));

    json_t *page = zf_client_call(client, "time-samples", request, error);
    if (!page)
        return NULL;
    json_object_set(follower->request, "from", json_object_get(page, "next"));
    if (call_roll && !json_is_true(json_object_get(page, "more"))) {
        follower->roll_call = json_integer_value(json_object_get(page, "next"));
        follower->roll_call_due = zf_now() + SILENCE;
    }
    return page;
}

/* The file is opened only once the node has agreed, so that a mistake spares an earlier run. */
static bool begin(struct follower *follower, const json_t *page, struct zf_error *error)
{
    if (follower->path && !(follower->file = fopen(follower->path, "we")))
        return zf_fail(error, "cannot write %s: %s", follower->path, strerror(errno));
    if (zf_json_member(page, "note"))
        zf_say("zfab: %s", zf_json_member(page, "note"));
    print_headings(follower);
    return true;
}

static bool follow(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                   void *context, struct zf_error *error)
{
    struct follower *follower = context;
    uint64_t start = zf_now();

    for (bool first = true;; first = false) {
        uint64_t elapsed = zf_now() - start;
        json_t *page = fetch_page(client, follower, error);
        json_int_t missed = json_integer_value(json_object_get(page, "missed"));
        bool more = json_is_true(json_object_get(page, "more"));

        if (missed && !first)
            zf_say("zfab: the node's samples came faster than they were read: %" PRId64 " are lost",
                   (int64_t)missed);

        bool printed = page && (!first || begin(follower, page, error)) &&
                       print_rows(follower, json_object_get(page, "rows"), error);
        json_decref(page);
        /* The history is given in full, however short the duration. */
        if (!printed || !follower->left ||
            (elapsed >= follower->duration && (!more || (missed && !first))))
            return printed;
        if (!more)
            zf_sleep(ZF_MIN(POLL_INTERVAL, follower->duration - elapsed));
    }
}

static bool read_options(const struct zf_invocation *invocation, struct follower *follower,
                         struct zf_error *error)
{
    *follower = (struct follower){invocation->arguments[1],
                                  zf_option_value(invocation, "json"),
                                  zf_option_value(invocation, "csv"),
                                  zf_option_value(invocation, "output"),
                                  .left = UINT64_MAX,
                                  .duration = ZF_NEVER};

    const char *ending = follower->path ? strrchr(follower->path, '.') : NULL;
    if (follower->as_json && follower->as_csv)
        return zf_fail(error, "give --json or --csv; --output FILE saves CSV beside either");
    if (ending && (strcasecmp(ending, ".svg") == 0 || strcasecmp(ending, ".json") == 0))
        return zf_fail(error, "--output saves CSV, not %s; 'zfab time plot' draws that", ending);
    return zf_option_number(invocation, "count", 1, UINT64_MAX, &follower->left, error) &&
           zf_option_seconds(invocation, "duration", &follower->duration, error);
}

enum zf_exit zf_follow_time(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct follower follower;

    if (!read_options(invocation, &follower, error))
        return ZF_EXIT_USAGE;
    follower.request = json_pack("{s:s*}", "component", follower.component);
    if (zf_option_value(invocation, "history"))
        json_object_set_new(follower.request, "from", json_integer(0));

    enum zf_exit status = zf_with_node(invocation, follow, &follower, error);
    json_decref(follower.request);
    if (follower.file)
        fclose(follower.file);
    return status;
}

bool zf_refuse_follow_time_options(const struct zf_invocation *invocation, struct zf_error *error)
{
    static const struct zf_option options[] = {ZF_FOLLOW_TIME_OPTIONS};

    for (size_t i = 0; i < ZF_COUNT(options); i++) {
        if (zf_option_value(invocation, options[i].name))
            return zf_fail(error, "only 'show time --follow' takes --%s", options[i].name);
    }
    return true;
}
