/* A device that DPDK drives: a PCI NIC or a virtual device. */
#include <stdio.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "base/log.h"
#include "dataplane/device/driver.h"
#include "dataplane/device/eal.h"

enum {
    DESCRIPTORS = 1024,
    BUFFERS = 16383,
    JUMBO_BUFFERS = 8191,
    /* Beyond its rings: a worker's backlog, its cache and a burst. */
    BUFFERS_PER_QUEUE = 1536,
};

static bool is_ours_now(struct zf_device *device, uint16_t id, struct rte_eth_dev_info *info)
{
    if (rte_eth_dev_info_get(id, info))
        return false;
    device->ethdev = id;
    return true;
}

/* Drivers do not all name their ethdev after the device, so look for the one that is new. */
static bool probe(struct zf_device *device, const char *devargs, struct rte_eth_dev_info *info,
                  struct zf_error *error)
{
    bool existed[RTE_MAX_ETHPORTS];

    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
        existed[id] = rte_eth_dev_is_valid_port(id);
    zf_eal_take_error(NULL);
    int status = rte_dev_probe(devargs);
    for (uint16_t id = 0; status == 0 && id < RTE_MAX_ETHPORTS; id++) {
        if (!existed[id] && rte_eth_dev_is_valid_port(id) && is_ours_now(device, id, info))
            return true;
    }
    return zf_fail(error, "DPDK cannot open \"%s\" (%s); check the driver's name and arguments",
                   devargs, zf_eal_take_error(status ? rte_strerror(-status) : "no new port"));
}

/* The EAL probed it as it started. If that failed, probing again brings out the reason. */
static bool find_nic(struct zf_device *device, const char *address, struct rte_eth_dev_info *info,
                     struct zf_error *error)
{
    uint16_t id;

    if (rte_eth_dev_get_port_by_name(address, &id) == 0 && is_ours_now(device, id, info))
        return true;
    return probe(device, address, info, error) ||
           zf_fail(
               error,
               "DPDK cannot drive %s; see that no other program holds it and that its librte-net "
               "package is installed, or run with --verbose for DPDK's log",
               address);
}

static bool choose_mtu(struct zf_device *device, const struct zf_device_config *config,
                       const struct rte_eth_dev_info *info, struct zf_error *error)
{
    unsigned most =
        ZF_MIN(info->max_mtu, info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);

    device->mtu = ZF_MIN(config->mtu ? config->mtu : RTE_ETHER_MTU, ZF_MTU_MAX);
    if (config->mtu > most)
        return zf_fail(error, "its `mtu` is %u, but the device's is at most %u; lower it",
                       config->mtu, most);
    return true;
}

bool zf_vdev_is_sink(const char *devargs)
{
    if (devargs && strncmp(devargs, "net_pcap", strlen("net_pcap")) == 0)
        return !strstr(devargs, ",rx_") && !strstr(devargs, ",iface=");
    return devargs && strncmp(devargs, "net_null", strlen("net_null")) == 0 &&
           strstr(devargs, ",no-rx=1");
}

/* A NIC can hash only UDP, so raw frames would all reach its first queue anyway. */
static bool choose_queues(struct zf_device *device, const struct zf_device_config *config,
                          const struct rte_eth_dev_info *info, struct zf_error *error)
{
    bool nic = config->driver == ZF_DEVICE_PCI;
    bool hashes =
        config->framing.udp && info->flow_type_rss_offloads & RTE_ETH_RSS_NONFRAG_IPV4_UDP;
    unsigned wanted = config->queues ? config->queues : nic ? ZF_MAX(config->workers, 1) : 1;

    if (config->queues > ZF_MAX(info->max_rx_queues, info->max_tx_queues))
        return zf_fail(error, "it asks for %u `queues`, but the device has %u; lower that",
                       config->queues, ZF_MAX(info->max_rx_queues, info->max_tx_queues));
    device->rx_queues = nic && !hashes ? 1 : ZF_MIN(wanted, info->max_rx_queues);
    if (zf_vdev_is_sink(config->name))
        wanted = ZF_MAX(wanted, config->workers);
    device->tx_queues = ZF_MIN(wanted, info->max_tx_queues);
    device->spreads_flows = device->rx_queues > 1;
    return true;
}

/* It takes some drivers off their fastest loops, and cannot be turned on later. */
static void allow_stamps(struct zf_device *device, const struct rte_eth_dev_info *info,
                         struct rte_eth_conf *settings)
{
    settings->rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    device->stamps_in_buffers = settings->rxmode.offloads;
    /* With no offload, Intel's drivers send by a loop that overlooks the request for a stamp. */
    settings->txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
}

