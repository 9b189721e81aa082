/* The file behind a logical unit: its bytes and nothing else. Every call here may block. */
#pragma once

#include "control/topology/topology.h"

struct zf_backing {
    int fd; /* -1 while it is closed */
    char *path;
    uint64_t size;
    bool read_only;
    struct zf_backing_common *common; /* to all that share its lock */
};

/* Locks it. It changes no byte of a file that has any. Close `backing` whatever the outcome. */
bool zf_backing_open(struct zf_backing *backing, const char *path,
                     const struct zf_logical_unit_spec *spec, struct zf_error *error);

/* Whether zf_backing_open() would make the file, or give it its size. */
bool zf_backing_would_be_made(const char *path, const struct zf_logical_unit_spec *spec);

/* The same as opening, for a unit that has `former` so far, whose lock it shares. */
bool zf_backing_share(struct zf_backing *backing, const struct zf_backing *former, const char *path,
                      const struct zf_logical_unit_spec *spec, struct zf_error *error);

/* Others may open the file from now on, unless it is shared. A sync may still be under way. */
void zf_backing_unlock(struct zf_backing *backing);
void zf_backing_close(struct zf_backing *backing);

/* These return 0 or an errno, which is ESTALE if someone has removed or shortened the file. */
int zf_backing_read(const struct zf_backing *backing, uint64_t offset, uint8_t *bytes, size_t size);
int zf_backing_write(const struct zf_backing *backing, uint64_t offset, const uint8_t *bytes,
                     size_t size);

/* The kernel reports lost writes only once, so after one failure every later call fails too. */
int zf_backing_sync(struct zf_backing *backing);
