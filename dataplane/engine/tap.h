/* Copies of what crosses interfaces and ports, for a capture: the control thread's side. */
#pragma once

#include "base/tap_memory.h"
#include "dataplane/engine/engine.h"

enum {
    ZF_TAPS_MAX = 8
};

struct zf_tap_config {
    const uint32_t *ifaces; /* interfaces, and ports by zf_port_iface() */
    size_t iface_count;
    bool directions[ZF_DIRECTIONS];
    /* These two choose among packets. A port's frame is taken if any of its packets would be. */
    const uint16_t *cids; /* as source or destination; with none, any */
    size_t cid_count;
    uint32_t ocls;      /* a bit for each OpClass; 0 for any */
    size_t buffer_size; /* in all; rounded to suit the rings, and at least 64 KiB for each */
};

/* For reading. */
struct zf_tap {
    int memory_fd;
    struct zf_tap_header *memory;
    size_t memory_size;
};

/* Once a grace period has passed, every worker records to it, until it or the engine ends. */
struct zf_tap *zf_tap_open(struct zf_engine *engine, const struct zf_tap_config *config,
                           struct zf_error *error);

/* Frees `tap`. Once a grace period has passed, other mappings of its memory get nothing more. */
void zf_tap_close(struct zf_engine *engine, struct zf_tap *tap);
