/* What the engine's own files share. */
#pragma once

#include "dataplane/engine/delay_line.h"
#include "dataplane/engine/stage.h"
#include "dataplane/engine/timed.h"

/* Each request of a batch and each response to one, rounded up to cache lines. */
#define ZF_SCRATCH_SIZE (2 * ZF_BATCH_MAX * ZF_ROUND_UP(ZF_PACKET_MAX, ZF_CACHE_LINE))

struct zf_task_list {
    size_t count;
    struct zf_task *tasks[];
};

/* A worker, with the parts that stages have no business with. */
struct zf_worker_core {
    struct zf_worker worker;
    struct zf_packet_batch *spare_batch;
    const void *_Atomic tasks; /* a struct zf_task_list */
    uint64_t workers_to_ring;  /* a bit for each worker that has new packets from this one */
    bool control_to_ring;
    bool copies_wait;                /* in its queue to itself: see fan_out.h */
    struct zf_lane *lanes_with_news; /* a list of those that frames were queued on in this batch */
    uint64_t busy_time;
    uint64_t drops_rung;    /* its count of drops when it last tried `drops_awaited` */
    uint64_t crowded_until; /* till then other programs want its CPU, and it sleeps when idle */
    int epoll_fd;
    int event_fd;

    struct zf_delay_line *delay_line;
    struct zf_packet_queue *from_control;
    struct zf_packet_queue *to_control;
    struct zf_packet_queue *from_workers; /* by the sender's index */

    struct zf_packet_batch batches[ZF_STAGES_MAX + 1];
    uint8_t scratch[ZF_SCRATCH_SIZE] ZF_CACHE_ALIGNED;

    /* Written by other threads. */
    _Atomic uint32_t asleep ZF_CACHE_ALIGNED;
    _Atomic uint32_t report_grace; /* ring the control thread after the next round */
};

struct zf_retired {
    struct zf_retired *next;
    uint64_t token;
    void *object;
    void (*release)(void *);
};

enum zf_iface_state {
    ZF_IFACE_UNUSED,
    ZF_IFACE_IN_USE,
    ZF_IFACE_LEAVING, /* workers may still hold its component */
    ZF_IFACE_LEFT,
};

struct zf_id_range {
    uint32_t first;
    uint32_t count;
};

/* What outlives an interface's link, and is copied into it whenever it comes up. */
struct zf_link_options {
    struct zf_impairer *impairers[ZF_DIRECTIONS];
    uint32_t ecn_threshold;
    uint16_t room; /* of a component's first: the IDs that are set aside for it */
    uint8_t state; /* enum zf_iface_state */
};

struct zf_engine {
    struct zf_iface *ifaces;
    const struct zf_stage *stages[ZF_STAGES_MAX];
    struct zf_worker_core *cores[ZF_WORKERS_MAX];
    unsigned worker_count;
    const void *_Atomic taps; /* a struct zf_taps, or NULL while nothing is captured */
    _Atomic uint64_t generation;
    struct rte_rcu_qsbr *rcu;
    enum zf_poll_mode poll_mode;
    _Atomic bool stopping;
    int event_fd;

    _Atomic uint32_t control_asleep ZF_CACHE_ALIGNED;
    _Atomic uint32_t drops_awaited;

    /* The control thread's own. */
    struct zf_counters counters ZF_CACHE_ALIGNED;
    struct zf_timed_listener timed_listener;
    uint64_t drops_reviewed;
    uint64_t own_drops_reviewed;
    uint64_t next_review;
    uint32_t iface_count;
    struct zf_id_range *free_ids;
    size_t free_id_count;
    struct zf_id_range reserved;
    bool has_former_iface;
    uint32_t former_iface;             /* holds the drops of those that were removed */
    struct zf_device **closed_devices; /* whose buffers other ports may still hold */
    size_t closed_device_count;
    bool running;
    uint64_t started;
    uint64_t unflushed;              /* a bit for each worker */
    struct zf_link_options *options; /* by interface */
    struct zf_retired *retired_first;
    struct zf_retired *retired_last;
};

static inline struct zf_worker_core *zf_core_of(struct zf_worker *worker)
{
    return ZF_CONTAINER(worker, struct zf_worker_core, worker);
}

