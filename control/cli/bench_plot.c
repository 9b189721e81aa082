#include "control/cli/bench_plot.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/compare.h"
#include "control/cli/bench.h"

/* In pixels. A chart's own origin is the left end of its x axis. */
enum {
    WIDTH = 880,
    MARGIN = 24,
    LEFT = 76,
    PLOT_WIDTH = 660,
    PLOT_HEIGHT = 200,
    HEAD_HEIGHT = 84,
    ABOVE_PLOT = 64,
    CHART_HEIGHT = ABOVE_PLOT + PLOT_HEIGHT + 56,
    FOOT_HEIGHT = 28,
    LINE_HEIGHT = 18,
    SMALL_LINE_HEIGHT = 13,
    CHARACTER_WIDTH = 7,
    BAR_MAX = 52,
    UPRIGHT_WIDTH = 10, /* of small text on its side */
    WHISKER_ARM = 3,
};

enum {
    COLOURS = 8,
    TICKS = 5,
    LEGEND_MAX = PLOT_HEIGHT / LINE_HEIGHT + 2,
    TITLE_FITS = 76, /* characters at full size */
};

/* It paints its own background, so it is readable whatever page it lies on. */
static const char style[] =
    "<style>\n"
    "text{font:12px sans-serif;fill:#1f2328}.h{font-size:14px;font-weight:bold}\n"
    ".dim{fill:#59636e}.small{font-size:10px}.mid{text-anchor:middle}.end{text-anchor:end}\n"
    ".page{fill:#fff}.grid{stroke:#d8dee4}.ink{stroke:#1f2328;fill:none}.faint{fill-opacity:.4}\n"
    "polyline{fill:none!important;stroke-width:2}\n"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.dim{fill:#9da7b1}.page{fill:#0d1117}\n"
    ".grid{stroke:#30363d}.ink{stroke:#e6edf3}}\n"
    "</style>\n";

/* Middle tones, which stand out from white and from black. */
static const char *const colours[COLOURS] = {"#2f81d6", "#e07b00", "#1a9e77", "#c95fa5",
                                             "#8f7ae5", "#d9534f", "#9a9a1e", "#7d8b99"};

/* Distinct names, in the order first seen. */
struct names {
    const char **items;
    size_t count;
};

struct axis {
    double step, top, bottom;
};

static size_t place_of(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], name) == 0)
            return i;
    }
    *ZF_APPEND(names->items, names->count) = name;
    return names->count - 1;
}

static const char *colour_of(const struct zf_chart *chart, const struct names *series, size_t index)
{
    for (size_t i = 0; i < json_array_size(chart->palette); i++) {
        if (strcmp(json_string_value(json_array_get(chart->palette, i)), series->items[index]) == 0)
            return colours[i % COLOURS];
    }
    return colours[index % COLOURS];
}

struct zf_point *zf_chart_add(struct zf_chart *chart, const char *series, const char *label,
                              double y)
{
    struct zf_point *point = ZF_APPEND(chart->points, chart->count);

    *point = (struct zf_point){series, .y = y};
    snprintf(point->label, sizeof(point->label), "%s", label);
    return point;
}

/* For text from a report, which is UTF-8 with no control characters. XML bars two more. */
static void print_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            fputc('?', out);
            text += 2;
        } else if (strchr("<>&\"'", *text)) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc(*text, out);
        }
    }
}

static void print_text(FILE *out, double x, double y, const char *classes, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, classes);
    print_escaped(out, text);
    fputs("</text>\n", out);
}

static struct zf_text number_text(double value)
{
    struct zf_text text;

    snprintf(text.text, sizeof(text.text), fabs(value) >= 100 ? "%.0f" : "%.3g", value);
    return text;
}

/* Through 0, in steps of 1, 2 or 5 times a power of ten. */
static struct axis axis_for(double least, double most)
{
    most = most > least ? most : 1;

    double rough = (most - least) / TICKS;
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);

    return (struct axis){step, step * ceil(most / step - 1e-9), step * floor(least / step + 1e-9)};
}

static double height_of(struct axis y, double value)
{
    return (value - y.bottom) / (y.top - y.bottom) * PLOT_HEIGHT;
}

static void print_whisker(FILE *out, const struct zf_point *point, double x, struct axis y)
{
    if (point->low < point->high)
        fprintf(out, "<path class=\"ink\" d=\"M%.1f %.1fh%dM%.1f %.1fV%.1fm-%d 0h%d\"/>\n",
                x - WHISKER_ARM, -height_of(y, point->low), 2 * WHISKER_ARM, x,
                -height_of(y, point->low), -height_of(y, point->high), WHISKER_ARM,
                2 * WHISKER_ARM);
}

