#include "control/cli/output.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/printable.h"
#include "base/text.h"

enum {
    GAP = 2,
    LIST_SHOWN = 4, /* items of a list in one cell */
};

struct column {
    const char *key;
    size_t width;
    bool numeric;
    bool used;
};

/* The cells that a terminal gives `text`. The thread's locale is UTF-8 where the system has one. */
static size_t display_width(const char *text)
{
    mbstate_t state = {0};
    size_t width = 0;

    for (size_t left = strlen(text); left;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, left, &state);

        if (length > left) {
            state = (mbstate_t){0};
            width += (*text & 0xc0) != 0x80;
            length = 1;
        } else {
            width += abs(wcwidth(character));
        }
        text += length;
        left -= length;
    }
    return width;
}

static char *list_text(const json_t *list)
{
    size_t count = json_array_size(list);
    char *text = zf_strdup(count ? "" : "-");

    for (size_t i = 0; i < count && i <= LIST_SHOWN; i++) {
        const char *item = json_string_value(json_array_get(list, i));
        char *longer = i == LIST_SHOWN ? zf_format("%s +%zu more", text, count - i)
                                       : zf_format("%s%s%s", text, i ? " " : "", item ? item : "?");

        free(text);
        text = longer;
    }
    return text;
}

static char *value_text(const char *key, const json_t *value)
{
    if (json_is_string(value))
        return zf_strdup(json_string_value(value));
    if (json_is_array(value))
        return list_text(value);
    if (json_is_integer(value) && strcmp(key, "size") == 0)
        return zf_strdup(zf_size_text(json_integer_value(value)).text);
    if (json_is_integer(value))
        return zf_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return zf_format("%.2f", json_real_value(value));
    if (json_is_boolean(value))
        return zf_strdup(json_is_true(value) ? "yes" : "no");
    return zf_strdup("-");
}

/* A name may be from a directory or from another node, and so be anyone's text. */
static char *cell_text(const char *key, const json_t *value)
{
    char *text = value_text(key, value);

    zf_make_printable(text, "");
    return text;
}

static char *heading_text(const char *key)
{
    char *text = zf_strdup(key);

    for (char *at = text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return text;
}

/* With a NULL `row`, the headings. Padding is held back so that no line ends in spaces. */
static void print_row(FILE *out, const struct column *columns, size_t count, const json_t *row)
{
    size_t pending = 0;

    for (const struct column *column = columns; column < columns + count; column++) {
        if (!column->used)
            continue;

        char *text = row ? cell_text(column->key, json_object_get(row, column->key))
                         : heading_text(column->key);
        size_t padding = column->width - display_width(text);
        fprintf(out, "%*s%s", (int)(pending + (column->numeric ? padding : 0)), "", text);
        pending = GAP + (column->numeric ? 0 : padding);
        free(text);
    }
    fputc('\n', out);
}

static struct column measure(const char *key, const json_t *rows, size_t first, size_t end)
{
    struct column column = {key, display_width(key)};

    for (size_t i = first; i < end; i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        char *text = cell_text(key, value);
        size_t width = display_width(text);

        column.width = ZF_MAX(column.width, width);
        column.numeric |= json_is_number(value);
        column.used |= !json_is_null(value);
        free(text);
    }
    return column;
}

static void print_section(FILE *out, const json_t *rows, size_t first, size_t end)
{
    json_t *model = json_array_get(rows, first);
    struct column *columns = zf_alloc(json_object_size(model) + 1, sizeof(*columns));
    size_t count = 0;

    for (void *at = json_object_iter(model); at; at = json_object_iter_next(model, at))
        columns[count++] = measure(json_object_iter_key(at), rows, first, end);
    print_row(out, columns, count, NULL);
    for (size_t i = first; i < end; i++)
        print_row(out, columns, count, json_array_get(rows, i));
    free(columns);
}

static bool have_same_keys(json_t *a, const json_t *b)
{
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at))
        if (!json_object_get(b, json_object_iter_key(at)))
            return false;
    return json_object_size(a) == json_object_size(b);
}

int zf_padded_width(const char *text, int cells)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    int padding = cells - (int)display_width(text);

    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return (int)strlen(text) + ZF_MAX(padding, 0);
}

void zf_print_table(FILE *out, const json_t *rows)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    size_t count = json_array_size(rows);

    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count &&
               have_same_keys(json_array_get(rows, first), json_array_get(rows, end)))
            end++;
        if (first)
            fputc('\n', out);
        print_section(out, rows, first, end);
    }
    uselocale(before);
    if (utf8)
        freelocale(utf8);
}
