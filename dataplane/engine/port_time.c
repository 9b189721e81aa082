/* Precision Time packets on a port: the workers' side, which reads every clock that it can. */
#include "dataplane/engine/timing.h"
#include "dataplane/wire/envelope.h"

/* Each look at a socket or a NIC's register costs as much as many packets. */
#define RECEIVE_PERIOD (100 * ZF_MICROSECOND)
#define SEND_PERIOD (20 * ZF_MICROSECOND)

/* Between two frames that NICs stamp, in which the receiver can empty its one latch. */
#define LATCH_GAP (50 * ZF_MICROSECOND)

/* Longer than an idle port's nap, and then than that and an exchange. */
#define KNOCK_AHEAD (5 * ZF_MILLISECOND / 2)
#define STAY_AWAKE (2 * KNOCK_AHEAD)

/* From a frame's stamp until a poll can find it. */
#define NIC_LATENCY_MAX (200 * ZF_MICROSECOND)

#define STAYS_WARM (50 * ZF_MICROSECOND)

enum {
    WARMING_FRAMES = 4,
    RECEIVE_BUDGET = 16,
    SEND_BUDGET = 16,
};

static struct zf_timing *timing_of(const struct zf_port *port)
{
    return atomic_load_explicit(&port->timing, memory_order_acquire);
}

void zf_timing_stay_awake(const struct zf_port *port, const struct zf_worker *worker)
{
    struct zf_timing *timing = timing_of(port);

    if (timing)
        atomic_store_explicit(&timing->awake_until, worker->now + STAY_AWAKE, memory_order_relaxed);
}

static bool is_awake(const struct zf_timing *timing, const struct zf_worker *worker)
{
    return worker->now < atomic_load_explicit(&timing->awake_until, memory_order_relaxed);
}

/* Sending */

static void enclose(struct rte_mbuf *frame, const struct zf_link *link, size_t enclosed,
                    const struct zf_envelope *envelope)
{
    size_t below = link->header_size - ZF_LINK_HEADER_SIZE;

    zf_envelope_insert(&link->port->framing, rte_pktmbuf_mtod(frame, uint8_t *), below, enclosed,
                       envelope);
    frame->data_off -= ZF_ENVELOPE_SIZE;
    frame->pkt_len = frame->data_len = below + ZF_ENVELOPE_SIZE + enclosed;
}

/* Takes the frame, even if there is no room for it. */
static bool offer(struct zf_worker *worker, struct zf_port *port, struct rte_mbuf *frame,
                  enum zf_stamp_kind kind, struct zf_readings *readings)
{
    struct zf_stamper *stamper = timing_of(port)->stamper;

    if (worker->taps)
        zf_tap_frame(worker, port, frame, ZF_OUTBOUND);

    struct zf_sighting seen = zf_frame_sighting(port, frame, ZF_OUTBOUND);
    if (stamper->calls->send(stamper, frame, kind, readings)) {
        zf_count(&port->lanes[port->home].tx_frames, 1);
        return true;
    }
    if (worker->taps)
        zf_taps_withdraw(worker->taps, worker->index, &seen);
    rte_pktmbuf_free(frame);
    return false;
}

static void send_empty(struct zf_worker *worker, const struct zf_link *link, uint8_t flags,
                       enum zf_stamp_kind kind)
{
    struct zf_port *port = link->port;
    struct rte_mbuf *frame = rte_pktmbuf_alloc(port->device->pools[ZF_CLASS_CONTROL]);

    if (!frame)
        return;
    memcpy(rte_pktmbuf_mtod(frame, void *), link->header, link->header_size);
    enclose(frame, link, 0, &(struct zf_envelope){++timing_of(port)->sequence, flags});
    offer(worker, port, frame, kind, &(struct zf_readings){0});
}

/* Between its two stamps the kernel runs code that is slow, and unevenly so, while it is cold. */
static void warm_kernel(struct zf_worker *worker, const struct zf_link *link)
{
    struct zf_timing *timing = timing_of(link->port);

    for (unsigned i = 0; worker->now >= timing->warm_until && i < WARMING_FRAMES; i++)
        send_empty(worker, link, 0, ZF_STAMP_KERNEL);
    timing->warm_until = worker->now + STAYS_WARM;
}

