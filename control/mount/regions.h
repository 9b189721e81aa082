/* `regions/`: a file for each region that a bridge of the node holds. */
#pragma once

#include "control/mount/tree.h"

extern const struct zf_tree zf_regions_tree;
