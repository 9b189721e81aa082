/* A node's counters in DPDK's telemetry, under /zfab. */
#pragma once

#include "dataplane/device/eal.h"

struct zf_telemetry;

/*
 * If `wanted`, or if `eal` has --telemetry, changes `eal` so that DPDK opens its socket. What it
 * returns holds those options, and must outlive the EAL.
 */
struct zf_telemetry *zf_telemetry_create(bool wanted, const char *fabric, const char *node,
                                         struct zf_eal_options *eal);

/*
 * Once the EAL has started. The commands ask the node at `socket`, as any client would, so DPDK's
 * threads share nothing with the node's. Fails if telemetry was wanted and DPDK has no socket.
 */
bool zf_telemetry_start(const struct zf_telemetry *telemetry, const char *socket,
                        struct zf_error *error);

/* If the node failed to start for want of that socket, puts the fix in `error`. */
void zf_telemetry_explain(struct zf_error *error);

void zf_telemetry_free(struct zf_telemetry *telemetry);

/* telemetry_commands.c */
void zf_telemetry_register_commands(const char *socket);
