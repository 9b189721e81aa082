/* From departing packets to frames in a port's backlog. */
#include "dataplane/engine/timing.h"

enum {
    /* The most that a frame with one packet falls short of the Ethernet minimum. */
    PADDING_MAX = ZF_FRAME_MIN - ZF_PLAIN_HEADER_SIZE - ZF_PACKET_MIN,
    FIRST_DYNAMIC_PORT = 49152,
};

struct departure {
    struct zf_packet packet; /* with the interface by which it leaves */
    const struct zf_link *link;
};

static inline size_t seal_size(const struct zf_link *link)
{
    return link->sealed_path ? ZF_SEAL_SIZE : 0;
}

/* Takes over the frame in which the packet came, if it is alone there and the header fits. */
static inline struct rte_mbuf *reuse_frame(struct zf_worker *worker,
                                           const struct departure *departure)
{
    const struct zf_packet *packet = &departure->packet;

    if (packet->frame == ZF_NO_FRAME)
        return NULL;

    struct rte_mbuf *frame = worker->frames[packet->frame];
    size_t offset = packet->bytes - (uint8_t *)frame->buf_addr;
    if (ZF_UNLIKELY(offset < departure->link->header_size + seal_size(departure->link) ||
                    offset + packet->size + PADDING_MAX > frame->buf_len))
        return NULL;
    worker->frames[packet->frame] = NULL;
    frame->data_off = offset - departure->link->header_size;
    frame->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
    return frame;
}

static struct rte_mbuf *copy_to_frame(struct rte_mempool *pool, const struct departure *departure)
{
    struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

    if (frame)
        memcpy(rte_pktmbuf_mtod_offset(frame, void *, departure->link->header_size),
               departure->packet.bytes, departure->packet.size);
    return frame;
}

static inline uint8_t *store_header(struct rte_mbuf *frame, const struct zf_link *link)
{
    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);

    if (ZF_LIKELY(link->header_size == ZF_PLAIN_HEADER_SIZE))
        return memcpy(start, link->header, ZF_PLAIN_HEADER_SIZE);
    return memcpy(start, link->header, link->header_size);
}

static inline void set_length(struct rte_mbuf *frame, const struct zf_link *link,
                              size_t packets_size)
{
    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);
    size_t size = link->header_size + packets_size;

    if (link->udp)
        zf_frame_finish_udp(zf_frame_ipv4(start + link->header_size), packets_size);
    if (size < ZF_FRAME_MIN) {
        memset(start + size, 0, PADDING_MAX);
        size = ZF_FRAME_MIN;
    }
    frame->data_len = size;
    frame->pkt_len = size;
}

/* A frame for an external holds one packet, and goes to where that was last heard from. */
static inline void finish_for_external(struct rte_mbuf *frame, const struct zf_link *link,
                                       size_t packet_size)
{
    uint8_t *start = store_header(frame, link);
    uint64_t words[2] = {atomic_load_explicit(&link->port->external[0], memory_order_relaxed)};

    memcpy(start, words, ZF_MAC_SIZE);
    if (link->udp) {
        uint8_t *ipv4 = zf_frame_ipv4(start + link->header_size);
        struct zf_station to;

        words[1] = atomic_load_explicit(&link->port->external[1], memory_order_relaxed);
        memcpy(&to, words, sizeof(to));
        zf_store_be32(ipv4 + 16, to.address);
        zf_store_be16(ipv4 + ZF_IPV4_SIZE + 2, to.udp_port);
    }
    set_length(frame, link, packet_size);
}

static void seal_bundle(struct rte_mbuf *frame, const struct zf_link *link, size_t packets_size)
{
    struct zf_unsealed unsealed = {rte_pktmbuf_mtod(frame, uint8_t *), link->header_size,
                                   packets_size};

    zf_seal_on_path(link->path, link->sealed_path, &unsealed);
    frame->data_off -= ZF_SEAL_SIZE;
    frame->pkt_len = frame->data_len = ZF_SEAL_SIZE + link->header_size + packets_size;
}

