/* What a UDP port on an interface that the kernel keeps needs from the kernel. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct zf_host_ip {
    int arp_fd;  /* receives the interface's ARP packets; does not block */
    int sink_fd; /* holds the UDP port; -1 if the kernel cannot bind the address */
};

/* Addresses are in host byte order. On failure, nothing is left to close. */
bool zf_host_ip_open(struct zf_host_ip *host, const char *netdev, uint32_t address,
                     uint16_t udp_port, struct zf_error *error);
void zf_host_ip_close(const struct zf_host_ip *host);

/* Where the kernel's routes would send a packet for `destination` out of `netdev`; or 0. */
uint32_t zf_host_ip_gateway(const char *netdev, uint32_t destination);
