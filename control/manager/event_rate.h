/*
 * Keeps a component that floods the manager with events from having it to itself. Each event has
 * its sender surveyed, and the manager neither routes to new components nor maps regions while it
 * surveys. An event that is passed over is not halted, so its sender repeats it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    ZF_EVENTS_MAX = 1000,        /* from one component in a second */
    ZF_UNBROKEN_EVENTS_MAX = 50, /* likewise, if each comes before the last one's survey is over */
    ZF_FLOOD_PAUSE_MS = 100,     /* between the surveys of one that passes either */
};

/* Zeroed memory is a valid start. */
struct zf_event_rate {
    uint64_t second_ends;
    uint64_t pause_ends;
    uint32_t count; /* in this second */
    bool had_break;
    bool flooding;
};

/* Counts an event, and says whether to act on it. `surveying` is whether its sender is already. */
bool zf_event_rate_admits(struct zf_event_rate *rate, bool surveying, uint64_t now);