static void close_bundle(const struct zf_bundle *bundle)
{
    const struct zf_link *link = bundle->link;
    uint8_t *header_end = store_header(bundle->frame, link) + link->header_size;

    header_end[1 - ZF_LINK_HEADER_SIZE] = bundle->cargo->packets;
    /* Routers and NICs spread by source port, and each flow must keep to one. */
    if (link->udp)
        zf_store_be16(zf_frame_ipv4(header_end) + ZF_IPV4_SIZE,
                      FIRST_DYNAMIC_PORT +
                          (bundle->cargo->iface * ZF_FLOW_BUCKETS + bundle->bucket) %
                              (UINT16_MAX + 1 - FIRST_DYNAMIC_PORT));
    if (link->sealed_path)
        seal_bundle(bundle->frame, link, bundle->cargo->size);
    else
        set_length(bundle->frame, link, bundle->cargo->size);
}

struct rte_mbuf *zf_port_frame_alone(const struct zf_link *link, const struct zf_packet *packet)
{
    struct rte_mbuf *frame = copy_to_frame(link->port->device->pools[ZF_CLASS_CONTROL],
                                           &(struct departure){*packet, link});
    struct zf_cargo cargo = {packet->iface, 1, packet->size};

    if (frame && link->path)
        close_bundle(&(struct zf_bundle){link, frame, &cargo});
    else if (frame)
        finish_for_external(frame, link, packet->size);
    return frame;
}

static inline enum zf_drop start_frame(struct zf_lane *lane, struct zf_worker *worker,
                                       const struct departure *departure, enum zf_frame_class kind,
                                       struct zf_bundle *started)
{
    struct zf_backlog *backlog = &lane->backlogs[kind];
    struct zf_cargo cargo = {departure->packet.iface, 1, departure->packet.size};

    if (ZF_UNLIKELY(zf_backlog_length(backlog) == ZF_BACKLOG))
        return ZF_DROP_EGRESS_QUEUE_FULL;

    struct rte_mbuf *frame = reuse_frame(worker, departure);
    if (!frame)
        frame = copy_to_frame(lane->port->device->pools[kind], departure);
    if (ZF_UNLIKELY(!frame))
        return ZF_DROP_NO_BUFFER;
    *started = (struct zf_bundle){departure->link, frame, zf_backlog_add(backlog, frame, &cargo)};
    return ZF_DROP_NONE;
}

static inline bool join_bundle(const struct zf_bundle *bundle, const struct zf_packet *packet)
{
    struct zf_cargo *cargo = bundle->cargo;

    if (cargo->size + packet->size > bundle->room || cargo->packets == ZF_BUNDLE_MAX)
        return false;
    memcpy(rte_pktmbuf_mtod_offset(bundle->frame, void *, bundle->link->header_size + cargo->size),
           packet->bytes, packet->size);
    cargo->size += packet->size;
    cargo->packets++;
    return true;
}

static enum zf_drop enqueue_for_node(struct zf_lane *lane, struct zf_worker *worker,
                                     const struct departure *departure, enum zf_frame_class kind)
{
    const struct zf_link *link = departure->link;
    unsigned bucket = link->udp ? zf_flow_hash(departure->packet.bytes, ZF_FLOW_BUCKETS) : 0;
    unsigned slot = kind * ZF_FLOW_BUCKETS + (departure->packet.iface + bucket) % ZF_FLOW_BUCKETS;
    struct zf_bundle *bundle = &lane->bundles[slot];

    if (lane->open_bundles >> slot & 1) {
        if (bundle->link == link && bundle->bucket == bucket &&
            join_bundle(bundle, &departure->packet))
            return ZF_DROP_NONE;
        close_bundle(bundle);
        lane->open_bundles &= ~(1U << slot);
    }

    enum zf_drop drop = start_frame(lane, worker, departure, kind, bundle);
    if (ZF_UNLIKELY(drop))
        return drop;
    lane->backlogs[kind].mixed = true;
    bundle->bucket = bucket;
    bundle->room = ZF_MIN(link->bundle_room,
                          bundle->frame->buf_len - bundle->frame->data_off - link->header_size);
    lane->open_bundles |= 1U << slot;
    return ZF_DROP_NONE;
}

