/*
 * Tells the audit log what this node's components refuse and whom they obey. It sees that with or
 * without a manager here, and whoever the manager is.
 */
#pragma once

#include "control/node/fabric.h"
#include "control/space/space.h"

struct zf_resident;

/* Reports the packets that workers have refused since the last time. */
void zf_witness_review(const struct zf_fabric *fabric);

/* A control request from interface `number`, or ZF_SPACE_LOCAL, has ended in `drop`. */
void zf_witness_control(const struct zf_resident *resident, unsigned number, const uint8_t *packet,
                        size_t size, enum zf_drop drop);

void zf_witness_refused_write(const struct zf_resident *resident,
                              const struct zf_space_refusal *refusal);

/* Reports it if the component's registers name another manager than they last did. */
void zf_witness_owner(const struct zf_fabric *fabric, uint32_t component);

/*
 * witness_regions.c: report the regions that a bridge has gained or lost. Others are passed over.
 */
void zf_witness_regions(struct zf_resident *bridge);
void zf_witness_regions_written(struct zf_resident *bridge, uint64_t address, size_t size);
