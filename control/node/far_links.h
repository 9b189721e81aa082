/* Links to other nodes. */
#pragma once

#include "control/node/ports.h"

/* Whether every node that can be reached has acknowledged the latest state of its links to this. */
bool zf_far_links_are_acknowledged(const struct zf_ports *ports);
