/* Verifies what comes out of a device against the flow that went in. Needs no DPDK. */
#pragma once

#include "dataplane/traffic/flow.h"
#include "dataplane/traffic/histogram.h"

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

/*
 * What was sent and has not come out, right or wrong. It suits only a device that carries nothing
 * else, since nobody can tell whose a damaged packet was.
 */
static inline uint64_t zf_tally_missing(const struct zf_tally *tally)
{
    uint64_t arrived = tally->verified + tally->wrong;

    return tally->sent > arrived ? tally->sent - arrived : 0;
}

/* How a packet differs from the one that was sent: in its first, third and last words. */
struct zf_packet_change {
    uint32_t first, flags, last;
    bool known;
};

/* Times each packet from its sending to its arrival. */
struct zf_stopwatch {
    uint64_t now; /* the receiver keeps this up to date */
    struct zf_histogram latencies;
    uint64_t sent_at[ZF_CHECKER_MEMORY];
};

struct zf_checker {
    const struct zf_flow *flow;
    struct zf_framing framing;      /* the receiver's */
    struct zf_stopwatch *stopwatch; /* NULL unless the caller sets it */
    struct zf_flow_cursor cursor;   /* the sender's */
    struct zf_tally tally;
    uint64_t first; /* the sequence number from which the tally counts */
    uint64_t next;  /* one more than the highest sequence number seen */
    struct zf_packet_change
        allowed[ZF_MIX_PARTS]; /* the last change of each shape that passed in full */
    uint64_t seen[ZF_CHECKER_MEMORY / 64];
};

/* `flow` must outlive the checker. Release it with free(). */
struct zf_checker *zf_checker_create(const struct zf_flow *flow, const struct zf_framing *framing);

/* The flow has been sent as far as `cursor`; the last of it at `now`, if there is a stopwatch. */
void zf_checker_note_sent(struct zf_checker *checker, const struct zf_flow_cursor *cursor,
                          uint64_t now);

/* Clears the tally, and leaves out of it all that has been sent so far, as after a ramp-up. */
void zf_checker_start_over(struct zf_checker *checker);

/* Takes any Ethernet frame without its FCS, however the device has bundled the packets. */
void zf_checker_take_frame(struct zf_checker *checker, const uint8_t *frame, size_t length);
