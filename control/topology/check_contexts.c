/* What must hold for the `contexts` section, beyond what rules.c checks of every rule. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/topology/private.h"
#include "control/topology/rules.h"

struct check {
    struct zf_reader *reader;
    uint32_t index;
    struct zf_rule *context;
    uint32_t *grants; /* by component: the rows that its Contexts structure needs so far */
};

#define refuse(check, key, format, ...)                                                    \
    zf_refuse((check)->reader,                                                             \
              zf_item_place((check)->reader->rules[ZF_RULE_CONTEXT], (check)->index, key), \
              "context '%s': " format, (check)->context->name, ##__VA_ARGS__)

static const char *name_of(const struct check *check, uint32_t component)
{
    return check->reader->topology->components[component].name;
}

/* Each of `list` gets `rows`. One that is its own peer needs one fewer, which is not counted. */
static bool check_members(const struct check *check, const char *key,
                          const struct zf_component_list *list, uint32_t rows)
{
    if (!list->count)
        return refuse(check, key, "it has no %s; name a bridge", key);
    for (uint32_t i = 0; i < list->count; i++) {
        const struct zf_component_spec *spec = &check->reader->topology->components[list->items[i]];

        if (spec->kind != ZF_KIND_BRIDGE &&
            (spec->kind != ZF_KIND_EXTERNAL || !zf_component_is_routed(spec)))
            return refuse(check, key,
                          "'%s' has no contexts; name a bridge, or an external that has a 'cid' or "
                          "is 'managed'",
                          spec->name);
        check->grants[list->items[i]] += rows;
        if (check->grants[list->items[i]] > ZF_RULE_CONTEXT_PEERS_MAX)
            return refuse(check, key,
                          "'%s' passes the limit of %d, counting each of its contexts and each "
                          "peer in each; name fewer",
                          spec->name, ZF_RULE_CONTEXT_PEERS_MAX);
    }
    return true;
}

static bool check_pairs(const struct check *check)
{
    const struct zf_component_list *receivers = &check->context->components;
    const struct zf_component_list *senders = &check->context->peers;

    if (receivers->count == 1 && senders->count == 1 && receivers->items[0] == senders->items[0])
        return refuse(check, "senders", "'%s' cannot send to itself; name another bridge",
                      name_of(check, senders->items[0]));
    for (uint32_t i = 0; i < senders->count; i++)
        for (uint32_t j = 0; j < receivers->count; j++)
            if (!zf_topology_may_talk(check->reader->topology, senders->items[i],
                                      receivers->items[j]))
                return refuse(check, "senders",
                              "'%s' shares no partition with '%s'; list both in one of the "
                              "'partitions', or leave one out",
                              name_of(check, senders->items[i]),
                              name_of(check, receivers->items[j]));
    return true;
}

/* From the name, so that an ID stays as it is when other contexts come and go. */
static bool settle_id(const struct check *check)
{
    struct zf_rule *context = check->context;

    if (!context->id)
        context->id = zf_hash_text(0, context->name) % ZF_RULE_CONTEXT_ID_MAX + 1;
    for (const struct zf_rule *other = context - check->index; other < context; other++)
        if (other->id == context->id)
            return refuse(check, NULL, "'%s' has its ID, %u, too; give one of them another 'id'",
                          other->name, context->id);
    return true;
}

static bool check_context(const struct check *check)
{
    const struct zf_rule *context = check->context;

    if (check->index == ZF_RULE_CONTEXTS_MAX)
        return refuse(check, NULL, "a file may have %d contexts; remove some",
                      ZF_RULE_CONTEXTS_MAX);
    return check_members(check, "receivers", &context->components, context->peers.count + 1) &&
           check_members(check, "senders", &context->peers, context->components.count) &&
           check_pairs(check) && settle_id(check);
}

bool zf_check_contexts(struct zf_reader *reader)
{
    const struct zf_rules *contexts = &reader->topology->rules[ZF_RULE_CONTEXT];
    struct check check = {reader,
                          .grants = zf_alloc(reader->topology->component_count, sizeof(uint32_t))};
    bool valid = true;

    for (; valid && check.index < contexts->count; check.index++) {
        check.context = (struct zf_rule *)&contexts->items[check.index];
        valid = check_context(&check);
    }
    free(check.grants);
    return valid;
}
