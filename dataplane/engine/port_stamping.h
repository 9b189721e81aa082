/* How a port's Precision Time packets are stamped. For the control thread. */
#pragma once

#include "dataplane/engine/port.h"

struct zf_port_stamping {
    enum zf_stamp_kind sending; /* both are ZF_STAMP_NONE until it sends such a packet */
    enum zf_stamp_kind receiving;
    const char *why;
    uint64_t taken;
    uint64_t missing;
    uint64_t stale;
};

struct zf_port_stamping zf_port_stamping(const struct zf_port *port);
