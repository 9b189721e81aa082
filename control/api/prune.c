#include "control/api/prune.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "control/topology/rules.h"

static bool has_component(const json_t *file, const json_t *name)
{
    return json_object_get(json_object_get(file, "components"), json_string_value(name));
}

/* Returns how many names are left. `item` may be NULL, or lack the key. */
static size_t prune_list(const json_t *file, const json_t *item, const char *key)
{
    json_t *names = json_object_get(item, key);

    for (size_t i = json_array_size(names); i-- > 0;)
        if (!has_component(file, json_array_get(names, i)))
            json_array_remove(names, i);
    return json_array_size(names);
}

/* The list under `key` in each item of a section. */
static void prune_lists(const json_t *file, const char *title, const char *key)
{
    json_t *section = json_object_get(file, title);

    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
        prune_list(file, json_object_iter_value(at), key);
}

/* This key cannot stay with an empty list. */
static void prune_lessees(const json_t *file, const char *title)
{
    json_t *section = json_object_get(file, title);

    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
        if (!prune_list(file, json_object_iter_value(at), "lease"))
            json_object_del(json_object_iter_value(at), "lease");
}

static void prune_components(const json_t *file, const struct zf_topology *topology,
                             const bool *kept)
{
    json_t *components = json_object_get(file, "components");

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (!kept[i])
            json_object_del(components, topology->components[i].name);
    prune_lists(file, "components", "visible");
    prune_lists(file, "components", "hidden");
    prune_lessees(file, "components");
    /* A file has no secondary manager without a primary. */
    if (topology->secondary != ZF_NONE && !kept[topology->primary])
        json_object_set_new(
            json_object_get(components, topology->components[topology->secondary].name), "manager",
            json_string("primary"));
}

static void prune_ports(const json_t *file, const struct zf_topology *topology, const bool *kept)
{
    bool *inhabited = zf_alloc(topology->node_count, sizeof(bool));

    for (uint32_t i = 0; i < topology->component_count; i++)
        inhabited[topology->components[i].node] |= kept[i];
    for (uint32_t i = 0; i < topology->port_count; i++)
        if (!inhabited[topology->ports[i].node])
            json_object_del(json_object_get(file, "ports"), topology->ports[i].name);
    free(inhabited);
}

/* Its own, and each behind the routers that present it. */
static bool has_memories(const struct zf_topology *topology, const bool *kept, uint32_t region)
{
    while (region != ZF_NONE && kept[topology->regions[region].memory])
        region = topology->regions[region].source;
    return region == ZF_NONE;
}

static void prune_regions(const json_t *file, const struct zf_topology *topology, const bool *kept)
{
    json_t *regions = json_object_get(file, "regions");

    for (uint32_t i = 0; i < topology->region_count; i++)
        if (!has_memories(topology, kept, i))
            json_object_del(regions, topology->regions[i].name);
    for (uint32_t i = 0; i < topology->bank_count; i++)
        if (!kept[topology->banks[i].region->memory])
            json_object_del(regions, topology->banks[i].region->name);
    prune_lists(file, "regions", "read-write");
    prune_lists(file, "regions", "read-only");
    prune_lessees(file, "regions");
}

/* The alternate stands in for a grandmaster that has gone. With neither, the domain goes. */
static void prune_time_domains(const json_t *file, const struct zf_topology *topology,
                               const bool *kept)
{
    json_t *section = json_object_get(file, "time");

    for (uint32_t i = 0; i < topology->time_domain_count; i++) {
        const struct zf_time_domain_spec *spec = &topology->time_domains[i];
        json_t *domain = json_object_get(section, spec->name);
        bool has_alternate = spec->alternate != ZF_NONE && kept[spec->alternate];

        if (has_alternate && kept[spec->grandmaster])
            continue;
        if (has_alternate)
            json_object_set(domain, "grandmaster", json_object_get(domain, "alternate"));
        json_object_del(domain, "alternate");
        if (!has_alternate && !kept[spec->grandmaster])
            json_object_del(section, spec->name);
    }
    prune_lists(file, "time", "members");
}

/* Returns whether the rule still applies to something. */
static bool prune_rule(const json_t *file, enum zf_rule_kind kind, const json_t *rule)
{
    const struct zf_schema *schema = &zf_rule_sections[kind].schema;
    const json_t *senders = json_object_get(rule, "senders");

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++)
        if (key->type == ZF_KEY_COMPONENTS && !prune_list(file, rule, key->name) && key->required)
            return false;
    if (kind == ZF_RULE_CONTROL)
        return json_array_size(json_object_get(rule, "read-write")) ||
               json_array_size(json_object_get(rule, "read-only")) ||
               json_is_true(json_object_get(rule, "public"));
    /* A bridge cannot send to itself. */
    return kind != ZF_RULE_CONTEXT || json_array_size(senders) > 1 ||
           !json_equal(senders, json_object_get(rule, "receivers"));
}

static void prune_rules(const json_t *file, const struct zf_rules *rules, enum zf_rule_kind kind)
{
    json_t *section = json_object_get(file, zf_rule_sections[kind].title);

    for (uint32_t i = 0; i < zf_rules_written(rules); i++)
        if (!prune_rule(file, kind, json_object_get(section, rules->items[i].name)))
            json_object_del(section, rules->items[i].name);
}

void zf_prune_file(json_t *file, const struct zf_topology *topology, const bool *kept)
{
    prune_components(file, topology, kept);
    prune_ports(file, topology, kept);
    prune_regions(file, topology, kept);
    prune_lists(file, "partitions", "members");
    prune_lists(file, "multicast", "members");
    prune_time_domains(file, topology, kept);
    for (enum zf_rule_kind kind = 0; kind < ZF_RULE_KINDS; kind++)
        prune_rules(file, &topology->rules[kind], kind);
}
