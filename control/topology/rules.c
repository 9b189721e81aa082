/* The keys of the sections that hold rules, and what must hold between a rule and the rest. */
#include "control/topology/rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"

#define RULE(member) \
    .offset = offsetof(struct zf_rule, member), .size = sizeof(((struct zf_rule *)0)->member)
#define GIVEN(member) .given_offset = offsetof(struct zf_rule, member)
#define ALWAYS (~0U)
#define COMPONENTS_KEY                                                                             \
    {                                                                                              \
        "components", ZF_KEY_COMPONENTS, RULE(components), .required = ALWAYS, .example = "[mem0]" \
    }
#define UUID_EXAMPLE "6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b46"

enum {
    BASELINE = 1 << 0,
    MEDIA = 1 << 2,
};

static const char *const group_names[] = {"baseline", "routing",    "media", "vendor",
                                          "services", "statistics", NULL};
static const char *const opcode_names[] = {
    "read",   "write",  "write-partial", "control-read", "control-write",
    "atomic", "buffer", "message",       "interrupt",    "poison",
    NULL};

static const struct zf_key control_keys[] = {
    COMPONENTS_KEY,
    {"groups", ZF_KEY_KEYWORDS, RULE(groups), GIVEN(has_groups), .keywords = group_names,
     .required = ALWAYS, .example = "[media]"},
    {"read-write", ZF_KEY_COMPONENTS, RULE(writers), .example = "[host1]"},
    {"read-only", ZF_KEY_COMPONENTS, RULE(readers), .example = "[host2]"},
    {"public", ZF_KEY_BOOLEAN, RULE(is_public), .example = "true"},
};

static const struct zf_key opcode_set_keys[] = {
    COMPONENTS_KEY,
    {"peers", ZF_KEY_COMPONENTS, RULE(peers), .required = ALWAYS, .example = "[host1]"},
    {"opcodes", ZF_KEY_KEYWORDS, RULE(opcodes), GIVEN(has_opcodes), .keywords = opcode_names,
     .required = ALWAYS, .example = "[read]"},
};

static const struct zf_key service_keys[] = {
    COMPONENTS_KEY,
    {"uuid", ZF_KEY_UUID, RULE(uuid), GIVEN(has_uuid), .required = ALWAYS, .example = UUID_EXAMPLE},
    {"class", ZF_KEY_NUMBER, RULE(class), .max = UINT16_MAX, .example = "2"},
};

static const struct zf_key vendor_keys[] = {
    COMPONENTS_KEY,
    {"uuid", ZF_KEY_UUID, RULE(uuid), GIVEN(has_uuid), .example = UUID_EXAMPLE},
    {"data", ZF_KEY_HEX, RULE(data), .max = UINT64_MAX, .example = "0x1234"},
};

static const struct zf_key context_keys[] = {
    {"receivers", ZF_KEY_COMPONENTS, RULE(components), .required = ALWAYS, .example = "[host1]"},
    {"senders", ZF_KEY_COMPONENTS, RULE(peers), .required = ALWAYS, .example = "[host0]"},
    {"id", ZF_KEY_NUMBER, RULE(id), .min = 1, .max = ZF_RULE_CONTEXT_ID_MAX, .example = "7"},
};

const struct zf_rule_section zf_rule_sections[ZF_RULE_KINDS] = {
    {"control",
     {"control grant", control_keys, ZF_COUNT(control_keys),
      .example = "admins: {components: [mem0], groups: [media], read-write: [host1]}"}},
    {"opcode_sets",
     {"set of opcodes", opcode_set_keys, ZF_COUNT(opcode_set_keys),
      .example = "readers: {components: [mem0], peers: [host1], opcodes: [read]}"}},
    {"services",
     {"service", service_keys, ZF_COUNT(service_keys),
      .example = "store: {components: [mem0], uuid: " UUID_EXAMPLE "}"}},
    {"vendor",
     {"vendor structure", vendor_keys, ZF_COUNT(vendor_keys),
      .example = "board: {components: [mem0], data: 0x1234}"}},
    {"contexts",
     {"context", context_keys, ZF_COUNT(context_keys),
      .example = "jobs: {receivers: [host1], senders: [host0]}"}},
};

/* What the rules so far have given one component. */
struct tally {
    uint32_t rules;
    uint32_t windows;
    uint32_t holders;
    const void *last_named; /* the list that named it last; a grant's two count as one */
};

struct check {
    struct zf_reader *reader;
    enum zf_rule_kind kind;
    uint32_t index;
    const struct zf_rule *rule;
    struct tally *tallies;
    const struct zf_rule *(*sets)[ZF_RULE_OPCODE_SETS_MAX]; /* by component */
    const struct zf_rule **compared; /* by rule: the last whose peers were held against its own */
};

