/* What a valid file probably does not mean. Refusing it would stop labs that run it as it is. */
#pragma once

#include "control/topology/document.h"

enum {
    ZF_WARNINGS_KEPT = 10
};

/* Zeroed memory has none. */
struct zf_warnings {
    struct {
        struct zf_position at;
        char text[320];
    } items[ZF_WARNINGS_KEPT];
    uint32_t count;
    bool has_more;
};

struct zf_topology;

/* A place gets one warning, however many aliases lead to it. */
void zf_warn(struct zf_warnings *warnings, struct zf_position at, const char *format, ...)
    ZF_PRINTF(3);

/* Calls `say` with each line, "FILE:LINE:COLUMN: warning: cause". */
void zf_topology_say_warnings(const struct zf_topology *topology, const char *display_name,
                              void (*say)(const char *format, ...));
