#include "dataplane/engine/routes.h"

#include "base/sparse.h"

struct zf_routes *zf_routes_create(void)
{
    return zf_sparse_alloc(sizeof(struct zf_routes));
}

void zf_routes_destroy(void *routes)
{
    zf_sparse_free(routes, sizeof(struct zf_routes));
}

void zf_routes_clear(struct zf_routes *routes)
{
    zf_sparse_clear(routes, sizeof(*routes));
}

struct zf_mprt *zf_mprt_create(void)
{
    return zf_sparse_alloc(sizeof(struct zf_mprt));
}

void zf_mprt_destroy(void *mprt)
{
    zf_sparse_free(mprt, sizeof(struct zf_mprt));
}

static unsigned sort_usable(const struct zf_route *entries, struct zf_route *sorted)
{
    unsigned count = 0;

    for (unsigned column = 0; column < ZF_ROUTES_MAX; column++) {
        if (!entries[column].valid || entries[column].vc_action >= ZF_VC_ACTIONS)
            continue;
        unsigned at = count++;
        for (; at > 0 && sorted[at - 1].hops > entries[column].hops; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = entries[column];
    }
    return count;
}

uint64_t zf_routes_compile(const struct zf_route entries[ZF_ROUTES_MAX])
{
    struct zf_route sorted[ZF_ROUTES_MAX];
    unsigned count = sort_usable(entries, sorted);
    uint64_t row = 0;

    for (unsigned i = 0; i < count; i++) {
        uint64_t route = ZF_ROUTE_VALID | (sorted[i].egress & ZF_ROUTE_EGRESS_MASK) |
                         sorted[i].vc_action << ZF_ROUTE_ACTION_SHIFT;

        if (sorted[i].hops == sorted[0].hops)
            route |= ZF_ROUTE_SHORTEST;
        row |= route << (i * ZF_ROUTE_BITS);
    }
    return row;
}

void zf_row_store(_Atomic uint64_t *at, uint64_t row)
{
    /* An empty row must not make an untouched page resident, and reading one costs a fault too. */
    if (row || atomic_load_explicit(at, memory_order_relaxed))
        atomic_store_explicit(at, row, memory_order_relaxed);
}

void zf_routes_set(struct zf_routes *routes, unsigned cid,
                   const struct zf_route entries[ZF_ROUTES_MAX])
{
    zf_row_store(&routes->rows[cid], zf_routes_compile(entries));
}
