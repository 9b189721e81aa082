/*
 * The shared memory through which a capture reads what a node's threads saw: a header, a ring for
 * each thread, and a count for each interface. A thread whose ring is full counts the packet as
 * missed, and carries on.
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
    uint32_t iface_count;
    /* 0, or a time that none of the records that the ring has yet to commit is older than. */
    struct {
        _Atomic uint64_t since ZF_CACHE_ALIGNED;
    } recording[ZF_TAP_RINGS_MAX];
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
    uint32_t missed; /* the low bits of the interface's count at the time */
    uint16_t size;
    uint8_t flags;
    uint8_t drop; /* enum zf_drop: why the packet went no further, or 0 */
};

static inline size_t zf_tap_ring_offset(const struct zf_tap_header *header, unsigned index)
{
    return ZF_TAP_HEADER_SIZE + index * zf_ring_size(header->ring_capacity);
}

static inline size_t zf_tap_memory_size(const struct zf_tap_header *header)
{
    return zf_tap_ring_offset(header, header->ring_count) + header->iface_count * sizeof(uint64_t);
}

/* One end of ring `index`, at its start. */
static inline struct zf_ring_end zf_tap_ring(struct zf_tap_header *header, unsigned index)
{
    void *ring = (uint8_t *)header + zf_tap_ring_offset(header, index);

    return (struct zf_ring_end){.ring = ring, .capacity = header->ring_capacity};
}

/* How many packets each interface has missed since the start, by its ID. */
static inline _Atomic uint64_t *zf_tap_missed(struct zf_tap_header *header)
{
    return (void *)((uint8_t *)header + zf_tap_ring_offset(header, header->ring_count));
}
