/* Lays a report out as lines, for a screen of any size or for a pipe. */
#include "control/cli/top.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/cells.h"
#include "control/cli/top_tables.h"

enum {
    GAP = 2,
    BAR_CELLS = 20,
    PANE_FRAME = 2, /* a blank line, and the headings */
};

/* Three digits and a prefix: 0, 0.5, 12, 999, 1.00k, 45.6M. */
static struct zf_text rate_text(double rate)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    struct zf_text out;
    size_t prefix = 0;

    while (rate >= 999.5 && prefix + 1 < ZF_COUNT(prefixes)) {
        rate /= 1000;
        prefix++;
    }

    int decimals = prefix ? (rate < 9.995) + (rate < 99.95) : rate > 0 && rate < 0.95;
    snprintf(out.text, sizeof(out.text), "%.*f%s", decimals, rate, prefixes[prefix]);
    return out;
}

static char *cell_text(const struct zf_top_column *column, const json_t *row)
{
    static const char bar[BAR_CELLS + 1] = "||||||||||||||||||||";
    const char *text = zf_json_member(row, column->key);
    double value = zf_top_number(row, column->key);

    if (!row)
        return zf_strdup(column->heading);
    if (column->form == ZF_TOP_AS_RATE)
        return zf_strdup(rate_text(value).text);
    if (column->form == ZF_TOP_AS_TOTAL)
        return zf_format("%.0f", value);
    if (column->form == ZF_TOP_AS_BAR)
        return zf_format("[%-*.*s] %5.1f%%", BAR_CELLS, (int)(value * BAR_CELLS / 100 + 0.5), bar,
                         value);
    return zf_strdup(text ? text : "-");
}

struct layout {
    struct zf_top_page page;
    struct zf_top_view *view;
};

/* Takes `text`. */
static void add_line(struct layout *layout, enum zf_top_style style, char *text)
{
    char *fitted = NULL;
    size_t size = 0;
    FILE *out = zf_or_exit(open_memstream(&fitted, &size));

    zf_cells_put(out, text, layout->view->width);
    fclose(out);
    free(text);
    while (size && fitted[size - 1] == ' ')
        fitted[--size] = '\0';
    if (layout->page.count < layout->view->height)
        *ZF_APPEND(layout->page.lines, layout->page.count) = (struct zf_top_line){fitted, style};
    else
        free(fitted);
}

/* Rates have a width of their own, so that columns stand still. The widest names give way. */
static void measure(const struct zf_top_table *pane, const json_t *rows, unsigned room,
                    unsigned *widths)
{
    enum {
        RATE_CELLS = 5,
        NAME_CELLS = 9
    };
    unsigned total = 0, count = 0;

    for (const struct zf_top_column *column = pane->columns; column->key; column++, count++) {
        unsigned width =
            ZF_MAX(zf_cells_of(column->heading), column->form == ZF_TOP_AS_RATE ? RATE_CELLS : 0U);

        for (size_t i = 0; column->form != ZF_TOP_AS_RATE && column->form != ZF_TOP_AS_SENTENCE &&
                           i < json_array_size(rows);
             i++) {
            char *text = cell_text(column, json_array_get(rows, i));
            unsigned cells = zf_cells_of(text);

            width = ZF_MAX(width, cells);
            free(text);
        }
        widths[count] = width;
        total += width + (count ? GAP : 0);
    }
    for (; total > room; total--) {
        unsigned widest = 0;

        for (unsigned i = 0; i < count; i++)
            if (pane->columns[i].form == ZF_TOP_AS_NAME && widths[i] > widths[widest])
                widest = i;
        if (pane->columns[widest].form != ZF_TOP_AS_NAME || widths[widest] <= NAME_CELLS)
            break;
        widths[widest]--;
    }
}

/* With a NULL `row`, the headings. A number that does not fit is left out, never cut. */
static char *row_text(const struct zf_top_table *pane, const json_t *row, const unsigned *widths,
                      unsigned room)
{
    char *line = NULL;
    size_t size = 0;
    FILE *out = zf_or_exit(open_memstream(&line, &size));
    unsigned used = 0;

    for (unsigned i = 0; pane->columns[i].key && used + widths[i] <= room; i++) {
        const struct zf_top_column *column = &pane->columns[i];
        char *text = cell_text(column, row);

        if (column->form == ZF_TOP_AS_RATE || column->form == ZF_TOP_AS_TOTAL)
            fprintf(out, "%*s", (int)widths[i], text);
        else if (column->form == ZF_TOP_AS_SENTENCE)
            fputs(text, out);
        else
            zf_cells_put_name(out, text, widths[i]);
        fprintf(out, "%*s", GAP, "");
        used += widths[i] + GAP;
        free(text);
    }
    fclose(out);
    return line;
}

static enum zf_top_style style_of(const struct zf_top_table *pane, const json_t *row)
{
    if (zf_top_number(row, "dropped_per_s") > 0 || zf_json_says(row, "state", "down"))
        return ZF_TOP_ALARM;
    return zf_top_weight(pane, ZF_TOP_BY_PACKETS, row) > 0 ? ZF_TOP_PLAIN : ZF_TOP_IDLE;
}

