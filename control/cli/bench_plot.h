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

/* Only lines may go below 0. A chart with no points is left out. */
struct zf_chart {
    const char *title;
    const char *x_title;
    bool lines; /* or else groups of bars */
    struct zf_point *points;
    size_t count;
    bool dense;   /* its lines have too many points to mark each */
    double x_end; /* its x axis goes at least this far */
    /* An array of series, so that each has one colour in charts that lack some of them. Or NULL. */
    const json_t *palette;
};

/* What stands above and below the charts. */
struct zf_captions {
    const char *title;
    const char *lines[2];
    const char *foot;
};

/* `series` must outlive the chart. The point is valid until the next is added. */
struct zf_point *zf_chart_add(struct zf_chart *chart, const char *series, const char *label,
                              double y);

/* Frees their points. */
void zf_print_page(FILE *out, const struct zf_captions *captions, struct zf_chart *charts,
                   size_t count);

/* The same, headed with a bench's report: its title, or else `title`, and its setting. */
void zf_print_charts(FILE *out, const json_t *report, const char *title, struct zf_chart *charts,
                     size_t count);
