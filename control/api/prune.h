/* Takes components out of a topology file, so that what is left is still a valid one. */
#pragma once

#include <jansson.h>

#include "control/topology/topology.h"

/*
 * `file` is zf_topology_to_json() of `topology`, and `kept` is by component. All that needs one of
 * the others goes with them, except the links, which are left to the caller.
 */
void zf_prune_file(json_t *file, const struct zf_topology *topology, const bool *kept);
