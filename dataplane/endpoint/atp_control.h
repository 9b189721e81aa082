/* What a bridge's translation cache and a memory's agent share with the control thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    ZF_ATC_ENTRIES = 256,
    ZF_ATP_HOLDERS = 1024, /* for all the memories of one worker */
};

struct zf_atp_counts {
    uint64_t translations;
    uint64_t cache_hits;
    uint64_t invalidations;
};

struct zf_atp_registers {
    _Atomic uint32_t lifetime;   /* in milliseconds; with 0 nothing is cached */
    _Atomic uint32_t flushes;    /* raising it empties a cache */
    struct zf_atp_counts counts; /* the worker's, for zf_counter_read() */
};

struct zf_endpoint;

struct zf_atp_registers *zf_bridge_atp_registers(struct zf_endpoint *bridge);
struct zf_atp_registers *zf_memory_atp_registers(struct zf_endpoint *memory);
