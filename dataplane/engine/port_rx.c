/* From received frames to packets that arrive at interfaces. */
#include "dataplane/engine/timing.h"

/* The packets of a frame whose headers were good. */
struct load {
    uint8_t *packets;
    uint32_t size;
    uint32_t count;
    uint32_t iface;
    bool is_plain; /* untagged raw Ethernet */
};

/* One burst on its way in. */
struct intake {
    struct zf_port *port;
    struct zf_worker *worker;
    unsigned count;               /* of its frames */
    const struct rte_mbuf *frame; /* the one in hand */
    unsigned batched;             /* packets in the worker's batch */
    unsigned others;              /* frames that were not ours */
    unsigned beats;               /* frames that were link messages */
    unsigned doubles;             /* frames that the socket for stamps gets as well */
    bool lends;                   /* its frames may leave in the buffers that they came in */
};

static void drop_frame(const struct intake *intake, enum zf_drop reason)
{
    zf_count(&intake->worker->counters.totals.received, 1);
    zf_count_drops(&intake->worker->counters, intake->port->iface, reason, 1);
    if (intake->worker->taps) {
        struct zf_sighting seen = zf_frame_sighting(intake->port, intake->frame, ZF_INBOUND);

        zf_taps_record_drop(intake->worker->taps, intake->worker->index, &seen, reason);
    }
}

/* From a packet whose length is wrong, a capture gets all the remaining bytes as one. */
static ZF_COLD void drop_load(struct zf_worker *worker, struct load load, enum zf_drop reason)
{
    zf_count_drops(&worker->counters, load.iface, reason, load.count);
    for (; worker->taps && load.count; load.count--) {
        size_t size = zf_bundle_next(load.packets, load.size);
        struct zf_sighting seen = {load.packets, size ? size : load.size, load.iface, ZF_INBOUND};

        zf_taps_record_drop(worker->taps, worker->index, &seen, reason);
        if (!size)
            return;
        load.packets += size;
        load.size -= size;
    }
}

static void leave_frame(struct intake *intake, enum zf_drop reason)
{
    if (intake->port->device->shared)
        intake->others++;
    else
        drop_frame(intake, reason);
}

static ZF_COLD void take_unusual(struct intake *intake, const uint8_t *frame,
                                 struct zf_frame_view view)
{
    if (view.kind == ZF_FRAME_FRAGMENT)
        drop_frame(intake, ZF_DROP_IP_FRAGMENT);
    else if (view.kind == ZF_FRAME_CUT || view.kind == ZF_FRAME_GENZ)
        drop_frame(intake, ZF_DROP_SHORT_FRAME);
    else if (view.kind == ZF_FRAME_ARP && !intake->port->device->netdev)
        zf_port_take_message(intake->port, intake->worker, frame, view);
    else
        leave_frame(intake, ZF_DROP_NOT_GENZ);
}

static inline void learn_external(struct zf_port *port, const uint8_t *frame,
                                  struct zf_frame_view view)
{
    struct zf_station source = zf_frame_source(frame, view);
    uint64_t words[2] = {0};

    memcpy(words, &source, sizeof(source));
    for (unsigned i = 0; i < ZF_COUNT(words); i++) {
        if (ZF_UNLIKELY(words[i] !=
                        atomic_load_explicit(&port->external[i], memory_order_relaxed)) &&
            !(source.mac[0] & RTE_ETHER_GROUP_ADDR))
            atomic_store_explicit(&port->external[i], words[i], memory_order_relaxed);
    }
}

/* A switch floods frames for a node that it has not yet heard from, and link IDs are per node. */
static inline bool is_for_another_node(const struct zf_port *port, const uint8_t *frame)
{
    return !(frame[0] & RTE_ETHER_GROUP_ADDR) && memcmp(frame, port->framing.mac, ZF_MAC_SIZE) != 0;
}

/* An external's frames never have a seal. All others have one exactly if the port has a key. */
static inline bool is_sealed_or_should_be(const struct zf_port *port, const uint8_t *start)
{
    struct zf_link_header header = zf_link_header_load(start);

    return zf_is_seal(start) ||
           (port->sealed && (header.link_id || header.kind != ZF_LINK_PACKETS));
}

