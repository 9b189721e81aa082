/*
 * The workers' side of the engine: what a stage or a task may call.
 *
 * A worker takes a batch of packets to completion. Each pass admits the packets that have arrived
 * at a stage's interfaces and hands them to the stage, which forwards, consumes or drops each;
 * those that cross a link in memory make up the next pass. Nothing outlives the batch, so a
 * descriptor owns nothing, and a packet that must wait is copied to a queue.
 */
#pragma once

#include <stdatomic.h>

#include "dataplane/engine/engine.h"
#include "dataplane/wire/crc.h"
#include "dataplane/wire/frame.h"

enum {
    /* A source adds at most this many packets, and a stage makes at most one from each. */
    ZF_BATCH_MAX = 256,
    ZF_STAGES_MAX = 8,
    ZF_NO_FRAME = 0xff,
};

struct zf_packet {
    uint8_t *bytes;
    uint32_t iface; /* where it arrived */
    uint16_t size;
    uint8_t frame; /* its frame's place in the receive burst if it is alone there */
    bool checked;  /* its CRCs were good earlier in this batch, and nothing since can damage it */
};

struct rte_mbuf;

struct zf_stage {
    void (*receive)(struct zf_worker *worker, const struct zf_packet *packets, unsigned count);
    /*
     * Optional: takes frames from the receive burst as they are, with no descriptors. The first is
     * untagged raw Ethernet with one packet for `iface`, and no capture runs. It goes on while they
     * have the same header and a sound length, and returns how many those were. A frame that it
     * sends on, it replaces by NULL.
     */
    unsigned (*receive_frames)(struct zf_worker *worker, uint32_t iface, struct rte_mbuf **frames,
                               unsigned count);
    bool admits;        /* it does the work of zf_admit() itself */
    size_t memory_size; /* of zf_stage_memory() */
};

/* Work that no arriving packet triggers: polling a port or a program's queue, and timers. */
struct zf_task {
    /* Starts with an empty batch. Returns 0 if there was nothing to do. */
    unsigned (*run)(struct zf_task *task, struct zf_worker *worker);
    /* The worker wants to sleep. Arms any doorbell, and returns when it must run again. */
    uint64_t (*rest)(struct zf_task *task, struct zf_worker *worker);
};

/* One end of a link that is up. Published, so never changed. */
struct zf_link {
    struct zf_port *port; /* NULL for a link in memory */
    struct zf_path *path; /* on a port: NULL towards an external */
    struct zf_impairer *impairers[ZF_DIRECTIONS];
    uint32_t peer; /* in memory: the interface at the other end */
    uint32_t ecn_threshold;
    uint16_t bundle_room; /* on a path: the bytes of packets that one frame may hold */
    uint8_t header_size;  /* on a port: of all that precedes the first packet in a frame */
    bool udp;
    uint16_t sealed_path; /* on a path whose frames are sealed: the peer's ID for it */
    uint8_t header[ZF_FRAME_HEADER_MAX];
};

struct zf_iface {
    const void *_Atomic link;  /* a struct zf_link, or NULL while down */
    const void *_Atomic table; /* the stage's own */
    void *component;
    _Atomic uint32_t generation; /* changes when the link goes down */
    uint16_t number;             /* within the component */
    uint8_t stage;
    uint8_t owner;
};

struct zf_packet_batch {
    unsigned count;
    struct zf_packet packets[ZF_BATCH_MAX];
};

struct zf_worker {
    struct zf_engine *engine;
    const struct zf_iface *ifaces;
    const struct zf_taps *taps; /* NULL while nothing is captured */
    struct zf_counters counters;
    uint64_t now;        /* read once a round */
    uint64_t idle_since; /* when it last found work */
    uint64_t
        generation; /* the engine's, read once a round: it grows whenever a table is replaced */
    unsigned index;

    unsigned busy_stages; /* a bit for each stage that has arrivals */
    struct zf_packet_batch *arrivals[ZF_STAGES_MAX];
    uint8_t *scratch; /* room for the next packet that a component makes */
    struct rte_mbuf **frames;
    void *stage_memories[ZF_STAGES_MAX];
};

/* Takes the packets that were added so far to completion. A task calls this, a stage never. */
void zf_batch_run(struct zf_worker *worker);

/* Drops a packet that has arrived. */
void zf_drop(struct zf_worker *worker, const struct zf_packet *packet, enum zf_drop reason);

/* Sends a copy of the packet up to the control thread. */
void zf_to_control(struct zf_worker *worker, const struct zf_packet *packet);

/* Has the worker `owner` continue as if the packet had arrived there. */
void zf_hand_over(struct zf_worker *worker, unsigned owner, const struct zf_packet *packet);

/* Queues a packet for the port of `link`, which is that of `packet.iface`. */
void zf_depart(struct zf_worker *worker, struct zf_packet packet, const struct zf_link *link);

