/* `io/`: a file for each logical unit that a bridge of the node can reach. */
#pragma once

#include "control/mount/tree.h"

extern const struct zf_tree zf_units_tree;
