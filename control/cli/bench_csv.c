/* A bench's results as CSV. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/cli/bench.h"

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

void zf_bench_print_csv(FILE *out, const json_t *report)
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
