/* What a topology file grants: regions to bridges, partitions to members, bridges to accounts. */
#pragma once

#include "base/audit.h"
#include "control/topology/topology.h"

/*
 * Reports, as `kind`, each grant that `has` makes and `lacks` does not. `lacks` may be NULL. Only
 * those count that concern a component on `node`, or that a manager there carries out.
 */
void zf_audit_grants(enum zf_audit_kind kind, const struct zf_topology *has,
                     const struct zf_topology *lacks, const char *node);
