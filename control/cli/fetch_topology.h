/* A running node's topology, for the commands that read it. */
#pragma once

#include "control/client/client.h"
#include "control/topology/topology.h"

/*
 * The file that the node runs, or what was discovered of it; then `note` may say what is lacking.
 */
struct zf_topology *zf_fetch_topology(struct zf_client *client, bool discovered,
                                      struct zf_error *note, struct zf_error *error);

/* On standard output, as YAML or JSON. */
void zf_print_topology(const struct zf_topology *topology, bool json);
