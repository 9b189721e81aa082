/* A stand-in NIC: DPDK's calls, wrapped at link time, over a net_ring port that loops back. */
#pragma once

#include <rte_ethdev.h>

enum {
    NIC_NUMA_NODE = 1,
    NIC_QUEUES = 4,
    NIC_MTU_MAX = 9000,
};

struct nic {
    /* How it behaves. */
    const char *address;
    bool its_node_has_no_memory;
    struct rte_eth_stats stats;

    /* What was asked of it. */
    char eal_arguments[4096];
    struct rte_eth_conf settings;
    bool promiscuous;
};

extern struct nic nic;
