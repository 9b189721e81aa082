/* Where a pager's bytes live: a region in the library, and plain memory in the tests. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "include/zfab.h"

enum {
    ZF_PAGE_BYTES = 4096,
    ZF_MAX_EXTENTS = 128, /* in one call */
};

/* Bytes of one page. */
struct zf_extent {
    uint64_t offset; /* in the backing */
    uint8_t *bytes;
    uint32_t size;
    bool done; /* set by the backing */
};

/*
 * Each call returns 0, or an enum zf_code with `error` set if any extent is not done.
 * They are made on the pager's thread, and must end in bounded time.
 */
struct zf_pager_backing {
    int (*read)(void *context, struct zf_extent *extents, size_t count, struct zf_error *error);
    int (*write)(void *context, struct zf_extent *extents, size_t count, struct zf_error *error);
    int (*persist)(void *context, struct zf_error *error);
    void *context;
};
