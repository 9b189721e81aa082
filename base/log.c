#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/printable.h"

enum {
    LINES_PER_SECOND = 10
};

static enum zf_log_level threshold = ZF_LOG_INFO;

void zf_log_set_level(enum zf_log_level level)
{
    threshold = level;
}

void zf_log(enum zf_log_level level, const char *format, ...)
{
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    char line[1024];
    va_list arguments;

    if (level > threshold)
        return;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    zf_make_printable(line, "\t\n");
    fprintf(stderr, "zfab: %s%s\n", labels[level], line);
}

bool zf_log_allowed(struct zf_log_limit *limit, uint64_t now)
{
    if (now >= limit->window_end) {
        if (limit->skipped)
            zf_log(ZF_LOG_WARNING, "%u lines like the next were left out", limit->skipped);
        *limit = (struct zf_log_limit){.window_end = now + ZF_SECOND};
    }
    if (limit->logged == LINES_PER_SECOND) {
        limit->skipped++;
        return false;
    }
    limit->logged++;
    return true;
}
