#include "dataplane/device/device.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "base/alloc.h"
#include "dataplane/device/eal.h"
#include "dataplane/device/netdev.h"

enum {
    DESCRIPTORS = 1024,
    DATA_BUFFERS = 16383,
    CONTROL_BUFFERS = 2047,
    POOL_CACHE = 256,
};

struct opened {
    struct zf_device device;
    struct rte_device *bus_device;
    int netdev_fd;
    bool started;
};

/* Drivers do not all name their ethdev after the device, so look for the one that is new. */
static bool probe(struct opened *opened, const char *devargs, struct zf_error *error)
{
    bool existed[RTE_MAX_ETHPORTS];

    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
        existed[id] = rte_eth_dev_is_valid_port(id);
    zf_eal_take_error(NULL);
    int status = rte_dev_probe(devargs);
    for (uint16_t id = 0; status == 0 && id < RTE_MAX_ETHPORTS; id++) {
        struct rte_eth_dev_info info;

        if (!existed[id] && rte_eth_dev_is_valid_port(id) && !rte_eth_dev_info_get(id, &info)) {
            opened->device.ethdev = id;
            opened->device.driver = rte_driver_name(rte_dev_driver(info.device));
            opened->bus_device = info.device;
            return true;
        }
    }
    return zf_fail(error, "DPDK cannot open \"%s\" (%s); check the driver's name and arguments",
                   devargs, zf_eal_take_error(status ? rte_strerror(-status) : "no new port"));
}

static bool open_netdev(struct opened *opened, const char *name, struct zf_error *error)
{
    opened->device.netdev = zf_strdup(name);
    opened->device.shared = true;
    opened->netdev_fd = zf_netdev_open(name, error);
    if (opened->netdev_fd < 0)
        return false;
    opened->device.mtu = ZF_MIN(zf_netdev_mtu(opened->netdev_fd, name), RTE_ETHER_MTU);

    char *devargs = zf_format("net_af_packet_zf%d,iface=%s,framecnt=2048", opened->netdev_fd, name);
    bool probed = probe(opened, devargs, error);
    free(devargs);
    opened->device.driver = "af_packet";
    return probed;
}

static bool create_pools(struct zf_device *device, struct zf_error *error)
{
    static const unsigned sizes[ZF_CLASSES] = {CONTROL_BUFFERS, DATA_BUFFERS};

    for (unsigned kind = 0; kind < ZF_CLASSES; kind++) {
        char name[RTE_MEMPOOL_NAMESIZE];

        snprintf(name, sizeof(name), "zf_%u_%u", device->ethdev, kind);
        device->pools[kind] =
            rte_pktmbuf_pool_create(name, sizes[kind], kind == ZF_CLASS_DATA ? POOL_CACHE : 0, 0,
                                    RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
        if (!device->pools[kind])
            return zf_fail(error,
                           "no memory for its buffers (%s); give DPDK more, as by -- -m 1024",
                           rte_strerror(rte_errno));
    }
    return true;
}

static bool start(struct opened *opened, struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    int status = rte_eth_dev_configure(device->ethdev, 1, 1, &(struct rte_eth_conf){0});
    uint16_t rx_size = DESCRIPTORS;
    uint16_t tx_size = DESCRIPTORS;

    if (!status)
        status = rte_eth_dev_adjust_nb_rx_tx_desc(device->ethdev, &rx_size, &tx_size);
    if (!status)
        status = rte_eth_rx_queue_setup(device->ethdev, 0, rx_size, SOCKET_ID_ANY, NULL,
                                        device->pools[ZF_CLASS_DATA]);
    if (!status)
        status = rte_eth_tx_queue_setup(device->ethdev, 0, tx_size, SOCKET_ID_ANY, NULL);
    if (!status)
        status = rte_eth_dev_start(device->ethdev);
    if (status)
        return zf_fail(error, "the device does not start (%s)",
                       zf_eal_take_error(rte_strerror(-status)));
    opened->started = true;
    rte_eth_macaddr_get(device->ethdev, (struct rte_ether_addr *)device->mac);
    return true;
}

struct zf_device *zf_device_open(const struct zf_device_config *config, struct zf_error *error)
{
    struct opened *opened = zf_alloc(1, sizeof(*opened));
    struct zf_device *device = &opened->device;

    *device = (struct zf_device){.rx_queues = 1, .tx_queues = 1, .mtu = RTE_ETHER_MTU, .why = ""};
    opened->netdev_fd = -1;
    if ((config->driver == ZF_DEVICE_VDEV ? probe(opened, config->name, error)
                                          : open_netdev(opened, config->name, error)) &&
        create_pools(device, error) && start(opened, error))
        return device;
    zf_device_close(device);
    zf_device_free(device);
    return NULL;
}

void zf_device_close(struct zf_device *device)
{
    struct opened *opened = ZF_CONTAINER(device, struct opened, device);

    if (opened->started)
        rte_eth_dev_stop(device->ethdev);
    if (opened->bus_device) {
        rte_eth_dev_close(device->ethdev);
        rte_dev_remove(opened->bus_device);
    }
    if (opened->netdev_fd >= 0)
        close(opened->netdev_fd);
}

void zf_device_free(void *closed)
{
    struct zf_device *device = closed;

    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        rte_mempool_free(device->pools[kind]);
    free((void *)device->netdev);
    free(device);
}

bool zf_device_carrier(const struct zf_device *device)
{
    struct rte_eth_link link;

    if (device->netdev)
        return zf_netdev_carrier(((const struct opened *)device)->netdev_fd, device->netdev);
    return rte_eth_link_get_nowait(device->ethdev, &link) == 0 && link.link_status;
}

struct zf_device_drops zf_device_drops(struct zf_device *device)
{
    struct rte_eth_stats stats = {0};

    rte_eth_stats_get(device->ethdev, &stats);
    return (struct zf_device_drops){stats.imissed, stats.ierrors, stats.oerrors};
}
