#include "tests/unit/device/nic.h"

#include <stdio.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "dataplane/device/eal.h"
#include "tests/support/unit.h"
#include "tests/unit/device/sysfs.h"
#include "tests/unit/device/wrap.h"

WRAP(rte_dev_name);
WRAP(rte_eal_init);
WRAP(rte_eth_allmulticast_enable);
WRAP(rte_eth_dev_callback_register);
WRAP(rte_eth_dev_configure);
WRAP(rte_eth_dev_default_mac_addr_set);
WRAP(rte_eth_dev_info_get);
WRAP(rte_eth_dev_reset);
WRAP(rte_eth_dev_set_mtu);
WRAP(rte_eth_dev_socket_id);
WRAP(rte_eth_dev_start);
WRAP(rte_eth_dev_stop);
WRAP(rte_eth_macaddr_get);
WRAP(rte_eth_promiscuous_enable);
WRAP(rte_eth_rx_queue_setup);
WRAP(rte_eth_stats_get);
WRAP(rte_eth_tx_queue_setup);
WRAP(rte_pktmbuf_pool_create);

/* The first that the EAL makes. Any other is a virtual device, and is left alone. */
enum {
    NIC_ID
};

struct nic nic = {.driver = "net_stand_in", .max_mtu = NIC_MTU_MAX, .mac = {{2, 0, 0, 0, 0, 1}}};

static rte_eth_dev_cb_fn on_reset;

void nic_plug_in(void)
{
    struct zf_error error;

    nic.address = sysfs_create("vfio-pci", "42");
    ck_assert_msg(zf_eal_start(&(struct zf_eal_options){0},
                               &(struct zf_eal_needs){1, 1, &nic.address, 1}, &error),
                  "%s", error.text);
}

void nic_lose_settings(void)
{
    nic_freeze_queues();
    if (on_reset)
        on_reset(NIC_ID, RTE_ETH_EVENT_INTR_RESET, NULL, NULL);
}

/* Notes what a real machine would be given, and starts with neither hugepages nor PCI. */
int wrap_rte_eal_init(int count, char **arguments)
{
    static char plain[][20] = {"--no-huge", "-m256", "--no-pci", "--vdev=net_ring0"};
    FILE *noted = fmemopen(nic.eal_arguments, sizeof(nic.eal_arguments), "w");
    static char *passed[32];
    int passed_count = 0;

    for (int i = 0; i < count; i++) {
        fprintf(noted, "%s ", arguments[i]);
        if (strcmp(arguments[i], "--in-memory") != 0 && !strstr(arguments[i], "--allow"))
            passed[passed_count++] = arguments[i];
    }
    fclose(noted);
    for (size_t i = 0; i < RTE_DIM(plain); i++)
        passed[passed_count++] = plain[i];
    return real_rte_eal_init(passed_count, passed);
}

/* Its ethdev keeps a name that is not its address, as mlx4's does. */
const char *wrap_rte_dev_name(const struct rte_device *device)
{
    const char *name = real_rte_dev_name(device);

    return strcmp(name, "net_ring0") == 0 ? nic.address : name;
}

int wrap_rte_eth_dev_info_get(uint16_t id, struct rte_eth_dev_info *info)
{
    int status = real_rte_eth_dev_info_get(id, info);

    if (id != NIC_ID)
        return status;
    info->driver_name = nic.driver;
    info->max_rx_queues = info->max_tx_queues = NIC_QUEUES;
    info->max_mtu = nic.max_mtu;
    info->max_rx_pktlen = nic.max_mtu + RTE_ETHER_HDR_LEN; /* as gve, without the CRC */
    info->flow_type_rss_offloads = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP;
    return status;
}

/* As ena, it leaves its hardware's MTU to rte_eth_dev_set_mtu(). */
int wrap_rte_eth_dev_configure(uint16_t id, uint16_t rx_queues, uint16_t tx_queues,
                               const struct rte_eth_conf *settings)
{
    if (id != NIC_ID)
        return real_rte_eth_dev_configure(id, rx_queues, tx_queues, settings);
    ck_assert_msg(strcmp(nic.driver, "net_virtio") != 0 || tx_queues <= rx_queues,
                  "frames would arrive on queues that are not set up");
    ck_assert_msg(!(settings->txmode.offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE),
                  "buffers of other ports would be freed to the wrong pool");
    if (settings->rxmode.mtu > nic.max_mtu ||
        (strcmp(nic.driver, "net_vmxnet3") == 0 && !rte_is_power_of_2(rx_queues)))
        return -EINVAL;
    nic.settings = *settings;
    nic.mtu = RTE_MIN(nic.max_mtu, RTE_ETHER_MTU);
    return real_rte_eth_dev_configure(id, rx_queues, tx_queues, &(struct rte_eth_conf){0});
}

