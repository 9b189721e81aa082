/* Fabrics of several subnets, on the rig. */
#pragma once

#include "tests/unit/manager/verified.h"

/* Connected subnets, joined at random by switches and endpoints. Valid until the next call. */
const char *rig_subnets_topology(uint64_t seed, const char *routing);

/*
 * For a manager that has settled: it has all of one part of each subnet that working links lead
 * to, verify finds nothing but what is cut off, and data flows. Returns as rig_check_verified().
 */
bool rig_check_subnets(void);

/* For `rig.after_write`: fails the test if the MPRTs could send a packet round a loop. */
void rig_check_mprts_loop_free(void);
