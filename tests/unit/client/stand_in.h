/*
 * A stand-in for a node: the real socket server, on a thread, in front of a scripted bridge that
 * completes each batch of operations in reverse order.
 */
#pragma once

#include "base/host_queue.h"
#include "control/client/region.h"

#define STAND_IN_MEDIA (12 * ZF_MIB)

struct stand_in {
    const char *socket;
    struct zf_region_listing region;
    uint8_t *media;
    uint64_t refuse_from; /* the first address that is refused */
    uint64_t reset_from;  /* the first address that a new incarnation answers */
    _Atomic unsigned detached;
};

/* Its calls are "attach", "echo", and "later", which answers after 20 ms. One at a time. */
struct stand_in *stand_in_start(void);
void stand_in_stop(void);
