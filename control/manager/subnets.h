/*
 * Each subnet has CIDs of its own. Outside it, one row of an MPRT or MSDT stands for all of them.
 * The manager's own packets enter it at one member, its gate: see gates.c.
 */
#pragma once

#include "control/manager/shadow.h"
#include "dataplane/wire/gcid.h"

struct zf_member;
struct zf_member_port;

/* It lives as long as the manager. */
struct zf_subnet {
    uint16_t sid;
    uint32_t index;         /* among the manager's */
    struct zf_member *gate; /* NULL while none of it can be reached */
    bool has_rows;          /* it has had a gate, so rows may lead to it */
    bool rows_deferred;     /* some of those had to wait in the last plan */
    struct zf_member *by_cid[ZF_CID_COUNT];
    uint64_t former_cids[ZF_CID_COUNT]; /* the identity of a departed member that had it, or 0 */
};

struct zf_subnets {
    struct zf_subnet **items; /* by SID */
    size_t count;
};

/* The part of a member's MSAP that is for one subnet. The whole would be too long to keep. */
struct zf_msap_part {
    uint16_t sid;
    struct zf_shadow shadow;
};

/* NULL if no member has been in it. */
struct zf_subnet *zf_subnet_find(const struct zf_manager *manager, unsigned sid);

/* It gives up its CID if that is of another subnet. */
void zf_subnet_join(struct zf_member *member, unsigned sid);

/* Once all members have been freed. Only the CIDs that departed members had are remembered. */
void zf_subnets_vacate(struct zf_subnets *subnets);
void zf_subnets_release(struct zf_subnets *subnets);

/* The member with a global ID, or NULL. */
struct zf_member *zf_member_at(const struct zf_manager *manager, uint32_t gcid);

/* The shadow that holds the member's SSAP or MSAP entry for a peer, at row zf_gcid_cid(peer). */
struct zf_shadow *zf_peer_table(struct zf_member *member, uint32_t peer);

/* ownership.c: two managers that a split subnet keeps apart. */

void zf_ownership_note_split(struct zf_manager *manager);

/* Whether a member that was found at `port`, with this Core, must be left to the primary. */
bool zf_ownership_is_ceded(const struct zf_member_port *port, const struct zf_member *member,
                           const uint8_t *core);

/* gates.c */

/* Before each search of the whole graph: moves the gates that no longer serve. */
void zf_gates_update(struct zf_manager *manager);

/* Once all routes are in place, so that any member can take traffic: moves gates to the nearest. */
void zf_gates_review(struct zf_manager *manager);

/* Whether a member that was found at `port` may be brought up from there. It may become a gate. */
bool zf_gate_admits(const struct zf_member_port *port, struct zf_member *member);

/* Whether it has links both within its subnet and out of it, and so must relay what comes in. */
bool zf_member_is_on_border(const struct zf_member *member);
