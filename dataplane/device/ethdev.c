/* A device that DPDK drives: a virtual device, and all that a PCI NIC has in common with one. */
#include "dataplane/device/ethdev.h"

#include <stdio.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "dataplane/device/eal.h"

enum {
    BUFFERS = 16383,
    JUMBO_BUFFERS = 8191,
    BUFFERS_PER_WORKER = 1536, /* for its backlog, its cache and a burst */
    /* Transmit rings are paid for three times: in use, in reserve, and as another port's. */
    TX_RING_SHARES = 3,
};

/* Drivers do not all name their ethdev after the device, so look for the one that is new. */
bool zf_ethdev_probe(struct zf_device *device, const char *devargs, struct zf_error *error)
{
    bool existed[RTE_MAX_ETHPORTS];

    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
        existed[id] = rte_eth_dev_is_valid_port(id);
    zf_eal_take_error(NULL);
    int status = rte_dev_probe(devargs);
    for (uint16_t id = 0; status == 0 && id < RTE_MAX_ETHPORTS; id++) {
        if (!existed[id] && rte_eth_dev_is_valid_port(id)) {
            device->ethdev = id;
            return true;
        }
    }
    return zf_fail(error, "DPDK cannot open \"%s\" (%s); check the driver's name and arguments",
                   devargs, zf_eal_take_error(status ? rte_strerror(-status) : "no new port"));
}

static bool refuse(int status, const char *what, struct zf_error *error)
{
    return zf_fail(error, "the device %s (%s)", what, zf_eal_take_error(rte_strerror(-status)));
}

static bool create_pools(struct zf_device *device, const struct zf_device_config *config,
                         const struct zf_ethdev_plan *plan, struct zf_error *error)
{
    bool nic = config->driver == ZF_DEVICE_PCI;
    struct zf_pool_needs needs = {
        .workers = config->workers,
        .only_copies = zf_vdev_only_copies(config->name),
        .numa_node = nic ? rte_eth_dev_socket_id(device->ethdev) : SOCKET_ID_ANY,
    };

    needs.kept_after_sending = needs.only_copies ? 0 : device->tx_queues * plan->tx_size;
    needs.buffers =
        ZF_MAX(device->mtu > RTE_ETHER_MTU ? JUMBO_BUFFERS : BUFFERS,
               device->rx_queues * plan->rx_size + TX_RING_SHARES * needs.kept_after_sending +
                   ZF_MAX(config->workers, 1) * BUFFERS_PER_WORKER);
    return zf_device_create_pools(device, &needs, error);
}

/* ena and gve tell their hardware of an MTU only by a call of its own. */
static int apply_settings(const struct zf_device *device, const struct rte_eth_conf *settings)
{
    int status =
        rte_eth_dev_configure(device->ethdev, device->rx_queues, device->tx_queues, settings);

    if (status || settings->rxmode.mtu <= RTE_ETHER_MTU)
        return status;
    status = rte_eth_dev_set_mtu(device->ethdev, settings->rxmode.mtu);
    return status == -ENOTSUP ? 0 : status;
}

bool zf_ethdev_configure(struct zf_device *device, const struct zf_ethdev_plan *plan,
                         struct zf_error *error)
{
    struct rte_mempool *pool = device->pools[ZF_CLASS_DATA];
    uint16_t id = device->ethdev;

    zf_eal_take_error(NULL);

    int status = apply_settings(device, &plan->settings);
    if (status)
        return refuse(status, "refuses its settings", error);
    for (uint16_t queue = 0; !status && queue < device->rx_queues; queue++)
        status = rte_eth_rx_queue_setup(id, queue, plan->rx_size, pool->socket_id, NULL, pool);
    for (uint16_t queue = 0; !status && queue < device->tx_queues; queue++)
        status = rte_eth_tx_queue_setup(id, queue, plan->tx_size, pool->socket_id, NULL);
    return !status || refuse(status, "cannot set up its queues", error);
}

bool zf_ethdev_prepare(struct zf_opened *opened, const struct zf_device_config *config,
                       struct zf_ethdev_plan *plan, struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    bool nic = config->driver == ZF_DEVICE_PCI;
    struct rte_eth_dev_info info;
    int status = rte_eth_dev_info_get(device->ethdev, &info);

    if (status)
        return refuse(status, "does not describe itself", error);
    if (!zf_ethdev_plan(device, config, &info, plan, error) ||
        !create_pools(device, config, plan, error) || !zf_ethdev_configure(device, plan, error))
        return false;
    device->driver = nic ? "pci" : rte_driver_name(rte_dev_driver(info.device));
    if (nic)
        snprintf(opened->why, sizeof(opened->why),
                 "DPDK's %s, with %u receive and %u transmit queues", info.driver_name,
                 device->rx_queues, device->tx_queues);
    rte_eth_macaddr_get(device->ethdev, (struct rte_ether_addr *)device->mac);
    return true;
}

bool zf_ethdev_start(struct zf_device *device, struct zf_error *error)
{
    int status = rte_eth_dev_start(device->ethdev);

    return !status || refuse(status, "does not start", error);
}

static bool open_vdev(struct zf_opened *opened, const struct zf_device_config *config,
                      struct zf_error *error)
{
    struct zf_ethdev_plan plan;

    return zf_ethdev_probe(&opened->device, config->name, error) &&
           zf_ethdev_prepare(opened, config, &plan, error) &&
           zf_ethdev_start(&opened->device, error);
}

static void close_ethdev(struct zf_opened *opened)
{
    uint16_t id = opened->device.ethdev;
    struct rte_eth_dev_info info;

    if (!rte_eth_dev_is_valid_port(id) || rte_eth_dev_info_get(id, &info))
        return;
    rte_eth_dev_stop(id);
    rte_eth_dev_close(id);
    rte_dev_remove(info.device);
}

static bool has_carrier(struct zf_opened *opened)
{
    struct rte_eth_link link;

    return rte_eth_link_get_nowait(opened->device.ethdev, &link) == 0 && link.link_status;
}

/* A device that does not answer keeps its last figures, or its losses would be counted again. */
static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    struct rte_eth_stats stats;

    if (!opened->device.paused && rte_eth_stats_get(opened->device.ethdev, &stats) == 0)
        opened->ethdev_drops =
            (struct zf_device_drops){stats.imissed, stats.ierrors, stats.oerrors};
    return opened->ethdev_drops;
}

const struct zf_driver zf_ethdev_driver = {open_vdev, close_ethdev, has_carrier, count_drops};
