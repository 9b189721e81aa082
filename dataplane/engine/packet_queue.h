/*
 * A bounded queue of packets from one thread to one other. It holds the bytes themselves, so it
 * shares no buffers with the ports, and the consumer works on packets in place.
 */
#pragma once

#include <string.h>

#include "base/byte_ring.h"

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
    ZF_RECORD_PARCEL,  /* a struct zf_parcel, which says itself where it is going */
};

static inline bool zf_record_is_inbound(enum zf_record_kind kind)
{
    return kind == ZF_RECORD_ARRIVAL || kind == ZF_RECORD_IMPAIR_IN;
}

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

struct zf_packet_queue {
    struct zf_ring_end producer ZF_CACHE_ALIGNED;
    struct zf_ring_end consumer ZF_CACHE_ALIGNED;
};

/* False if the queue is full. The consumer sees nothing until zf_queue_commit(). */
static inline bool zf_queue_put(struct zf_packet_queue *queue, const struct zf_record *header,
                                const void *bytes)
{
    struct zf_record *record = zf_ring_reserve(&queue->producer, sizeof(*header) + header->size);

    if (record) {
        *record = *header;
        memcpy(zf_record_bytes(record), bytes, header->size);
    }
    return record;
}

static inline void zf_queue_commit(const struct zf_packet_queue *queue)
{
    zf_ring_commit(&queue->producer);
}

static inline bool zf_queue_waiting(struct zf_packet_queue *queue)
{
    return zf_ring_peek(&queue->consumer);
}

/* The next record, which stays valid until zf_queue_release(); or NULL. */
static inline struct zf_record *zf_queue_take(struct zf_packet_queue *queue)
{
    struct zf_record *record = zf_ring_peek(&queue->consumer);

    if (record)
        zf_ring_advance(&queue->consumer, sizeof(*record) + record->size);
    return record;
}

static inline void zf_queue_release(const struct zf_packet_queue *queue)
{
    zf_ring_release(&queue->consumer);
}
