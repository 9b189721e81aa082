/* What the files of a port share. */
#pragma once

#include "base/log.h"
#include "dataplane/device/burst.h"
#include "dataplane/engine/chute.h"
#include "dataplane/engine/port.h"
#include "dataplane/engine/private.h"

enum {
    ZF_NO_QUEUE = 0xffff,
    ZF_LINK_IDS = 65536,
    /* A UDP link has this many source ports, and as many bundles may be growing at once. */
    ZF_FLOW_BUCKETS = 16,
};

/* A frame in the backlog that later packets of the same batch may still join. */
struct zf_bundle {
    const struct zf_link *link; /* NULL if there is none */
    struct rte_mbuf *frame;
    struct zf_cargo *cargo;
    uint16_t room; /* for packets, in all */
    uint16_t bucket;
};

/* One worker's share of a port. */
struct zf_lane {
    struct zf_task task;
    struct zf_port *port;
    uint16_t first_rx_queue; /* it polls this one, and every `worker_count`th after it */
    uint16_t tx_queue;       /* or ZF_NO_QUEUE, and then the port's `home` worker sends for it */
    bool has_news;           /* frames were queued in this batch */
    uint32_t open_bundles;   /* a bit for each of `bundles` */
    uint32_t standing_bytes; /* of data that the device did not take when last offered */
    struct zf_lane *next_with_news;
    uint64_t stalled_since;
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t other_frames;
    uint64_t drained_polls;      /* rounds that left no frame waiting in its receive queues */
    uint64_t drained_polls_seen; /* by the home worker's keep-alives */
    uint64_t burst_time;         /* these two only on a port that has `timing` */
    uint64_t drained_time;       /* nothing in the burst in hand had come by then */
    struct zf_bundle bundles[ZF_CLASSES * ZF_FLOW_BUCKETS];
    struct zf_backlog backlogs[ZF_CLASSES];
} ZF_CACHE_ALIGNED;

/* A path's settings, compiled and published. */
struct zf_pulse {
    struct zf_path_settings settings;
    uint8_t expected[ZF_SESSION_RECORD_SIZE]; /* the peer's keep-alive */
    struct zf_message keep_alive;
};

struct zf_path {
    struct zf_port *port;
    const void *_Atomic pulse; /* NULL while it is down */
    _Atomic bool heard;
    _Atomic uint64_t silent_session;
    struct zf_session_seal *_Atomic seal;
    _Atomic uint64_t sealed_frames;

    /* The home worker's own. */
    uint64_t session;
    uint64_t next_beat;
    uint64_t next_check;
    uint64_t polls_at_check;
    unsigned silent_checks;

    /* The control thread's own: what the peer's last timed packet said, and in which session. */
    uint64_t timed_session;
    bool wants_ptp;
    bool wants_knock;
};

struct zf_port {
    struct zf_lane *lanes;        /* by worker */
    _Atomic uint32_t *ifaces;     /* by link ID: the interface's ID plus one, or 0 */
    _Atomic uint64_t external[2]; /* the bytes of the zf_station that it was last heard from */
    struct zf_framing framing;
    uint16_t fabric_id;
    uint16_t rx_queues;
    uint8_t worker_count;
    uint8_t spread_over; /* the workers among which packets are dealt by flow; 0 for none */
    bool sealed;
    unsigned home;
    uint32_t iface;
    struct zf_engine *engine;
    struct zf_device *device;
    struct zf_timing *_Atomic timing; /* NULL until it sends a Precision Time packet */
    struct zf_path **paths;           /* by their number less one; never moves */
    _Atomic uint32_t path_count;
    uint8_t greeting_key[ZF_SEAL_KEY_SIZE];

    /* The home worker's own. */
    uint64_t paths_due ZF_CACHE_ALIGNED;
    uint64_t full_polls; /* times that every lane had drained its queues */

    /* Any worker's. */
    _Atomic enum zf_drop seal_trouble;
    _Atomic uint64_t seal_trouble_at;

