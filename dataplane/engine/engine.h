/*
 * The engine moves packets between interfaces, and hands those that arrive at an interface to
 * the stage that owns it. This header is the control thread's side; stage.h is the workers'.
 *
 * Workers never lock. The control thread changes what they read either by storing one word, or
 * by swapping in a new table and retiring the old, which is freed after a grace period: once
 * every worker has finished the batch that it was in, or is asleep.
 *
 * Only ports and worker threads need DPDK's EAL. Without them, a test owns the clock and steps
 * each worker itself with zf_worker_poll().
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "dataplane/engine/counters.h"

enum {
    ZF_WORKERS_MAX = 64,
    ZF_IFACES_MAX = 1 << 20, /* in one node */
    ZF_ANY_WORKER = 0xff,
    ZF_CID_NONE = 0xffff,
};

struct zf_engine;
struct zf_worker;
struct zf_stage;
struct zf_task;

struct zf_engine *zf_engine_create(unsigned worker_count);

/* Stop the workers, then destroy ports and components, before this. */
void zf_engine_destroy(struct zf_engine *engine);

unsigned zf_engine_worker_count(const struct zf_engine *engine);
struct zf_worker *zf_engine_worker(struct zf_engine *engine, unsigned index);

/* One round of a worker's loop. Returns 0 if it found nothing to do. */
unsigned zf_worker_poll(struct zf_worker *worker, uint64_t now);

enum zf_poll_mode {
    ZF_POLL_ADAPTIVE, /* sleep when idle */
    ZF_POLL_BUSY,
};

/* Runs each worker on an EAL lcore of its own. */
bool zf_engine_start(struct zf_engine *engine, enum zf_poll_mode mode, struct zf_error *error);
void zf_engine_stop(struct zf_engine *engine);

/* Wiring. Interfaces are named by an ID that is unique in the node. */

/*
 * Gives `component` `count` interfaces with consecutive IDs, and returns the first. Packets that
 * arrive on them go to `stage`, on the worker `owner` or on ZF_ANY_WORKER. With no stage, they
 * are only places to count drops.
 */
uint32_t zf_engine_add_ifaces(struct zf_engine *engine, const struct zf_stage *stage,
                              void *component, unsigned count, unsigned owner);

/* All IDs are below this, but not all below it are in use. */
uint32_t zf_engine_iface_count(const struct zf_engine *engine);

/* The most consecutive IDs that can still be had. */
uint32_t zf_engine_ifaces_left(const struct zf_engine *engine);

/* Has the next zf_engine_add_ifaces() set `room` IDs aside in all, for its component to grow in. */
void zf_engine_reserve_ifaces(struct zf_engine *engine, unsigned room);
void zf_engine_cancel_reservation(struct zf_engine *engine);

/* These three take an ID that zf_engine_add_ifaces() returned. `count` is at most the room. */
unsigned zf_engine_iface_room(const struct zf_engine *engine, uint32_t first);
void zf_engine_extend_ifaces(struct zf_engine *engine, uint32_t first, unsigned count);

/*
 * For interfaces to which no link or port leads any more. After a grace period it calls
 * `release(component)`, moves their drops to an ID that no component has, and reuses theirs.
 */
void zf_engine_remove_ifaces(struct zf_engine *engine, uint32_t first, void *component,
                             void (*release)(void *component));

/* Joins two interfaces by a link in memory. */
void zf_engine_connect(struct zf_engine *engine, uint32_t iface, uint32_t peer);

/* Takes this end of a link down, in memory or on a port. Packets that wait for it are dropped. */
void zf_engine_disconnect(struct zf_engine *engine, uint32_t iface);

/* In this order, so that "is inbound" converts to it. */
enum zf_direction {
    ZF_OUTBOUND,
    ZF_INBOUND,
    ZF_DIRECTIONS
};

struct zf_impairments {
    double loss; /* probabilities, from 0 to 1 */
    double corrupt;
    double duplicate;
    uint64_t delay;
    uint64_t jitter; /* each delay is within this of `delay`, so packets overtake each other */
    uint64_t rate;   /* bits of Gen-Z packets a second; 0 is unlimited */
    uint64_t seed;
};