#define refuse(check, key, format, ...)                                                  \
    zf_refuse((check)->reader,                                                           \
              zf_item_place((check)->reader->rules[(check)->kind], (check)->index, key), \
              "%s '%s': " format, zf_rule_sections[(check)->kind].schema.noun,           \
              (check)->rule->name, ##__VA_ARGS__)

static const struct zf_component_spec *spec_of(const struct check *check, uint32_t component)
{
    return &check->reader->topology->components[component];
}

static bool needs_manager(enum zf_rule_kind kind)
{
    return kind != ZF_RULE_SERVICE && kind != ZF_RULE_VENDOR;
}

static bool check_list(const struct check *check, const char *key,
                       const struct zf_component_list *list, const void *identity)
{
    for (uint32_t i = 0; i < list->count; i++) {
        const struct zf_component_spec *spec = spec_of(check, list->items[i]);
        struct tally *tally = &check->tallies[list->items[i]];

        if (tally->last_named == identity)
            return refuse(check, key, "'%s' is listed twice; keep one", spec->name);
        if (spec->direct && needs_manager(check->kind))
            return refuse(check, key,
                          "'%s' is on a p2p64 link, where no manager reaches it; leave it out",
                          spec->name);
        if (spec->hidden && needs_manager(check->kind))
            return refuse(check, key,
                          "'%s' is hidden from the fabric's manager, which sets this up; make it "
                          "'visible', or leave it out",
                          spec->name);
        tally->last_named = identity;
    }
    return true;
}

static bool check_components(const struct check *check)
{
    static const uint32_t limits[ZF_RULE_KINDS] = {UINT32_MAX, ZF_RULE_OPCODE_SETS_MAX,
                                                   ZF_RULE_SERVICES_MAX, ZF_RULE_VENDORS_MAX};
    const struct zf_component_list *list = &check->rule->components;

    if (!list->count)
        return refuse(check, "components", "it applies to nothing; name a component");
    if (!check_list(check, "components", list, list))
        return false;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct zf_component_spec *spec = spec_of(check, list->items[i]);

        if (spec->kind == ZF_KIND_EXTERNAL)
            return refuse(check, "components",
                          "'%s' is an external, whose Control Space zfab does not lay out; leave "
                          "it out",
                          spec->name);
        if (++check->tallies[list->items[i]].rules > limits[check->kind])
            return refuse(check, "components",
                          "'%s' passes the limit of %u in '%s' for one component; remove some",
                          spec->name, limits[check->kind], zf_rule_sections[check->kind].title);
    }
    return true;
}

static bool check_holder(const struct check *check, const char *key, uint32_t holder)
{
    const struct zf_rule *rule = check->rule;
    const struct zf_component_spec *spec = spec_of(check, holder);
    struct tally *tally = &check->tallies[holder];

    if (spec->kind != ZF_KIND_BRIDGE &&
        (spec->kind != ZF_KIND_EXTERNAL || !zf_component_is_routed(spec)))
        return refuse(check, key,
                      "'%s' cannot send requests; name a bridge, or an external that has a 'cid' "
                      "or is 'managed'",
                      spec->name);
    tally->windows += rule->components.count * __builtin_popcount(rule->groups | BASELINE);
    if (tally->windows > ZF_RULE_WINDOWS_MAX)
        return refuse(check, key,
                      "'%s' passes the limit of %d groups, counting each component's baseline; "
                      "grant it fewer",
                      spec->name, ZF_RULE_WINDOWS_MAX);
    for (uint32_t i = 0; i < rule->components.count; i++) {
        uint32_t target = rule->components.items[i];

        if (target == holder)
            return refuse(check, key,
                          "'%s' cannot send to itself; leave it out of 'components', and use "
                          "'zfab control --out-of-band' on its own node",
                          spec->name);
        if (check->reader->topology->partition_count &&
            ++check->tallies[target].holders > ZF_RULE_HOLDERS_MAX)
            return refuse(check, key,
                          "with 'partitions', '%s' passes the limit of %d holders, counting those "
                          "of each grant; name fewer",
                          spec_of(check, target)->name, ZF_RULE_HOLDERS_MAX);
        /* A switch belongs to every partition. */
        if (!zf_topology_may_talk(check->reader->topology, holder,
                                  spec_of(check, target)->kind == ZF_KIND_SWITCH ? holder : target))
            return refuse(check, key,
                          "'%s' shares no partition with '%s'; list both in one of the "
                          "'partitions', or remove the grant",
                          spec->name, spec_of(check, target)->name);
    }
    return true;
}

static bool check_holders(const struct check *check, const char *key,
                          const struct zf_component_list *list)
{
    if (!check_list(check, key, list, &check->rule->writers))
        return false;
    for (uint32_t i = 0; i < list->count; i++)
        if (!check_holder(check, key, list->items[i]))
            return false;
    return true;
}

