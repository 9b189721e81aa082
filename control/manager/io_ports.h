/* The port GUIDs of an IO unit, as its IOUnit structure lists them. This is part of model.h. */
#pragma once

#include "control/layout/io_unit.h"

/* Zeroed memory is a valid start. They outlast a loss of the unit, so that it can be named. */
struct zf_io_ports {
    uint8_t (*entries)[ZF_IO_PORT_BYTES];
    unsigned count;
};
