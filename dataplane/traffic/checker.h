/* Verifies what comes out of a device against the flow that went in. Needs no DPDK. */
#pragma once

#include "dataplane/traffic/flow.h"

/* A packet overtaken by this many others can no longer be told from a duplicate. */
enum {
    ZF_CHECKER_MEMORY = 1 << 20
};

/* Packets, except that a frame which cannot be split counts as one. */
struct zf_tally {
    uint64_t sent;
    uint64_t verified;   /* right in every byte, and each counted once */
    uint64_t wrong;      /* damaged, or changed as no switch may change it */
    uint64_t duplicated; /* right, but seen before */
    uint64_t reordered;  /* the part of `verified` that a later packet overtook */
    uint64_t foreign;    /* not of this flow */
};

/* What was sent and has not come out. Once the device has drained, this is the loss. */
static inline uint64_t zf_tally_missing(const struct zf_tally *tally)
{
    uint64_t arrived = tally->verified + tally->wrong;

    return tally->sent > arrived ? tally->sent - arrived : 0;
}

struct zf_checker {
    const struct zf_flow *flow;
    struct zf_tally tally; /* the sender keeps `sent` up to date */
    uint64_t next;         /* one more than the highest sequence number seen */
    uint64_t seen[ZF_CHECKER_MEMORY / 64];
};

/* `flow` must outlive the checker. Release it with free(). */
struct zf_checker *zf_checker_create(const struct zf_flow *flow);

/* Takes any Ethernet frame without its FCS, however the device has bundled the packets. */
void zf_checker_take_frame(struct zf_checker *checker, const uint8_t *frame, size_t length);