int wrap_rte_eth_dev_set_mtu(uint16_t id, uint16_t mtu)
{
    if (id != NIC_ID)
        return real_rte_eth_dev_set_mtu(id, mtu);
    nic.mtu = mtu;
    return 0;
}

int wrap_rte_eth_rx_queue_setup(uint16_t id, uint16_t queue, uint16_t size, unsigned numa_node,
                                const struct rte_eth_rxconf *settings, struct rte_mempool *pool)
{
    if (id == NIC_ID)
        nic_set_up_rx(queue, pool);
    return real_rte_eth_rx_queue_setup(id, queue, size, numa_node, settings, pool);
}

int wrap_rte_eth_tx_queue_setup(uint16_t id, uint16_t queue, uint16_t size, unsigned numa_node,
                                const struct rte_eth_txconf *settings)
{
    if (id == NIC_ID)
        nic_set_up_tx(queue, size);
    return real_rte_eth_tx_queue_setup(id, queue, size, numa_node, settings);
}

int wrap_rte_eth_dev_start(uint16_t id)
{
    int status = real_rte_eth_dev_start(id);

    if (id == NIC_ID && !status)
        nic_start_queues(id);
    return status;
}

int wrap_rte_eth_dev_stop(uint16_t id)
{
    if (id == NIC_ID)
        nic_stop_queues();
    return real_rte_eth_dev_stop(id);
}

int wrap_rte_eth_dev_callback_register(uint16_t id __rte_unused, enum rte_eth_event_type event,
                                       rte_eth_dev_cb_fn call, void *context __rte_unused)
{
    if (event == RTE_ETH_EVENT_INTR_RESET)
        on_reset = call;
    return 0;
}

/* It forgets everything, and draws a new address as a virtual function may. */
int wrap_rte_eth_dev_reset(uint16_t id)
{
    if (nic.lacks_reset)
        return -ENOTSUP;
    wrap_rte_eth_dev_stop(id);
    nic_start_queues(id);
    nic_stop_queues(); /* which leaves its own bursts in place, to catch a worker that calls */
    nic.stats = (struct rte_eth_stats){0};
    nic.promiscuous = nic.all_multicast = false;
    nic.mtu = 0;
    nic.mac.addr_bytes[5]++;
    return nic.resets++ < nic.failing_resets ? -EAGAIN : 0;
}

int wrap_rte_eth_macaddr_get(uint16_t id, struct rte_ether_addr *mac)
{
    *mac = nic.mac;
    return id == NIC_ID ? 0 : real_rte_eth_macaddr_get(id, mac);
}

int wrap_rte_eth_dev_default_mac_addr_set(uint16_t id __rte_unused, struct rte_ether_addr *mac)
{
    nic.mac = *mac;
    return 0;
}

int wrap_rte_eth_dev_socket_id(uint16_t id __rte_unused)
{
    return NIC_NUMA_NODE;
}

int wrap_rte_eth_promiscuous_enable(uint16_t id __rte_unused)
{
    nic.promiscuous = true;
    return 0;
}

int wrap_rte_eth_allmulticast_enable(uint16_t id __rte_unused)
{
    nic.all_multicast = true;
    return 0;
}

int wrap_rte_eth_stats_get(uint16_t id __rte_unused, struct rte_eth_stats *stats)
{
    *stats = nic.withholds_stats ? (struct rte_eth_stats){0} : nic.stats;
    return nic.withholds_stats ? -EIO : 0;
}

struct rte_mempool *wrap_rte_pktmbuf_pool_create(const char *name, unsigned count, unsigned cache,
                                                 uint16_t private_size, uint16_t room,
                                                 int numa_node)
{
    if (numa_node == NIC_NUMA_NODE && nic.its_node_has_no_memory) {
        rte_errno = ENOMEM;
        return NULL;
    }

    struct rte_mempool *pool =
        real_rte_pktmbuf_pool_create(name, count, cache, private_size, room, SOCKET_ID_ANY);
    if (pool)
        pool->socket_id = numa_node;
    return pool;
}
