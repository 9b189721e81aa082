/* A fabric's managers one by one, for where it matters that there may be two. */
#pragma once

#include "control/manager/seat.h"
#include "control/node/fabric.h"

/* `bridge` is the file's primary or secondary. These do nothing unless it is on this node. */
void zf_fabric_start_manager_on(struct zf_fabric *fabric, uint32_t bridge, uint64_t epoch);
void zf_fabric_stop_manager_on(struct zf_fabric *fabric, uint32_t bridge);

/* NULL unless a manager runs behind that component, on this node. */
struct zf_seat *zf_fabric_seat(const struct zf_fabric *fabric, uint32_t component);

/* Whether each manager that is in charge here is settled. */
bool zf_fabric_managers_settled(const struct zf_fabric *fabric);

/* The bridge of the manager in charge, as far as this node knows. ZF_NONE if the file has none. */
uint32_t zf_fabric_active_bridge(const struct zf_fabric *fabric);

/* In a file with two managers, the CID of either. */
uint16_t zf_manager_cid(const struct zf_topology *topology, uint32_t bridge);

struct zf_node;
const struct zf_fabric *zf_node_fabric(const struct zf_node *node);
