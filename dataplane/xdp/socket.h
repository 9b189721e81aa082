/*
 * An AF_XDP socket on one queue of an interface. Frames are copied between its own memory and
 * mbufs, so a backlog in zfab never takes buffers from a queue that the kernel also uses.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* A frame must fit a page, with the kernel's headroom, an Ethernet header and a tag. */
    ZF_XDP_MTU_MAX = 4096 - 256 - 18,
};

struct rte_mbuf;
struct rte_mempool;
struct zf_xdp_socket;

struct zf_xdp_socket_config {
    const char *netdev;
    uint32_t queue;
    unsigned mtu;
    uint32_t rx_frames; /* a power of two */
    bool transmits;
    bool may_share_with_nic; /* zero-copy mode, where the NIC's driver has it */
    struct rte_mempool *pool;
};

/* Returns NULL with errno set: EBUSY if the queue has a socket, EINVAL if there is no such queue.
 */
struct zf_xdp_socket *zf_xdp_socket_open(const struct zf_xdp_socket_config *config);
void zf_xdp_socket_close(struct zf_xdp_socket *socket);
int zf_xdp_socket_fd(const struct zf_xdp_socket *socket);

/* As rte_eth_rx_burst() and rte_eth_tx_burst(), from one thread. Neither blocks. */
unsigned zf_xdp_socket_receive(struct zf_xdp_socket *socket, struct rte_mbuf **frames,
                               unsigned count);
unsigned zf_xdp_socket_transmit(struct zf_xdp_socket *socket, struct rte_mbuf **frames,
                                unsigned count);

/* The kernel had no room for some frames, and sends them only during a later call of those two. */
bool zf_xdp_socket_has_unsent(const struct zf_xdp_socket *socket);

/* Frames that the kernel dropped. From any thread. */
uint64_t zf_xdp_socket_rx_drops(const struct zf_xdp_socket *socket);
uint64_t zf_xdp_socket_tx_drops(const struct zf_xdp_socket *socket);
