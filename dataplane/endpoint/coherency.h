/*
 * P2P-Coherency. Bridges cache lines, and the memory that is their home knows who holds each.
 *
 * A bridge has one request at a time for a line, and each is executed once, so both ends see a
 * line's history in the same order. The home keeps no request waiting, since that could fill the
 * window which a writeback needs: it recalls the line and has the requester ask again.
 *
 * A bridge that is cut off hears no recall, so every grant has a term. The bridge counts it from
 * before it asked and the home, with a margin, from when it granted.
 */
#pragma once

#include "base/clock.h"
#include "base/random.h"
#include "dataplane/endpoint/p2p.h"
#include "dataplane/wire/coherency.h"

#define ZF_LINE_TERM (500 * ZF_MILLISECOND)
#define ZF_LINE_TERM_AT_HOME (600 * ZF_MILLISECOND)
/* A bridge returns an exclusive line after this long, so that little dies with it. */
#define ZF_LINE_HOLD (50 * ZF_MILLISECOND)
/* After this long, a home that is asked for an exclusive line takes its data to be lost. */
#define ZF_OWNER_PATIENCE (3 * ZF_SECOND)

/* Neighbours get neighbouring sets, and lines that are a power of two apart get different ones. */
static inline unsigned zf_line_set(uint64_t address, uint32_t space, unsigned sets)
{
    uint64_t number = address / ZF_LINE_SIZE;

    return (number + zf_mix64(number / sets ^ (uint64_t)space << 44)) % sets;
}

/* cache_lines.c and cache_access.c: the bridge's side */

struct zf_cache *zf_cache_create(void);
void zf_cache_destroy(struct zf_cache *cache);

/* At `cache_due`, after the sessions' operations have had their turn. Starts lines' requests. */
void zf_cache_tick(struct zf_bridge *bridge, uint64_t now);

extern const struct zf_service zf_recall_service;
extern const struct zf_request_kind zf_cached_access_kind;
extern const struct zf_request_kind zf_cached_atomic_kind;
extern const struct zf_request_kind zf_cache_flush_kind;
extern const struct zf_request_kind zf_cache_action_kind;

/* home.c: the memory's side */

struct zf_home *zf_home_create(void);
void zf_home_destroy(struct zf_home *home);

/* For the control thread, before it erases media: what bridges hold of it is not to come back. */
void zf_home_note_erasure(struct zf_home *home, uint64_t offset, uint64_t size);

extern const struct zf_service zf_line_grant_service;
extern const struct zf_service zf_line_claim_service;
extern const struct zf_service zf_line_return_service;