static bool send_parcel(struct zf_worker *worker, const struct zf_link *link,
                        struct zf_parcel *parcel)
{
    struct zf_packet packet = {parcel->bytes, parcel->iface, parcel->size, ZF_NO_FRAME};
    struct rte_mbuf *frame = zf_port_frame_alone(link, &packet);

    if (!frame)
        return false;
    if (parcel->kind == ZF_STAMP_KERNEL)
        warm_kernel(worker, link);
    if (parcel->enveloped) {
        parcel->envelope.sequence = ++timing_of(link->port)->sequence;
        enclose(frame, link,
                (link->sealed_path ? ZF_SEAL_SIZE : 0) + ZF_LINK_HEADER_SIZE + parcel->size,
                &parcel->envelope);
    }
    return offer(worker, link->port, frame, parcel->kind, &parcel->readings);
}

/* These two return true once they are done with the first parcel. */

static bool try_sending(struct zf_timing *timing, struct zf_worker *worker, struct zf_posted *first)
{
    struct zf_parcel *parcel = &first->parcel;
    const struct zf_iface *iface = &worker->ifaces[parcel->iface];
    const struct zf_link *link = zf_iface_link(iface);

    if (!link || first->generation != atomic_load(&iface->generation)) {
        zf_parcel_drop(worker, parcel, ZF_DROP_LINK_DOWN);
        return true;
    }
    if (send_parcel(worker, link, parcel)) {
        zf_count(&worker->counters.totals.sent, 1);
        timing->first_has_left = true;
        timing->patience_ends = parcel->readings.software + ZF_STAMP_PATIENCE;
        return false;
    }
    if (!timing->patience_ends)
        timing->patience_ends = worker->now + ZF_STAMP_PATIENCE;
    if (worker->now < timing->patience_ends)
        return false;
    zf_parcel_drop(worker, parcel, ZF_DROP_EGRESS_QUEUE_FULL);
    return true;
}

static bool try_collecting(struct zf_timing *timing, struct zf_worker *worker,
                           struct zf_parcel *parcel)
{
    struct zf_readings *readings = &parcel->readings;

    if (parcel->kind > ZF_STAMP_SOFTWARE &&
        !timing->stamper->calls->collect(timing->stamper, parcel->envelope.sequence, readings)) {
        if (worker->now < timing->patience_ends)
            return false;
        readings->hardware = 0;
    }
    readings->earliest = readings->software;
    readings->latest = zf_now();
    zf_parcel_report(worker, parcel);
    return true;
}

/* Many NICs hold one stamp, so each frame waits for that of the one before. */
static unsigned empty_outbox(struct zf_timing *timing, struct zf_worker *worker)
{
    unsigned done = 0;

    for (; timing->first != timing->end && done < SEND_BUDGET; done++) {
        struct zf_posted *first = &timing->outbox[timing->first % ZF_OUTBOX];
        bool dropped = !timing->first_has_left && try_sending(timing, worker, first);

        if (!dropped &&
            !(timing->first_has_left && try_collecting(timing, worker, &first->parcel))) {
            timing->next_send = worker->now + SEND_PERIOD;
            break;
        }
        timing->first++;
        timing->first_has_left = false;
        timing->patience_ends = 0;
        if (first->parcel.envelope.addressed_as_ptp) {
            timing->next_send = zf_now() + LATCH_GAP;
            return done + 1;
        }
    }
    return done;
}

void zf_port_send_parcel(struct zf_worker *worker, const struct zf_link *link,
                         struct zf_parcel *parcel)
{
    struct zf_timing *timing = timing_of(link->port);

