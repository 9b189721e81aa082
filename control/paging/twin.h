/*
 * A page as it was before the first store to it. Comparing the two tells which bytes to write back,
 * so hosts that store to different bytes of one page do not undo each other's work.
 */
#pragma once

#include "control/paging/backing.h"

struct zf_twin {
    uint8_t bytes[ZF_PAGE_BYTES];
    /*
     * A bit for each byte that has ever been seen to differ. A write that failed may have landed,
     * so such a byte is due even after the program has put its old value back.
     */
    uint64_t changed[ZF_PAGE_BYTES / 64];
};

/* The bytes of a page from `start` up to `end`. */
struct zf_run {
    uint32_t start;
    uint32_t end;
};

/* NULL if memory is short. Release with free(). */
struct zf_twin *zf_twin_create(const uint8_t *page);

/* Adds the bytes in which `page` differs to those that have changed. */
void zf_twin_compare(struct zf_twin *twin, const uint8_t *page);

/* The first run of changed bytes inside `within`. It is empty if there is none. */
struct zf_run zf_twin_first_run(const struct zf_twin *twin, struct zf_run within);

/* From the first changed byte inside `within` to the last. */
struct zf_run zf_twin_span(const struct zf_twin *twin, struct zf_run within);
