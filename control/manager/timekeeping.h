/*
 * Precision Time, for the manager's own files. time_trees.c decides whom each member follows,
 * timekeeping.c when and in which of its structures, and time_job.c reads and writes those.
 */
#pragma once

#include "control/layout/precision_time.h"
#include "control/manager/model.h"

enum {
    ZF_TIME_NAME_BYTES = 64
};

/* A neighbour that a member asks for the time. */
struct zf_time_responder {
    uint16_t iface; /* the member's own, or ZF_PT_NO_IFACE */
    uint16_t cid;
    uint16_t sid;
};

/* What a member does in one domain. */
struct zf_time_duty {
    const struct zf_policy_time_domain *domain; /* NULL for none. Valid only while planning */
    uint32_t gtc;                               /* the GCID by which packets name the domain */
    bool requests;
    bool responds;
    bool has_source; /* it is the grandmaster or the alternate */
    bool picoseconds;
    uint64_t interval;
    struct zf_time_responder primary;
    struct zf_time_responder alternate;
};

/* One of a member's Precision Time structures. */
struct zf_time_slot {
    struct zf_structure structure;
    uint8_t bytes[ZF_PT_BYTES];
    char domain[ZF_TIME_NAME_BYTES]; /* that this manager gave it to, if it has */
    struct zf_time_duty duty;
    bool forgets; /* its clock is another domain's, or no longer wanted */
};

struct zf_member_time {
    uint32_t life; /* of the member when `slots` were read */
    bool known;
    bool ordered; /* its next job writes, and does not read */
    bool doubted; /* its interfaces may not be as their copies say */
    bool leads;   /* a tree starts at it */
    struct zf_time_slot slots[ZF_PT_STRUCTURES];
    unsigned slot_count;

    struct zf_time_duty duties[ZF_PT_STRUCTURES]; /* as planned, by rising domain */
    unsigned duty_count;
    char *trouble; /* why it gets no time, as last reported */
};

extern zf_step *const zf_time_steps[];

/* After anything that may change a tree. */
static inline void zf_time_touch(struct zf_manager *manager)
{
    manager->time_stale = manager->has_time || manager->policy.time_domain_count;
}

/* NULL unless the member is up, and its structures have been read since it began. */
static inline struct zf_member_time *zf_time_of(const struct zf_member *member)
{
    struct zf_member_time *time = member->time;

    return time && time->known && time->life == member->life && member->phase == ZF_UP ? time
                                                                                       : NULL;
}

/* Bit N: the policy puts it in domain N. */
static inline uint32_t zf_time_domains_of(const struct zf_member *member)
{
    return zf_member_spec(member) ? zf_member_spec(member)->time_domains : 0;
}

static inline bool zf_time_slot_runs(const struct zf_time_slot *slot)
{
    return zf_field_get(slot->bytes, ZF_PT_PTCTL_PTReqEnb) ||
           zf_field_get(slot->bytes, ZF_PT_PTCTL_PTGTCEnb);
}

static inline uint32_t zf_time_slot_gtc(const struct zf_time_slot *slot)
{
    return zf_gcid(zf_field_get(slot->bytes, ZF_PT_GTCSID),
                   zf_field_get(slot->bytes, ZF_PT_GTCCID));
}

/* Whether its clock keeps that domain's time already. */
static inline bool zf_time_slot_keeps(const struct zf_time_slot *slot,
                                      const struct zf_policy_time_domain *domain, uint32_t gtc)
{
    return zf_time_slot_runs(slot) &&
           (zf_time_slot_gtc(slot) == gtc || strcmp(slot->domain, domain->name) == 0);
}

/* timekeeping.c */

void zf_time_follow_policy(struct zf_manager *manager);

/* Plans, unless the manager is `busy` with other things. Returns whether work is left. */
bool zf_time_advance(struct zf_manager *manager, bool busy);
void zf_member_time_release(struct zf_member *member);

/*
 * time_trees.c: sets the members' `duties`, and each port's `carries_time`. Returns false if a
 * domain was left out because its ID is not known.
 */
bool zf_time_trees_plan(struct zf_manager *manager);

/* time_job.c: whether the member's registers differ from what is planned. */
bool zf_time_needs_writing(const struct zf_member *member);
