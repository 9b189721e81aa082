/*
 * Who sent the packets that a worker refused, for the audit log. The worker counts them in a small
 * table, and the control thread empties it. When it is full the sender goes untold, not the count.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "dataplane/engine/drop.h"

enum {
    ZF_REFUSAL_SLOTS = 1024
};

#define ZF_REFUSAL_NO_IFACE UINT32_MAX

/* Zeroed memory is an empty table. */
struct zf_refusal_table {
    /* Only the worker sets a key, and only while the count is 0. */
    struct zf_refusal_slot {
        _Atomic uint64_t key;
        _Atomic uint64_t count;
    } slots[ZF_REFUSAL_SLOTS];
    _Atomic uint64_t unplaced[ZF_DROP_COUNT];
    _Atomic bool used;
};

struct zf_refused {
    uint32_t iface; /* or ZF_REFUSAL_NO_IFACE */
    enum zf_drop reason;
    bool has_source;
    bool global; /* it has an SSID */
    uint16_t scid;
    uint16_t ssid;
    uint64_t count;
};

/* Whether the reason is a lack of permission, and no accident. */
bool zf_drop_is_refusal(enum zf_drop reason);

/* `packet` has a whole header, or is NULL for a frame or a request that was never sent. */
struct zf_refused zf_refused_packet(uint32_t iface, enum zf_drop reason, const uint8_t *packet);

/* Counts it if it is a refusal. Call this before zf_count_drops(), which has it reviewed. */
void zf_refusals_count(struct zf_refusal_table *table, uint32_t iface, enum zf_drop reason,
                       const uint8_t *packet, uint64_t count);

typedef void zf_refusal_taker(void *context, const struct zf_refused *refused);
void zf_refusals_take(struct zf_refusal_table *table, zf_refusal_taker *take, void *context);

struct zf_engine;

/* Takes those of all workers. */
void zf_engine_take_refusals(struct zf_engine *engine, zf_refusal_taker *take, void *context);
