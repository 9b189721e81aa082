/* What a reset leaves as it is: the SWMgmt bits, and a directory of regions that has `Keep` set. */
#pragma once

#include "control/space/private.h"

struct zf_sticky {
    uint8_t bits;
    uint8_t *iface_bits;
    bool keeps;
    uint32_t region_count;
    uint8_t *regions;
};

struct zf_sticky zf_sticky_save(const struct zf_space *space);

/* Also frees what was saved. */
void zf_sticky_restore(struct zf_space *space, const struct zf_sticky *sticky);
