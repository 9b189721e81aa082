/* A kernel network interface that a port shares with the kernel. */
#pragma once

#include <net/if.h>

#include "dataplane/device/device.h"

struct zf_netdev {
    char name[IF_NAMESIZE];
    int index;
    bool is_ethernet;
    bool up;
    bool carrier;
    bool strips_vlan; /* its NIC removes tags before an XDP program sees them */
    unsigned mtu;
    unsigned rx_queues; /* both 0 if its driver does not say */
    unsigned tx_queues;
    uint8_t mac[ZF_MAC_SIZE];
    uint64_t speed;  /* bits a second; 0 if unknown */
    char module[32]; /* the kernel's driver. This and the next may be empty */
    char firmware[32];
};

/* Needs no privileges. False if there is no such interface. */
bool zf_netdev_find(const char *name, struct zf_netdev *netdev);

/* What a port on the interface uses of its MTU. */
unsigned zf_netdev_usable_mtu(const struct zf_netdev *netdev,
                              const struct zf_device_config *config);

/*
 * Returns a socket that keeps the interface promiscuous while it is open, or -1. The kernel
 * undoes that itself, however the process ends.
 */
int zf_netdev_hold_promiscuous(const struct zf_netdev *netdev, struct zf_error *error);

/* `fd` is any socket. False once the interface has gone, even if another has taken its name. */
bool zf_netdev_carrier(int fd, int index);

/* Binds a packet socket to the interface. One that does not `receive` can only send. */
bool zf_netdev_bind(int fd, const struct zf_netdev *netdev, bool receive);

/*
 * filter.c: has a packet socket take only the incoming frames of `framing`, or none at all if that
 * is NULL. The kernel has moved any VLAN tag out of them.
 */
bool zf_netdev_filter(int fd, const struct zf_framing *framing);

/* The same for the frames that have an envelope for `framing`, however they are addressed. */
bool zf_netdev_filter_envelopes(int fd, const struct zf_framing *framing);
