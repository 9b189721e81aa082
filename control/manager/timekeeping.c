/* Takes the fabric from the Precision Time registers that it holds to those that are wanted. */
#include "control/manager/timekeeping.h"

#include <stdio.h>
#include <stdlib.h>

#include "control/manager/member.h"

void zf_member_time_release(struct zf_member *member)
{
    if (member->time)
        free(member->time->trouble);
    free(member->time);
}

void zf_time_follow_policy(struct zf_manager *manager)
{
    for (size_t i = 0; manager->policy.time_domain_count && i < manager->members.count; i++)
        if (!zf_time_of(manager->members.items[i]))
            zf_member_schedule(manager->members.items[i], ZF_JOB_TIME);
    zf_time_touch(manager);
}

static void assign(struct zf_time_slot *slot, struct zf_time_duty *duty)
{
    slot->forgets &= !zf_time_slot_keeps(slot, duty->domain, duty->gtc);
    slot->duty = *duty;
    snprintf(slot->domain, sizeof(slot->domain), "%s", duty->domain->name);
    duty->domain = NULL;
}

/* With `staying`, a duty takes only the structure whose clock has its time already. */
static void assign_free_slots(struct zf_member_time *time, unsigned first, bool staying)
{
    for (struct zf_time_duty *duty = time->duties; duty < time->duties + time->duty_count; duty++) {
        for (unsigned i = first; duty->domain && i < time->slot_count; i++) {
            struct zf_time_slot *slot = &time->slots[i];

            if (!slot->duty.domain &&
                (!staying || zf_time_slot_keeps(slot, duty->domain, duty->gtc)))
                assign(slot, duty);
        }
    }
}

/*
 * The first structure is for the domain whose time is the member's own. It waits for that even
 * while the domain has no grandmaster, or the member would give another's time as its own.
 */
static void assign_slots(const struct zf_member *member, struct zf_member_time *time)
{
    const struct zf_policy_time_domain *domains = member->manager->policy.time_domains;
    uint32_t listed = zf_time_domains_of(member);

    for (unsigned i = 0; i < time->slot_count; i++) {
        time->slots[i].duty = (struct zf_time_duty){0};
        time->slots[i].forgets = zf_time_slot_runs(&time->slots[i]);
    }
    for (unsigned i = 0; listed && i < time->duty_count; i++)
        if (time->duties[i].domain == &domains[__builtin_ctz(listed)])
            assign(&time->slots[0], &time->duties[i]);
    assign_free_slots(time, listed != 0, true);
    assign_free_slots(time, listed != 0, false);
}

/* Those that an earlier manager started may be of a domain whose grandmaster is away. */
static void spare_strange_clocks(struct zf_member_time *time)
{
    for (unsigned i = 0; i < time->slot_count; i++)
        time->slots[i].forgets &= time->slots[i].domain[0] != '\0';
}

bool zf_time_advance(struct zf_manager *manager, bool busy)
{
    bool ordered = false;

    if (busy || !manager->time_stale)
        return manager->time_stale;
    manager->time_stale = false;

    bool whole = zf_time_trees_plan(manager);
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];
        struct zf_member_time *time = zf_time_of(member);

        if (!time)
            continue;
        assign_slots(member, time);
        if (!whole)
            spare_strange_clocks(time);
        time->ordered = zf_time_needs_writing(member);
        if (time->ordered)
            zf_member_schedule(member, ZF_JOB_TIME);
        ordered |= time->ordered;
    }
    return ordered;
}
