/*
 * The short way out of a port, for a stage that sends many packets of one size by one link: all
 * that zf_depart() works out for each packet is worked out once, and a packet costs a few stores.
 */
#pragma once

#include <rte_mbuf.h>

#include "dataplane/engine/stage.h"

enum {
    ZF_BURST = 64,
    ZF_BACKLOG = 1024, /* frames that wait for the device, in each class */
    /* All that precedes the packets in an untagged frame of raw Ethernet. */
    ZF_PLAIN_HEADER_SIZE = ZF_ETHERNET_SIZE + ZF_LINK_HEADER_SIZE,
    ZF_PLAIN_PACKET_MIN = ZF_FRAME_MIN - ZF_PLAIN_HEADER_SIZE, /* that needs no padding */
};

/* What a queued frame carries. */
struct zf_cargo {
    uint32_t iface;
    uint16_t packets; /* 0 in a link message */
    uint16_t size;    /* of the packets */
};

/* Frames that the device has not yet taken. Positions wrap. */
struct zf_backlog {
    uint32_t first;
    uint32_t offered; /* those before this have been offered to the device, and captured */
    uint32_t end;
    bool mixed; /* some frame may carry no packet, or several */
    struct rte_mbuf *frames[ZF_BACKLOG];
    struct zf_cargo cargo[ZF_BACKLOG];
};

struct zf_chute {
    struct zf_backlog *backlog; /* NULL if the packets must take the long way, by zf_cross() */
    struct rte_mempool *pool;
    struct zf_cargo cargo;
    uint8_t header[ZF_PLAIN_HEADER_SIZE];
};

/* For data packets of `size` bytes that leave by `egress`. It holds until the batch ends. */
void zf_chute_open(struct zf_worker *worker, struct zf_chute *chute, uint32_t egress,
                   const struct zf_link *link, size_t size);

static inline size_t zf_plain_frame_size(size_t packet_size)
{
    return ZF_MAX(ZF_PLAIN_HEADER_SIZE + packet_size, ZF_FRAME_MIN);
}

/* Queues `count` frames, and returns where to put them. */
ZF_ALWAYS_INLINE struct rte_mbuf **zf_chute_add(const struct zf_chute *chute, unsigned count)
{
    struct zf_backlog *backlog = chute->backlog;
    size_t first = backlog->end;
    uint64_t cargo;

    memcpy(&cargo, &chute->cargo, sizeof(cargo));
    for (size_t i = 0; i < count; i++)
        memcpy(&backlog->cargo[first + i], &cargo, sizeof(cargo));
    backlog->end += count;
    return &backlog->frames[first];
}

/* Queues `count` new buffers, and returns them; or NULL if there are too few. */
ZF_ALWAYS_INLINE struct rte_mbuf **zf_chute_add_new(const struct zf_chute *chute, unsigned count)
{
    struct zf_backlog *backlog = chute->backlog;

    if (ZF_UNLIKELY(
            rte_mempool_get_bulk(chute->pool, (void **)&backlog->frames[backlog->end], count)))
        return NULL;
    return zf_chute_add(chute, count);
}

/* Gives such a buffer all but its packet, and returns the packet's place. */
ZF_ALWAYS_INLINE uint8_t *zf_chute_fill(const struct zf_chute *chute, struct rte_mbuf *frame,
                                        size_t packet_size)
{
    uint8_t *start = (uint8_t *)frame->buf_addr + RTE_PKTMBUF_HEADROOM;

    /* No more of the mbuf than a driver reads. */
    frame->data_off = RTE_PKTMBUF_HEADROOM;
    frame->ol_flags = 0;
    frame->pkt_len = frame->data_len = zf_plain_frame_size(packet_size);
    if (packet_size < ZF_PLAIN_PACKET_MIN)
        memset(start + 32, 0, 32);
    memcpy(start, chute->header, ZF_PLAIN_HEADER_SIZE);
    return start + ZF_PLAIN_HEADER_SIZE;
}

/* Readies a frame that was received for being sent. */
ZF_ALWAYS_INLINE void zf_frame_trim(struct rte_mbuf *frame, uint32_t size)
{
    if (ZF_UNLIKELY(frame->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK))
        frame->ol_flags &= ~RTE_MBUF_F_TX_OFFLOAD_MASK;
    frame->pkt_len = frame->data_len = size;
}

/* Whether a packet of any size can be built over this one, and leave in its frame. */
ZF_ALWAYS_INLINE bool zf_frame_is_reusable(const struct zf_worker *worker,
                                           const struct zf_packet *packet)
{
    if (packet->frame == ZF_NO_FRAME)
        return false;

    const struct rte_mbuf *frame = worker->frames[packet->frame];
    return packet->bytes == rte_pktmbuf_mtod_offset(frame, uint8_t *, ZF_PLAIN_HEADER_SIZE) &&
           frame->data_off + ZF_PLAIN_HEADER_SIZE + ZF_PACKET_MAX <= frame->buf_len;
}

/* Takes such a frame out of the burst, and readies all but the new packet and its padding. */
ZF_ALWAYS_INLINE struct rte_mbuf *zf_chute_reuse(struct zf_worker *worker,
                                                 const struct zf_chute *chute,
                                                 const struct zf_packet *old, size_t size)
{
    struct rte_mbuf *frame = worker->frames[old->frame];

    worker->frames[old->frame] = NULL;
    memcpy(old->bytes - ZF_PLAIN_HEADER_SIZE, chute->header, ZF_PLAIN_HEADER_SIZE);
    zf_frame_trim(frame, zf_plain_frame_size(size));
    return frame;
}

/* Queues received frames that have been trimmed and given the header, and leaves NULLs. */
ZF_ALWAYS_INLINE void zf_chute_take(const struct zf_chute *chute, struct rte_mbuf **frames,
                                    unsigned count)
{
    struct rte_mbuf **queued = zf_chute_add(chute, count);

    if (count == 1) {
        *queued = *frames;
        *frames = NULL;
    } else {
        memcpy(queued, frames, count * sizeof(void *));
        memset(frames, 0, count * sizeof(void *));
    }
}
