/* The steps of opening a device that DPDK drives, for the drivers that are built on them. */
#pragma once

#include <rte_ethdev.h>

#include "dataplane/device/driver.h"

/* What is asked of the device. After a reset it is asked for the same again. */
struct zf_ethdev_plan {
    struct rte_eth_conf settings;
    uint16_t rx_size; /* descriptors in each queue */
    uint16_t tx_size;
};

/* ethdev_plan.c: fits what the port wants to the device. Also sets the MTU and the queue counts. */
bool zf_ethdev_plan(struct zf_device *device, const struct zf_device_config *config,
                    const struct rte_eth_dev_info *info, struct zf_ethdev_plan *plan,
                    struct zf_error *error);

/* Has DPDK take the device, and sets `device->ethdev`. */
bool zf_ethdev_probe(struct zf_device *device, const char *devargs, struct zf_error *error);

/* Plans, makes the pools and configures. */
bool zf_ethdev_prepare(struct zf_opened *opened, const struct zf_device_config *config,
                       struct zf_ethdev_plan *plan, struct zf_error *error);
bool zf_ethdev_configure(struct zf_device *device, const struct zf_ethdev_plan *plan,
                         struct zf_error *error);
bool zf_ethdev_start(struct zf_device *device, struct zf_error *error);
