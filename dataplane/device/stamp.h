/* When a packet left or arrived, and who says so. */
#pragma once

#include "base/clock.h"

/* How long a port waits for the stamp of a frame that it has sent. */
#define ZF_STAMP_PATIENCE (10 * ZF_MILLISECOND)

/* From worst to best. */
enum zf_stamp_kind {
    ZF_STAMP_NONE,
    ZF_STAMP_SOFTWARE,
    ZF_STAMP_KERNEL,
    ZF_STAMP_HARDWARE,
};

struct zf_stamp {
    /* Whoever took it, on the clock of zf_now(); or on a test's own, if no worker threads run. */
    uint64_t time;
    enum zf_stamp_kind kind;
};

static inline const char *zf_stamp_kind_name(enum zf_stamp_kind kind)
{
    static const char *const names[] = {"none", "software", "kernel", "hardware"};

    return names[kind];
}
