/* The parts of `zfab top`: samples become a report, a report lines, and lines a screen. */
#pragma once

#include "control/client/client.h"

/* top_report.c */

/* The node's counters and states now, or NULL. */
json_t *zf_top_sample(struct zf_client *client, struct zf_error *error);

/* The rates between two samples, as `zfab top --json` prints them. */
json_t *zf_top_report(const json_t *before, const json_t *after);

/* top_select.c and top_page.c */

enum zf_top_pane {
    ZF_TOP_OVERVIEW,
    ZF_TOP_WORKERS,
    ZF_TOP_INTERFACES,
    ZF_TOP_DROPS,
    ZF_TOP_PORTS,
    ZF_TOP_PANES
};

enum zf_top_order {
    ZF_TOP_BY_PACKETS,
    ZF_TOP_BY_BITS,
    ZF_TOP_BY_DROPS,
    ZF_TOP_BY_NAME,
    ZF_TOP_ORDERS
};

extern const char *const zf_top_pane_names[ZF_TOP_PANES];
extern const char *const zf_top_order_names[ZF_TOP_ORDERS];

#define ZF_TOP_UNLIMITED UINT32_MAX

struct zf_top_view {
    enum zf_top_pane pane;
    enum zf_top_order order;
    char filter[128];       /* that a row's names must hold */
    unsigned scroll;        /* rows of a single pane; zf_top_page() brings it into range */
    unsigned width, height; /* or ZF_TOP_UNLIMITED */
};

enum zf_top_style {
    ZF_TOP_PLAIN,
    ZF_TOP_TITLE,
    ZF_TOP_HEADING,
    ZF_TOP_IDLE,
    ZF_TOP_ALARM,
};

struct zf_top_page {
    struct zf_top_line {
        char *text; /* printable in the current locale, and no wider than the view */
        enum zf_top_style style;
    } * lines;
    unsigned count;
};

/* Sorts the report's rows as the view says, and leaves out those that its filter does not fit. */
json_t *zf_top_select(const json_t *report, const struct zf_top_view *view);

struct zf_top_page zf_top_page(const json_t *report, struct zf_top_view *view);
void zf_top_page_release(struct zf_top_page *page);

/* top_screen.c */

struct zf_top_screen;

/* Takes over the terminal, and keeps `view`. NULL if the terminal cannot move its cursor. */
struct zf_top_screen *zf_top_screen_open(struct zf_top_view *view);
void zf_top_screen_close(struct zf_top_screen *screen);

/*
 * Shows `report`, unless the user has paused, and obeys keys until `deadline`. False on quitting.
 */
bool zf_top_screen_show(struct zf_top_screen *screen, json_t *report, uint64_t deadline);
