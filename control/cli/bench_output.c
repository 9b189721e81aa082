/* A bench's report: its setting, its CSV, and where each form of it goes. */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/bench.h"

enum form {
    TABLE,
    JSON,
    CSV,
    SVG,
    FORMS
};

enum {
    TITLE_MAX = 200
};

/* As a file's extension, and but for the first as an option. */
static const char *const form_names[FORMS] = {"txt", "json", "csv", "svg"};

void zf_put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

void zf_put_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

json_t *zf_clean_text(const char *text)
{
    json_t *as_it_is = json_string(text);
    char *clean = zf_strdup(text);

    for (unsigned char *at = (unsigned char *)clean; *at; at++) {
        if (*at < ' ' || *at == 0x7f || (*at > 0x7f && !as_it_is))
            *at = '?';
    }

    json_t *cleaned = json_string(clean);
    json_decref(as_it_is);
    free(clean);
    return cleaned;
}

void zf_put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, zf_clean_text(text));
}

void zf_put_latency(json_t *row, const struct zf_latency *latency)
{
    json_t *object = json_object();

    zf_put_count(object, "samples", latency->samples);
    if (latency->samples) {
        zf_put_count(object, "min", latency->min);
        zf_put_count(object, "p50", latency->p50);
        zf_put_count(object, "p90", latency->p90);
        zf_put_count(object, "p99", latency->p99);
        zf_put_count(object, "p99_9", latency->p999);
        zf_put_count(object, "max", latency->max);
    }
    json_object_set_new(row, "latency_ns", object);
}

void zf_put_line_shares(json_t *row, double frames_per_second, double size)
{
    double of_one_gigabit = 100 * frames_per_second / zf_line_frames(1e9, size);

    json_object_set_new(row, "line_percent",
                        json_pack("{s:f, s:f, s:f}", "10gbe", of_one_gigabit / 10, "25gbe",
                                  of_one_gigabit / 25, "100gbe", of_one_gigabit / 100));
}

json_t *zf_get(const json_t *object, const char *path)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        json_t *value = json_object_getn(object, path, length);

        if (!path[length])
            return value;
        object = value;
        path += length + 1;
    }
}

double zf_get_number(const json_t *object, const char *path)
{
    return json_number_value(zf_get(object, path));
}

const char *zf_get_text(const json_t *object, const char *path)
{
    const char *text = json_string_value(zf_get(object, path));

    return text ? text : "";
}

static json_t *describe_nic(const struct zf_bench_nic *nic)
{
    json_t *object = json_object();

    zf_put_text(object, "driver", nic->driver);
    zf_put_text(object, "model", nic->model);
    zf_put_text(object, "firmware", nic->firmware);
    json_object_set_new(object, "speed_bps",
                        nic->speed ? json_integer((json_int_t)nic->speed) : json_null());
    return object;
}

json_t *zf_bench_new_report(const struct zf_invocation *invocation,
                            const struct zf_bench_setting *setting,
                            const struct zf_bench_options *options)
{
    const char *title = zf_option_value(invocation, "title");
    json_t *report = json_object();

    if (title)
        zf_put_text(report, "title", title);
    zf_put_text(report, "zfab", ZF_VERSION);
    zf_put_text(report, "dpdk", setting->dpdk);
    zf_put_text(report, "kernel", setting->kernel);
    zf_put_text(report, "cpu", setting->cpu);
    zf_put_text(report, "ecrc", setting->ecrc);
    zf_put_text(report, "driver", setting->tx.driver);
    json_object_set_new(report, "nic",
                        json_pack("{s:o, s:o}", "tx", describe_nic(&setting->tx), "rx",
                                  describe_nic(&setting->rx)));
    json_object_set_new(report, "shared_core", json_boolean(setting->shared_core));
    zf_put_count(report, "tsc_hz", setting->tsc_hz);
    zf_put_count(report, "workers", setting->workers);
    zf_put_count(report, "flows", options->more_flows + 1);
    zf_put_count(report, "seed", options->seed);
    zf_put_count(report, "duration_ns", options->duration);
    json_object_set_new(report, "results", json_array());
    return report;
}

void zf_bench_print_heading(FILE *out, const json_t *report)
{
    if (zf_get(report, "title"))
        fprintf(out, "%s\n", zf_get_text(report, "title"));
    fprintf(out, "zfab %s, DPDK %s, %s\n", zf_get_text(report, "zfab"), zf_get_text(report, "dpdk"),
            zf_get_text(report, "cpu"));
}

