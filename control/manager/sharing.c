/* From the policy's rules to each member's plan. */
#include "control/manager/sharing.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"

#include <stdlib.h>

struct zf_sharing *zf_sharing_of(struct zf_member *member)
{
    if (!member->sharing)
        member->sharing = zf_alloc(1, sizeof(*member->sharing));
    return member->sharing;
}

static void clear_plan(struct zf_sharing *sharing)
{
    free(sharing->plan.holders.items);
    free(sharing->plan.targets.items);
    sharing->plan = (struct zf_sharing_plan){0};
}

void zf_sharing_release(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;

    if (!sharing)
        return;
    clear_plan(sharing);
    for (size_t i = 0; i < sharing->key_holder_count; i++)
        free(sharing->key_holders[i].name);
    free(sharing->key_holders);
    free(sharing->windows);
    free(sharing->services);
    zf_optionals_free(sharing->optionals);
    free(sharing);
}

static void add_share(struct zf_shares *shares, struct zf_member *other, unsigned groups,
                      bool writable)
{
    size_t at = 0;

    while (at < shares->count && shares->items[at].other != other)
        at++;
    if (at == shares->count)
        ZF_APPEND(shares->items, shares->count)->other = other;
    /* Only the baseline's pointers lead to the other groups. */
    shares->items[at].readable |= groups | 1U << ZF_CONTROL_BASELINE;
    shares->items[at].writable |= writable ? groups : 0;
}

static void add_holders(struct zf_member *target, const struct zf_component_list *list,
                        unsigned groups, bool writable)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct zf_member *holder = target->manager->members.items[list->items[i]];

        add_share(&target->sharing->plan.holders, holder, groups, writable);
        add_share(&zf_sharing_of(holder)->plan.targets, target, groups, writable);
        zf_partners_join(holder, target);
    }
}

static void apply_rule(struct zf_member *member, enum zf_rule_kind kind, const struct zf_rule *rule)
{
    struct zf_sharing_plan *plan = &zf_sharing_of(member)->plan;

    if (kind == ZF_RULE_CONTROL) {
        add_holders(member, &rule->writers, rule->groups, true);
        add_holders(member, &rule->readers, rule->groups, false);
        plan->public_groups |= rule->is_public ? rule->groups | 1U << ZF_CONTROL_BASELINE : 0;
    } else if (kind == ZF_RULE_CONTEXT) {
        zf_context_plan(member, rule);
    } else if (kind != ZF_RULE_OPCODE_SET) {
        plan->declared += zf_service_digest(kind, rule);
    } else if (plan->opcode_set_count < ZF_RULE_OPCODE_SETS_MAX) {
        plan->opcode_sets[plan->opcode_set_count++] = rule;
    }
}

/* A job that is under way goes by the last plan, so it begins again. */
static void start_over(struct zf_member *member)
{
    for (enum zf_job_id job = 0; job < ZF_JOB_COUNT; job++)
        if (ZF_JOB_BIT(job) & ZF_SHARING_JOBS)
            zf_job_restart(member, job);
}

void zf_sharing_distrust(struct zf_member *member)
{
    if (!member->sharing)
        return;
    member->sharing->guarded = member->sharing->mapped = 0;
    start_over(member);
}

void zf_sharing_plan(struct zf_manager *manager)
{
    const struct zf_member_list *members = &manager->members;

    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->sharing)
            clear_plan(members->items[i]->sharing);
    for (enum zf_rule_kind kind = 0; kind < ZF_RULE_KINDS; kind++) {
        const struct zf_rules *rules = &manager->policy.rules[kind];

        for (uint32_t i = 0; i < rules->count; i++)
            for (uint32_t j = 0; j < rules->items[i].components.count; j++)
                apply_rule(members->items[rules->items[i].components.items[j]], kind,
                           &rules->items[i]);
    }
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->sharing)
            start_over(members->items[i]);
}
