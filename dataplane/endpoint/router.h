/*
 * A transparent router: the control thread's side. Its near side is a responder in one subnet and
 * its far side a requester in another. Each is an endpoint with settings, routes, peers and a ZMMU
 * of its own. Where a memory's pages lead to media, those of the near side lead to addresses in the
 * far side's ZMMU.
 */
#pragma once

#include "dataplane/endpoint/endpoint.h"

enum zf_router_side {
    ZF_ROUTER_NEAR,
    ZF_ROUTER_FAR,
    ZF_ROUTER_SIDES,
};

struct zf_router;

/* `epoch` is as for a bridge. Both sides are to be opened before a packet can reach either. */
struct zf_router *zf_router_create(struct zf_engine *engine, unsigned worker, uint64_t epoch);
struct zf_endpoint *zf_router_open(struct zf_router *router, enum zf_router_side side,
                                   unsigned iface_count);

/* Only once no worker can reach the side. The router ends with the last that is open. */
void zf_router_close(struct zf_router *router, enum zf_router_side side);

struct zf_endpoint *zf_router_endpoint(struct zf_router *router, enum zf_router_side side);

/* It takes requests only while both sides are enabled, which neither is at first. */
void zf_router_enable(struct zf_router *router, enum zf_router_side side, bool enabled);
