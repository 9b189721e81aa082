/* What the node's other files do with its local managers. */
#pragma once

#include "control/node/enclosures.h"
#include "control/node/fabric_private.h"

struct zf_topology_changes;

/* One local manager. */
struct zf_lodging {
    struct zf_lodging *next;
    struct zf_fabric *fabric;
    uint32_t bridge;
    struct zf_policy policy;
    struct zf_local *local;
    uint32_t copied; /* entries of its log */
};

void zf_lodgings_start(struct zf_fabric *fabric, uint64_t epoch);
void zf_lodgings_stop(struct zf_fabric *fabric);
uint64_t zf_lodgings_run(struct zf_fabric *fabric);
bool zf_lodgings_busy(const struct zf_fabric *fabric);

bool zf_lodgings_check_change(const struct zf_fabric *fabric,
                              const struct zf_topology_changes *changes, struct zf_error *error);

/* Once the fabric has the new topology. Managers come and go with their bridges. */
void zf_lodgings_update(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                        uint64_t epoch);

/* False unless the packet is a message between managers. Then `drop` says what became of it. */
bool zf_resident_carry(const struct zf_resident *resident, unsigned number, const uint8_t *packet,
                       size_t size, enum zf_drop *drop);

/* policy.c: what a manager is told of one component, apart from its enclosure. */
struct zf_policy_component zf_component_policy(const struct zf_topology *topology, uint32_t index);

/* enclosure_policy.c. zf_policy_release() frees what either makes. */

void zf_policy_add_enclosures(const struct zf_topology *topology, struct zf_policy *policy);
struct zf_policy zf_local_policy(const struct zf_topology *topology, uint32_t bridge,
                                 uint64_t epoch);
