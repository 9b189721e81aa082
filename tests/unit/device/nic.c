#include "tests/unit/device/nic.h"

#include <stdio.h>

#include <rte_errno.h>

/* Declares real_NAME and wrap_NAME, under the names that the linker's --wrap gives them. */
#define WRAP(name)                                         \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name) __attribute__((used))

WRAP(rte_eal_init);
WRAP(rte_eth_dev_configure);
WRAP(rte_eth_dev_get_port_by_name);
WRAP(rte_eth_dev_info_get);
WRAP(rte_eth_dev_socket_id);
WRAP(rte_eth_promiscuous_enable);
WRAP(rte_eth_stats_get);
WRAP(rte_pktmbuf_pool_create);

struct nic nic;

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

int wrap_rte_eth_dev_get_port_by_name(const char *name, uint16_t *id)
{
    return real_rte_eth_dev_get_port_by_name(strcmp(name, nic.address) ? name : "net_ring0", id);
}

int wrap_rte_eth_dev_info_get(uint16_t id, struct rte_eth_dev_info *info)
{
    int status = real_rte_eth_dev_info_get(id, info);

    info->driver_name = "net_stand_in";
    info->max_rx_queues = info->max_tx_queues = NIC_QUEUES;
    info->max_mtu = NIC_MTU_MAX;
    info->flow_type_rss_offloads = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP;
    return status;
}

int wrap_rte_eth_dev_configure(uint16_t id, uint16_t rx_queues, uint16_t tx_queues,
                               const struct rte_eth_conf *settings)
{
    nic.settings = *settings;
    return real_rte_eth_dev_configure(id, rx_queues, tx_queues, &(struct rte_eth_conf){0});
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

int wrap_rte_eth_stats_get(uint16_t id __rte_unused, struct rte_eth_stats *stats)
{
    *stats = nic.stats;
    return 0;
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
