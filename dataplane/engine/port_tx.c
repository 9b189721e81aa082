/* From departing packets to frames on the wire. */
#include "base/clock.h"
#include "dataplane/engine/port_private.h"

/* A device that takes nothing for this long is not coming back for these frames. */
#define STALL_LIMIT (500 * ZF_MILLISECOND)

/* The most that a frame with one packet falls short of the Ethernet minimum. */
enum {
    PADDING_MAX = ZF_FRAME_MIN - RTE_ETHER_HDR_LEN - ZF_LINK_HEADER_SIZE - ZF_PACKET_MIN
};

static inline enum zf_frame_class class_of(const struct zf_packet *packet)
{
    return zf_packet_is_control(packet->bytes) ? ZF_CLASS_CONTROL : ZF_CLASS_DATA;
}

/* Takes over the frame in which the packet came, if it is alone there and the header fits. */
static inline struct rte_mbuf *reuse_frame(struct zf_worker *worker,
                                           const struct zf_departure *departure)
{
    const struct zf_packet *packet = &departure->packet;

    if (packet->frame == ZF_NO_FRAME)
        return NULL;

    struct rte_mbuf *frame = worker->frames[packet->frame];
    size_t offset = packet->bytes - (uint8_t *)frame->buf_addr;
    if (ZF_UNLIKELY(offset < departure->link->header_size ||
                    offset + packet->size + PADDING_MAX > frame->buf_len))
        return NULL;
    worker->frames[packet->frame] = NULL;
    frame->data_off = offset - departure->link->header_size;
    frame->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
    return frame;
}

static struct rte_mbuf *copy_to_frame(struct rte_mempool *pool,
                                      const struct zf_departure *departure)
{
    struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

    if (frame)
        memcpy(rte_pktmbuf_mtod_offset(frame, void *, departure->link->header_size),
               departure->packet.bytes, departure->packet.size);
    return frame;
}

static inline void finish_frame(struct rte_mbuf *frame, const struct zf_link *link,
                                size_t packet_size)
{
    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);
    size_t size = link->header_size + packet_size;

    memcpy(start, link->header, RTE_ETHER_HDR_LEN + ZF_LINK_HEADER_SIZE);
    if (link->external) {
        uint64_t mac = atomic_load_explicit(&link->port->external_mac, memory_order_relaxed);

        memcpy(start, &mac, ZF_MAC_SIZE);
    }
    if (size < ZF_FRAME_MIN) {
        memset(start + size, 0, PADDING_MAX);
        size = ZF_FRAME_MIN;
    }
    frame->data_len = size;
    frame->pkt_len = size;
}

static inline enum zf_drop enqueue(struct zf_lane *lane, struct zf_worker *worker,
                                   const struct zf_departure *departure)
{
    enum zf_frame_class kind = class_of(&departure->packet);
    struct zf_backlog *backlog = &lane->backlogs[kind];

    if (ZF_UNLIKELY(zf_backlog_length(backlog) == ZF_BACKLOG))
        return ZF_DROP_EGRESS_QUEUE_FULL;

    struct rte_mbuf *frame = reuse_frame(worker, departure);
    if (!frame)
        frame = copy_to_frame(lane->port->pools[kind], departure);
    if (ZF_UNLIKELY(!frame))
        return ZF_DROP_NO_BUFFER;
    finish_frame(frame, departure->link, departure->packet.size);
    backlog->frames[backlog->end % ZF_BACKLOG] = frame;
    backlog->cargo[backlog->end % ZF_BACKLOG] = (struct zf_cargo){departure->packet.iface, 1};
    backlog->end++;
    return ZF_DROP_NONE;
}

void zf_ports_transmit(struct zf_worker *worker)
{
    struct zf_lane *touched[ZF_BATCH_MAX];
    unsigned touched_count = 0;

    for (unsigned i = 0; i < worker->departure_count; i++) {
        const struct zf_departure *departure = &worker->departures[i];
        struct zf_port *port = departure->link->port;
        struct zf_lane *lane = &port->lanes[worker->index];

        if (ZF_UNLIKELY(lane->tx_queue == ZF_NO_QUEUE)) {
            zf_queue_for_worker(worker, port->home, &departure->packet, ZF_RECORD_DEPARTURE);
            continue;
        }
        enum zf_drop drop = enqueue(lane, worker, departure);
        if (ZF_UNLIKELY(drop))
            zf_drop(worker, departure->packet.iface, drop);
        if (!lane->has_news) {
            lane->has_news = true;
            touched[touched_count++] = lane;
        }
    }
    worker->departure_count = 0;
    for (unsigned i = 0; i < touched_count; i++) {
        touched[i]->has_news = false;
        zf_lane_flush(touched[i], worker);
    }
}

static unsigned flush_backlog(struct zf_lane *lane, struct zf_worker *worker,
                              struct zf_backlog *backlog)
{
    unsigned total = 0;

    while (zf_backlog_length(backlog)) {
        unsigned at = backlog->first % ZF_BACKLOG;
        unsigned offered = ZF_MIN(zf_backlog_length(backlog), ZF_BACKLOG - at);
        unsigned taken =
            rte_eth_tx_burst(lane->port->ethdev, lane->tx_queue, &backlog->frames[at], offered);
        unsigned packets = 0;

        if (!taken)
            return total;
        for (unsigned i = 0; i < taken; i++)
            packets += backlog->cargo[at + i].packets;
        zf_count(&worker->counters.totals.sent, packets);
        backlog->first += taken;
        total += taken;
    }
    /* Starting over keeps a backlog that never builds up within a few cache lines. */
    backlog->first = backlog->end = 0;
    return total;
}

unsigned zf_lane_flush(struct zf_lane *lane, struct zf_worker *worker)
{
    unsigned sent = flush_backlog(lane, worker, &lane->backlogs[ZF_CLASS_CONTROL]);

    if (!zf_backlog_length(&lane->backlogs[ZF_CLASS_CONTROL]))
        sent += flush_backlog(lane, worker, &lane->backlogs[ZF_CLASS_DATA]);
    zf_count(&lane->tx_frames, sent);
    if (sent || !zf_lane_has_backlog(lane))
        lane->stalled_since = 0;
    else if (!lane->stalled_since)
        lane->stalled_since = worker->now;
    else if (worker->now - lane->stalled_since > STALL_LIMIT)
        zf_lane_discard(lane, &worker->counters);
    return sent;
}

void zf_lane_discard(struct zf_lane *lane, struct zf_counters *counters)
{
    for (struct zf_backlog *backlog = lane->backlogs; backlog < lane->backlogs + ZF_CLASSES;
         backlog++) {
        for (; backlog->first != backlog->end; backlog->first++) {
            const struct zf_cargo *cargo = &backlog->cargo[backlog->first % ZF_BACKLOG];

            zf_count_drops(counters, cargo->iface, ZF_DROP_EGRESS_QUEUE_FULL, cargo->packets);
            rte_pktmbuf_free(backlog->frames[backlog->first % ZF_BACKLOG]);
        }
    }
    lane->stalled_since = 0;
}
