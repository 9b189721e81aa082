/* A device's frames, in and out. Both calls work as DPDK's do, and neither blocks. */
#pragma once

#include <stdatomic.h>

#include <rte_ethdev.h>
#include <rte_ring.h>

#include "dataplane/device/device.h"

enum {
    /* Some drivers give no more at a time, so only a shorter burst means that a queue is empty. */
    ZF_FULL_BURST = 32,
};

/* Whether any device has been opened that does more with a buffer than copy it. */
extern _Atomic bool zf_hardware_takes_buffers;

static inline unsigned zf_device_receive(struct zf_device *device, unsigned queue,
                                         struct rte_mbuf **frames, unsigned count)
{
    zf_device_burst *receive = atomic_load_explicit(&device->receive, memory_order_acquire);

    return receive ? receive(device, queue, frames, count)
                   : rte_eth_rx_burst(device->ethdev, queue, frames, count);
}

/* Each frame is one mbuf. Those that are not taken stay the caller's. */
static inline unsigned zf_device_transmit(struct zf_device *device, unsigned queue,
                                          struct rte_mbuf **frames, unsigned count)
{
    zf_device_burst *transmit = atomic_load_explicit(&device->transmit, memory_order_acquire);

    return transmit ? transmit(device, queue, frames, count)
                    : rte_eth_tx_burst(device->ethdev, queue, frames, count);
}

/*
 * Whether frames from this device may leave in the buffers that they came in. A NIC frees a buffer
 * only once later frames need its place in the ring, so idle ports could keep them all for good.
 */
static inline bool zf_device_lends_buffers(const struct zf_device *device)
{
    if (device->outside_heap &&
        atomic_load_explicit(&zf_hardware_takes_buffers, memory_order_relaxed))
        return false;
    return !device->spare || rte_ring_count(device->spare) > device->reserve;
}
