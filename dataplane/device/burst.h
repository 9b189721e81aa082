/* A device's frames, in and out. Both calls work as DPDK's do, and neither blocks. */
#pragma once

#include <rte_ethdev.h>

#include "dataplane/device/device.h"

static inline unsigned zf_device_receive(struct zf_device *device, unsigned queue,
                                         struct rte_mbuf **frames, unsigned count)
{
    return device->receive ? device->receive(device, queue, frames, count)
                           : rte_eth_rx_burst(device->ethdev, queue, frames, count);
}

/* Each frame is one mbuf. Those that are not taken stay the caller's. */
static inline unsigned zf_device_transmit(struct zf_device *device, unsigned queue,
                                          struct rte_mbuf **frames, unsigned count)
{
    return device->transmit ? device->transmit(device, queue, frames, count)
                            : rte_eth_tx_burst(device->ethdev, queue, frames, count);
}