static inline struct zf_record zf_record_for(const struct zf_iface *ifaces, uint32_t iface,
                                             size_t size, enum zf_record_kind kind)
{
    uint32_t generation = atomic_load_explicit(&ifaces[iface].generation, memory_order_relaxed);

    return (struct zf_record){iface, generation, (uint32_t)size, kind};
}

/* counters.c */
void zf_counters_init(struct zf_counters *counters);
void zf_counters_release(struct zf_counters *counters);

/* Zeroes what `iface` reads, and adds its drops to those of `heir`. */
void zf_counters_move(struct zf_engine *engine, uint32_t iface, uint32_t heir);

/* port.c, once the workers have stopped */
void zf_closed_devices_release(struct zf_engine *engine);

/* engine.c */
void zf_engine_set_link(struct zf_engine *engine, uint32_t iface, const struct zf_link *link);
void zf_engine_refresh_link(struct zf_engine *engine, uint32_t iface);
void zf_worker_wake(struct zf_worker_core *core);

/* publish.c */
void zf_publishing_init(struct zf_engine *engine);
void zf_publishing_release(struct zf_engine *engine);

/* For a table, or NULL, that has just been swapped out. */
void zf_engine_supersede(struct zf_engine *engine, const void *table);

/* control_path.c: for the port that has the interface ID `iface` to send, on `worker`. */
void zf_engine_queue_frame(struct zf_engine *engine, unsigned worker, uint32_t iface,
                           const uint8_t *frame, size_t size);

/* path.c: the two ends of ZF_RECORD_FRAME and ZF_RECORD_MESSAGE */
void zf_port_send_queued_frame(struct zf_port *port, const uint8_t *frame, size_t size);
enum zf_drop zf_port_deliver_message(struct zf_port *port, const void *message);

/* tap.c. Threads are numbered as the workers, then the control thread. */

struct zf_framing;

struct zf_sighting {
    const uint8_t *bytes;
    size_t size;
    uint32_t iface;
    enum zf_direction direction;
    const struct zf_framing *framing; /* NULL unless it is a port's whole frame */
};

static inline struct zf_sighting zf_sighting_of(const struct zf_packet *packet,
                                                enum zf_direction direction)
{
    return (struct zf_sighting){packet->bytes, packet->size, packet->iface, direction};
}

void zf_taps_record(const struct zf_taps *taps, unsigned thread, const struct zf_sighting *seen);

/* These amend its record, if that is not yet committed. A drop that has none gets one. */
void zf_taps_record_drop(const struct zf_taps *taps, unsigned thread,
                         const struct zf_sighting *seen, enum zf_drop reason);
void zf_taps_withdraw(const struct zf_taps *taps, unsigned thread, const struct zf_sighting *seen);
void zf_taps_commit(const struct zf_taps *taps, unsigned thread);

/* The ID may come to mean another interface, which no open tap has chosen. */
void zf_taps_forget(struct zf_engine *engine, uint32_t iface);

/* Frees the taps that are still open, once the workers have stopped. */
void zf_taps_release(struct zf_engine *engine);

/* batch.c */
void zf_drop_going(struct zf_worker *worker, const struct zf_packet *packet,
                   enum zf_direction direction, enum zf_drop reason);

/* impair.c */

/* Gives the packet, which names the interface at this end of `link`, to the link's impairer. */
void zf_impair(struct zf_worker *worker, const struct zf_link *link, const struct zf_packet *packet,
               enum zf_direction direction);

unsigned zf_impairer_worker(const struct zf_impairer *impairer);

void zf_mark_if_congested(struct zf_worker *worker, const struct zf_link *link,
                          const struct zf_packet *packet, uint64_t queued_bytes);

/* batch.c: false if the queue is full. */
bool zf_queue_for_control(struct zf_worker *worker, uint32_t iface, const void *bytes, size_t size,
                          enum zf_record_kind kind);

/* batch.c: drops the packet if the queue is full. */
void zf_queue_for_worker(struct zf_worker *worker, unsigned target, const struct zf_packet *packet,
                         enum zf_record_kind kind);

/* worker.c: arms the doorbells, and returns when the worker must run again at the latest. */
uint64_t zf_worker_rest(struct zf_worker *worker);

/* port_tx.c: offers the devices what this batch queued for them. */
void zf_ports_transmit(struct zf_worker *worker);
