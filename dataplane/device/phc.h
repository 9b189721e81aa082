/* A PTP hardware clock, as a grandmaster's source or behind a port's stamps. It is only read. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct zf_phc;

/* The device's clock and the host's, at one instant. */
struct zf_phc_reading {
    uint64_t host;        /* as zf_now() */
    uint64_t time;        /* on the device's own scale, which is TAI under ptp4l */
    uint64_t uncertainty; /* how far apart the two may have been read; 0 if hardware latched both */
};

/* `name` is a path such as /dev/ptp0, or nic:eth0 for the clock of that interface. */
struct zf_phc *zf_phc_open(const char *name, struct zf_error *error);

/* `phc` may be NULL. */
void zf_phc_close(struct zf_phc *phc);

/* Takes a few microseconds. A failure need not last. */
bool zf_phc_read(const struct zf_phc *phc, struct zf_phc_reading *reading, struct zf_error *error);

/* What to add to TAI to get UTC, in nanoseconds: by the kernel if it was told, or else -37 s. */
int64_t zf_tai_to_utc(void);
