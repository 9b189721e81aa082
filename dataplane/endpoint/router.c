#include <stdlib.h>

#include "base/alloc.h"
#include "base/sparse.h"
#include "dataplane/endpoint/translation.h"

struct zf_router *zf_router_create(struct zf_engine *engine, unsigned worker, uint64_t epoch)
{
    struct zf_router *router = zf_alloc_aligned(sizeof(*router));

    router->engine = engine;
    router->worker = worker;
    router->epoch = epoch;
    router->crossings = zf_sparse_alloc(sizeof(*router->crossings));
    return router;
}

struct zf_endpoint *zf_router_open(struct zf_router *router, enum zf_router_side side,
                                   unsigned iface_count)
{
    struct zf_router_half *half = &router->sides[side];

    half->router = router;
    half->open = true;
    zf_endpoint_init(&half->endpoint, router->engine, &zf_router_stage, iface_count,
                     router->worker);
    return &half->endpoint;
}

void zf_router_close(struct zf_router *router, enum zf_router_side side)
{
    router->sides[side].open = false;
    if (router->sides[!side].open)
        return;
    for (unsigned i = 0; i < ZF_ROUTER_SIDES; i++)
        if (router->sides[i].router)
            zf_endpoint_release(&router->sides[i].endpoint);
    zf_sparse_free(router->crossings, sizeof(*router->crossings));
    free(router);
}

struct zf_endpoint *zf_router_endpoint(struct zf_router *router, enum zf_router_side side)
{
    return &router->sides[side].endpoint;
}

void zf_router_enable(struct zf_router *router, enum zf_router_side side, bool enabled)
{
    atomic_store(&router->sides[side].enabled, enabled);
}