/* Over its bar: level if there is room, else upright, else left to the bar's tooltip. */
static void print_value(FILE *out, const char *value, double x, double y, double bar)
{
    if ((double)strlen(value) * (CHARACTER_WIDTH - 1) <= bar)
        print_text(out, x, y, "mid small", value);
    else if (bar >= UPRIGHT_WIDTH)
        fprintf(out,
                "<text transform=\"translate(%.1f %.1f)rotate(-90)\" class=\"small\">%s</text>\n",
                x + 3, y, value);
}

static size_t longest_line(const char *label)
{
    size_t first = strcspn(label, "\n");

    return label[first] ? ZF_MAX(first, strlen(label + first + 1)) : first;
}

static void print_label(FILE *out, double x, const char *label)
{
    size_t length = strcspn(label, "\n");
    char *first = zf_format("%.*s", (int)length, label);

    print_text(out, x, LINE_HEIGHT, "mid", first);
    if (label[length])
        print_text(out, x, LINE_HEIGHT + SMALL_LINE_HEIGHT, "mid small", label + length + 1);
    free(first);
}

/* A bar has a tooltip, since a crowded axis leaves out labels and values. */
static void print_bar(FILE *out, const struct zf_point *point, double middle, double width,
                      const char *colour, struct axis y)
{
    struct zf_text value = number_text(point->y);
    double height = height_of(y, point->y);

    fprintf(out,
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\" "
            "class=\"%s\"><title>",
            middle - width * 0.46, -height, width * 0.92, height, colour,
            point->faint ? "faint" : "");
    print_escaped(out, point->label);
    fprintf(out, ": %s</title></rect>\n", value.text);
    print_whisker(out, point, middle + width * 0.46 - WHISKER_ARM, y);
    print_value(out, value.text, middle, -height - 4, width);
}

static void print_bars(FILE *out, const struct zf_chart *chart, struct names *series, struct axis y)
{
    struct names groups = {0};
    size_t longest = 0;

    for (size_t i = 0; i < chart->count; i++) {
        place_of(&groups, chart->points[i].label);
        longest = ZF_MAX(longest, longest_line(chart->points[i].label));
    }

    double slot = (double)PLOT_WIDTH / (double)groups.count;
    double bar = fmin(slot * 0.85 / (double)series->count, BAR_MAX);
    size_t every = (size_t)ceil((double)(longest + 1) * CHARACTER_WIDTH / slot);
    for (size_t i = 0; i < groups.count; i += every)
        print_label(out, slot * ((double)i + 0.5), groups.items[i]);
    for (const struct zf_point *at = chart->points; at < chart->points + chart->count; at++) {
        size_t index = place_of(series, at->series);
        double middle = slot * ((double)place_of(&groups, at->label) + 0.5) +
                        bar * ((double)index - (double)(series->count - 1) / 2);

        print_bar(out, at, middle, bar, colour_of(chart, series, index), y);
    }
    free(groups.items);
}

static int by_x(const void *a, const void *b)
{
    double left = ((const struct zf_point *)a)->x;
    double right = ((const struct zf_point *)b)->x;

    return ZF_COMPARE(left, right);
}

static void print_lines(FILE *out, const struct zf_chart *chart, struct names *series,
                        struct axis y)
{
    const struct zf_point *end = chart->points + chart->count;

    /* A later trial may have offered more than an earlier one, and a line must not turn back. */
    qsort(chart->points, chart->count, sizeof(*chart->points), by_x);

    struct axis x = axis_for(0, fmax(end[-1].x, chart->x_end));
    for (long tick = 0; tick <= lround(x.top / x.step); tick++)
        print_text(out, (double)tick * x.step / x.top * PLOT_WIDTH, LINE_HEIGHT, "mid",
                   number_text((double)tick * x.step).text);
    for (size_t i = 0; i < series->count; i++) {
        fprintf(out, "<polyline stroke=\"%s\"%s points=\"", colour_of(chart, series, i),
                chart->dense ? " style=\"stroke-width:1.2\" stroke-linejoin=\"round\"" : "");
        for (const struct zf_point *at = chart->points; at < end; at++) {
            if (place_of(series, at->series) == i)
                fprintf(out, "%.1f,%.1f ", at->x / x.top * PLOT_WIDTH, -height_of(y, at->y));
        }
        fputs("\"/>\n", out);
    }
    for (const struct zf_point *at = chart->points; at < end && !chart->dense; at++) {
        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\" fill=\"%s\" class=\"%s\"/>\n",
                at->x / x.top * PLOT_WIDTH, -height_of(y, at->y),
                colour_of(chart, series, place_of(series, at->series)), at->faint ? "faint" : "");
        print_whisker(out, at, at->x / x.top * PLOT_WIDTH, y);
    }
}

