/* Filters and sorts the rows of a report. */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "control/cli/top_tables.h"

enum {
    FOLDED_MAX = 128 /* more than any name has */
};

struct ranked {
    json_t *row;
    double weight;
    const char *name;
    size_t place;
};

/* Among the idle, links that are down come first, and so do reasons that have dropped more. */
static int compare_rows(const void *one, const void *other, void *order)
{
    const struct ranked *a = one, *b = other;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    if (*(const enum zf_top_order *)order != ZF_TOP_BY_NAME) {
        double first = zf_top_number(a->row, "count") + zf_json_says(a->row, "state", "down");
        double second = zf_top_number(b->row, "count") + zf_json_says(b->row, "state", "down");

        if (first != second)
            return first < second ? 1 : -1;
    }

    int by_name = a->name ? strverscmp(a->name, b->name) : 0;
    return by_name ? by_name : ZF_COMPARE(a->place, b->place);
}

/* False for text that is too long, or that the locale cannot read. */
static bool to_lower_case(const char *text, wchar_t lower[FOLDED_MAX])
{
    size_t length = mbstowcs(lower, text, FOLDED_MAX);

    for (size_t i = 0; length < FOLDED_MAX && i < length; i++)
        lower[i] = (wchar_t)towlower(lower[i]);
    return length < FOLDED_MAX;
}

/* strcasestr() knows only the letters of ASCII. */
static bool has_in_any_case(const char *text, const char *part)
{
    wchar_t lower_text[FOLDED_MAX], lower_part[FOLDED_MAX];

    return strcasestr(text, part) ||
           (to_lower_case(text, lower_text) && to_lower_case(part, lower_part) &&
            wcsstr(lower_text, lower_part));
}

/* Workers have no names, and always fit. */
static bool fits_filter(const struct zf_top_table *pane, const json_t *row, const char *filter)
{
    for (const struct zf_top_column *column = pane->columns; column->key; column++) {
        const char *text = column->form == ZF_TOP_AS_NAME ? zf_json_member(row, column->key) : NULL;

        if (text && has_in_any_case(text, filter))
            return true;
    }
    return pane->columns[0].form != ZF_TOP_AS_NAME;
}

static json_t *select_rows(const struct zf_top_table *pane, const json_t *rows,
                           const struct zf_top_view *view)
{
    struct ranked *ranked = zf_alloc(json_array_size(rows) + 1, sizeof(*ranked));
    enum zf_top_order order = view->order;
    json_t *selected = json_array();
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (fits_filter(pane, row, view->filter))
            ranked[count++] = (struct ranked){row, zf_top_weight(pane, order, row),
                                              zf_json_member(row, pane->columns[0].key), i};
    }
    qsort_r(ranked, count, sizeof(*ranked), compare_rows, &order);
    for (size_t i = 0; i < count; i++)
        json_array_append(selected, ranked[i].row);
    free(ranked);
    return selected;
}

json_t *zf_top_select(const json_t *report, const struct zf_top_view *view)
{
    json_t *selected = json_copy((json_t *)report);

    for (unsigned i = ZF_TOP_WORKERS; i < ZF_TOP_PANES; i++)
        json_object_set_new(
            selected, zf_top_pane_names[i],
            select_rows(&zf_top_tables[i], json_object_get(report, zf_top_pane_names[i]), view));
    return selected;
}
