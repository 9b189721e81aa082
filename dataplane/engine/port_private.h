/* What the files of a port share. */
#pragma once

#include <rte_ethdev.h>

#include "dataplane/engine/port.h"
#include "dataplane/engine/private.h"
#include "dataplane/wire/link.h"

enum {
    ZF_BURST = 32,
    ZF_BACKLOG = 1024, /* frames that wait for the device, in each class */
    ZF_NO_QUEUE = 0xffff,
};

#define ZF_NO_IFACE UINT32_MAX

/* In the order in which they leave. */
enum zf_frame_class {
    ZF_CLASS_CONTROL,
    ZF_CLASS_DATA,
    ZF_CLASSES
};

/* Frames that the device has not yet taken. Positions wrap. */
struct zf_backlog {
    uint32_t first;
    uint32_t end;
    struct rte_mbuf *frames[ZF_BACKLOG];
    struct zf_cargo {
        uint32_t iface;
        uint32_t packets;
    } cargo[ZF_BACKLOG];
};

/* One worker's share of a port. */
struct zf_lane {
    struct zf_task task;
    struct zf_port *port;
    uint16_t rx_queue; /* or ZF_NO_QUEUE */
    uint16_t tx_queue; /* or ZF_NO_QUEUE, and then the port's `home` worker sends for it */
    bool has_news;     /* frames were queued in this batch */
    uint64_t stalled_since;
    uint64_t rx_frames;
    uint64_t tx_frames;
    uint64_t other_frames;
    struct zf_backlog backlogs[ZF_CLASSES];
} ZF_CACHE_ALIGNED;

struct zf_port {
    struct zf_engine *engine;
    struct zf_lane *lanes; /* by worker */
    /* Control frames have buffers of their own, so that data cannot starve them. */
    struct rte_mempool *pools[ZF_CLASSES];
    uint32_t iface;
    _Atomic uint32_t external_iface;
    _Atomic uint64_t external_mac; /* as its bytes lie in memory */
    uint16_t ethdev;
    uint16_t ethertype; /* big-endian */
    uint16_t fabric_id;
    unsigned home;
    bool shared; /* the kernel gets every frame too, so one that is not ours is not lost */

    /* The control thread's own. */
    struct rte_device *device;
    char *netdev; /* the kernel's interface, or NULL */
    int netdev_fd;
    bool started;
    uint64_t overflows_seen;
    uint64_t errors_seen;
};

/* port_rx.c: one burst, taken to completion. Returns the number of frames. */
unsigned zf_lane_receive(struct zf_lane *lane, struct zf_worker *worker);

/* port_tx.c: offers the backlog to the device. Returns the number of frames that it took. */
unsigned zf_lane_flush(struct zf_lane *lane, struct zf_worker *worker);
void zf_lane_discard(struct zf_lane *lane, struct zf_counters *counters);

static inline uint32_t zf_backlog_length(const struct zf_backlog *backlog)
{
    return backlog->end - backlog->first;
}

static inline bool zf_lane_has_backlog(const struct zf_lane *lane)
{
    return zf_backlog_length(&lane->backlogs[ZF_CLASS_CONTROL]) ||
           zf_backlog_length(&lane->backlogs[ZF_CLASS_DATA]);
}
