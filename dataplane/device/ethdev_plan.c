/* What to ask of a device that DPDK drives. docs/assumptions.md gives the drivers' rules. */
#include "dataplane/device/ethdev.h"

enum {
    DESCRIPTORS = 1024,
    /* Each transmit descriptor pins a buffer, so with more queues than this the rings are halved.
     */
    LONG_TX_RINGS_MAX = 2,
};

/* What `rte_eth_dev_info` has no field for. */
struct habits {
    const char *driver;
    bool
        pairs_queues; /* frames arrive on as many queues as send, whether or not those are set up */
    bool wants_power_of_two; /* of receive queues */
    bool strips_vlan;        /* without being asked to */
};

static struct habits habits_of(const char *driver)
{
    static const struct habits known[] = {
        {"net_af_packet", .strips_vlan = true},
        {"net_virtio", .pairs_queues = true},
        {"net_vmxnet3", .wants_power_of_two = true},
    };

    for (size_t i = 0; i < ZF_COUNT(known); i++) {
        if (strcmp(driver, known[i].driver) == 0)
            return known[i];
    }
    return (struct habits){driver};
}

/* Drivers that state both limits differ in whether the longest frame includes its CRC. */
static unsigned largest_mtu(const struct rte_eth_dev_info *info)
{
    if (info->max_mtu && info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu)
        return info->max_mtu;
    return ZF_MIN(info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN, UINT16_MAX);
}

/* A port with a small `mtu` only sends less. Some clouds' NICs stop short of Ethernet's usual one.
 */
static bool choose_mtu(struct zf_device *device, const struct zf_device_config *config,
                       const struct rte_eth_dev_info *info, struct rte_eth_conf *settings,
                       struct zf_error *error)
{
    unsigned most = largest_mtu(info);
    unsigned usual = ZF_MIN(most, RTE_ETHER_MTU);

    if (config->mtu > most)
        return zf_fail(error, "its `mtu` is %u, but the device's is at most %u; lower it",
                       config->mtu, most);
    if (most < ZF_MTU_MIN)
        return zf_fail(error, "the device's MTU is at most %u, but a port needs at least %d", most,
                       ZF_MTU_MIN);
    device->mtu = ZF_MIN(config->mtu ? config->mtu : usual, ZF_MTU_MAX);
    settings->rxmode.mtu = ZF_MAX(device->mtu, usual);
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
    struct habits habits = habits_of(info->driver_name);
    bool nic = config->driver == ZF_DEVICE_PCI;
    bool hashes =
        config->framing.udp && info->flow_type_rss_offloads & RTE_ETH_RSS_NONFRAG_IPV4_UDP;
    unsigned wanted = config->queues ? config->queues : nic ? ZF_MAX(config->workers, 1) : 1;

    if (config->queues > ZF_MAX(info->max_rx_queues, info->max_tx_queues))
        return zf_fail(error, "it asks for %u `queues`, but the device has %u; lower that",
                       config->queues, ZF_MAX(info->max_rx_queues, info->max_tx_queues));
    device->rx_queues = nic && !hashes ? 1 : ZF_MIN(wanted, info->max_rx_queues);
    if (habits.wants_power_of_two)
        device->rx_queues = rte_align32prevpow2(device->rx_queues);
    if (zf_vdev_is_sink(config->name))
        wanted = ZF_MAX(wanted, config->workers);
    device->tx_queues =
        ZF_MIN(habits.pairs_queues ? device->rx_queues : wanted, info->max_tx_queues);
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
bool zf_ethdev_plan(struct zf_device *device, const struct zf_device_config *config,
                    const struct rte_eth_dev_info *info, struct zf_ethdev_plan *plan,
                    struct zf_error *error)
{
    struct rte_eth_conf *settings = &plan->settings;

    *plan = (struct zf_ethdev_plan){.rx_size = DESCRIPTORS, .tx_size = DESCRIPTORS};
    if (!choose_mtu(device, config, info, settings, error) ||
        !choose_queues(device, config, info, error))
        return false;
    device->strips_vlan = habits_of(info->driver_name).strips_vlan;
    if (config->stamps ? config->stamps == ZF_STAMP_HARDWARE : config->keeps_time)
        allow_stamps(device, info, settings);
    if (config->driver == ZF_DEVICE_PCI && device->spreads_flows) {
        settings->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings->rx_adv_conf.rss_conf.rss_hf =
            info->flow_type_rss_offloads & (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP);
    }
    if (device->tx_queues > LONG_TX_RINGS_MAX)
        plan->tx_size /= 2;
    return rte_eth_dev_adjust_nb_rx_tx_desc(device->ethdev, &plan->rx_size, &plan->tx_size) == 0 ||
           zf_fail(error, "the device does not say how long its queues may be");
}
