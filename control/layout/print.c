/* A dump of Control Space as text. */
#include <string.h>

#include "control/layout/dump.h"

#define NAME_WIDTH 26
#define LINE_WIDTH 100

/* Keys and pointers read best in hexadecimal. */
static bool is_hexadecimal(const char *name)
{
    return strcasestr(name, "PTR") || strstr(name, "RKey") || strcasestr(name, "Addr") ||
           strcmp(name, "VCM") == 0 || strcmp(name, "EIM") == 0 || strcmp(name, "MaxCTL") == 0;
}

static void format_value(char *text, size_t size, const char *name, const json_t *value)
{
    unsigned long long number = json_integer_value(value);

    if (json_is_string(value))
        snprintf(text, size, "%s", json_string_value(value));
    else if (number > 9 && is_hexadecimal(name))
        snprintf(text, size, "0x%llx", number);
    else
        snprintf(text, size, "%llu", number);
}

static bool is_unset(const char *text)
{
    return strcmp(text, "0") == 0 || strcmp(text, "None") == 0 || strcmp(text, "TgtNone") == 0;
}

/* NAME=VALUE for each part, wrapped under the first. The line so far has `indent` characters. */
static void print_parts(FILE *out, json_t *parts, int indent, bool skip_unset)
{
    int column = indent;
    const char *name;
    json_t *value;
    char text[LINE_WIDTH];

    json_object_foreach (parts, name, value) {
        format_value(text, sizeof(text), name, value);
        if (skip_unset && is_unset(text))
            continue;
        if (column > indent && column + strlen(name) + strlen(text) + 2 > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, " %s=%s", name, text);
    }
    fputs(column == indent ? " 0\n" : "\n", out);
}

static void print_fields(FILE *out, json_t *fields)
{
    const char *name;
    json_t *value;
    char text[2 * LINE_WIDTH]; /* a signature is longer than a line */

    json_object_foreach (fields, name, value) {
        int indent = fprintf(out, "  %-*s", NAME_WIDTH, name);

        if (json_is_object(value)) {
            print_parts(out, value, indent, true);
            continue;
        }
        format_value(text, sizeof(text), name, value);
        fprintf(out, " %s\n", text);
    }
}

static json_int_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_entries(FILE *out, const json_t *entries)
{
    bool has_columns = false;
    size_t i;
    json_t *entry;

    if (json_array_size(entries) == 0)
        fputs("  (empty)\n", out);
    json_array_foreach (entries, i, entry)
        has_columns |= number_of(entry, "column") > 0;
    json_array_foreach (entries, i, entry) {
        int indent = fprintf(out, "  [%lld]", number_of(entry, "row"));

        if (has_columns)
            indent += fprintf(out, "[%lld]", number_of(entry, "column"));
        print_parts(out, json_object_get(entry, "fields"), indent, false);
    }
}

void zf_control_dump_print(FILE *out, const json_t *dump)
{
    size_t i;
    json_t *item;

    json_array_foreach (json_object_get(dump, "structures"), i, item) {
        const json_t *entries = json_object_get(item, "entries");

        fprintf(out, "%s%s at 0x%llx, %lld bytes\n", i > 0 ? "\n" : "",
                json_string_value(json_object_get(item, "name")),
                (unsigned long long)number_of(item, "address"), number_of(item, "size"));
        if (entries)
            print_entries(out, entries);
        else
            print_fields(out, json_object_get(item, "fields"));
    }
    json_array_foreach (json_object_get(dump, "withheld"), i, item)
        fprintf(out, "%sNot granted: 0x%llx, behind %s\n", i > 0 ? "" : "\n",
                (unsigned long long)number_of(item, "address"),
                json_string_value(json_object_get(item, "pointer")));
    json_array_foreach (json_object_get(dump, "problems"), i, item)
        fprintf(out, "%sProblem: %s\n", i > 0 ? "" : "\n", json_string_value(item));
}
