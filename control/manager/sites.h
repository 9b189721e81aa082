/* Where regions lie in a memory's media. The same regions get the same sites on every run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define ZF_MEDIA_UNIT (4 * ZF_KIB)

/* A region's share of the media. */
struct zf_site {
    uint64_t offset;
    uint64_t size;
    bool chosen;
    uint64_t room; /* not 0 if it was chosen, but has grown into the next: the bytes before that */
};

/* Gives each site that is not chosen, or has outgrown its room, the lowest offset that is free. */
void zf_sites_choose(struct zf_site *sites, size_t count);
