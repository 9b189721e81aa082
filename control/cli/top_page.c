/* Lays a report out as lines, for a screen of any size or for a pipe. */
#include "control/cli/top.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/fetch_rows.h"

enum {
    GAP = 2,
    BAR_CELLS = 20,
    COLUMNS_MAX = 9,
    FOLDED_MAX = 128, /* more than any name has */
    PANE_FRAME = 2,   /* a blank line, and the headings */
};

const char *const zf_top_pane_names[] = {"all", "workers", "interfaces", "drops", "ports"};
const char *const zf_top_order_names[] = {"packets", "bits", "drops", "name"};

enum form {
    NAME,
    SENTENCE, /* takes what is left of the line */
    RATE,
    TOTAL,
    BAR,
};

struct column {
    const char *heading, *key;
    enum form form;
};

static const struct pane {
    struct column columns[COLUMNS_MAX + 1];
    const char *weights[ZF_TOP_BY_NAME][2]; /* the keys whose sum each order goes by */
    const char *if_empty;
} panes[] = {
    [ZF_TOP_WORKERS] = {{{"WORKER", "worker", TOTAL},
                         {"LOAD", "busy_percent", BAR},
                         {"PKT/s", "packets_per_s", RATE},
                         {"DROP/s", "dropped_per_s", RATE}},
                        {{"busy_percent"}, {"busy_percent"}, {"dropped_per_s"}},
                        "only the node's owner can see its workers"},
    [ZF_TOP_INTERFACES] = {{{"INTERFACE", "where", NAME},
                            {"PEER", "peer", NAME},
                            {"LINK", "state", NAME},
                            {"RXpkt/s", "rx_packets_per_s", RATE},
                            {"RXbit/s", "rx_bits_per_s", RATE},
                            {"TXpkt/s", "tx_packets_per_s", RATE},
                            {"TXbit/s", "tx_bits_per_s", RATE},
                            {"DROP/s", "dropped_per_s", RATE},
                            {"ECN/s", "ecn_marks_per_s", RATE}},
                           {{"rx_packets_per_s", "tx_packets_per_s"},
                            {"rx_bits_per_s", "tx_bits_per_s"},
                            {"dropped_per_s"}},
                           "no interfaces"},
    [ZF_TOP_DROPS] = {{{"DROPPED AT", "where", NAME},
                       {"REASON", "reason", NAME},
                       {"DROP/s", "dropped_per_s", RATE},
                       {"TOTAL", "count", TOTAL},
                       {"MEANING", "meaning", SENTENCE}},
                      {{"dropped_per_s"}, {"dropped_per_s"}, {"dropped_per_s"}},
                      "no drops"},
    [ZF_TOP_PORTS] = {{{"PORT", "name", NAME},
                       {"DRIVER", "driver", NAME},
                       {"LINK", "state", NAME},
                       {"RXframe/s", "rx_frames_per_s", RATE},
                       {"TXframe/s", "tx_frames_per_s", RATE},
                       {"DROP/s", "dropped_per_s", RATE}},
                      {{"rx_frames_per_s", "tx_frames_per_s"},
                       {"rx_frames_per_s", "tx_frames_per_s"},
                       {"dropped_per_s"}},
                      "no ports"},
};

static double number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

/* Choosing rows */

struct ranked {
    json_t *row;
    double weight;
    const char *name;
    size_t place;
};

static double weight_of(const struct pane *pane, enum zf_top_order order, const json_t *row)
{
    if (order == ZF_TOP_BY_NAME)
        return 0;
    return number(row, pane->weights[order][0]) + number(row, pane->weights[order][1]);
}

