/* What the files behind local.h share. */
#pragma once

#include "control/manager/local.h"
#include "control/manager/release.h"

/* What the fabric manager has offered. */
struct zf_terms {
    uint32_t count; /* 0 for none */
    uint64_t serials[ZF_MERGE_CIDS_MAX];
    uint16_t cids[ZF_MERGE_CIDS_MAX];
    uint64_t revision;
};

struct zf_local {
    struct zf_manager *manager;
    struct zf_policy given;
    struct zf_policy_component *components; /* the manager's: as given, or with the terms' CIDs */
    enum zf_local_state state;
    struct zf_terms terms;
    uint64_t followed;   /* the revision that its share was last written for */
    uint64_t answered;   /* the number of its message to which the last offer was the answer */
    uint64_t heard_at;   /* from the fabric manager; or when it began to wait for that */
    uint64_t writes;     /* the manager's count of them */
    uint64_t changed_at; /* when it was last unsettled, or wrote */
    uint64_t poll_at;
    uint64_t wary_until; /* late copies of its own resets may still arrive */

    struct zf_channel_peer own_peer;
    struct zf_batch own_batch;
    uint8_t own_core[ZF_CORE_BYTES];
    struct zf_release release;
};

static inline const struct zf_policy_enclosure *zf_local_enclosure(const struct zf_local *local)
{
    return &local->given.enclosures[0];
}

/* local.c */

/* 0 if the terms give that component none. */
uint16_t zf_terms_cid(const struct zf_terms *terms, uint64_t serial);

/* Acts on an offer from the right fabric manager, for the right members. */
void zf_local_take_offer(struct zf_local *local, const struct zf_terms *terms);

/* local_talk.c: calls over the borders while it is alone. Returns when that is next due. */
uint64_t zf_local_announce(struct zf_local *local);
