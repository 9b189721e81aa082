/* ARP for IPv4 over Ethernet. A UDP port needs it because its frames bypass the kernel. */
#pragma once

#include "dataplane/wire/frame.h"

enum {
    ZF_ARP_SIZE = 28
};

struct zf_arp {
    bool is_request;
    struct zf_station sender;
    struct zf_station target;
};

/* False for anything but a request or a reply from a unicast address. */
bool zf_arp_parse(const uint8_t *packet, size_t size, struct zf_arp *arp);
void zf_arp_build(uint8_t out[ZF_ARP_SIZE], const struct zf_arp *arp);