/* Among the idle, links that are down come first, and so do reasons that have dropped more. */
static int compare_rows(const void *one, const void *other, void *order)
{
    const struct ranked *a = one, *b = other;

    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    if (*(const enum zf_top_order *)order != ZF_TOP_BY_NAME) {
        double first = number(a->row, "count") + zf_row_says(a->row, "state", "down");
        double second = number(b->row, "count") + zf_row_says(b->row, "state", "down");

        if (first != second)
            return first < second ? 1 : -1;
    }

    int by_name = a->name ? strverscmp(a->name, b->name) : 0;
    return by_name ? by_name : (a->place > b->place) - (a->place < b->place);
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
static bool fits_filter(const struct pane *pane, const json_t *row, const char *filter)
{
    for (const struct column *column = pane->columns; column->key; column++) {
        const char *text = column->form == NAME ? zf_json_member(row, column->key) : NULL;

        if (text && has_in_any_case(text, filter))
            return true;
    }
    return pane->columns[0].form != NAME;
}

static json_t *select_rows(const struct pane *pane, const json_t *rows,
                           const struct zf_top_view *view)
{
    struct ranked *ranked = zf_alloc(json_array_size(rows) + 1, sizeof(*ranked));
    enum zf_top_order order = view->order;
    json_t *selected = json_array();
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (fits_filter(pane, row, view->filter))
            ranked[count++] = (struct ranked){row, weight_of(pane, order, row),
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
            select_rows(&panes[i], json_object_get(report, zf_top_pane_names[i]), view));
    return selected;
}

/* Text */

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

static char *cell_text(const struct column *column, const json_t *row)
{
    static const char bar[BAR_CELLS + 1] = "||||||||||||||||||||";
    const char *text = zf_json_member(row, column->key);
    double value = number(row, column->key);

    if (!row)
        return zf_strdup(column->heading);
    if (column->form == RATE)
        return zf_strdup(rate_text(value).text);
    if (column->form == TOTAL)
        return zf_format("%.0f", value);
    if (column->form == BAR)
        return zf_format("[%-*.*s] %5.1f%%", BAR_CELLS, (int)(value * BAR_CELLS / 100 + 0.5), bar,
                         value);
    return zf_strdup(text ? text : "-");
}

/*
 * Writes as much of `text` as fits `room` cells, unless `out` is NULL, and returns the cells that
 * this takes. What the locale cannot print becomes '?'.
 */
static unsigned put_cells(FILE *out, const char *text, unsigned room)
{
    unsigned used = 0;

    for (size_t left = strlen(text); left;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        int cells = length > left ? -1 : wcwidth(character);

        length = length > left ? 1 : length;
        if (used + abs(cells) > room)
            break;
        if (out)
            fwrite(cells < 0 ? "?" : text, 1, cells < 0 ? 1 : length, out);
        used += abs(cells);
        text += length;
        left -= length;
    }
    return used;
}

static unsigned cells_of(const char *text)
{
    return put_cells(NULL, text, ZF_TOP_UNLIMITED);
}

/* Names that are cut lose their middle, since both ends tell them apart. */
static void put_name(FILE *out, const char *name, unsigned width)
{
    if (cells_of(name) <= width) {
        fprintf(out, "%*s", (int)(width - put_cells(out, name, width)), "");
        return;
    }

    unsigned room = width - put_cells(out, name, (width - 1) / 2) - 1;
    while (cells_of(name) > room || (*name & 0xc0) == 0x80)
        name++;
    fputc('~', out);
    fprintf(out, "%*s", (int)(room - put_cells(out, name, room)), "");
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

    put_cells(out, text, layout->view->width);
    fclose(out);
    free(text);
    while (size && fitted[size - 1] == ' ')
        fitted[--size] = '\0';
    if (layout->page.count < layout->view->height)
        *ZF_APPEND(layout->page.lines, layout->page.count) = (struct zf_top_line){fitted, style};
    else
        free(fitted);
}

/* Tables */

/* Rates have a width of their own, so that columns stand still. The widest names give way. */
static void measure(const struct pane *pane, const json_t *rows, unsigned room, unsigned *widths)
{
    enum {
        RATE_CELLS = 5,
        NAME_CELLS = 9
    };
    unsigned total = 0, count = 0;

    for (const struct column *column = pane->columns; column->key; column++, count++) {
        unsigned width = ZF_MAX(cells_of(column->heading), column->form == RATE ? RATE_CELLS : 0U);

        for (size_t i = 0;
             column->form != RATE && column->form != SENTENCE && i < json_array_size(rows); i++) {
            char *text = cell_text(column, json_array_get(rows, i));
            unsigned cells = cells_of(text);

            width = ZF_MAX(width, cells);
            free(text);
        }
        widths[count] = width;
        total += width + (count ? GAP : 0);
    }
    for (; total > room; total--) {
        unsigned widest = 0;

        for (unsigned i = 0; i < count; i++)
            if (pane->columns[i].form == NAME && widths[i] > widths[widest])
                widest = i;
        if (pane->columns[widest].form != NAME || widths[widest] <= NAME_CELLS)
            break;
        widths[widest]--;
    }
}

/* With a NULL `row`, the headings. A number that does not fit is left out, never cut. */
static char *row_text(const struct pane *pane, const json_t *row, const unsigned *widths,
                      unsigned room)
{
    char *line = NULL;
    size_t size = 0;
    FILE *out = zf_or_exit(open_memstream(&line, &size));
    unsigned used = 0;

    for (unsigned i = 0; pane->columns[i].key && used + widths[i] <= room; i++) {
        const struct column *column = &pane->columns[i];
        char *text = cell_text(column, row);

        if (column->form == RATE || column->form == TOTAL)
            fprintf(out, "%*s", (int)widths[i], text);
        else if (column->form == SENTENCE)
            fputs(text, out);
        else
            put_name(out, text, widths[i]);
        fprintf(out, "%*s", GAP, "");
        used += widths[i] + GAP;
        free(text);
    }
    fclose(out);
    return line;
}

static enum zf_top_style style_of(const struct pane *pane, const json_t *row)
{
    if (number(row, "dropped_per_s") > 0 || zf_row_says(row, "state", "down"))
        return ZF_TOP_ALARM;
    return weight_of(pane, ZF_TOP_BY_PACKETS, row) > 0 ? ZF_TOP_PLAIN : ZF_TOP_IDLE;
}

/* `height` is the number of lines below its headings. */
static void add_pane(struct layout *layout, enum zf_top_pane index, const json_t *rows,
                     size_t first, size_t height)
{
    const struct pane *pane = &panes[index];
    unsigned widths[COLUMNS_MAX] = {0}, room = layout->view->width;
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
    bool whole = number(components, "up") == number(components, "known") &&
                 number(links, "up") == number(links, "known");
    double packets = number(totals, "received_per_s") + number(totals, "originated_per_s");

    add_line(layout, ZF_TOP_TITLE,
             zf_format("fabric %s%s%s, %s%s", zf_json_member(report, "fabric"),
                       node ? ", node " : "", node ? node : "",
                       manager ? "manager " : "no active manager", manager ? manager : ""));
    add_line(layout, whole ? ZF_TOP_PLAIN : ZF_TOP_ALARM,
             zf_format("%.0f of %.0f components up, %.0f of %.0f links up",
                       number(components, "up"), number(components, "known"), number(links, "up"),
                       number(links, "known")));
    if (json_is_object(totals))
        add_line(layout, number(totals, "dropped_per_s") > 0 ? ZF_TOP_ALARM : ZF_TOP_PLAIN,
                 zf_format("each second: %s packets, %s dropped, %s retransmitted, %s ECN marks",
                           rate_text(packets).text, rate_text(number(totals, "dropped_per_s")).text,
                           rate_text(number(totals, "retransmitted_per_s")).text,
                           rate_text(number(totals, "ecn_marks_per_s")).text));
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