/*
 * Impairs the packets that leave by `iface`, or those that reach it from a port, and starts over
 * from the seed. It holds whenever the link is up. All zero is a perfect link.
 */
void zf_engine_impair(struct zf_engine *engine, uint32_t iface, enum zf_direction direction,
                      const struct zf_impairments *settings);

/* Data that leaves by `iface` gets ECN set while this many bytes queue before it. 0: never. */
void zf_engine_set_ecn_threshold(struct zf_engine *engine, uint32_t iface, uint32_t bytes);

/* Has `worker` run `task` in each round. After removing it, wait a grace period to free it. */
void zf_engine_add_task(struct zf_engine *engine, unsigned worker, struct zf_task *task);
void zf_engine_remove_task(struct zf_engine *engine, unsigned worker, struct zf_task *task);

/* Each write to `event_fd` wakes the worker, which never reads it. */
void zf_engine_watch(struct zf_engine *engine, unsigned worker, int event_fd);
void zf_engine_unwatch(struct zf_engine *engine, unsigned worker, int event_fd);

/* Publishing */

/* Swaps a copy of `table` into `slot`, unless that holds the same bytes, and retires the old. */
void zf_engine_publish(struct zf_engine *engine, const void *_Atomic *slot, const void *table,
                       size_t size);

/* Publishes what the stage reads as `iface->table`. The engine frees the last one. */
void zf_engine_publish_iface(struct zf_engine *engine, uint32_t iface, const void *table,
                             size_t size);

/* Calls `release(object)` once no worker can still hold `object`, which is no longer published. */
void zf_engine_retire(struct zf_engine *engine, void *object, void (*release)(void *));

/* Releases the retired objects whose grace period is over. Call it whenever the engine rings. */
void zf_engine_reclaim(struct zf_engine *engine);

/* Starts a grace period that covers every change made so far, and returns its token. */
uint64_t zf_engine_grace_start(struct zf_engine *engine);

/* Never waits. While it returns false, the engine rings as workers let go. */
bool zf_engine_grace_over(struct zf_engine *engine, uint64_t token);

/* Control packets */

/*
 * An eventfd that the engine rings when it has packets or a grace period may have ended. The
 * caller reads it, then calls zf_engine_receive().
 */
int zf_engine_event_fd(const struct zf_engine *engine);

/* Returns why the packet is dropped, or ZF_DROP_NONE if it is consumed. Both CRCs were good. */
typedef enum zf_drop zf_control_handler(void *context, uint32_t iface, const uint8_t *packet,
                                        size_t size);

/*
 * Hands a bounded number of packets that stages sent up to `handler`, and returns how many. If
 * more wait, the engine rings again.
 */
unsigned zf_engine_receive(struct zf_engine *engine, zf_control_handler *handler, void *context);

/* Queues a copy of a packet to leave by `iface`, ahead of data. It may wait for a flush. */
void zf_engine_transmit(struct zf_engine *engine, uint32_t iface, const uint8_t *packet,
                        size_t size);
void zf_engine_flush(struct zf_engine *engine);

/* Counters, summed over all threads */

struct zf_traffic zf_engine_traffic(const struct zf_engine *engine, uint32_t iface);
struct zf_drops zf_engine_drops(const struct zf_engine *engine, uint32_t iface);
struct zf_totals zf_engine_totals(const struct zf_engine *engine);

typedef void zf_drop_reviewer(void *context, uint32_t iface);

/*
 * Calls `review` for each interface that has dropped packets since the last time, at most twenty
 * times a second. Returns when it is next due; at ZF_NEVER, the engine rings on the next drop.
 */
uint64_t zf_engine_review_drops(struct zf_engine *engine, uint64_t now, zf_drop_reviewer *review,
                                void *context);

/* The control thread's own counters, for packets that it drops outside a handler. */
struct zf_counters *zf_engine_control_counters(struct zf_engine *engine);

struct zf_worker_load {
    struct zf_totals totals;
    uint64_t busy_time; /* spent in rounds that found work */
};

struct zf_worker_load zf_engine_worker_load(const struct zf_engine *engine, unsigned worker);