    /* The control thread's own. */
    zf_port_listener *listener ZF_CACHE_ALIGNED;
    void *listener_context;
    struct zf_device_drops drops_seen;
    uint64_t pause_token; /* of the grace period after which its paused device may be reset */
    uint64_t last_greeting;
    char *name;
    enum zf_stamp_kind stamps; /* that it is set to, if any */
    struct zf_log_limit timing_failures;
};

/* port_rx.c: a burst from each queue, taken to completion. Returns the number of frames. */
unsigned zf_lane_receive(struct zf_lane *lane, struct zf_worker *worker);

/* port_backlog.c */

/* Offers the backlog to the device. Returns the number of frames that it took. */
unsigned zf_lane_flush(struct zf_lane *lane, struct zf_worker *worker);
void zf_lane_discard(struct zf_lane *lane, struct zf_counters *counters);

/* Queues a frame that carries no packet, ahead of data. */
void zf_lane_send_frame(struct zf_lane *lane, const uint8_t *bytes, size_t size);

/* path.c */

/* On the home worker: sends keep-alives and looks for silence. Sets `port->paths_due`. */
void zf_paths_run(struct zf_port *port, struct zf_worker *worker);

/* Takes a keep-alive, and passes any other link message or ARP packet up. */
void zf_port_take_message(struct zf_port *port, struct zf_worker *worker, const uint8_t *frame,
                          struct zf_frame_view view);

/* seals.c */

/* A frame with no padding. Sealed, it starts ZF_SEAL_SIZE bytes earlier, and needs none. */
struct zf_unsealed {
    uint8_t *start;
    size_t header_size; /* up to the end of the link header */
    size_t load_size;
};

void zf_seal_greeting(struct zf_port *port, const struct zf_unsealed *frame);
void zf_seal_on_path(struct zf_path *path, uint16_t peer_path_id, const struct zf_unsealed *frame);

/* For a frame that has a seal or needs one. Moves `view` to what the seal encloses. */
enum zf_drop zf_seal_open(struct zf_port *port, const uint8_t *frame, struct zf_frame_view *view,
                          uint64_t now);

/* port.c: all of a link but what differs between externals and paths. */
struct zf_link zf_port_link(struct zf_port *port, const struct zf_station *to,
                            const struct zf_link_header *header);

static inline struct zf_sighting zf_frame_sighting(const struct zf_port *port,
                                                   const struct rte_mbuf *frame,
                                                   enum zf_direction direction)
{
    return (struct zf_sighting){rte_pktmbuf_mtod(frame, const uint8_t *), frame->data_len,
                                port->iface, direction, &port->framing};
}

static inline void zf_tap_frame(const struct zf_worker *worker, const struct zf_port *port,
                                const struct rte_mbuf *frame, enum zf_direction direction)
{
    struct zf_sighting seen = zf_frame_sighting(port, frame, direction);

    zf_taps_record(worker->taps, worker->index, &seen);
}

static inline void zf_path_hear(struct zf_path *path)
{
    if (!atomic_load_explicit(&path->heard, memory_order_relaxed))
        atomic_store_explicit(&path->heard, true, memory_order_relaxed);
}

static inline uint32_t zf_backlog_length(const struct zf_backlog *backlog)
{
    return backlog->end - backlog->first;
}

static inline struct zf_cargo *zf_backlog_add(struct zf_backlog *backlog, struct rte_mbuf *frame,
                                              const struct zf_cargo *cargo)
{
    unsigned at = backlog->end++ % ZF_BACKLOG;

    backlog->frames[at] = frame;
    backlog->cargo[at] = *cargo;
    return &backlog->cargo[at];
}

static inline bool zf_lane_has_backlog(const struct zf_lane *lane)
{
    return zf_backlog_length(&lane->backlogs[ZF_CLASS_CONTROL]) ||
           zf_backlog_length(&lane->backlogs[ZF_CLASS_DATA]);
}

/* A number below `range` that is the same for all packets from one component to another. */
static inline unsigned zf_flow_hash(const uint8_t *packet, unsigned range)
{
    uint32_t hash = (zf_packet_scid(packet) << 12 | zf_packet_dcid(packet)) * 0x9e3779b1U;

    return (unsigned)((uint64_t)((hash ^ hash >> 15) * 0x85ebca6bU) * range >> 32);
}