static void print_legend(FILE *out, const struct zf_chart *chart, const struct names *series)
{
    for (size_t i = 0; i < series->count && i <= LEGEND_MAX; i++) {
        int y = LINE_HEIGHT * (int)i - PLOT_HEIGHT;

        if (i < LEGEND_MAX)
            fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"10\" height=\"10\" fill=\"%s\"/>\n",
                    PLOT_WIDTH + 16, y, colour_of(chart, series, i));
        print_text(out, PLOT_WIDTH + 32, y + 9, "", i < LEGEND_MAX ? series->items[i] : "and more");
    }
}

static void print_chart(FILE *out, const struct zf_chart *chart, size_t top)
{
    struct names series = {0};
    double least = 0;
    double most = 0;

    for (const struct zf_point *at = chart->points; at < chart->points + chart->count; at++) {
        place_of(&series, at->series);
        least = fmin(least, at->y);
        most = fmax(most, fmax(at->y, at->high));
    }

    struct axis y = axis_for(least, most);
    fprintf(out, "<g transform=\"translate(%d %zu)\">\n", LEFT, top + ABOVE_PLOT + PLOT_HEIGHT);
    print_text(out, MARGIN - LEFT, -PLOT_HEIGHT - 38, "h", chart->title);
    for (long tick = lround(y.bottom / y.step); tick <= lround(y.top / y.step); tick++) {
        double value = (double)tick * y.step;

        fprintf(out, "<path class=\"grid\" d=\"M0 %.1fh%d\"/>\n", -height_of(y, value), PLOT_WIDTH);
        print_text(out, -8, 4 - height_of(y, value), "end dim", number_text(value).text);
    }
    (chart->lines ? print_lines : print_bars)(out, chart, &series, y);
    print_text(out, PLOT_WIDTH / 2.0, 2 * LINE_HEIGHT + SMALL_LINE_HEIGHT, "mid dim",
               chart->x_title);
    print_legend(out, chart, &series);
    fputs("</g>\n", out);
    free(series.items);
}

static void print_head(FILE *out, const struct zf_captions *captions)
{
    fprintf(out, "<text x=\"%d\" y=\"34\" class=\"h\" style=\"font-size:%.1fpx\">", MARGIN,
            18 * fmin(1, TITLE_FITS / (double)strlen(captions->title)));
    print_escaped(out, captions->title);
    fputs("</text>\n", out);
    print_text(out, MARGIN, 56, "dim", captions->lines[0]);
    print_text(out, MARGIN, 56 + LINE_HEIGHT, "dim", captions->lines[1]);
}

void zf_print_page(FILE *out, const struct zf_captions *captions, struct zf_chart *charts,
                   size_t count)
{
    size_t height = HEAD_HEIGHT + FOOT_HEIGHT;
    size_t top = HEAD_HEIGHT;

    for (size_t i = 0; i < count; i++)
        height += charts[i].count ? CHART_HEIGHT : 0;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" role=\"img\">\n<title>",
            WIDTH, height, WIDTH, height);
    print_escaped(out, captions->title);
    fprintf(out, "</title>\n%s<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n", style);
    print_head(out, captions);
    for (struct zf_chart *chart = charts; chart < charts + count; chart++) {
        if (!chart->count)
            continue;
        print_chart(out, chart, top);
        top += CHART_HEIGHT;
        free(chart->points);
    }
    print_text(out, MARGIN, (double)top + 12, "dim", captions->foot);
    fputs("</svg>\n", out);
}

static char *explain_marks(const struct zf_chart *charts, size_t count)
{
    bool faint = false;
    bool whiskers = false;

    for (const struct zf_chart *chart = charts; chart < charts + count; chart++) {
        for (size_t i = 0; i < chart->count; i++) {
            faint |= chart->points[i].faint;
            whiskers |= chart->points[i].low < chart->points[i].high;
        }
    }
    return zf_format("%s%s", faint ? "Faint: the generator was the limit. " : "",
                     whiskers ? "Whiskers: the least and the most of the repeats." : "");
}

void zf_print_charts(FILE *out, const json_t *report, const char *title, struct zf_chart *charts,
                     size_t count)
{
    char *machine = zf_format("zfab %s, DPDK %s, %s", zf_get_text(report, "zfab"),
                              zf_get_text(report, "dpdk"), zf_get_text(report, "cpu"));
    char *ports =
        zf_format("%s ports (%s), seed %" JSON_INTEGER_FORMAT "%s", zf_get_text(report, "driver"),
                  zf_get_text(report, "nic.tx.model"), json_integer_value(zf_get(report, "seed")),
                  json_is_true(zf_get(report, "interrupted")) ? ", interrupted" : "");
    char *marks = explain_marks(charts, count);

    title = zf_get(report, "title") ? zf_get_text(report, "title") : title;
    zf_print_page(out, &(struct zf_captions){title, {machine, ports}, marks}, charts, count);
    free(machine);
    free(ports);
    free(marks);
}
