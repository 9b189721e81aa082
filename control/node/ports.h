/* A node's ports, and the links to external components that follow their carriers. */
#pragma once

#include "control/node/fabric.h"
#include "dataplane/engine/port.h"

struct zf_ports;

/* Opens every port of the node. Needs the EAL. */
struct zf_ports *zf_ports_open(const struct zf_fabric_config *config, struct zf_fabric *fabric,
                               struct zf_error *error);

/* Only once the workers have stopped. `ports` may be NULL. */
void zf_ports_close(struct zf_ports *ports);

/* By its index in the topology. NULL for one on another node. */
struct zf_port *zf_ports_get(const struct zf_ports *ports, uint32_t port);

/* Returns when it is next due. Running it early is harmless. */
uint64_t zf_ports_run(struct zf_ports *ports, uint64_t now);
