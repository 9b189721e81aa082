/* `zfab top`. */
#include "control/cli/top.h"

#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/sleep.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"

#define INTERVAL_MIN (50 * ZF_MILLISECOND)
#define FIRST_SCREEN (200 * ZF_MILLISECOND)

enum {
    REST_FACTOR = 4 /* so that the node spends a fifth of its time at most on answering */
};

struct top {
    struct zf_top_view view;
    uint64_t interval;
    uint64_t count;
    bool json;
    bool plain;
    struct zf_top_screen *screen; /* NULL when it prints */
    uint64_t due;                 /* of the next sample */
};

static bool parse_word(const struct zf_invocation *invocation, const char *option,
                       const char *const *words, unsigned count, unsigned *index,
                       struct zf_error *error)
{
    const char *word = zf_option_value(invocation, option);

    for (*index = 0; word && *index < count; ++*index)
        if (strcmp(words[*index], word) == 0)
            return true;
    return !word || zf_fail(error, "--%s cannot be '%s'; see 'zfab top --help'", option, word);
}

static bool parse_options(const struct zf_invocation *invocation, struct top *top,
                          struct zf_error *error)
{
    const char *filter = zf_option_value(invocation, "filter");
    unsigned order, pane;

    if (!zf_option_seconds(invocation, "interval", &top->interval, error) ||
        !zf_option_number(invocation, "count", 1, UINT32_MAX, &top->count, error) ||
        !parse_word(invocation, "sort", zf_top_order_names, ZF_TOP_ORDERS, &order, error) ||
        !parse_word(invocation, "table", zf_top_pane_names, ZF_TOP_PANES, &pane, error))
        return false;
    if (top->interval < INTERVAL_MIN)
        return zf_fail(error, "--interval must be at least 0.05 seconds");
    if (filter && strlen(filter) >= sizeof(top->view.filter))
        return zf_fail(error, "--filter is longer than any name");
    top->view =
        (struct zf_top_view){pane, order, .width = ZF_TOP_UNLIMITED, .height = ZF_TOP_UNLIMITED};
    snprintf(top->view.filter, sizeof(top->view.filter), "%s", filter ? filter : "");
    top->json = zf_option_value(invocation, "json");
    top->plain = top->json || zf_option_value(invocation, "count") || !isatty(STDIN_FILENO) ||
                 !isatty(STDOUT_FILENO);
    return true;
}

static void print_report(struct top *top, const json_t *report, bool is_first)
{
    if (top->json) {
        json_t *selected = zf_top_select(report, &top->view);

        json_dumpf(selected, stdout, JSON_REAL_PRECISION(15));
        putchar('\n');
        json_decref(selected);
        return;
    }

    struct zf_top_page page = zf_top_page(report, &top->view);
    if (!is_first)
        putchar('\n');
    for (unsigned i = 0; i < page.count; i++)
        puts(page.lines[i].text);
    zf_top_page_release(&page);
}

static json_t *take_sample(struct zf_client *client, struct top *top, uint64_t interval,
                           struct zf_error *error)
{
    uint64_t start = zf_now();
    json_t *sample = zf_top_sample(client, error);
    uint64_t end = zf_now();

    top->due = ZF_MAX(start + interval, end + REST_FACTOR * (end - start));
    return sample;
}

static bool report_rates(struct zf_client *client, struct top *top, struct zf_error *error)
{
    uint64_t first = top->screen ? ZF_MIN(top->interval, FIRST_SCREEN) : top->interval;
    json_t *before = take_sample(client, top, first, error);
    bool failed = !before, goes_on = true;

    for (uint64_t done = 0; !failed && goes_on && done < top->count; done++) {
        zf_sleep_until(top->due);

        json_t *after = take_sample(client, top, top->interval, error);
        json_t *report = after ? zf_top_report(before, after) : NULL;

        if (report && top->screen)
            goes_on = zf_top_screen_show(top->screen, report, top->due);
        else if (report)
            print_report(top, report, done == 0);
        failed = !after || (!top->screen && !zf_output_flush(error));
        json_decref(report);
        json_decref(before);
        before = after;
    }
    json_decref(before);
    return !failed;
}

static bool watch_node(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                       void *context, struct zf_error *error)
{
    struct top *top = context;

    /* Only a screen must keep to what the user's locale can show. */
    setlocale(LC_CTYPE, "");
    top->screen = top->plain ? NULL : zf_top_screen_open(&top->view);
    if (!top->screen)
        setlocale(LC_CTYPE, "C.UTF-8");

    bool watched = report_rates(client, top, error);
    if (top->screen)
        zf_top_screen_close(top->screen);
    return watched;
}

static enum zf_exit run_top(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct top top = {.interval = ZF_SECOND, .count = UINT64_MAX};

    if (!parse_options(invocation, &top, error))
        return ZF_EXIT_USAGE;
    return zf_with_node(invocation, watch_node, &top, error);
}

const struct zf_command zf_top_command = {
    .name = "top",
    .summary = "Show live rates, drops and worker load",
    .description =
        "Keys: 1 to 5 or Tab choose a table, arrows scroll it, s sorts, / filters, p pauses\n"
        "and q quits. With --count or --json, or off a terminal, it prints each report in\n"
        "full instead.",
    .examples = "zfab top\n"
                "zfab top --filter sw0 --sort drops\n"
                "zfab top --count 1 --interval 10 --json",
    .options =
        (const struct zf_option[]){
            {"interval", "SECONDS", "The time between reports (default: 1)"},
            {"count", "N", "Print N reports, and exit"},
            {"sort", "packets|bits|drops|name", "The order of rows (default: packets)"},
            {"filter", "TEXT", "Only the rows that have TEXT in a name, a state or a reason"},
            {"table", "all|workers|interfaces|drops|ports", "Which to show (default: all)"},
            {"json", NULL, "Print each report as a line of JSON"},
            {NULL},
        },
    .run = run_top,
};