/* `height` is the number of lines below its headings. */
static void add_pane(struct layout *layout, enum zf_top_pane index, const json_t *rows,
                     size_t first, size_t height)
{
    const struct zf_top_table *pane = &zf_top_tables[index];
    unsigned widths[ZF_TOP_COLUMNS_MAX] = {0}, room = layout->view->width;
    size_t count = json_array_size(rows);
    size_t end = count - first > height ? first + height - (height > 1) : count;

    measure(pane, rows, room, widths);
    add_line(layout, ZF_TOP_PLAIN, zf_strdup(""));
    add_line(layout, ZF_TOP_HEADING, row_text(pane, NULL, widths, room));
    for (size_t i = first; i < end; i++)
        add_line(layout, style_of(pane, json_array_get(rows, i)),
                 row_text(pane, json_array_get(rows, i), widths, room));
    if (!count)
        add_line(
            layout, ZF_TOP_IDLE,
            zf_format("%s%s", pane->if_empty,
                      layout->view->filter[0] && index != ZF_TOP_WORKERS ? " fit the filter" : ""));
    else if (end < count && height > 1)
        add_line(layout, ZF_TOP_IDLE, zf_format("and %zu more", count - end));
}

/* Each pane gets a line in turn, so that a long one cannot crowd out the others. */
static void add_overview(struct layout *layout, const json_t *report)
{
    size_t wanted[ZF_TOP_PANES] = {0}, given[ZF_TOP_PANES] = {0};
    size_t room = layout->view->height - layout->page.count;

    for (unsigned i = ZF_TOP_WORKERS; i < ZF_TOP_PANES; i++) {
        wanted[i] = json_array_size(json_object_get(report, zf_top_pane_names[i]));
        if (i == ZF_TOP_INTERFACES || i == ZF_TOP_DROPS)
            wanted[i] = ZF_MAX(wanted[i], 1U);
        if (wanted[i] && room > PANE_FRAME) {
            given[i] = 1;
            room -= PANE_FRAME + 1;
        }
    }
    for (size_t before = 0; room != before;) {
        before = room;
        for (unsigned i = ZF_TOP_WORKERS; i < ZF_TOP_PANES && room; i++) {
            bool takes = given[i] && given[i] < wanted[i];

            given[i] += takes;
            room -= takes;
        }
    }
    for (unsigned i = ZF_TOP_WORKERS; i < ZF_TOP_PANES; i++)
        if (given[i])
            add_pane(layout, i, json_object_get(report, zf_top_pane_names[i]), 0, given[i]);
}

static void add_only_pane(struct layout *layout, const json_t *report)
{
    struct zf_top_view *view = layout->view;
    const json_t *rows = json_object_get(report, zf_top_pane_names[view->pane]);
    size_t used = layout->page.count + PANE_FRAME, count = json_array_size(rows);
    size_t height = view->height > used ? view->height - used : 1;

    view->scroll = ZF_MIN(view->scroll, count - ZF_MIN(count, height));
    add_pane(layout, view->pane, rows, view->scroll, height);
}

static void add_summary(struct layout *layout, const json_t *report)
{
    const json_t *components = json_object_get(report, "components");
    const json_t *links = json_object_get(report, "links");
    const json_t *totals = json_object_get(report, "totals");
    const char *node = zf_json_member(report, "node"), *manager = zf_json_member(report, "manager");
    bool whole = zf_top_number(components, "up") == zf_top_number(components, "known") &&
                 zf_top_number(links, "up") == zf_top_number(links, "known");
    double packets =
        zf_top_number(totals, "received_per_s") + zf_top_number(totals, "originated_per_s");

    add_line(layout, ZF_TOP_TITLE,
             zf_format("fabric %s%s%s, %s%s", zf_json_member(report, "fabric"),
                       node ? ", node " : "", node ? node : "",
                       manager ? "manager " : "no active manager", manager ? manager : ""));
    add_line(layout, whole ? ZF_TOP_PLAIN : ZF_TOP_ALARM,
             zf_format("%.0f of %.0f components up, %.0f of %.0f links up",
                       zf_top_number(components, "up"), zf_top_number(components, "known"),
                       zf_top_number(links, "up"), zf_top_number(links, "known")));
    if (json_is_object(totals))
        add_line(layout, zf_top_number(totals, "dropped_per_s") > 0 ? ZF_TOP_ALARM : ZF_TOP_PLAIN,
                 zf_format("each second: %s packets, %s dropped, %s retransmitted, %s ECN marks",
                           rate_text(packets).text,
                           rate_text(zf_top_number(totals, "dropped_per_s")).text,
                           rate_text(zf_top_number(totals, "retransmitted_per_s")).text,
                           rate_text(zf_top_number(totals, "ecn_marks_per_s")).text));
}

struct zf_top_page zf_top_page(const json_t *report, struct zf_top_view *view)
{
    struct layout layout = {.view = view};
    json_t *selected = zf_top_select(report, view);

    add_summary(&layout, selected);
    if (view->pane == ZF_TOP_OVERVIEW)
        add_overview(&layout, selected);
    else
        add_only_pane(&layout, selected);
    json_decref(selected);
    return layout.page;
}

void zf_top_page_release(struct zf_top_page *page)
{
    for (unsigned i = 0; i < page->count; i++)
        free(page->lines[i].text);
    free(page->lines);
}