/* False if the frame has been dealt with. */
static __attribute__((noinline)) bool unseal(struct intake *intake, const uint8_t *frame,
                                             struct zf_frame_view *view)
{
    struct zf_port *port = intake->port;
    uint16_t fabric_id = zf_link_header_load(frame + view->offset).fabric_id;
    enum zf_drop drop;

    if (is_for_another_node(port, frame)) {
        leave_frame(intake, ZF_DROP_WRONG_MAC);
        return false;
    }
    if (intake->frame->nb_segs != 1)
        drop = ZF_DROP_LONG_FRAME;
    else if (fabric_id && fabric_id != port->fabric_id)
        drop = ZF_DROP_WRONG_FABRIC;
    else
        drop = zf_seal_open(port, frame, view, intake->worker->now);
    if (!drop)
        return true;
    zf_refusals_count(intake->worker->counters.refusals, port->iface, drop, NULL, 1);
    drop_frame(intake, drop);
    return false;
}

/* False if the frame has been dealt with, and holds no packets to take. */
ZF_ALWAYS_INLINE bool open_load(struct intake *intake, struct rte_mbuf *mbuf,
                                struct zf_frame_view view, struct load *load)
{
    struct zf_port *port = intake->port;
    uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

    if (ZF_UNLIKELY(view.kind != ZF_FRAME_GENZ || view.size < ZF_LINK_HEADER_SIZE)) {
        take_unusual(intake, frame, view);
        return false;
    }
    if (ZF_UNLIKELY(is_sealed_or_should_be(port, frame + view.offset)) &&
        !unseal(intake, frame, &view))
        return false;

    struct zf_link_header header = zf_link_header_load(frame + view.offset);
    uint32_t bound = atomic_load_explicit(&port->ifaces[header.link_id], memory_order_acquire);
    bool is_message = header.kind == ZF_LINK_MESSAGE;
    if ((header.link_id || is_message) && ZF_UNLIKELY(is_for_another_node(port, frame))) {
        leave_frame(intake, ZF_DROP_WRONG_MAC);
    } else if (ZF_UNLIKELY(mbuf->nb_segs != 1)) {
        drop_frame(intake, ZF_DROP_LONG_FRAME);
    } else if (ZF_UNLIKELY(header.version != ZF_LINK_VERSION ||
                           (!is_message && (header.kind != ZF_LINK_PACKETS || !header.count)))) {
        drop_frame(intake, ZF_DROP_BAD_LINK_HEADER);
    } else if (ZF_UNLIKELY(header.fabric_id && header.fabric_id != port->fabric_id)) {
        drop_frame(intake, ZF_DROP_WRONG_FABRIC);
    } else if (ZF_UNLIKELY(is_message)) {
        intake->beats++;
        zf_port_take_message(port, intake->worker, frame, view);
    } else if (ZF_UNLIKELY(!bound)) {
        drop_frame(intake, ZF_DROP_UNKNOWN_LINK);
    } else {
        if (!header.link_id)
            learn_external(port, frame, view);
        *load = (struct load){frame + view.offset + ZF_LINK_HEADER_SIZE,
                              view.size - ZF_LINK_HEADER_SIZE, header.count, bound - 1,
                              view.offset == ZF_ETHERNET_SIZE};
        return true;
    }
    return false;
}

static void take_parcel(struct zf_worker *worker, struct load load, struct zf_parcel *parcel)
{
    const struct zf_link *link = zf_iface_link(&worker->ifaces[load.iface]);
    size_t size = zf_bundle_next(load.packets, load.size);

    zf_count(&worker->counters.totals.received, load.count);
    if (!link || !size || size > ZF_TIMED_MAX || load.count != 1) {
        drop_load(worker, load, link ? ZF_DROP_BAD_LENGTH : ZF_DROP_LINK_DOWN);
        return;
    }
    if (link->path)
        zf_path_hear(link->path);
    parcel->iface = load.iface;
    parcel->size = size;
    memcpy(parcel->bytes, load.packets, size);
    zf_parcel_resume(worker, parcel, link);
}

