/* ZF_HOST_CACHE: what a program asks of its bridge's cache of P2P-Coherency lines. */
#pragma once

/* The submission's `argument`. Its `size` counts bytes in the fabric, and it has no data. */
enum zf_host_cache_action {
    ZF_HOST_CACHE_SHARE,
    ZF_HOST_CACHE_OWN,
    ZF_HOST_CACHE_WRITE_BACK,
    ZF_HOST_CACHE_RELEASE,
    ZF_HOST_CACHE_STATE, /* of the line at `address` */
    ZF_HOST_CACHE_COUNT, /* `operands[0]` says which */
    ZF_HOST_CACHE_ACTIONS
};

/* These two are numbered as in zfab.h. */

enum zf_host_line_state {
    ZF_HOST_LINE_ABSENT,
    ZF_HOST_LINE_SHARED,
    ZF_HOST_LINE_EXCLUSIVE,
    ZF_HOST_LINE_MODIFIED,
};

enum zf_host_cache_counter {
    ZF_HOST_COUNT_ACCESSES,
    ZF_HOST_COUNT_FETCHES,
    ZF_HOST_COUNT_WRITEBACKS,
    ZF_HOST_COUNT_RELEASES,
    ZF_HOST_COUNT_RECALLS,
    ZF_HOST_COUNT_REFUSED_WRITEBACKS,
    ZF_HOST_CACHE_COUNTERS
};
