/* How a component passes on what one manager says to another. */
#pragma once

#include "control/space/space.h"

struct zf_carriage {
    bool for_host;     /* a manager on the component's own host may take it first */
    enum zf_drop drop; /* otherwise why it goes no further; or it leaves by `egress` */
    unsigned egress;
    size_t size;
    uint8_t packet[ZF_PACKET_MAX]; /* to MGID 0 */
};

/* False unless the packet is a directed Unreliable Write MSG, or one to MGID 0. */
bool zf_space_carry(const struct zf_space *space, unsigned iface, const uint8_t *packet,
                    size_t size, struct zf_carriage *carriage);
