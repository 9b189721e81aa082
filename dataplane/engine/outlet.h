/*
 * The short way out of a port, for a stage that sends many packets of one size by one link: all
 * that zf_depart() works out for each packet is worked out once, and a packet costs a few stores.
 */
#pragma once

#include <rte_mbuf.h>

#include "dataplane/engine/stage.h"

enum {
    ZF_BACKLOG = 1024, /* frames that wait for the device, in each class */
    /* All that precedes the packets in an untagged frame of raw Ethernet. */
    ZF_PLAIN_HEADER_SIZE = ZF_ETHERNET_SIZE + ZF_LINK_HEADER_SIZE,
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

struct zf_outlet {
    struct zf_backlog *backlog; /* NULL if the packets must take the long way, by zf_cross() */
    struct rte_mempool *pool;
    struct zf_cargo cargo;
    uint32_t frame_size;
    uint8_t header[ZF_PLAIN_HEADER_SIZE];
};

/* For data packets of `size` bytes that leave by `egress`. It holds until the batch ends. */
void zf_outlet_open(struct zf_worker *worker, struct zf_outlet *outlet, uint32_t egress,
                    const struct zf_link *link, size_t size);

static inline size_t zf_plain_frame_size(size_t packet_size)
{
    return ZF_MAX(ZF_PLAIN_HEADER_SIZE + packet_size, ZF_FRAME_MIN);
}

static inline uint32_t zf_backlog_length(const struct zf_backlog *backlog)
{
    return backlog->end - backlog->first;
}

ZF_ALWAYS_INLINE struct zf_cargo *zf_backlog_add(struct zf_backlog *backlog, struct rte_mbuf *frame,
                                                 const struct zf_cargo *cargo)
{
    size_t at = backlog->end++ % ZF_BACKLOG;

    backlog->frames[at] = frame;
    backlog->cargo[at] = *cargo;
    return &backlog->cargo[at];
}

/* Sends `frame`, whose data begins at `start` and has the packet and any padding in place. */
ZF_ALWAYS_INLINE void zf_outlet_send(const struct zf_outlet *outlet, struct rte_mbuf *frame,
                                     uint8_t *start)
{
    uint32_t size = outlet->frame_size;

    frame->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
    frame->pkt_len = size;
    frame->data_len = size;
    zf_backlog_add(outlet->backlog, frame, &outlet->cargo);
    memcpy(start, outlet->header, ZF_PLAIN_HEADER_SIZE);
}

/* A buffer whose padding is in place, or NULL. Only what a driver reads of it is set. */
ZF_ALWAYS_INLINE struct rte_mbuf *zf_outlet_new_frame(const struct zf_outlet *outlet)
{
    struct rte_mbuf *frame = rte_mbuf_raw_alloc(outlet->pool);

    if (ZF_UNLIKELY(!frame))
        return NULL;
    frame->data_off = RTE_PKTMBUF_HEADROOM;
    memset(rte_pktmbuf_mtod_offset(frame, void *, ZF_FRAME_MIN - 32), 0, 32);
    return frame;
}
