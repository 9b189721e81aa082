/* Each thread counts in memory of its own; the control thread adds the threads up on demand. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "dataplane/engine/refusals.h"

struct zf_volume {
    uint64_t packets;
    uint64_t bytes;
};

enum {
    ZF_RESPONSES,
    ZF_REQUESTS
};

/* What crossed one interface, indexed by ZF_RESPONSES or ZF_REQUESTS. */
struct zf_traffic {
    struct zf_volume rx[2];
    struct zf_volume tx[2];
};

struct zf_drops {
    uint64_t count[ZF_DROP_COUNT];
    uint64_t ecn_marks; /* not drops, but as rare */
};

/* With no packet on its way, received + originated = sent + consumed + dropped. */
struct zf_totals {
    uint64_t received;   /* from ports; a frame that cannot be split counts as one */
    uint64_t originated; /* made by a component */
    uint64_t sent;       /* out of ports */
    uint64_t consumed;   /* accepted by a component */
    uint64_t dropped;
    uint64_t retransmitted; /* the part of `originated` that repeats a request */
};

struct zf_counters {
    struct zf_totals totals;
    struct zf_traffic *traffic; /* by interface ID */
    struct zf_drops *drops;     /* by interface ID */
    uint8_t *unreviewed;        /* by interface ID: not 0 if it has dropped since it was reviewed */
    struct zf_refusal_table *refusals;
};

/* Only the counter's own thread may call this, which is why it needs no locked instruction. */
static inline void zf_count(uint64_t *counter, uint64_t amount)
{
    __atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

static inline uint64_t zf_counter_read(const uint64_t *counter)
{
    return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static inline void zf_count_packets(struct zf_volume *volume, uint64_t count, uint64_t size)
{
    zf_count(&volume->packets, count);
    zf_count(&volume->bytes, count * size);
}

static inline void zf_count_packet(struct zf_volume *volume, uint64_t size)
{
    zf_count_packets(volume, 1, size);
}

static inline void zf_count_drops(struct zf_counters *counters, uint32_t iface, enum zf_drop reason,
                                  uint64_t packets)
{
    zf_count(&counters->drops[iface].count[reason], packets);
    __atomic_store_n(&counters->unreviewed[iface], 1, __ATOMIC_RELEASE);
    zf_count(&counters->totals.dropped, packets);
}