static inline enum zf_drop enqueue(struct zf_lane *lane, struct zf_worker *worker,
                                   const struct departure *departure)
{
    const struct zf_packet *packet = &departure->packet;
    enum zf_frame_class kind =
        zf_packet_is_control(packet->bytes) ? ZF_CLASS_CONTROL : ZF_CLASS_DATA;
    struct zf_bundle single;

    if (ZF_UNLIKELY(lane->standing_bytes) && kind == ZF_CLASS_DATA)
        zf_mark_if_congested(worker, departure->link, packet, lane->standing_bytes);
    if (departure->link->path)
        return enqueue_for_node(lane, worker, departure, kind);

    enum zf_drop drop = start_frame(lane, worker, departure, kind, &single);
    if (ZF_LIKELY(!drop))
        finish_for_external(single.frame, departure->link, packet->size);
    return drop;
}

static inline void note_news(struct zf_lane *lane, struct zf_worker *worker)
{
    struct zf_worker_core *core = zf_core_of(worker);

    if (lane->has_news)
        return;
    lane->has_news = true;
    lane->next_with_news = core->lanes_with_news;
    core->lanes_with_news = lane;
}

void zf_depart(struct zf_worker *worker, struct zf_packet packet, const struct zf_link *link)
{
    struct departure departure = {packet, link};
    struct zf_lane *lane = &link->port->lanes[worker->index];

    if (ZF_UNLIKELY(lane->tx_queue == ZF_NO_QUEUE)) {
        zf_queue_for_worker(worker, link->port->home, &departure.packet, ZF_RECORD_DEPARTURE);
        return;
    }
    note_news(lane, worker);

    enum zf_drop drop = enqueue(lane, worker, &departure);
    if (ZF_UNLIKELY(drop))
        zf_drop_going(worker, &departure.packet, ZF_OUTBOUND, drop);
}

/* With no data left from earlier batches, there is room for all of this one, and no ECN to set. */
void zf_chute_open(struct zf_worker *worker, struct zf_chute *chute, uint32_t egress,
                   const struct zf_link *link, size_t size)
{
    struct zf_port *port = link->port;

    chute->backlog = NULL;
    if (!port || link->path || link->header_size != ZF_PLAIN_HEADER_SIZE)
        return;

    struct zf_lane *lane = &port->lanes[worker->index];
    uint64_t external = atomic_load_explicit(&port->external[0], memory_order_relaxed);
    if (lane->tx_queue == ZF_NO_QUEUE || lane->standing_bytes)
        return;
    note_news(lane, worker);
    chute->backlog = &lane->backlogs[ZF_CLASS_DATA];
    chute->pool = port->device->pools[ZF_CLASS_DATA];
    chute->cargo = (struct zf_cargo){egress, 1, size};
    memcpy(chute->header, link->header, ZF_PLAIN_HEADER_SIZE);
    memcpy(chute->header, &external, ZF_MAC_SIZE);
}

/* A bundle holds what one batch had for it: a frame never waits to be filled. */
void zf_ports_transmit(struct zf_worker *worker)
{
    struct zf_worker_core *core = zf_core_of(worker);

    for (struct zf_lane *lane = core->lanes_with_news; lane; lane = lane->next_with_news) {
        for (; lane->open_bundles; lane->open_bundles &= lane->open_bundles - 1)
            close_bundle(&lane->bundles[__builtin_ctz(lane->open_bundles)]);
        lane->has_news = false;
        zf_lane_flush(lane, worker);
    }
    core->lanes_with_news = NULL;
}
