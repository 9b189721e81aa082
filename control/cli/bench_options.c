/* The options that both bench commands take. */
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "control/cli/bench.h"
#include "control/cli/parse.h"
#include "dataplane/engine/engine.h"

#define TIME_MAX (3600 * ZF_SECOND)

static volatile sig_atomic_t interrupted;

bool zf_option_list(const struct zf_invocation *invocation, const char *name,
                    bool (*add)(void *context, const char *item, struct zf_error *error),
                    void *context, struct zf_error *error)
{
    const char *list = zf_option_value(invocation, name);

    if (!list)
        return true;

    char *copy = zf_strdup(list);
    bool parsed = true;
    for (char *rest = copy; parsed && rest;)
        parsed = add(context, strsep(&rest, ","), error);
    free(copy);
    if (!parsed)
        zf_error_prefix(error, "--%s", name);
    return parsed;
}

bool zf_option_time(const struct zf_invocation *invocation, const char *name, uint64_t least,
                    uint64_t *time, struct zf_error *error)
{
    const char *text = zf_option_value(invocation, name);

    return !text || (zf_parse_seconds(text, time, error) && *time >= least && *time <= TIME_MAX) ||
           zf_fail(error, "--%s must be from %s to 60min, as in 200ms or 5s, not '%s'", name,
                   zf_duration_text(least).text, text);
}

static bool add_size(struct zf_sizes *sizes, uint64_t size, struct zf_error *error)
{
    if (sizes->count == ZF_SIZES_MAX)
        return zf_fail(error, "give at most %d sizes", ZF_SIZES_MAX);
    sizes->values[sizes->count++] = size;
    return true;
}

static bool parse_sweep(const char *text, uint64_t *first, uint64_t *last, uint64_t *step,
                        struct zf_error *error)
{
    char *copy = zf_strdup(text);
    char *rest = copy;
    bool parsed = zf_parse_size(strsep(&rest, "-"), first, error) &&
                  zf_parse_size(strsep(&rest, ":"), last, error) && rest &&
                  zf_parse_size(rest, step, error);

    free(copy);
    return (parsed && *step && *first <= *last) ||
           zf_fail(error, "'%.60s' is not a sweep upward in steps, such as 64-1518:128", text);
}

bool zf_sizes_add(struct zf_sizes *sizes, const char *text, struct zf_error *error)
{
    uint64_t size = 0;
    uint64_t last = 0;
    uint64_t step = 0;

    if (!text[0] || !strchr(text + 1, '-'))
        return zf_parse_size(text, &size, error) && add_size(sizes, size, error);
    if (!parse_sweep(text, &size, &last, &step, error))
        return false;
    for (; size < last; size += ZF_MIN(step, last - size)) {
        if (!add_size(sizes, size, error))
            return false;
    }
    return add_size(sizes, last, error);
}

bool zf_bench_read_options(const struct zf_invocation *invocation, struct zf_bench_options *options,
                           struct zf_error *error)
{
    uint64_t workers = 0;
    uint64_t flows = 1;

    *options = (struct zf_bench_options){.seed = 1,
                                         .eal = {(int)invocation->rest_count, invocation->rest}};
    if (!zf_option_number(invocation, "seed", 0, INT64_MAX, &options->seed, error) ||
        !zf_option_number(invocation, "workers", 1, ZF_WORKERS_MAX, &workers, error) ||
        !zf_option_number(invocation, "flows", 1, ZF_CID_COUNT, &flows, error))
        return false;
    options->workers = workers;
    options->more_flows = flows - 1;
    zf_log_set_level(zf_option_value(invocation, "verbose") ? ZF_LOG_DEBUG : ZF_LOG_WARNING);
    return zf_bench_check_outputs(invocation, error);
}

static void on_signal(int number ZF_UNUSED)
{
    interrupted = true;
}

void zf_bench_catch_signals(void)
{
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};

    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
}

bool zf_bench_interrupted(void)
{
    return interrupted;
}
