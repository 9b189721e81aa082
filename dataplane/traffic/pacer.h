/* Says how many frames are due for a steady or a rising load. It is handed the time. */
#pragma once

#include <stdint.h>

/* After a stall, no more than this many frames are made up for. The rest are never sent. */
enum {
    ZF_PACER_BURST = 64
};

struct zf_pacer {
    uint64_t rate; /* frames a second */
    uint64_t start;
    uint64_t ramp;  /* for so long the load rises evenly from nothing to `rate`; may be 0 */
    uint64_t spent; /* frames that were sent, or given up; starts as 0 */
};

/* The frames to send at `now`, which never goes back. */
unsigned zf_pacer_due(struct zf_pacer *pacer, uint64_t now);

static inline void zf_pacer_note_sent(struct zf_pacer *pacer, unsigned frames)
{
    pacer->spent += frames;
}
