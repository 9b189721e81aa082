/*
 * An LPRT or SSDT, compiled: for each destination CID one word that holds up to four routes,
 * shortest first. A row is stored atomically, so changing it needs no copy.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "dataplane/wire/gcid.h"

enum {
    ZF_ROUTES_MAX = 4, /* columns of a route table */
    ZF_VCS = 4,        /* virtual channels of an interface */
    ZF_VC_ACTIONS = 4, /* columns of a VCAT */
};

/* A route table entry as Control Space has it. */
struct zf_route {
    bool valid;
    uint8_t hops;
    uint8_t vc_action; /* the route is unusable if the VCAT has no such column */
    uint16_t egress;
};

struct zf_routes {
    _Atomic uint64_t rows[ZF_CID_COUNT];
};

/* An empty table. It costs only the pages whose rows are set. */
struct zf_routes *zf_routes_create(void);

/* Takes `void *` so that zf_engine_retire() can call it. */
void zf_routes_destroy(void *routes);

void zf_routes_set(struct zf_routes *routes, unsigned cid,
                   const struct zf_route entries[ZF_ROUTES_MAX]);
void zf_routes_clear(struct zf_routes *routes);

/* An MPRT: the same rows, by SID. */
struct zf_mprt {
    _Atomic uint64_t rows[ZF_SID_COUNT];
};

struct zf_mprt *zf_mprt_create(void);
void zf_mprt_destroy(void *mprt);

uint64_t zf_routes_compile(const struct zf_route entries[ZF_ROUTES_MAX]);
void zf_row_store(_Atomic uint64_t *at, uint64_t row);

/* A compiled route is 16 bits of a row; 0 means none. */
enum {
    ZF_ROUTE_BITS = 16,
    ZF_ROUTE_EGRESS_MASK = 0x0fff,
    ZF_ROUTE_ACTION_SHIFT = 12,
    ZF_ROUTE_SHORTEST = 0x4000,
    ZF_ROUTE_VALID = 0x8000,
};

static inline uint64_t zf_routes_row(const struct zf_routes *routes, unsigned cid)
{
    return atomic_load_explicit(&routes->rows[cid], memory_order_relaxed);
}

static inline unsigned zf_route_egress(uint16_t route)
{
    return route & ZF_ROUTE_EGRESS_MASK;
}

static inline unsigned zf_route_vc_action(uint16_t route)
{
    return (route >> ZF_ROUTE_ACTION_SHIFT) & (ZF_VC_ACTIONS - 1);
}

/*
 * One flow stays on one route, and so in order, unless its data packets have the Next Header. Those
 * are numbered and may arrive in any order, so each lot of this many tags chooses afresh.
 */
enum {
    ZF_LOT_TAGS = 64
};

static inline unsigned zf_packet_lot(const uint8_t *packet)
{
    return zf_packet_nh(packet) && !zf_packet_is_control(packet)
               ? zf_packet_tag(packet) / ZF_LOT_TAGS
               : 0;
}

/*
 * Rotates the shortest routes of a row by a hash of the flow and the lot. Trying a row's routes
 * from its low bits up then spreads traffic over equal routes. `salt` differs from switch to
 * switch, or all flows that chose alike at one would choose alike at the next.
 */
static inline uint64_t zf_routes_spread(uint64_t row, unsigned scid, unsigned dcid, unsigned lot,
                                        uint32_t salt)
{
    if (ZF_LIKELY(!(row & ((uint64_t)ZF_ROUTE_SHORTEST << ZF_ROUTE_BITS))))
        return row;

    unsigned equal = 2 + ((row >> 46) & 1) + ((row >> 62) & 1);
    uint32_t hash = ((lot << 24 | scid << 12 | dcid) ^ (salt * 0x85ebca6bU)) * 0x9e3779b1U;
    hash = (hash ^ hash >> 16) * 0xc2b2ae35U;
    unsigned shift = (unsigned)(((uint64_t)hash * equal) >> 32) * ZF_ROUTE_BITS;
    if (shift == 0)
        return row;

    unsigned width = equal * ZF_ROUTE_BITS;
    uint64_t mask = UINT64_MAX >> (64 - width);
    uint64_t shortest = row & mask;
    return (row & ~mask) | ((shortest >> shift | shortest << (width - shift)) & mask);
}

/* Picks from a VCAT entry's mask, which is not 0: `vc` if it is offered, else the lowest. */
static inline unsigned zf_vc_choose(unsigned mask, unsigned vc)
{
    return (mask >> vc & 1) ? vc : (unsigned)__builtin_ctz(mask);
}