/* Adds the paths to a row's values as the keys of `columns`, in the order first seen. */
static void add_columns(json_t *columns, json_t *row)
{
    const char *key;
    const char *inner_key;
    json_t *value;
    json_t *inner;

    json_object_foreach (row, key, value) {
        if (!json_is_object(value))
            json_object_set_new(columns, key, json_null());
        json_object_foreach (value, inner_key, inner) {
            char *path = zf_format("%s.%s", key, inner_key);

            json_object_set_new(columns, path, json_null());
            free(path);
        }
    }
}

static void print_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', out);
}

void zf_print_csv_cell(FILE *out, const json_t *value)
{
    if (json_is_string(value) && strpbrk(json_string_value(value), "\",\n"))
        print_quoted(out, json_string_value(value));
    else if (json_is_string(value))
        fputs(json_string_value(value), out);
    else if (value && !json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
}

/* With a NULL `row`, the headings. */
static void print_csv_line(FILE *out, json_t *columns, const json_t *row)
{
    const char *separator = "";
    const char *path;
    json_t *unused;

    json_object_foreach (columns, path, unused) {
        fprintf(out, "%s%s", separator, row ? "" : path);
        zf_print_csv_cell(out, zf_get(row, path));
        separator = ",";
    }
    fputc('\n', out);
}

static void print_csv(FILE *out, const json_t *report)
{
    const json_t *rows = zf_get(report, "results");
    json_t *columns = json_object();

    for (size_t i = 0; i < json_array_size(rows); i++)
        add_columns(columns, json_array_get(rows, i));
    print_csv_line(out, columns, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_csv_line(out, columns, json_array_get(rows, i));
    json_decref(columns);
}

static void print_form(FILE *out, enum form form, const json_t *report,
                       const struct zf_bench_forms *forms)
{
    if (form == JSON) {
        json_dumpf(report, out, JSON_INDENT(2));
        fputc('\n', out);
    } else {
        (form == CSV ? print_csv : form == SVG ? forms->plot : forms->table)(out, report);
    }
}

/* FORMS if it has none. */
static enum form form_of_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    enum form form = TABLE;

    while (form < FORMS && !(dot && strcasecmp(dot + 1, form_names[form]) == 0))
        form++;
    return form;
}

/* FORMS if the options ask for more than one. */
static enum form form_to_print(const struct zf_invocation *invocation)
{
    enum form chosen = TABLE;

    for (enum form form = JSON; form < FORMS; form++) {
        if (zf_option_value(invocation, form_names[form]))
            chosen = chosen == TABLE ? form : FORMS;
    }
    return chosen;
}

static const char *file_at(const struct zf_invocation *invocation, unsigned index)
{
    const struct zf_given_option *given = &invocation->options[index];

    return strcmp(given->option->name, "output") == 0 ? given->value : NULL;
}

/* Touches nothing, so that an older result outlives a run that fails. */
static bool check_file(const char *path, struct zf_error *error)
{
    struct stat status;

    if (form_of_file(path) == FORMS)
        return zf_fail(error, "--output must end in .json, .csv, .svg or .txt, not '%s'", path);

    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return zf_fail(error, "cannot write %s: it is a directory", path);

    char *copy = zf_strdup(path);
    bool writable = exists ? access(path, W_OK) == 0
                           : errno == ENOENT && access(dirname(copy), W_OK | X_OK) == 0;
    if (!writable)
        zf_error_set(error, "cannot write %s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool zf_bench_check_outputs(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *title = zf_option_value(invocation, "title");

    if (form_to_print(invocation) == FORMS)
        return zf_fail(error, "give one of --json, --csv and --svg; --output FILE writes others");
    if (title && strlen(title) > TITLE_MAX)
        return zf_fail(error, "--title must be at most %d bytes", TITLE_MAX);
    for (unsigned i = 0; i < invocation->option_count; i++) {
        if (file_at(invocation, i) && !check_file(file_at(invocation, i), error))
            return false;
    }
    return true;
}

static bool write_file(const char *path, const json_t *report, const struct zf_bench_forms *forms,
                       struct zf_error *error)
{
    FILE *out = fopen(path, "we");

    if (out) {
        print_form(out, form_of_file(path), report, forms);

        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed)
            return true;
    }
    return zf_fail(error, "cannot write %s: %s", path, strerror(errno));
}

bool zf_bench_deliver(const struct zf_invocation *invocation, const json_t *report,
                      const struct zf_bench_forms *forms, struct zf_error *error)
{
    bool written = true;

    if (!json_array_size(zf_get(report, "results")))
        return true;
    for (unsigned i = 0; i < invocation->option_count; i++) {
        if (file_at(invocation, i))
            written &= write_file(file_at(invocation, i), report, forms, error);
    }
    print_form(stdout, form_to_print(invocation), report, forms);
    return written;
}
