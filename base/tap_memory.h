/*
 * The shared memory through which a capture reads what a node's threads saw: a header, then a ring
 * for each thread. A thread whose ring is full counts the packet as missed, and carries on.
 */
#pragma once

#include "base/byte_ring.h"

enum {
    ZF_TAP_VERSION = 1,
    ZF_TAP_RINGS_MAX = 72,
    ZF_TAP_HEADER_SIZE = 8192,
};

struct zf_tap_header {
    uint32_t version;
    uint32_t ring_count;
    uint32_t ring_capacity;
    struct {
        _Atomic uint64_t count ZF_CACHE_ALIGNED;
    } missed[ZF_TAP_RINGS_MAX]; /* by ring, since the start */
};

_Static_assert(sizeof(struct zf_tap_header) <= ZF_TAP_HEADER_SIZE, "the header overlaps a ring");

enum zf_tap_flags {
    ZF_TAP_INBOUND = 1,   /* otherwise outbound */
    ZF_TAP_FRAME = 2,     /* a port's whole frame, not a Gen-Z packet */
    ZF_TAP_WITHDRAWN = 4, /* skip it: another ring has the packet */
};

/* Its bytes follow it. Within a ring, times never fall unless the clock is set back. */
struct zf_tap_record {
    uint64_t time;   /* CLOCK_REALTIME */
    uint32_t iface;  /* the engine's ID of the interface, or of the port */
    uint32_t missed; /* by this ring since its previous record */
    uint16_t size;
    uint8_t flags;
    uint8_t drop; /* enum zf_drop: why the packet went no further, or 0 */
};

static inline size_t zf_tap_memory_size(size_t ring_count, size_t ring_capacity)
{
    return ZF_TAP_HEADER_SIZE + ring_count * zf_ring_size(ring_capacity);
}

/* One end of ring `index`, at its start. */
static inline struct zf_ring_end zf_tap_ring(void *memory, uint32_t ring_capacity, unsigned index)
{
    void *ring = (uint8_t *)memory + zf_tap_memory_size(index, ring_capacity);

    return (struct zf_ring_end){.ring = ring, .capacity = ring_capacity};
}
