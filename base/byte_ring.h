/*
 * A bounded ring of records of any size, from one thread or process to one other. Each end keeps
 * its position to itself, so whatever the other writes to the shared part, it stays in bounds.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    ZF_RING_RECORD_MAX = 16384,
    ZF_RING_ALIGNMENT = 16,
};

/* Zeroed memory is an empty ring. Positions count bytes and wrap. */
struct zf_ring {
    _Atomic uint32_t committed ZF_CACHE_ALIGNED;
    _Atomic uint32_t released ZF_CACHE_ALIGNED;
    uint8_t bytes[] ZF_CACHE_ALIGNED;
};

struct zf_ring_end {
    struct zf_ring *ring;
    uint32_t capacity; /* a power of two, at most 1 GiB */
    uint32_t position;
    uint32_t other; /* the other end's position, as last read */
};

/* A record that starts near the end runs on into spare room, so none is ever split. */
static inline size_t zf_ring_size(size_t capacity)
{
    return sizeof(struct zf_ring) + capacity + ZF_RING_RECORD_MAX;
}

static inline void *zf_ring_here(const struct zf_ring_end *end)
{
    return &end->ring->bytes[end->position & (end->capacity - 1)];
}

static inline void zf_ring_advance(struct zf_ring_end *end, uint32_t size)
{
    end->position += ZF_ROUND_UP(size, ZF_RING_ALIGNMENT);
}

/* Room for a record, or NULL if the ring is full. The consumer sees it once it is committed. */
static inline void *zf_ring_reserve(struct zf_ring_end *producer, uint32_t size)
{
    uint32_t end = producer->position + ZF_ROUND_UP(size, ZF_RING_ALIGNMENT);
    void *record = zf_ring_here(producer);

    if (end - producer->other > producer->capacity) {
        producer->other = atomic_load_explicit(&producer->ring->released, memory_order_acquire);
        if (end - producer->other > producer->capacity)
            return NULL;
    }
    producer->position = end;
    return record;
}

static inline void zf_ring_commit(const struct zf_ring_end *producer)
{
    atomic_store_explicit(&producer->ring->committed, producer->position, memory_order_release);
}

/* The next record, or NULL. Pass it with zf_ring_advance(); it stays valid until released. */
static inline void *zf_ring_peek(struct zf_ring_end *consumer)
{
    if (consumer->position == consumer->other)
        consumer->other = atomic_load_explicit(&consumer->ring->committed, memory_order_acquire);
    return consumer->position == consumer->other ? NULL : zf_ring_here(consumer);
}

static inline void zf_ring_release(const struct zf_ring_end *consumer)
{
    atomic_store_explicit(&consumer->ring->released, consumer->position, memory_order_release);
}
