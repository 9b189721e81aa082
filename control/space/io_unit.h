/* What makes a bridge an IO unit to a manager: its base class, and its port GUIDs. */
#pragma once

#include "control/layout/io_unit.h"
#include "control/space/space.h"

struct zf_io_port_declaration {
    uint8_t guid[ZF_UUID_BYTES];
    unsigned iface;
};

/* In place of its last ones. `count` is from 1 to ZF_IO_UNIT_PORTS_MAX. */
void zf_space_declare_io_ports(struct zf_space *space, const struct zf_io_port_declaration *ports,
                               unsigned count);
