/* Where each form of a bench's report goes. */
#include <errno.h>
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

static void print_form(FILE *out, enum form form, const json_t *report,
                       const struct zf_bench_forms *forms)
{
    if (form == JSON) {
        json_dumpf(report, out, JSON_INDENT(2));
        fputc('\n', out);
    } else {
        (form == CSV ? zf_bench_print_csv : form == SVG ? forms->plot : forms->table)(out, report);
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