static bool check_grant(const struct check *check)
{
    const struct zf_rule *rule = check->rule;

    if (!rule->groups)
        return refuse(check, "groups", "it grants nothing; name a group, as in 'groups: [media]'");
    if (!rule->writers.count && !rule->readers.count && !rule->is_public)
        return refuse(check, NULL, "it is for no one; add 'read-write', 'read-only' or 'public'");
    if (rule->is_public && check->reader->topology->partition_count)
        return refuse(check, "public",
                      "with 'partitions', switches drop a tenant's control requests that have no "
                      "R-Key; name the readers under 'read-only'");
    if ((rule->groups & BASELINE) && rule->writers.count)
        return refuse(check, "groups",
                      "only managers may write the baseline, which holds Core and C-Access; "
                      "remove it from 'groups', since every grant includes reading it");
    for (uint32_t i = 0; (rule->groups & MEDIA) && i < rule->components.count; i++)
        if (spec_of(check, rule->components.items[i])->kind != ZF_KIND_MEMORY)
            return refuse(check, "components",
                          "'%s' is no memory, so it has no media group; give it a grant of its own",
                          spec_of(check, rule->components.items[i])->name);
    return check_holders(check, "read-write", &rule->writers) &&
           check_holders(check, "read-only", &rule->readers);
}

/* The rule's own peers are those that `last_named` marks. */
static bool check_overlap(const struct check *check, uint32_t component,
                          const struct zf_rule *other)
{
    const struct zf_rule **last =
        &check->compared[other - check->reader->topology->rules[check->kind].items];

    if (*last == check->rule)
        return true;
    *last = check->rule;
    for (uint32_t i = 0; i < other->peers.count; i++)
        if (check->tallies[other->peers.items[i]].last_named == &check->rule->peers)
            return refuse(check, "peers", "'%s' already uses '%s' with '%s'; keep one of the two",
                          spec_of(check, component)->name, other->name,
                          spec_of(check, other->peers.items[i])->name);
    return true;
}

static bool check_opcode_set(const struct check *check)
{
    const struct zf_rule *rule = check->rule;

    if (!check_list(check, "peers", &rule->peers, &rule->peers))
        return false;
    for (uint32_t i = 0; i < rule->peers.count; i++) {
        const struct zf_component_spec *peer = spec_of(check, rule->peers.items[i]);

        if (peer->manager != ZF_ROLE_NONE)
            return refuse(check, "peers", "'%s' is a manager, and needs every opcode; leave it out",
                          peer->name);
    }
    for (uint32_t i = 0; i < rule->components.count; i++) {
        uint32_t component = rule->components.items[i];
        uint32_t earlier = check->tallies[component].rules - 1;

        for (uint32_t j = 0; j < earlier; j++)
            if (!check_overlap(check, component, check->sets[component][j]))
                return false;
        check->sets[component][earlier] = rule;
    }
    return true;
}

static bool check_rule(const struct check *check)
{
    if (needs_manager(check->kind) && check->reader->topology->primary == ZF_NONE)
        return refuse(check, NULL,
                      "it needs a manager to set it up, and the file has none; add 'manager: "
                      "primary' to a bridge, or remove '%s'",
                      zf_rule_sections[check->kind].title);
    if (check->kind == ZF_RULE_CONTEXT)
        return check_list(check, "receivers", &check->rule->components, &check->rule->components) &&
               check_list(check, "senders", &check->rule->peers, &check->rule->peers);
    if (!check_components(check))
        return false;
    if (check->kind == ZF_RULE_CONTROL)
        return check_grant(check);
    return check->kind != ZF_RULE_OPCODE_SET || check_opcode_set(check);
}

static bool check_section(struct zf_reader *reader, enum zf_rule_kind kind)
{
    const struct zf_topology *topology = reader->topology;
    struct check check = {
        reader, kind, .tallies = zf_alloc(topology->component_count, sizeof(*check.tallies)),
        .sets = zf_alloc(topology->component_count, sizeof(*check.sets)),
        .compared = zf_alloc(topology->rules[kind].count, sizeof(struct zf_rule *))};
    bool valid = true;

    for (; valid && check.index < topology->rules[kind].count; check.index++) {
        check.rule = &topology->rules[kind].items[check.index];
        valid = check_rule(&check);
    }
    free(check.tallies);
    free(check.sets);
    free(check.compared);
    return valid;
}

bool zf_check_rules(struct zf_reader *reader)
{
    for (enum zf_rule_kind kind = 0; kind < ZF_RULE_KINDS; kind++)
        if (reader->topology->rules[kind].count && !check_section(reader, kind))
            return false;
    return zf_check_contexts(reader);
}

void zf_rules_release(const struct zf_rules *rules)
{
    for (uint32_t i = 0; i < rules->count; i++) {
        free((void *)rules->items[i].components.items);
        free((void *)rules->items[i].writers.items);
        free((void *)rules->items[i].readers.items);
        free((void *)rules->items[i].peers.items);
    }
    free((void *)rules->items);
}
