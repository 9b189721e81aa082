/*
 * What the policy's rules ask of one member: whom its C-Access lets in, which others' Control Space
 * it reaches, and its OpCode Sets. Most members have none of this, and then cost nothing.
 */
#pragma once

#include "control/layout/caccess.h"
#include "control/manager/lacks.h"
#include "control/manager/optional.h"
#include "control/manager/sharing_status.h"

enum {
    ZF_CACCESS_CHAIN_MAX = 8,

    /* Of a bridge's ZMMU, the last grid and these last PTEs are kept for control pages. */
    ZF_WINDOW_PAGE_SHIFT = 25,
    ZF_WINDOW_PAGES = ZF_CONTROL_WINDOW_SPAN >> ZF_WINDOW_PAGE_SHIFT,
    ZF_WINDOW_PTES = ZF_CONTROL_WINDOWS_MAX * ZF_WINDOW_PAGES,
};

/* One end of a grant. Each mask has a bit for each group, and `readable` includes `writable`. */
struct zf_share {
    struct zf_member *other;
    unsigned readable;
    unsigned writable;
};

struct zf_shares {
    struct zf_share *items;
    size_t count;
};

/* Worked out afresh from each policy. */
struct zf_sharing_plan {
    struct zf_shares holders;
    struct zf_shares targets;
    bool has_contexts; /* it is a receiver or a sender of any */
    unsigned public_groups;
    const struct zf_rule *opcode_sets[ZF_RULE_OPCODE_SETS_MAX]; /* from the set with ID 1 */
    unsigned opcode_set_count;
    uint64_t declared; /* the sum of zf_service_digest() over what the file gives it */
};

/* One who was given R-Keys. It is kept by name, since the member may have left the policy. */
struct zf_key_holder {
    char *name;
    uint32_t gcid; /* ZF_GCID_NONE while that is unsettled, or if holders are not listed */
    unsigned readable;
    unsigned writable;
};

struct zf_sharing {
    struct zf_sharing_plan plan;

    /* caccess.c */
    uint32_t keys[ZF_CONTROL_GROUP_COUNT][2]; /* to read, and to write too; 0 if no one has it */
    struct zf_key_holder *key_holders;
    size_t key_holder_count;
    unsigned opened_groups; /* those that are public */
    bool keys_changed;      /* and are not yet known to be in the component */
    bool enabled;           /* its R-Keys are, or may be */
    bool lists_holders;     /* its ControlGroups is to confine the keys to them */
    uint32_t guarded;       /* the member's life in which all that was written, or 0 */
    uint32_t announced;     /* as a holder: the life in which its targets learnt its ID */
    struct zf_structure chain[ZF_CACCESS_CHAIN_MAX];
    uint8_t chain_bytes[ZF_CACCESS_CHAIN_MAX][ZF_CACCESS_BYTES];
    size_t chain_count;
    struct zf_control_group_ranges ranges;
    uint64_t ranges_address; /* 0 until they are known */

    /* contexts.c */
    uint64_t staged_contexts; /* the tag of the list that was written, and is not yet in force */

    /* control_windows.c */
    bool windows_due;
    uint8_t *windows; /* the entries that it is to have, while the job runs */
    size_t window_count;
    uint32_t mapped; /* as `guarded` */

    /* opcode_sets.c */
    uint64_t table_address;
    unsigned sets_written; /* the highest ID that may be enabled */
    /* What is left out of the sets for peers that lack it. They count down from the last ID. */
    struct zf_roles left_out[ZF_RULE_OPCODE_SETS_MAX];
    unsigned narrowed_count;

    /* services.c */
    struct zf_optionals *optionals;
    struct zf_found_service *services;
    size_t service_count;
    uint64_t found; /* as `declared` */
};

/* sharing.c */

/* Makes each member's plan, and makes partners of those whom a grant joins. */
void zf_sharing_plan(struct zf_manager *manager);

/* The member's `sharing`, which it is given if it has none. */
struct zf_sharing *zf_sharing_of(struct zf_member *member);
void zf_sharing_release(struct zf_member *member);

/* What was written may have been changed by another, so it is written again. */
void zf_sharing_distrust(struct zf_member *member);

/* caccess.c */

/* The member's ControlGroups structure, or NULL. Fetch its layout first. */
struct zf_structure *zf_control_groups_of(const struct zf_member *member);

/* The R-Key that a holder of `share` uses for a group of the target; 0 while there is none. */
uint32_t zf_share_key(const struct zf_member *target, const struct zf_share *share,
                      enum zf_control_group group);

/* contexts.c */

void zf_context_plan(struct zf_member *receiver, const struct zf_rule *context);

/* Once routes are planned, by when every peer that can be found has its ID. */
void zf_contexts_review(struct zf_member *member);

/* control_windows.c: whether the member's ZMMU has that grid and those PTEs to spare. */
bool zf_has_control_pages(const struct zf_member *member);

/* opcode_sets.c: the ID of the set that the member is to use with a peer. */
unsigned zf_opcode_set_for(const struct zf_member *member, uint32_t gcid);

/* Sees that a set suits `partner`, and returns its ID. */
unsigned zf_opcode_set_assign(struct zf_member *member, const struct zf_member *partner);

/* services.c */

uint64_t zf_service_digest(enum zf_rule_kind kind, const struct zf_rule *rule);

/* At the end of a survey. The member's node may have had the new file later than the manager's. */
void zf_services_review(struct zf_member *member);

extern zf_step *const zf_context_steps[];
extern zf_step *const zf_describe_steps[];
extern zf_step *const zf_restrict_steps[];
extern zf_step *const zf_guard_steps[];
extern zf_step *const zf_window_steps[];
