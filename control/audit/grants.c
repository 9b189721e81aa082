#include "control/audit/grants.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct survey {
    const struct zf_topology *topology;
    uint32_t node;
    bool manages;
    json_t *known; /* a set of grants */
    bool reports;  /* those that are not known; otherwise it makes them known */
    enum zf_audit_kind kind;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* `right` completes "may" and "may no longer". */
static void visit(const struct survey *survey, struct zf_audit_entry entry, const char *who,
                  const char *right)
{
    char *key = zf_format("%s %s %s %s %s", entry.component, or_empty(entry.region),
                          or_empty(entry.tenant), who, right);

    entry.kind = survey->kind;
    if (!survey->reports)
        json_object_set_new(survey->known, key, json_true());
    else if (!json_object_get(survey->known, key))
        zf_audit(&entry, "%s may %s%s", who, survey->kind == ZF_AUDIT_GRANT ? "" : "no longer ",
                 right);
    free(key);
}

static bool is_here(const struct survey *survey, uint32_t component)
{
    return component != ZF_NONE && survey->topology->components[component].node == survey->node;
}

static void visit_partition(const struct survey *survey, const struct zf_partition_spec *partition)
{
    for (uint32_t i = 0; i < partition->members.count; i++) {
        const char *name = survey->topology->components[partition->members.items[i]].name;

        if (survey->manages || is_here(survey, partition->members.items[i]))
            visit(survey, *ZF_AUDIT(GRANT, "partition", name, .tenant = partition->name), name,
                  "talk within the partition");
    }
}

static void visit_region(const struct survey *survey, const struct zf_region_spec *region)
{
    const struct zf_component_spec *components = survey->topology->components;

    for (const struct zf_grant_spec *grant = region->grants;
         region->grant_count && grant < region->grants + region->grant_count; grant++) {
        const char *name = components[grant->component].name;

        if (survey->manages || is_here(survey, grant->component) || is_here(survey, region->memory))
            visit(survey,
                  *ZF_AUDIT(GRANT, "region", name, components[region->memory].name, region->name),
                  name,
                  region->leased    ? "lease the region"
                  : grant->writable ? "read and write the region"
                                    : "read the region");
    }
}

static void visit_context(const struct survey *survey, const char *context,
                          const struct zf_component_list *members, const char *verb)
{
    char *right = zf_format("%s the context '%s'", verb, context);

    for (uint32_t i = 0; i < members->count; i++) {
        const char *name = survey->topology->components[members->items[i]].name;

        if (survey->manages || is_here(survey, members->items[i]))
            visit(survey, *ZF_AUDIT(GRANT, "context", name), name, right);
    }
    free(right);
}

/* Those that IO units imply say no more than the partitions do. */
static void visit_contexts(const struct survey *survey, const struct zf_rules *contexts)
{
    for (uint32_t i = 0; i < contexts->count - contexts->implied; i++) {
        const struct zf_rule *context = &contexts->items[i];

        visit_context(survey, context->name, &context->components, "receive in");
        visit_context(survey, context->name, &context->peers, "send to");
    }
}

static void visit_account(const struct survey *survey, const char *bridge, const char *sort,
                          const char *account)
{
    char *who = zf_format("%s %s", sort, account);

    visit(survey, *ZF_AUDIT(GRANT, "account", bridge), who, "act as the bridge");
    free(who);
}

static void visit_all(struct survey *survey, const struct zf_topology *topology, const char *node)
{
    survey->topology = topology;
    survey->node = node[0] ? zf_topology_find_node(topology, node, NULL) : 0;
    survey->manages = is_here(survey, topology->primary) || is_here(survey, topology->secondary);
    for (uint32_t i = 0; i < topology->partition_count; i++)
        visit_partition(survey, &topology->partitions[i]);
    for (uint32_t i = 0; i < topology->region_count; i++)
        visit_region(survey, &topology->regions[i]);
    for (uint32_t i = 0; i < topology->bank_count; i++)
        visit_region(survey, topology->banks[i].region);
    visit_contexts(survey, &topology->rules[ZF_RULE_CONTEXT]);
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *bridge = &topology->components[i];

        for (uint32_t j = 0; is_here(survey, i) && j < bridge->users.count; j++)
            visit_account(survey, bridge->name, "user", bridge->users.items[j]);
        if (is_here(survey, i) && bridge->group)
            visit_account(survey, bridge->name, "group", bridge->group);
    }
}

void zf_audit_grants(enum zf_audit_kind kind, const struct zf_topology *has,
                     const struct zf_topology *lacks, const char *node)
{
    struct survey survey = {.known = json_object(), .kind = kind};

    if (lacks)
        visit_all(&survey, lacks, node);
    survey.reports = true;
    visit_all(&survey, has, node);
    json_decref(survey.known);
}
