/* A node's ports and the links that cross them: to external components, and to other nodes. */
#pragma once

#include "control/node/fabric.h"
#include "dataplane/engine/port.h"

struct event;
struct zf_ports;

/* Opens every port of the node. Needs the EAL. Activates `wake` when it needs to be run. */
struct zf_ports *zf_ports_open(const struct zf_fabric_config *config, struct zf_fabric *fabric,
                               struct event *wake, struct zf_error *error);

/* Only once the workers have stopped. `ports` may be NULL. */
void zf_ports_close(struct zf_ports *ports);

/* By its index in the topology. NULL for one on another node. */
struct zf_port *zf_ports_get(const struct zf_ports *ports, uint32_t port);

/* Call after each zf_fabric_run(). Returns when the two are next due. */
uint64_t zf_ports_run(struct zf_ports *ports, uint64_t now);

/* Not NULL once another process has turned out to be this node already. */
const char *zf_ports_usurped(const struct zf_ports *ports);

/* A path from one of this node's ports to another node. */
struct zf_peer_status {
    uint32_t port;      /* ours, by its index in the topology */
    uint32_t peer_port; /* theirs, which also gives the node */
    bool up;
    bool mac_known;
    uint8_t mac[ZF_MAC_SIZE]; /* of the peer, or of the next hop */
    unsigned mtu;             /* measured; 0 while it is not up */
    bool files_differ;
    bool too_narrow;         /* for the largest packet, so that its links stay down */
    struct zf_error problem; /* why it is down, or what is wrong though it is up; or empty */
};

uint32_t zf_ports_peer_count(const struct zf_ports *ports);
struct zf_peer_status zf_ports_peer(const struct zf_ports *ports, uint32_t index);

/* How a port of the file is opened. `workers` is the node's count. */
struct zf_device_config zf_ports_device_config(const struct zf_topology *topology, uint32_t port,
                                               unsigned workers);
