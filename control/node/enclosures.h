/* The local managers that this node hosts. */
#pragma once

#include "control/manager/local.h"
#include "control/node/fabric.h"

/* NULL unless a local manager runs behind that component, on this node. */
struct zf_local *zf_fabric_local(const struct zf_fabric *fabric, uint32_t bridge);

/* In place of any that runs there. It does nothing unless the bridge is on this node. */
void zf_fabric_start_local(struct zf_fabric *fabric, uint32_t bridge, uint64_t epoch);

/* A manager on this node, and the index by which it knows a component or a region. */
struct zf_steward {
    struct zf_manager *manager; /* NULL if the one in charge is elsewhere, or there is none */
    uint32_t index;
    uint32_t bridge; /* of the local manager that is in charge; ZF_NONE for the fabric's */
};

/*
 * Who is in charge of a component. Of a visible one in an enclosure on another node, all that this
 * node can tell is whether its own fabric manager has it.
 */
struct zf_steward zf_fabric_steward(const struct zf_fabric *fabric, uint32_t component);
struct zf_steward zf_fabric_region_steward(const struct zf_fabric *fabric, uint32_t region);

/* The manager whose log has the entries of this node's local managers too, or NULL. */
struct zf_manager *zf_fabric_chronicler(const struct zf_fabric *fabric);