/* The frame has an envelope, or else is an external's with one timed packet. */
static void take_timed(struct intake *intake, struct rte_mbuf *mbuf,
                       const struct zf_readings *readings)
{
    const uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
    struct zf_parcel parcel = {.readings = *readings, .step = ZF_PARCEL_IMPAIR_IN};
    struct zf_frame_view view = zf_frame_open(&intake->port->framing, frame, mbuf->data_len);
    struct load load;

    parcel.enveloped =
        zf_envelope_open(&intake->port->framing, frame, mbuf->data_len, &view, &parcel.envelope);
    if (!parcel.envelope.is_empty) {
        if (open_load(intake, mbuf, view, &load))
            take_parcel(intake->worker, load, &parcel);
    } else if (is_for_another_node(intake->port, frame)) {
        leave_frame(intake, ZF_DROP_WRONG_MAC);
    } else if (parcel.envelope.flags & ZF_ENVELOPE_KNOCK) {
        zf_timing_stay_awake(intake->port, intake->worker);
    }
}

void zf_lane_take_timed(struct zf_lane *lane, struct zf_worker *worker, struct rte_mbuf *frame,
                        const struct zf_readings *readings)
{
    struct intake intake = {lane->port, worker, 1, frame};

    if (worker->taps)
        zf_tap_frame(worker, lane->port, frame, ZF_INBOUND);
    take_timed(&intake, frame, readings);
    zf_batch_run(worker);
    zf_count(intake.others ? &lane->other_frames : &lane->rx_frames, 1);
}

/* Whether the frame had an envelope. On a kernel interface, another socket has it with its stamp.
 */
static ZF_COLD bool take_enveloped(struct intake *intake, struct rte_mbuf *mbuf)
{
    const struct zf_port *port = intake->port;
    struct zf_envelope envelope;
    struct zf_frame_view view;
    bool enveloped = zf_envelope_open(&port->framing, rte_pktmbuf_mtod(mbuf, uint8_t *),
                                      mbuf->data_len, &view, &envelope);

    if (port->device->netdev) {
        intake->doubles += enveloped;
        return enveloped;
    }
    /* Real PTP on the same network fills the NIC's latch too. */
    if ((enveloped && !envelope.is_empty) || mbuf->ol_flags & RTE_MBUF_F_RX_IEEE1588_TMST) {
        struct zf_readings readings = zf_timing_inspect(&port->lanes[intake->worker->index], mbuf);

        if (enveloped)
            take_timed(intake, mbuf, &readings);
    } else if (enveloped) {
        take_timed(intake, mbuf, &(struct zf_readings){0});
    }
    return enveloped;
}

/* No link header starts with a zero, and an envelope does. */
ZF_ALWAYS_INLINE bool open_frame(struct intake *intake, struct rte_mbuf *mbuf, struct load *load)
{
    const uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);
    struct zf_frame_view view = zf_frame_open(&intake->port->framing, frame, mbuf->data_len);

    if (ZF_UNLIKELY(view.kind != ZF_FRAME_GENZ || view.size < ZF_LINK_HEADER_SIZE ||
                    !frame[view.offset]) &&
        take_enveloped(intake, mbuf))
        return false;
    return open_load(intake, mbuf, view, load);
}

/* A packet for an endpoint goes to that endpoint's worker anyway, so only others are dealt out. */
static void arrive_indirectly(const struct intake *intake, const struct zf_link *link,
                              const struct zf_packet *packet)
{
    struct zf_worker *worker = intake->worker;

    if (link->impairers[ZF_INBOUND]) {
        zf_impair(worker, link, packet, ZF_INBOUND);
        return;
    }

    unsigned target = zf_flow_hash(packet->bytes, intake->port->spread_over);
    if (target == worker->index || worker->ifaces[packet->iface].owner != ZF_ANY_WORKER)
        zf_arrive(worker, *packet);
    else
        zf_hand_over(worker, target, packet);
}

/*
 * The usual way in: all of a bundle's packets join one stage's next pass on this worker. Guessing
 * that each is as long as the last spares the CPU a wait for the length at every step.
 */
