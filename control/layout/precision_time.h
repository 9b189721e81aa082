/* What managers and components agree on about the Precision Time structure: see docs/time.md. */
#pragma once

#include "base/clock.h"
#include "control/layout/layout.h"

enum {
    /* Each of our components has this many, chained by NextPTPTR: one for each domain. */
    ZF_PT_STRUCTURES = 4,
    /* PTDIface and AltPTDIface after a reset: there is no such responder. */
    ZF_PT_NO_IFACE = 0xfff,
};

/* PTRT, the time between requests in nanoseconds: after a reset and while it is 0; the least. */
#define ZF_PT_DEFAULT_PERIOD (125 * ZF_MILLISECOND)
#define ZF_PT_LEAST_PERIOD ZF_MILLISECOND
