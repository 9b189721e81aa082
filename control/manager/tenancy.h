/*
 * How the manager keeps tenants apart. This is part of model.h; others use orders.h.
 *
 * The policy and the ledger together say what is wanted. partitions.c turns them into keys and
 * flags, guards.c and domains.c put those into registers, and rekeying.c takes a running fabric
 * from one set of keys to the next.
 */
#pragma once

#include "control/layout/ledger.h"
#include "control/manager/orders.h"
#include "dataplane/wire/header.h"
#include "dataplane/wire/rkey.h"

struct zf_member;
struct zf_member_port;
struct zf_managed_region;
struct zf_structure;

/* The stages of a change of Access Keys. In all but the first, endpoints take any key. */
enum zf_akey_stage {
    ZF_AKEYS_STEADY,
    ZF_AKEYS_OPENING, /* masks gain the new keys, while senders keep the old */
    ZF_AKEYS_CUTTING, /* the same, but masks lose the old keys at once */
    ZF_AKEYS_MOVING,  /* senders take the new keys */
    ZF_AKEYS_LINGERING,
};

/* The stages of a change of R-Keys, which takes one region of each memory at a time. */
enum zf_rkey_stage {
    ZF_RKEYS_STEADY,
    ZF_RKEYS_GRACING, /* memories learn that the old keys stand for the new */
    ZF_RKEYS_MOVING,  /* pages take the new keys, in memories and then in bridges */
    ZF_RKEYS_LINGERING,
};

struct zf_rkey_pair {
    uint32_t ro;
    uint32_t rw;
};

struct zf_region_tenancy {
    uint64_t audience; /* stands for the partitions that use it; 0 if there are none */
    bool stale;        /* someone knows its keys who should not, so they are to be replaced */
    bool rotating;
};

struct zf_member_tenancy {
    uint64_t partitions; /* bit N: it is in the policy's partition N */
    bool quarantined;
    uint64_t generation;     /* of the ledger that it holds */
    uint64_t staged_permits; /* the tag of a list that is written but not yet in force */
    uint64_t roster;         /* stands for the externals that it is known to confine */
    struct zf_rkey_pair former, successors; /* a memory's keys in grace, or zeros */
};

/* Zeroed memory is a valid start. */
struct zf_tenancy {
    struct zf_ledger ledger;
    uint64_t first_run;
    struct zf_partition_key keys[ZF_AKEY_COUNT]; /* by partition */
    uint64_t *audiences;          /* by R-Key Domain: whose it is, or 0. NULL until one is drawn */
    struct zf_member **externals; /* none unless there are partitions */
    size_t external_count;
    bool grants_changed; /* by a ledger that was found, and the regions have yet to follow */
    bool has_stale_keys;

    enum zf_akey_stage akey_stage;
    enum zf_rkey_stage rkey_stage;
    uint64_t stage_began;
    uint64_t linger_until;

    struct zf_pending_order *pending; /* NULL unless someone waits for an order */
};

/* partitions.c */

/* Before the regions are made. `former` is the last policy, or NULL. */
void zf_tenancy_follow_policy(struct zf_manager *manager, const struct zf_policy *former);

/* Takes keys and quarantines from a ledger that has changed. */
void zf_tenancy_follow_ledger(struct zf_manager *manager);

/* Makes the ledger a later one than any before, and has it copied. */
void zf_ledger_reissue(struct zf_manager *manager);
void zf_tenancy_release(struct zf_manager *manager);

/* What stands for the member in the ledger. */
uint64_t zf_member_subject(const struct zf_member *member);

/* A bit for the Access Key of each partition that it is in. */
uint64_t zf_member_akeys(const struct zf_member *member);

/* The key for the member's SSAP row for a peer. */
unsigned zf_akey_between(const struct zf_member *member, uint32_t gcid);

/* Whether rows that have a key are to keep it for now. */
bool zf_akeys_are_held(const struct zf_manager *manager);

/* Has every SSAP row, guard and copy of the ledger brought up to date. */
void zf_tenancy_refresh(struct zf_manager *manager);

/*
 * One that the manager cannot reach may still run, behind a guard that has the old keys. It can use
 * them only with another that is as far out of reach. Two such are stranded.
 */
bool zf_member_is_stranded(const struct zf_member *member);

/* One that is stranded with another of these partitions, or NULL. */
const struct zf_member *zf_stranded_in(const struct zf_manager *manager, uint64_t partitions);

/* guards.c */

/* Whether the interface, as last seen, takes only its peer's own packets. */
bool zf_port_is_guarded(const struct zf_member_port *port);

/* And that peer is no manager. */
bool zf_port_is_confined(const struct zf_member_port *port);

/* Schedules the job for the member if it has anything to do. */
void zf_guards_review(struct zf_member *member);

/* The same for its neighbours, after a change to the member. */
void zf_guards_review_around(const struct zf_member *member);

/* keeping.c: the Tenancy structure */

/* Whether a manager has left anything of this kind in the member, or is about to. */
bool zf_member_is_marked(const struct zf_member *member);
void zf_member_mark(struct zf_member *member);

/* Whether its Tenancy structure or its ledger is to be written. */
bool zf_keeping_is_due(const struct zf_member *member);

/* NULL if it has none, or none has been looked for. */
struct zf_structure *zf_member_tenancy_structure(const struct zf_member *member);

/* permits.c */

void zf_permits_follow_policy(struct zf_manager *manager);
bool zf_member_holds_permits(const struct zf_member *member);
bool zf_permits_are_due(const struct zf_member *memory);

/* Whether the member is to refuse the peer for now, since it might not confine it. */
bool zf_permits_are_awaited(const struct zf_member *member, const struct zf_member *peer);

/* domains.c */

/* Works out which partitions use the region. */
void zf_region_find_audience(struct zf_manager *manager, struct zf_managed_region *region);

/* zf_key_choose() for one of the region's keys. A new one is from the domain of its audience. */
uint32_t zf_region_key_choose(struct zf_manager *manager, const struct zf_managed_region *region,
                              uint32_t pinned, uint32_t found);

/* rekeying.c */

void zf_akeys_begin_change(struct zf_manager *manager, enum zf_akey_stage stage);

/* Has its keys replaced, with no loss to those who are still granted it, unless they are pinned. */
void zf_region_rotate(struct zf_manager *manager, struct zf_managed_region *region);

/* Replaces them at once. */
void zf_region_rekey(struct zf_manager *manager, struct zf_managed_region *region);

/* The same, from within the job that is about to write its pages. */
void zf_region_replace_keys(struct zf_manager *manager, struct zf_managed_region *region);

/* Rotates them if the new policy takes access away, or gives the region to other tenants. */
void zf_region_review_keys(struct zf_manager *manager, struct zf_managed_region *region,
                           const struct zf_managed_region *former,
                           const struct zf_policy *former_policy);

bool zf_tenancy_is_busy(const struct zf_manager *manager);

/* After the manager's turn. `quiet`: all else is settled. Returns when it is next due. */
uint64_t zf_tenancy_run(struct zf_manager *manager, bool quiet);

/* orders.c */

/* Answers the order that is pending if its time has come. Returns when that will be. */
uint64_t zf_order_conclude(struct zf_manager *manager);
void zf_order_abandon(struct zf_manager *manager);
