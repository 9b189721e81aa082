/* From received frames to packets that arrive at interfaces. */
#include "dataplane/engine/port_private.h"

enum {
    FRAME_HEADER_SIZE = RTE_ETHER_HDR_LEN + ZF_LINK_HEADER_SIZE
};

/* A frame of ours whose link header was good. */
struct bundle {
    uint8_t *packets;
    uint32_t size;
    uint32_t count;
    uint32_t iface;
};

static void drop_received(struct zf_worker *worker, uint32_t iface, enum zf_drop reason,
                          unsigned count)
{
    zf_count(&worker->counters.totals.received, count);
    zf_count_drops(&worker->counters, iface, reason, count);
}

static inline void learn_external_mac(struct zf_port *port, const uint8_t *source)
{
    uint64_t mac = 0;

    memcpy(&mac, source, ZF_MAC_SIZE);
    if (ZF_UNLIKELY(mac != atomic_load_explicit(&port->external_mac, memory_order_relaxed)) &&
        !(source[0] & RTE_ETHER_GROUP_ADDR))
        atomic_store_explicit(&port->external_mac, mac, memory_order_relaxed);
}

ZF_ALWAYS_INLINE enum zf_drop open_frame(struct zf_port *port, struct rte_mbuf *frame,
                                         struct bundle *bundle)
{
    struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(frame, struct rte_ether_hdr *);
    uint8_t *payload = (uint8_t *)(ethernet + 1);

    if (ZF_UNLIKELY(frame->data_len < RTE_ETHER_HDR_LEN || ethernet->ether_type != port->ethertype))
        return ZF_DROP_NOT_GENZ;
    if (ZF_UNLIKELY(frame->nb_segs != 1))
        return ZF_DROP_LONG_FRAME;
    if (ZF_UNLIKELY(frame->data_len < FRAME_HEADER_SIZE))
        return ZF_DROP_SHORT_FRAME;

    struct zf_link_header header = zf_link_header_load(payload);
    if (ZF_UNLIKELY(header.version != ZF_LINK_VERSION || header.kind != ZF_LINK_PACKETS ||
                    header.count == 0))
        return ZF_DROP_BAD_LINK_HEADER;
    if (ZF_UNLIKELY(header.fabric_id && header.fabric_id != port->fabric_id))
        return ZF_DROP_WRONG_FABRIC;

    uint32_t iface = atomic_load_explicit(&port->external_iface, memory_order_acquire);
    if (ZF_UNLIKELY(header.link_id != 0 || iface == ZF_NO_IFACE))
        return ZF_DROP_UNKNOWN_LINK;
    learn_external_mac(port, ethernet->src_addr.addr_bytes);
    *bundle = (struct bundle){payload + ZF_LINK_HEADER_SIZE, frame->data_len - FRAME_HEADER_SIZE,
                              header.count, iface};
    return ZF_DROP_NONE;
}

ZF_ALWAYS_INLINE void split_bundle(struct zf_worker *worker, struct bundle bundle,
                                   unsigned frame_index)
{
    uint16_t frame = bundle.count == 1 ? frame_index : ZF_NO_FRAME;

    zf_count(&worker->counters.totals.received, bundle.count);
    if (ZF_UNLIKELY(!zf_iface_link(&worker->ifaces[bundle.iface]))) {
        zf_count_drops(&worker->counters, bundle.iface, ZF_DROP_LINK_DOWN, bundle.count);
        return;
    }
    for (; bundle.count; bundle.count--) {
        size_t size = zf_bundle_next(bundle.packets, bundle.size);

        /* With one length wrong there is no telling where the later packets start. */
        if (ZF_UNLIKELY(!size)) {
            zf_count_drops(&worker->counters, bundle.iface, ZF_DROP_BAD_LENGTH, bundle.count);
            return;
        }
        zf_arrive(worker, (struct zf_packet){bundle.packets, bundle.iface, size, frame});
        bundle.packets += size;
        bundle.size -= size;
    }
}

/* Frames that were forwarded in place have been taken out of the burst. */
static void free_remaining(struct rte_mbuf **frames, unsigned count)
{
    unsigned remaining = 0;

    for (unsigned i = 0; i < count; i++) {
        if (frames[i])
            frames[remaining++] = frames[i];
    }
    if (remaining)
        rte_pktmbuf_free_bulk(frames, remaining);
}

unsigned zf_lane_receive(struct zf_lane *lane, struct zf_worker *worker)
{
    struct zf_port *port = lane->port;
    struct rte_mbuf *frames[ZF_BURST];
    unsigned count = rte_eth_rx_burst(port->ethdev, lane->rx_queue, frames, ZF_BURST);
    unsigned batched = 0;
    unsigned others = 0;

    if (!count)
        return 0;
    for (unsigned i = 0; i < count; i++)
        rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
    worker->frames = frames;
    for (unsigned i = 0; i < count; i++) {
        struct bundle bundle;
        enum zf_drop drop = open_frame(port, frames[i], &bundle);

        if (ZF_UNLIKELY(drop)) {
            if (drop == ZF_DROP_NOT_GENZ && port->shared)
                others++;
            else
                drop_received(worker, port->iface, drop, 1);
            continue;
        }
        if (ZF_UNLIKELY(batched + bundle.count > ZF_BATCH_MAX)) {
            zf_batch_run(worker);
            batched = 0;
        }
        batched += bundle.count;
        split_bundle(worker, bundle, i);
    }
    zf_batch_run(worker);
    worker->frames = NULL;
    free_remaining(frames, count);
    zf_count(&lane->rx_frames, count - others);
    zf_count(&lane->other_frames, others);
    return count;
}
