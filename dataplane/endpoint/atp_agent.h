/*
 * A memory's translation agent. It answers from the responder ZMMU, notes who may cache each
 * answer, and tells them when that no longer holds. Zeroed memory is a valid start.
 */
#pragma once

#include "dataplane/endpoint/atp_control.h"
#include "dataplane/endpoint/order.h"
#include "dataplane/wire/atp.h"

struct zf_atp_agent {
    struct zf_atp_registers registers;
};

struct zf_atp_holder {
    struct zf_move_order order;
    struct zf_atp_page page; /* as it was given */
    uint64_t expiry;
    uint64_t repeat_at; /* of its invalidation; 0 while the page holds good */
    uint32_t cookie;
    uint8_t tries;
};

/* Those of all the memories of one worker. */
struct zf_atp_holders {
    uint64_t generation; /* the engine's, when they were last compared with the tables */
    uint64_t due;
    uint32_t cookies;
    unsigned count;
    struct zf_atp_holder items[ZF_ATP_HOLDERS];
};

extern const struct zf_service zf_translation_service, zf_invalidated_service;

/* For a task, while there are any. Returns how many invalidations it sent. */
unsigned zf_atp_holders_review(struct zf_atp_holders *holders, struct zf_worker *worker);

static inline uint64_t zf_atp_holders_due(const struct zf_atp_holders *holders)
{
    return holders->count ? holders->due : ZF_NEVER;
}
