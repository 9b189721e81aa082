/* zf_region_copy() for the command line, which shows how far it has got. */
#pragma once

#include "include/zfab.h"

struct zf_copy_job {
    struct zf_region *to;
    struct zf_region *from;
    uint64_t to_offset;
    uint64_t from_offset;
    uint64_t size;
    unsigned flags;
    void (*progress)(void *context, uint64_t done); /* may be NULL */
    void *progress_context;
};

/* `*done` leading bytes are known to have been copied, even if it fails. */
int zf_copy_reporting(const struct zf_copy_job *job, uint64_t *done);