/* The rest of zf_forward(), for a link that is impaired or while a capture runs. */
void zf_forward_watched(struct zf_worker *worker, struct zf_packet packet,
                        const struct zf_link *link);

static inline const struct zf_link *zf_iface_link(const struct zf_iface *iface)
{
    return atomic_load_explicit(&iface->link, memory_order_acquire);
}

static inline const void *zf_iface_table(const struct zf_iface *iface)
{
    return atomic_load_explicit(&iface->table, memory_order_acquire);
}

/* This worker's own memory for the stage that owns `iface`. It starts as zeros. */
static inline void *zf_stage_memory(const struct zf_worker *worker, uint32_t iface)
{
    return worker->stage_memories[worker->ifaces[iface].stage];
}

/* Checks both CRCs, and counts the packet as arrived. False if it has been dropped. */
ZF_ALWAYS_INLINE bool zf_admit(struct zf_worker *worker, struct zf_packet *packet)
{
    if (!packet->checked) {
        bool pcrc_ok = zf_pcrc_ok(packet->bytes);

        if (ZF_UNLIKELY(!pcrc_ok || !zf_ecrc_ok(packet->bytes, packet->size))) {
            zf_drop(worker, packet, pcrc_ok ? ZF_DROP_BAD_ECRC : ZF_DROP_BAD_PCRC);
            return false;
        }
        packet->checked = true;
    }
    zf_count_packet(
        &worker->counters.traffic[packet->iface].rx[zf_packet_is_request(packet->bytes)],
        packet->size);
    return true;
}

static inline void zf_consume(struct zf_worker *worker)
{
    zf_count(&worker->counters.totals.consumed, 1);
}

/*
 * Adds `count` packets to the next pass of the stage that owns `iface`, and returns where to put
 * them; or NULL if that is another worker's.
 */
ZF_ALWAYS_INLINE struct zf_packet *zf_arrivals(struct zf_worker *worker, uint32_t iface,
                                               unsigned count)
{
    unsigned owner = worker->ifaces[iface].owner;
    unsigned stage = worker->ifaces[iface].stage;

    if (ZF_UNLIKELY(owner != ZF_ANY_WORKER && owner != worker->index))
        return NULL;

    struct zf_packet_batch *batch = worker->arrivals[stage];
    worker->busy_stages |= 1U << stage;
    batch->count += count;
    return &batch->packets[batch->count - count];
}

ZF_ALWAYS_INLINE void zf_arrive(struct zf_worker *worker, struct zf_packet packet)
{
    struct zf_packet *arrival = zf_arrivals(worker, packet.iface, 1);

    if (ZF_LIKELY(arrival)) {
        *arrival = packet;
    } else {
        struct zf_packet copy = packet; /* so that `packet` can stay in registers */

        zf_hand_over(worker, worker->ifaces[copy.iface].owner, &copy);
    }
}

/* Puts a packet on `link`, which is that of `packet.iface`. */
ZF_ALWAYS_INLINE void zf_cross(struct zf_worker *worker, struct zf_packet packet,
                               const struct zf_link *link)
{
    if (link->port) {
        zf_depart(worker, packet, link);
    } else {
        packet.iface = link->peer;
        zf_arrive(worker, packet);
    }
}

/* Sends a packet out of the interface `egress`, whose link is `link`. */
ZF_ALWAYS_INLINE void zf_forward(struct zf_worker *worker, struct zf_packet packet, uint32_t egress,
                                 const struct zf_link *link)
{
    zf_count_packet(&worker->counters.traffic[egress].tx[zf_packet_is_request(packet.bytes)],
                    packet.size);
    packet.iface = egress;
    if (ZF_UNLIKELY((uintptr_t)link->impairers[ZF_OUTBOUND] | (uintptr_t)worker->taps))
        zf_forward_watched(worker, packet, link);
    else
        zf_cross(worker, packet, link);
}

/* Sends the packet of `size` bytes that a component has just built at `worker->scratch`. */
ZF_ALWAYS_INLINE void zf_originate(struct zf_worker *worker, size_t size, uint32_t egress,
                                   const struct zf_link *link)
{
    struct zf_packet packet = {worker->scratch, egress, (uint16_t)size, ZF_NO_FRAME};

    worker->scratch += ZF_ROUND_UP(size, ZF_CACHE_LINE);
    zf_count(&worker->counters.totals.originated, 1);
    zf_forward(worker, packet, egress, link);
}

/* Counts a packet that a component would have sent, had it a way to. */
static inline void zf_originate_dropped(struct zf_worker *worker, uint32_t iface,
                                        enum zf_drop reason)
{
    zf_count(&worker->counters.totals.originated, 1);
    zf_count_drops(&worker->counters, iface, reason, 1);
}
