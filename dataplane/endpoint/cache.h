/*
 * A bridge's cache, as its two halves share it. Programs' operations (cache_access.c) use lines
 * and say which they lack; requests of the bridge's own (cache_lines.c) fetch and return them.
 */
#pragma once

#include "base/host_cache.h"
#include "dataplane/endpoint/coherency.h"

enum {
    ZF_CACHE_WAYS = 4,
    ZF_CACHE_SETS = 1024,
    ZF_CACHE_LINES = ZF_CACHE_SETS * ZF_CACHE_WAYS,
};

/* What the home may believe, which after a failed request is more than the bridge may use. */
enum zf_holding {
    ZF_HOLDS_NOTHING,
    ZF_HOLDS_SHARED,
    ZF_HOLDS_EXCLUSIVE,
};

struct zf_line_name {
    uint64_t address; /* in the bank */
    uint32_t peer;
    uint32_t bank;
};

struct zf_line_failure {
    uint64_t step;
    uint8_t opcode;
    uint8_t status;
    uint8_t reason;
};

struct zf_line {
    struct zf_line_name name;
    struct zf_pte page; /* leads to its home, even once the bank has left the address map */
    uint32_t incarnation;
    uint8_t holding;
    uint8_t wanted; /* the opcode to get it with, or 0 */
    uint8_t asking; /* the opcode of its request in flight, or 0 */
    bool filled;    /* `bytes` are the line's */
    bool dirty;
    bool leaving; /* it is to be returned at the next tick */
    bool stuck;   /* the last attempt at that failed */
    uint64_t wanted_at;
    uint64_t asked_at;
    uint64_t usable_until;
    uint64_t due; /* of its next request */
    uint64_t granted_step;
    uint64_t used_step;
    struct zf_line_failure failure;
    uint8_t bytes[ZF_LINE_SIZE];
};

struct zf_cache {
    uint64_t step;      /* grows with each tick and each request that ends, and so orders them */
    uint64_t tick_step; /* that of the last tick */
    uint64_t timers_due;
    _Atomic uint32_t owed; /* lines that are exclusive, or have a request in flight */
    uint64_t counts[ZF_HOST_CACHE_COUNTERS];
    /* A bit for each line that the next tick is to look at, and for each that has a timer. */
    uint64_t stirred[ZF_CACHE_LINES / 64];
    uint64_t timed[ZF_CACHE_LINES / 64];
    struct zf_line lines[ZF_CACHE_LINES];
};

static inline bool zf_opcode_returns_line(unsigned opcode)
{
    return opcode == ZF_OP_P2P_RELEASE || opcode == ZF_OP_P2P_WRITEBACK;
}

/* NULL unless a place bears the name. It may hold nothing. */
struct zf_line *zf_cache_find(struct zf_cache *cache, struct zf_line_name name);

/*
 * Gives the line a place. NULL if one has to be freed first, which has been set going unless
 * `*hopeless`.
 */
struct zf_line *zf_cache_place(struct zf_bridge *bridge, struct zf_line_name name,
                               const struct zf_pte *page, bool *hopeless);

void zf_line_want(struct zf_bridge *bridge, struct zf_line *line, unsigned opcode, uint64_t now);
void zf_line_dismiss(struct zf_bridge *bridge, struct zf_line *line);
