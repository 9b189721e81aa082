/*
 * Proves that tenants are kept apart: pairs.c and regions.c show that what is granted works, and
 * this that nothing else does. It is an argument in three steps.
 *
 * 1. Whatever a tenant sends enters under its own ID and one of its own Access Keys (guards.c).
 * 2. So a memory need only be asked what it would do with those (isolation.c).
 * 3. Within a memory, regions have R-Keys of their own, and a bridge sends no others' (the same).
 *    An external may, so the memory confines it to its grants (permits.c).
 */
#pragma once

#include "control/layout/ledger.h"
#include "control/verify/picture.h"

struct zf_tenancy_copy {
    uint8_t *contexts;
    uint8_t *rkd; /* NULL where it has none, or none was looked for */
    uint8_t *tenancy;
};

struct zf_isolation {
    struct zf_ledger ledger; /* the copy in the manager's bridge */
    struct zf_partition_key keys[ZF_TOPOLOGY_MAX_PARTITIONS];
    struct zf_tenancy_copy *copies; /* by component */
};

static inline bool zf_seen_is_enclosed(const struct zf_seen *component)
{
    return component->spec && component->spec->enclosed_by != ZF_NONE;
}

/* gather_isolation.c: after all else has been gathered. The first sets `picture->isolation`. */
void zf_isolation_gather(struct zf_picture *picture);
void zf_isolation_free(struct zf_picture *picture);

/* isolation.c */

bool zf_seen_is_quarantined(const struct zf_picture *picture, const struct zf_seen *component);

/* Whether an operator has taken away a grant that the file has. */
bool zf_grant_is_revoked(const struct zf_picture *picture, const struct zf_region_spec *region,
                         const struct zf_seen *user);

/* A bit for the Access Key of each partition that it is in. */
uint64_t zf_seen_akeys(const struct zf_picture *picture, const struct zf_seen *component);
void zf_isolation_prove(struct zf_picture *picture);

/* permits.c: of each external that reaches the memory, if that cannot confine it. */
void zf_permits_warn(struct zf_picture *picture, const struct zf_seen *memory);

/* `uses` says, by component, whether the memory is meant to answer it. */
void zf_permits_check(struct zf_picture *picture, struct zf_seen *memory,
                      const struct zf_seen_list *requesters, const bool *uses);

/* guards.c */
void zf_guards_check(struct zf_picture *picture);

/* contexts.c */
void zf_contexts_check(struct zf_picture *picture, struct zf_seen *bridge,
                       const uint8_t *structure);
