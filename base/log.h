/* The node's log, on standard error. Workers never call it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum zf_log_level {
    ZF_LOG_ERROR,
    ZF_LOG_WARNING,
    ZF_LOG_INFO,
    ZF_LOG_DEBUG,
};

/* Lines less urgent than `level` are left out. The default is ZF_LOG_INFO. */
void zf_log_set_level(enum zf_log_level level);

void zf_log(enum zf_log_level level, const char *format, ...) ZF_PRINTF(2);

/* Bounds a line that traffic can trigger. Zeroed memory is a valid start. */
struct zf_log_limit {
    uint64_t window_end;
    unsigned logged;
    unsigned skipped;
};

/* True for the first ten calls in each second. Later, it logs how many it refused. */
bool zf_log_allowed(struct zf_log_limit *limit, uint64_t now);
