/*
 * Tells each bridge which contexts it has, who may send to them, and to whose it may send. A new
 * list is written beside the old one, and one write then switches to it, so that what both lists
 * allow is never refused.
 */
#include "control/layout/contexts.h"

#include <stdlib.h>

#include "base/random.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"

struct list {
    uint8_t (*rows)[ZF_CONTEXT_GRANT_BYTES];
    size_t count;
    uint64_t tag; /* stands for the rows; 0 if there are none */
};

void zf_context_plan(struct zf_member *receiver, const struct zf_rule *context)
{
    zf_sharing_of(receiver)->plan.has_contexts = true;
    for (uint32_t i = 0; i < context->peers.count; i++) {
        struct zf_member *sender = receiver->manager->members.items[context->peers.items[i]];

        zf_sharing_of(sender)->plan.has_contexts = true;
        if (sender != receiver)
            zf_partners_join(sender, receiver);
    }
}

static void add(struct list *list, struct zf_context_grant grant)
{
    if (list->count == ZF_CONTEXT_GRANTS_MAX)
        return;

    uint8_t *row = *ZF_APPEND(list->rows, list->count);
    zf_context_grant_encode(row, &grant);
    list->tag = zf_mix64(list->tag + zf_load64(row));
    list->tag = zf_mix64(list->tag + grant.serial) | 1;
}

/* One that has never been found has no CID that it is sure to keep. */
static void add_peers(struct list *list, const struct zf_member *member,
                      const struct zf_component_list *peers, uint32_t context,
                      enum zf_context_role role)
{
    const struct zf_manager *manager = member->manager;

    for (uint32_t i = 0; i < peers->count; i++) {
        const struct zf_member *peer = manager->members.items[peers->items[i]];

        if (peer != member && peer->cid_fixed)
            add(list, (struct zf_context_grant){manager->policy.components[peer->index].serial,
                                                zf_member_gcid(peer), context, role});
    }
}

static bool has_contexts(const struct zf_member *member)
{
    return member->sharing && member->sharing->plan.has_contexts;
}

static struct list list_for(const struct zf_member *member)
{
    const struct zf_rules *contexts = &member->manager->policy.rules[ZF_RULE_CONTEXT];
    struct list list = {0};

    for (uint32_t i = 0; has_contexts(member) && i < contexts->count; i++) {
        const struct zf_rule *context = &contexts->items[i];

        if (zf_list_names(&context->components, member->index)) {
            add(&list,
                (struct zf_context_grant){.context = context->id, .role = ZF_CONTEXT_LISTEN});
            add_peers(&list, member, &context->peers, context->id, ZF_CONTEXT_ACCEPT);
        }
        if (zf_list_names(&context->peers, member->index))
            add_peers(&list, member, &context->components, context->id, ZF_CONTEXT_SEND);
    }
    return list;
}

/* One that is marked may hold a list of an earlier manager's, which this policy does not have. */
static bool may_need_list(const struct zf_member *member)
{
    return !member->external && member->parts[ZF_PART_REQUESTER_GRID] &&
           (has_contexts(member) || zf_member_is_marked(member));
}

void zf_contexts_review(struct zf_member *member)
{
    if (member->phase == ZF_UP && may_need_list(member))
        zf_member_schedule(member, ZF_JOB_CONTEXTS);
}

static struct zf_structure *structure_of(const struct zf_member *member)
{
    return zf_optional_find(member, ZF_LAYOUT_CONTEXTS, zf_is_contexts);
}

static enum zf_outcome begin(struct zf_member *member)
{
    if (!may_need_list(member))
        return zf_job_end(member);
    /* A job that failed may have left half a list. */
    zf_sharing_of(member)->staged_contexts = 0;
    if (!zf_member_is_marked(member))
        zf_member_mark(member);
    return ZF_NEXT;
}

static enum zf_outcome fetch(struct zf_member *member)
{
    return zf_optional_fetch(member, ZF_LAYOUT_CONTEXTS);
}

static void stage_or_switch(struct zf_member *member, struct zf_structure *structure,
                            const struct list *list)
{
    const uint8_t *bytes = structure->bytes;
    uint64_t first =
        list->count <= zf_context_grants_first(bytes) ? 0 : zf_context_grants_end(bytes);
    bool is_staged = !list->count || member->sharing->staged_contexts == list->tag;

    member->sharing->staged_contexts = is_staged ? 0 : list->tag;
    if (is_staged)
        zf_structure_update(member, structure,
                            ZF_SETTINGS({ZF_CONTEXTS_FirstGrant, first},
                                        {ZF_CONTEXTS_GrantCount, list->count},
                                        {ZF_CONTEXTS_GrantTag, list->tag}));
    else
        zf_batch_write(&member->manager->channel, &member->work,
                       (struct zf_label){.table = "ContextGrants"},
                       zf_pointer_get(bytes, ZF_CONTEXTS_GrantPTR) + first * sizeof(*list->rows),
                       list->rows, list->count * sizeof(*list->rows));
}

static enum zf_outcome write_list(struct zf_member *member)
{
    struct zf_structure *structure = structure_of(member);
    struct list list = list_for(member);
    bool differs = structure && list.tag != zf_field_get(structure->bytes, ZF_CONTEXTS_GrantTag);

    if (differs)
        stage_or_switch(member, structure, &list);
    free(list.rows);
    return differs ? ZF_AGAIN : ZF_NEXT;
}

zf_step *const zf_context_steps[] = {begin, fetch, write_list, NULL};