ZF_ALWAYS_INLINE void split_directly(struct zf_worker *worker, struct load *load, uint8_t frame)
{
    unsigned stage = worker->ifaces[load->iface].stage;
    struct zf_packet_batch *batch = worker->arrivals[stage];
    struct zf_packet *first = &batch->packets[batch->count];
    struct zf_packet *next = first;
    uint8_t *at = load->packets;
    const uint8_t *end = at + load->size;

    for (size_t size; next < first + load->count && (size = zf_bundle_next(at, end - at));) {
        struct zf_packet packet = {at, load->iface, size, frame};
        uint32_t length = zf_load32(at) & ZF_LENGTH_BITS;

        do {
            *next = packet;
            next++->bytes = at;
            at += size;
        } while (next < first + load->count && size <= (size_t)(end - at) &&
                 (zf_load32(at) & ZF_LENGTH_BITS) == length);
    }
    batch->count += next - first;
    worker->busy_stages |= (unsigned)(next > first) << stage;
    *load = (struct load){at, end - at, load->count - (next - first), load->iface};
}

static void split_indirectly(const struct intake *intake, const struct zf_link *link,
                             struct load *load, uint8_t frame)
{
    for (size_t size; load->count && (size = zf_bundle_next(load->packets, load->size));
         load->count--) {
        arrive_indirectly(intake, link,
                          &(struct zf_packet){load->packets, load->iface, size, frame});
        load->packets += size;
        load->size -= size;
    }
}

/*
 * Frames from `index` on that have the same header, and one sound packet each, join the next pass
 * with no second look at that header. Returns how many.
 */
ZF_ALWAYS_INLINE unsigned split_like_frames(struct zf_worker *worker, uint32_t iface,
                                            unsigned index, unsigned count)
{
    struct rte_mbuf **frames = worker->frames;
    unsigned stage = worker->ifaces[iface].stage;
    struct zf_packet_batch *batch = worker->arrivals[stage];
    struct zf_packet *next = &batch->packets[batch->count];
    uint8_t header[ZF_PLAIN_HEADER_SIZE];
    unsigned at = index;

    memcpy(header, rte_pktmbuf_mtod(frames[index], void *), sizeof(header));
    for (; at < index + count; at++) {
        const struct rte_mbuf *frame = frames[at];
        uint8_t *packet = rte_pktmbuf_mtod_offset(frame, uint8_t *, sizeof(header));
        size_t room = ZF_MAX(frame->data_len, sizeof(header)) - sizeof(header);
        size_t size = zf_bundle_next(packet, room);

        if (ZF_UNLIKELY(!size || frame->nb_segs != 1 ||
                        memcmp(packet - sizeof(header), header, sizeof(header)) != 0))
            break;
        *next++ = (struct zf_packet){packet, iface, size, at};
    }
    batch->count += at - index;
    worker->busy_stages |= (unsigned)(at > index) << stage;
    return at - index;
}

/* Takes this frame and those like it in one go, if it can. Returns how many. */
ZF_ALWAYS_INLINE unsigned take_like_frames(struct intake *intake, const struct load *load,
                                           unsigned index)
{
    struct zf_worker *worker = intake->worker;
    unsigned stage = worker->ifaces[load->iface].stage;
    const struct zf_stage *owner = worker->engine->stages[stage];
    unsigned count = ZF_MIN(intake->count - index, ZF_BATCH_MAX - intake->batched);

    if (load->count != 1 || !load->is_plain || worker->taps || !intake->lends)
        return 0;
    /* Whole frames would overtake any packets that wait for the stage's next pass. */
    if (owner->receive_frames && !(worker->busy_stages >> stage & 1))
        return owner->receive_frames(worker, load->iface, worker->frames + index, count);
    return split_like_frames(worker, load->iface, index, count);
}

