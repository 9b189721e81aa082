/* Charts, one under another, as an SVG that needs no other file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct zf_point {
    const char *series;
    char label[112]; /* of its group of bars; it may have a second line */
    double x;        /* on a line */
    double y;
    double low, high; /* a whisker, if they differ */
    bool faint;       /* the generator was the limit */
};

/* All of its values are 0 or more. One with no points is left out. */
struct zf_chart {
    const char *title;
    const char *x_title;
    bool lines; /* or else groups of bars */
    struct zf_point *points;
    size_t count;
};

/* `series` must outlive the chart. The point is valid until the next is added. */
struct zf_point *zf_chart_add(struct zf_chart *chart, const char *series, const char *label,
                              double y);

/* Heads them with the report's title, or else `title`, and its setting. Frees their points. */
void zf_print_charts(FILE *out, const json_t *report, const char *title, struct zf_chart *charts,
                     size_t count);
