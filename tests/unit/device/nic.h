/*
 * A stand-in NIC: DPDK's calls, wrapped at link time, over a net_ring port whose bursts are
 * replaced. It has the strictest habit of each real driver in docs/assumptions.md, and fails the
 * test that breaks one of their rules.
 */
#pragma once

#include <rte_ethdev.h>

enum {
    NIC_NUMA_NODE = 1,
    NIC_QUEUES = 4,
    NIC_MTU_MAX = 9000,
    NIC_FRAME_MAX = 128, /* of those that arrive */
};

struct nic {
    /* How it behaves. */
    const char *address;
    const char *driver; /* whose rules for queues it follows */
    uint16_t max_mtu;
    bool its_node_has_no_memory;
    bool withholds_stats;
    bool chains_frames;
    bool lacks_reset; /* and is reset by being stopped and started */
    unsigned failing_resets;
    struct rte_eth_stats stats;
    struct rte_ether_addr mac;

    /* Its cable: `arriving` copies of one frame wait on the first queue. */
    uint8_t frame[NIC_FRAME_MAX];
    uint16_t frame_size;
    unsigned arriving;
    unsigned sent;

    /* What was asked of it. */
    char eal_arguments[4096];
    struct rte_eth_conf settings;
    uint16_t mtu; /* its hardware's */
    bool promiscuous;
    bool all_multicast;
    unsigned resets;
};

extern struct nic nic;

/* Gives it an address, and starts the EAL. */
void nic_plug_in(void);

/* It moves no frame until it has been reset, and tells whoever has asked to know. */
void nic_lose_settings(void);

/* nic_queues.c, for nic.c. */
void nic_set_up_rx(uint16_t queue, struct rte_mempool *pool);
void nic_set_up_tx(uint16_t queue, uint16_t size);
void nic_start_queues(uint16_t id);
void nic_freeze_queues(void);
void nic_stop_queues(void);