/* Takes the frame at `index`, and perhaps more. Returns how many. */
ZF_ALWAYS_INLINE unsigned take_load(struct intake *intake, struct load load, unsigned index)
{
    struct zf_worker *worker = intake->worker;
    const struct zf_iface *iface = &worker->ifaces[load.iface];
    const struct zf_link *link = zf_iface_link(iface);
    bool direct = link && !intake->port->spread_over && !link->impairers[ZF_INBOUND] &&
                  (iface->owner == ZF_ANY_WORKER || iface->owner == worker->index);
    unsigned whole = direct ? take_like_frames(intake, &load, index) : 0;
    uint8_t frame = load.count == 1 && intake->lends ? index : ZF_NO_FRAME;

    intake->batched += whole ? whole : load.count;
    zf_count(&worker->counters.totals.received, whole ? whole : load.count);
    if (ZF_UNLIKELY(!link)) {
        drop_load(worker, load, ZF_DROP_LINK_DOWN);
        return 1;
    }
    if (link->path)
        zf_path_hear(link->path);
    if (whole)
        return whole;
    if (ZF_LIKELY(direct))
        split_directly(worker, &load, frame);
    else
        split_indirectly(intake, link, &load, frame);
    /* With one length wrong there is no telling where the later packets start. */
    if (ZF_UNLIKELY(load.count))
        drop_load(worker, load, ZF_DROP_BAD_LENGTH);
    return 1;
}

/* Frames that were forwarded in place have been taken out of the burst. */
static void free_remaining(struct rte_mbuf **frames, unsigned count)
{
    unsigned remaining = 0;
    uintptr_t any = 0;

    for (unsigned i = 0; i < count; i++)
        any |= (uintptr_t)frames[i];
    if (!any)
        return;
    for (unsigned i = 0; i < count; i++) {
        if (frames[i])
            frames[remaining++] = frames[i];
    }
    rte_pktmbuf_free_bulk(frames, remaining);
}

/* Returns how many frames were work: a keep-alive or a stranger's frame is no reason to spin. */
static unsigned take_burst(struct zf_lane *lane, struct zf_worker *worker, struct rte_mbuf **frames,
                           unsigned count)
{
    struct intake intake = {lane->port, worker, count,
                            .lends = zf_device_lends_buffers(lane->port->device)};

    for (unsigned i = 0; i < count; i++)
        rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
    worker->frames = frames;
    for (unsigned i = 0; i < count;) {
        struct load load;

        intake.frame = frames[i];
        if (ZF_UNLIKELY(worker->taps))
            zf_tap_frame(worker, lane->port, frames[i], ZF_INBOUND);
        if (ZF_UNLIKELY(!open_frame(&intake, frames[i], &load))) {
            i++;
            continue;
        }
        /* Bundles make batches that are larger than a burst, but these should stay in cache. */
        if (ZF_UNLIKELY(intake.batched >= ZF_BURST || intake.batched + load.count > ZF_BATCH_MAX)) {
            zf_batch_run(worker);
            intake.batched = 0;
        }
        i += take_load(&intake, load, i);
    }
    zf_batch_run(worker);
    worker->frames = NULL;
    free_remaining(frames, count);
    zf_count(&lane->rx_frames, count - intake.others - intake.doubles);
    zf_count(&lane->other_frames, intake.others);
    return count >= ZF_FULL_BURST ? count : count - intake.others - intake.beats;
}

unsigned zf_lane_receive(struct zf_lane *lane, struct zf_worker *worker)
{
    const struct zf_port *port = lane->port;
    const struct zf_timing *timing = atomic_load_explicit(&port->timing, memory_order_acquire);
    bool drained = true;
    unsigned work = 0;

    for (unsigned queue = lane->first_rx_queue; queue < port->rx_queues;
         queue += port->worker_count) {
        struct rte_mbuf *frames[ZF_BURST];
        unsigned count = zf_device_receive(port->device, queue, frames, ZF_BURST);

        drained &= count < ZF_FULL_BURST;
        if (ZF_UNLIKELY(timing) && count) {
            lane->burst_time = zf_now();
            if (atomic_load_explicit(&timing->has_external, memory_order_relaxed))
                count = zf_timing_sift(lane, worker, frames, count);
        }
        if (count)
            work += take_burst(lane, worker, frames, count);
    }
    if (ZF_UNLIKELY(timing) && drained)
        lane->drained_time = worker->now;
    zf_count(&lane->drained_polls, drained);
    return work;
}
