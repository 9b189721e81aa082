/*
 * Takes a fabric and its ports from one topology to another while they run. All that can fail comes
 * first, and shows nowhere. `node` is always the index in the new topology.
 */
#pragma once

#include "control/node/ports.h"
#include "control/topology/changes.h"

/* Changes nothing. */
bool zf_fabric_check_change(const struct zf_fabric *fabric,
                            const struct zf_topology_changes *changes, uint32_t node,
                            struct zf_error *error);

/* Builds the new components, with no links yet. `epoch` is as in struct zf_fabric_config. */
bool zf_fabric_prepare_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                              uint32_t node, uint64_t epoch, struct zf_error *error);

/* One of these follows. Bridges that go must have no sessions. Afterwards `from` may be freed. */
void zf_fabric_abandon_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes);
void zf_fabric_commit_change(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                             uint32_t node, uint64_t epoch, uint64_t now);

bool zf_ports_check_change(const struct zf_ports *ports, const struct zf_topology_changes *changes,
                           uint32_t node, struct zf_error *error);

/* Opens the new ports. After it has succeeded, the change has to be made. */
bool zf_ports_prepare_change(struct zf_ports *ports, const struct zf_topology_changes *changes,
                             uint32_t node, struct zf_error *error);

/* Just before, and just after, zf_fabric_commit_change(). */
void zf_ports_begin_change(struct zf_ports *ports, const struct zf_topology_changes *changes);
void zf_ports_commit_change(struct zf_ports *ports, const struct zf_topology_changes *changes,
                            uint32_t node);
