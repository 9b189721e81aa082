/*
 * A stand-in for a node: the real socket server, on a thread, in front of a scripted bridge that
 * completes each batch of operations in reverse order.
 */
#pragma once

#include "base/host_queue.h"
#include "include/zfab.h"

#define STAND_IN_MEDIA (12 * ZF_MIB)

struct stand_in {
    const char *socket;
    struct zf_host *host;
    struct zf_region *region; /* "scratch", which is all of the media */
    uint8_t *media;
    uint64_t refuse_from; /* the first address that is refused */
    uint64_t reset_from;  /* the first address that a new incarnation answers */
    _Atomic unsigned detached;
};

/*
 * Beside what the library needs, its calls are "echo", and "later", which answers after 20 ms. One
 * at a time.
 */
struct stand_in *stand_in_start(void);

/* Also opens `host` and `region`. */
struct stand_in *stand_in_open(void);

void stand_in_stop(void);
