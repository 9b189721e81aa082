/* A router as its worker sees it, and what it makes of one request. */
#pragma once

#include "dataplane/endpoint/crossings.h"
#include "dataplane/endpoint/router.h"
#include "dataplane/endpoint/what_if.h"
#include "dataplane/wire/atomic.h"

struct zf_router_half {
    struct zf_endpoint endpoint;
    struct zf_router *router;
    _Atomic bool enabled;
    bool open;
};

struct zf_router {
    struct zf_router_half sides[ZF_ROUTER_SIDES];
    struct zf_engine *engine;
    unsigned worker;
    uint64_t epoch;
    /* The worker's own. It outlasts resets, as a memory's records do. */
    struct zf_crossings *crossings;
};

extern const struct zf_stage zf_router_stage;

static inline const struct zf_router *zf_router_of(const struct zf_endpoint *side)
{
    return ZF_CONTAINER(side, const struct zf_router_half, endpoint)->router;
}

/* Whether packets between that side and `peer` have sequence numbers. */
static inline bool zf_router_is_sequenced(const struct zf_router *router, enum zf_router_side side,
                                          unsigned peer)
{
    const struct zf_endpoint *endpoint = &router->sides[side].endpoint;

    return zf_endpoint_settings(endpoint)->next_header &&
           zf_endpoint_peer(endpoint, peer).next_header;
}

/* The checks that a request meets, in order. */
enum zf_checkpoint {
    ZF_AT_NEAR_SIDE,
    ZF_AT_NEAR_PAGE,
    ZF_AT_FAR_PAGE,
    ZF_AT_FAR_SIDE,
};

/* The passage of one request. Its pointers lead into the packet. */
struct zf_passage {
    enum zf_drop drop; /* why it goes no further */
    bool answered;     /* and the near side says so */
    struct zf_request near;
    struct zf_atomic_terms terms; /* if it is an atomic */
    struct zf_egress way_back;

    enum zf_checkpoint reached;
    uint64_t inner_address; /* in the far side's ZMMU */
    struct zf_request far;  /* with no tag or Next Header yet */
    struct zf_egress way_on;
};

/*
 * For a packet that the near side has admitted. It reads only published tables and changes nothing,
 * so the control thread may ask too.
 */
void zf_router_translate(const struct zf_iface *ifaces, const struct zf_router *router,
                         const struct zf_packet *packet, struct zf_passage *passage);

/* The way from the near side to `requester`, for the answer to a request that came on `vc`. */
static inline struct zf_egress zf_router_way_back(const struct zf_iface *ifaces,
                                                  const struct zf_router *router,
                                                  const struct zf_header *reply, unsigned vc,
                                                  bool sequenced)
{
    const struct zf_endpoint *near = &router->sides[ZF_ROUTER_NEAR].endpoint;

    return zf_endpoint_route(ifaces, near, zf_endpoint_settings(near), reply->dcid, vc,
                             sequenced ? reply->tag / ZF_LOT_TAGS : 0);
}