    if (!timing) {
        zf_parcel_drop(worker, parcel, ZF_DROP_NO_BUFFER);
    } else if (parcel->knocks) {
        parcel->knocks = false;
        zf_timing_stay_awake(link->port, worker);
        send_empty(worker, link, ZF_ENVELOPE_KNOCK, ZF_STAMP_NONE);
        zf_parcel_postpone(worker, parcel, KNOCK_AHEAD);
    } else if (timing->end - timing->first == ZF_OUTBOX) {
        zf_parcel_drop(worker, parcel, ZF_DROP_EGRESS_QUEUE_FULL);
    } else {
        timing->outbox[timing->end++ % ZF_OUTBOX] =
            (struct zf_posted){*parcel, atomic_load(&worker->ifaces[parcel->iface].generation)};
        if (!link->path)
            zf_timing_stay_awake(link->port, worker);
    }
}

/* Receiving */

struct zf_readings zf_timing_inspect(const struct zf_lane *lane, const struct rte_mbuf *frame)
{
    const struct zf_timing *timing = timing_of(lane->port);
    struct zf_readings readings = {lane->burst_time,
                                   lane->drained_time - ZF_MIN(lane->drained_time, NIC_LATENCY_MAX),
                                   lane->burst_time};

    if (timing && timing->stamper->calls->inspect)
        timing->stamper->calls->inspect(timing->stamper, frame, &readings);
    return readings;
}

static bool is_from_external(const struct zf_port *port, const struct rte_mbuf *mbuf)
{
    const uint8_t *frame = rte_pktmbuf_mtod(mbuf, const uint8_t *);
    struct zf_frame_view view = zf_frame_open(&port->framing, frame, mbuf->data_len);

    if (view.kind != ZF_FRAME_GENZ || view.size < ZF_LINK_HEADER_SIZE + ZF_PACKET_MIN ||
        !zf_packet_is_timed(frame + view.offset + ZF_LINK_HEADER_SIZE))
        return false;

    struct zf_link_header header = zf_link_header_load(frame + view.offset);
    return header.kind == ZF_LINK_PACKETS && header.count == 1 && !header.link_id;
}

unsigned zf_timing_sift(struct zf_lane *lane, struct zf_worker *worker, struct rte_mbuf **frames,
                        unsigned count)
{
    unsigned kept = 0;

    for (unsigned i = 0; i < count; i++) {
        if (!is_from_external(lane->port, frames[i])) {
            frames[kept++] = frames[i];
            continue;
        }
        zf_lane_take_timed(lane, worker, frames[i], &(struct zf_readings){lane->burst_time});
        rte_pktmbuf_free(frames[i]);
    }
    return kept;
}

static unsigned empty_socket(struct zf_timing *timing, struct zf_lane *lane,
                             struct zf_worker *worker)
{
    struct zf_readings readings;
    struct rte_mbuf *frame;
    unsigned count = 0;

    while (count < RECEIVE_BUDGET &&
           (frame = timing->stamper->calls->receive(timing->stamper, &readings))) {
        zf_lane_take_timed(lane, worker, frame, &readings);
        rte_pktmbuf_free(frame);
        count++;
    }
    if (count < RECEIVE_BUDGET && !is_awake(timing, worker))
        timing->next_receive = worker->now + RECEIVE_PERIOD;
    return count;
}

unsigned zf_timing_run(struct zf_timing *timing, struct zf_lane *lane, struct zf_worker *worker)
{
    unsigned work = 0;

    if (is_awake(timing, worker))
        worker->idle_since = worker->now;
    if (worker->index != lane->port->home)
        return 0;
    if (timing->first != timing->end && worker->now >= timing->next_send) {
        work += empty_outbox(timing, worker);
        zf_batch_run(worker);
    }
    if (timing->stamper->wake_fd >= 0 && worker->now >= timing->next_receive)
        work += empty_socket(timing, lane, worker);
    return work;
}

uint64_t zf_timing_rest(struct zf_timing *timing, const struct zf_lane *lane,
                        const struct zf_worker *worker)
{
    if (is_awake(timing, worker))
        return 0;
    if (worker->index != lane->port->home)
        return ZF_NEVER;
    timing->next_receive = 0;
    return timing->first == timing->end ? ZF_NEVER : timing->next_send;
}
