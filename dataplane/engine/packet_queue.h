/*
 * A bounded queue of packets from one thread to one other. It holds the bytes themselves, so it
 * shares no buffers with the ports, and the consumer works on packets in place.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
    ZF_QUEUE_BYTES = 1 << 20,
    ZF_RECORD_MAX = 10240, /* bytes after a record's header: enough for a jumbo frame */
};

enum zf_record_kind {
    ZF_RECORD_ARRIVAL,    /* it has reached the interface */
    ZF_RECORD_TRANSMIT,   /* it is to be forwarded out of the interface */
    ZF_RECORD_DEPARTURE,  /* it was forwarded, and is to go on the interface's link */
    ZF_RECORD_IMPAIR_OUT, /* it needs the worker that has the link's impairer */
    ZF_RECORD_IMPAIR_IN,
    ZF_RECORD_FRAME,   /* not a packet: a whole frame for the interface's port to send */
    ZF_RECORD_MESSAGE, /* not a packet: a struct zf_port_message from the interface's port */
};

/* The packet's bytes follow it. */
struct zf_record {
    uint32_t iface;
    uint32_t generation; /* the interface's, when the packet was queued */
    uint32_t size;
    uint32_t kind;
};

static inline uint8_t *zf_record_bytes(struct zf_record *record)
{
    return (uint8_t *)(record + 1);
}

/* Zeroed memory is an empty queue. Positions count bytes and wrap. */
struct zf_packet_queue {
    _Atomic uint32_t committed ZF_CACHE_ALIGNED;
    _Atomic uint32_t released ZF_CACHE_ALIGNED;
    uint32_t written ZF_CACHE_ALIGNED; /* the producer's own */
    uint32_t released_seen;
    uint32_t taken ZF_CACHE_ALIGNED; /* the consumer's own */
    uint32_t committed_seen;
    /* A record that starts near the end runs on into the spare room, so none is ever split. */
    uint8_t bytes[ZF_QUEUE_BYTES + sizeof(struct zf_record) + ZF_RECORD_MAX] ZF_CACHE_ALIGNED;
};

static inline uint32_t zf_record_span(uint32_t size)
{
    return ZF_ROUND_UP((uint32_t)sizeof(struct zf_record) + size, 16);
}

/* False if the queue is full. The consumer sees nothing until zf_queue_commit(). */
static inline bool zf_queue_put(struct zf_packet_queue *queue, const struct zf_record *header,
                                const void *bytes)
{
    uint32_t end = queue->written + zf_record_span(header->size);

    if (end - queue->released_seen > ZF_QUEUE_BYTES) {
        queue->released_seen = atomic_load_explicit(&queue->released, memory_order_acquire);
        if (end - queue->released_seen > ZF_QUEUE_BYTES)
            return false;
    }
    struct zf_record *record = (void *)&queue->bytes[queue->written % ZF_QUEUE_BYTES];
    *record = *header;
    memcpy(zf_record_bytes(record), bytes, header->size);
    queue->written = end;
    return true;
}

static inline void zf_queue_commit(struct zf_packet_queue *queue)
{
    atomic_store_explicit(&queue->committed, queue->written, memory_order_release);
}

static inline bool zf_queue_waiting(struct zf_packet_queue *queue)
{
    if (queue->taken == queue->committed_seen)
        queue->committed_seen = atomic_load_explicit(&queue->committed, memory_order_acquire);
    return queue->taken != queue->committed_seen;
}

/* The next record, which stays valid until zf_queue_release(); or NULL. */
static inline struct zf_record *zf_queue_take(struct zf_packet_queue *queue)
{
    if (!zf_queue_waiting(queue))
        return NULL;

    struct zf_record *record = (void *)&queue->bytes[queue->taken % ZF_QUEUE_BYTES];
    queue->taken += zf_record_span(record->size);
    return record;
}

static inline void zf_queue_release(struct zf_packet_queue *queue)
{
    atomic_store_explicit(&queue->released, queue->taken, memory_order_release);
}
