/* The rig with time domains. A clock is known by its component, and is that one's first. */
#pragma once

#include "control/node/clocks.h"
#include "tests/unit/manager/verified.h"

/* As rig_bring_up() and rig_apply(), for a topology with `time: {domains}` added. */
void clocks_bring_up(const char *topology, const char *domains);
void clocks_apply(const char *topology, const char *domains);

/* Fails the test if meanwhile a clock that has been set steps either way, or is stopped. */
void clocks_run_for(uint64_t duration);

/* After a change that is meant to stop or step clocks. */
void clocks_forget(void);

/* It is locked, and so far ahead of the host's clock. */
void clocks_check(const char *name, int64_t ahead);

/* The same for every member that the manager has found. */
void clocks_check_all(int64_t ahead);

/* The neighbour that it follows; "source", "none", or "off" if it has no clock. */
const char *clocks_feed(const char *name);

uint64_t clocks_get(const char *name, unsigned structure, zf_control_field field);

/* The text of verify's first finding of a kind, or NULL. Valid until the next call. */
const char *clocks_finding(enum zf_finding_kind kind);
