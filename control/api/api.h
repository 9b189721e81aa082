/* The calls that a node answers on its socket. */
#pragma once

#include "control/node/node.h"

struct zf_api;
struct zf_audit_log;
struct zf_place;

/*
 * Serves the socket of `place` on the node's event loop. The call `stop` makes that loop return.
 * Takes `audit_log`.
 */
struct zf_api *zf_api_start(struct zf_node *node, struct event_base *events,
                            const struct zf_place *place, struct zf_audit_log *audit_log);

/* Has the call `status` tell where HTTP is served. `url` stays the caller's. */
void zf_api_advertise_http(struct zf_api *api, const char *url);

/*
 * Stops the node too: sessions must end before it does, and calls in progress only after. False if
 * the audit log's file lacks entries.
 */
bool zf_api_stop(struct zf_api *api);