/* No other offload is asked for: tags stay in frames, and a frame is one mbuf of any pool. */
static int configure(struct zf_device *device, const struct zf_device_config *config,
                     const struct rte_eth_dev_info *info)
{
    struct rte_eth_conf settings = {.rxmode.mtu = device->mtu > RTE_ETHER_MTU ? device->mtu : 0};

    if (config->stamps ? config->stamps == ZF_STAMP_HARDWARE : config->keeps_time)
        allow_stamps(device, info, &settings);
    if (config->driver == ZF_DEVICE_PCI && device->spreads_flows) {
        settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings.rx_adv_conf.rss_conf.rss_hf =
            info->flow_type_rss_offloads & (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP);
    }
    return rte_eth_dev_configure(device->ethdev, device->rx_queues, device->tx_queues, &settings);
}

static bool refuse(int status, const char *what, struct zf_error *error)
{
    return zf_fail(error, "the device %s (%s)", what, zf_eal_take_error(rte_strerror(-status)));
}

static bool set_up_queues(struct zf_device *device, const struct zf_device_config *config,
                          struct zf_error *error)
{
    bool nic = config->driver == ZF_DEVICE_PCI;
    int numa_node = nic ? rte_eth_dev_socket_id(device->ethdev) : SOCKET_ID_ANY;
    uint16_t rx_size = DESCRIPTORS;
    uint16_t tx_size = DESCRIPTORS;
    int status = rte_eth_dev_adjust_nb_rx_tx_desc(device->ethdev, &rx_size, &tx_size);
    unsigned least = device->mtu > RTE_ETHER_MTU ? JUMBO_BUFFERS : BUFFERS;
    unsigned needed =
        device->rx_queues * rx_size + device->tx_queues * (tx_size + BUFFERS_PER_QUEUE);

    if (!zf_device_create_pools(device, ZF_MAX(least, needed), zf_vdev_only_copies(config->name),
                                numa_node, error))
        return false;

    struct rte_mempool *pool = device->pools[ZF_CLASS_DATA];
    for (uint16_t queue = 0; !status && queue < device->rx_queues; queue++)
        status =
            rte_eth_rx_queue_setup(device->ethdev, queue, rx_size, pool->socket_id, NULL, pool);
    for (uint16_t queue = 0; !status && queue < device->tx_queues; queue++)
        status = rte_eth_tx_queue_setup(device->ethdev, queue, tx_size, pool->socket_id, NULL);
    return !status || refuse(status, "cannot set up its queues", error);
}

bool zf_ethdev_prepare(struct zf_opened *opened, const struct zf_device_config *config,
                       struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    bool nic = config->driver == ZF_DEVICE_PCI;
    struct rte_eth_dev_info info;

    if (!(nic ? find_nic : probe)(device, config->name, &info, error) ||
        !choose_mtu(device, config, &info, error) || !choose_queues(device, config, &info, error))
        return false;
    device->driver = nic ? "pci" : rte_driver_name(rte_dev_driver(info.device));
    if (nic)
        snprintf(opened->why, sizeof(opened->why),
                 "DPDK's %s, with %u receive and %u transmit queues", info.driver_name,
                 device->rx_queues, device->tx_queues);
    zf_eal_take_error(NULL);

    int status = configure(device, config, &info);
    if (status)
        return refuse(status, "refuses its settings", error);
    rte_eth_macaddr_get(device->ethdev, (struct rte_ether_addr *)device->mac);
    return set_up_queues(device, config, error);
}

bool zf_ethdev_start(struct zf_device *device, struct zf_error *error)
{
    int status = rte_eth_dev_start(device->ethdev);

    return !status || refuse(status, "does not start", error);
}

static bool open_ethdev(struct zf_opened *opened, const struct zf_device_config *config,
                        struct zf_error *error)
{
    if (!zf_ethdev_prepare(opened, config, error) || !zf_ethdev_start(&opened->device, error))
        return false;
    if (config->driver != ZF_DEVICE_PCI)
        return true;
    /* A virtual function may refuse. It still gets broadcasts, and frames for its own address. */
    if (rte_eth_promiscuous_enable(opened->device.ethdev))
        zf_log(ZF_LOG_WARNING,
               "%s cannot be promiscuous, so externals must send to its own MAC "
               "address or to broadcast",
               config->name);
    rte_eth_stats_reset(opened->device.ethdev);
    return true;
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

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    struct rte_eth_stats stats = {0};

    rte_eth_stats_get(opened->device.ethdev, &stats);
    return (struct zf_device_drops){stats.imissed, stats.ierrors, stats.oerrors};
}

const struct zf_driver zf_ethdev_driver = {open_ethdev, close_ethdev, has_carrier, count_drops};
