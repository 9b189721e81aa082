/* Walks the document by the schema. Rules that span several items are in check_*.c. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "control/topology/io.h"
#include "control/topology/unicode.h"

#define DEFAULT_FABRIC "zfab"
#define MAX_KEYS 64 /* of one schema: a bit each in a mask */

/* An item while it is read. */
struct item {
    const struct zf_schema *schema;
    const struct zf_yaml *name; /* NULL for a link, and for the file itself */
    const struct zf_yaml *settings;
    void *spec;
    unsigned kind;
};

const struct zf_yaml *zf_item_place(const struct zf_yaml *section, uint32_t item, const char *key)
{
    const struct zf_yaml *value = key ? zf_yaml_get(section->items[2 * item + 1], key) : NULL;

    return value ? value : section->items[2 * item];
}

bool zf_item_sets(const struct zf_yaml *section, uint32_t item, const char *key)
{
    return zf_yaml_get(section->items[2 * item + 1], key) != NULL;
}

static bool is_text(const struct zf_yaml *value)
{
    return value->type <= ZF_YAML_SCALAR;
}

static bool refuse_shape(struct zf_reader *reader, const struct zf_key *key,
                         const struct zf_yaml *value, const char *shape)
{
    return zf_refuse(reader, value, "'%s' needs %s, as in '%s: %s'", key->name, shape, key->name,
                     key->example);
}

static bool read_end(struct zf_reader *reader, const char *text, struct zf_link_end *end)
{
    const char *dot = strrchr(text, '.');

    if (!dot || !*zf_unicode_skip_ascii(text))
        return zf_parse_end(reader->topology, text, end, reader->error);

    char *name = zf_format("%.*s", (int)(dot - text), text);
    char *respelt = zf_format("%s%s", zf_declared_spelling(reader, "component", name), dot);
    bool valid = zf_parse_end(reader->topology, respelt, end, reader->error);

    free(respelt);
    free(name);
    return valid;
}

/* `ends` or `via`. The ends are read first, since they come first in the schema. */
static bool read_pair(struct zf_reader *reader, const struct zf_key *key,
                      const struct zf_yaml *pair, struct zf_link_spec *link)
{
    if (pair->type != ZF_YAML_LIST || pair->count != 2 || !is_text(pair->items[0]) ||
        !is_text(pair->items[1]))
        return zf_refuse(reader, pair, "a link %s, as in %s",
                         key->type == ZF_KEY_ENDS ? "has exactly two ends"
                                                  : "goes 'via' two ports, one for each end",
                         key->example);
    for (size_t i = 0; i < 2; i++) {
        const struct zf_yaml *text = pair->items[i];
        struct zf_link_end *end = &link->ends[i];

        if (key->type == ZF_KEY_ENDS) {
            if (!read_end(reader, text->text, end))
                return zf_blame(reader, text);
            continue;
        }
        end->port = zf_topology_find_port(
            reader->topology, zf_declared_spelling(reader, "port", text->text), reader->error);
        if (end->port == ZF_NONE)
            return zf_blame(reader, text);
    }
    return true;
}

static bool read_components(struct zf_reader *reader, const struct zf_key *key,
                            const struct zf_yaml *list, struct zf_component_list *components)
{
    uint32_t *items = NULL;

    for (uint32_t i = 0; i < zf_yaml_list_count(list); i++) {
        const struct zf_yaml *name = zf_yaml_list_item(list, i);

        if (!is_text(name))
            return refuse_shape(reader, key, name, "a list of names");

        uint32_t component = zf_topology_find_component(
            reader->topology, zf_declared_spelling(reader, "component", name->text), reader->error);
        if (component == ZF_NONE)
            return zf_blame(reader, name);
        *ZF_APPEND(items, components->count) = component;
        components->items = items;
    }
    return true;
}

static bool read_grants(struct zf_reader *reader, const struct zf_key *key,
                        const struct zf_yaml *list, struct zf_region_spec *region)
{
    struct zf_grant_spec *grants = (struct zf_grant_spec *)region->grants;
    struct zf_component_list named = {0};
    bool valid = read_components(reader, key, list, &named);

    for (uint32_t i = 0; i < named.count; i++)
        *ZF_APPEND(grants, region->grant_count) =
            (struct zf_grant_spec){named.items[i], key->type == ZF_KEY_WRITERS};
    region->grants = grants;
    free((void *)named.items);
    return valid;
}

/* The key's own field gets the first. */
static bool read_component_series(struct zf_reader *reader, const struct zf_key *key,
                                  const struct zf_yaml *list, void *spec)
{
    struct zf_component_list *components = (void *)((char *)spec + key->list_offset);

    if (!read_components(reader, key, list, components))
        return false;
    if (!components->count)
        return refuse_shape(reader, key, list, "a value");
    zf_key_store(key, spec, components->items[0]);
    return true;
}

static bool read_keywords(struct zf_reader *reader, const struct zf_key *key,
                          const struct zf_yaml *list, void *spec)
{
    *((bool *)spec + key->given_offset) = true;
    for (uint32_t i = 0; i < zf_yaml_list_count(list); i++) {
        const struct zf_yaml *word = zf_yaml_list_item(list, i);

        if (!is_text(word))
            return refuse_shape(reader, key, word, "a list of words");
        if (!zf_read_value(reader, key, word->text, spec)) {
            zf_error_prefix(reader->error, "%s", key->name);
            return zf_blame(reader, word);
        }
    }
    return true;
}

static bool read_setting(struct zf_reader *reader, const struct zf_key *key,
                         const struct zf_yaml *value, void *spec)
{
    if (key->type == ZF_KEY_SECTION || key->type == ZF_KEY_SETTINGS)
        return true;
    if (key->type == ZF_KEY_ENDS || key->type == ZF_KEY_VIA)
        return read_pair(reader, key, value, spec);
    if (key->type == ZF_KEY_WRITERS || key->type == ZF_KEY_READERS)
        return read_grants(reader, key, value, spec);
    if (key->type == ZF_KEY_COMPONENTS && key->given_offset)
        *((bool *)spec + key->given_offset) = true;
    if (key->type == ZF_KEY_COMPONENTS)
        return read_components(reader, key, value, (void *)((char *)spec + key->offset));
    if (key->list_offset && value->type == ZF_YAML_LIST)
        return read_component_series(reader, key, value, spec);
    if (key->type == ZF_KEY_PORT_GUIDS || key->type == ZF_KEY_CONTROLLERS)
        return zf_read_io_key(reader, key, value, (void *)((char *)spec + key->offset));
    if (key->type == ZF_KEY_ACCOUNTS)
        return zf_read_accounts(reader, key, value, spec);
    if (key->type == ZF_KEY_KEYWORDS)
        return read_keywords(reader, key, value, spec);
    if (value->type != ZF_YAML_SCALAR)
        return refuse_shape(reader, key, value, is_text(value) ? "a value" : "a single value");
    if (zf_read_value(reader, key, value->text, spec)) {
        zf_review_value(reader, key, value);
        return true;
    }
    zf_error_prefix(reader->error, "%s", key->name);
    return zf_blame(reader, value);
}

/* The causes, other than a misspelling, for which something may be taken for a key. */
static bool explain_unknown_key(const struct item *item, const struct zf_yaml *key,
                                const struct zf_yaml *value, const char *const *names,
                                struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = key->text};
    struct zf_error cause = *error;

    while (*names)
        zf_nearest_offer(&nearest, *names++);
    if (nearest.best)
        return false;
    if (item->schema == &zf_file_schema && value->is_anchored)
        zf_error_set(error, "%s; a key that only holds an anchor starts with 'x-'", cause.text);
    else if (value->type == ZF_YAML_NULL && !value->text[0] && key != item->settings->items[0] &&
             key->at.line == item->settings->at.line)
        zf_error_set(error,
                     "%s; between braces a comma ends a value, so put a list in brackets and text "
                     "in quotes, and write decimals with a point",
                     cause.text);
    else
        return false;
    return true;
}

static bool refuse_unknown_key(struct zf_reader *reader, const struct item *item,
                               const struct zf_yaml *key, const struct zf_yaml *value)
{
    const struct zf_schema *schema = item->schema;
    const char *names[MAX_KEYS + 1] = {0};

    if (!strchr(key->text, ' ') && !zf_unicode_check_word(key->text, reader->error))
        return zf_blame(reader, key);
    if (value->type == ZF_YAML_NULL && strchr(key->text, '='))
        return zf_refuse(reader, key, "unknown key '%.80s'; put a value with commas in quotes",
                         key->text);
    if (strchr(key->text, ':'))
        return zf_refuse(reader, key, "unknown key '%.80s'; put a space after the colon",
                         key->text);
    for (size_t i = 0; i < schema->key_count; i++)
        names[i] = schema->keys[i].name;
    zf_error_set(reader->error, "unknown key '%.80s' in %s %s", key->text,
                 schema == &zf_file_schema ? "the" : "a", schema->noun);
    if (!explain_unknown_key(item, key, value, names, reader->error))
        zf_suggest_word(key->text, names, reader->error);
    return zf_blame(reader, key);
}

/* Top-level keys that start with "x-" hold the user's anchors, and "$schema" is for editors. */
static bool is_ignored(const char *key)
{
    return strncasecmp(key, "x-", 2) == 0 || strcmp(key, "$schema") == 0;
}

static bool check_keys(struct zf_reader *reader, const struct item *item)
{
    const struct zf_yaml *map = item->settings;
    uint64_t seen = 0;

    for (uint32_t i = 0; i < map->count; i += 2) {
        const struct zf_yaml *name = map->items[i];
        const struct zf_key *key = zf_schema_find(item->schema, name->text);

        if (item->schema == &zf_file_schema && is_ignored(name->text))
            continue;
        if (!key)
            return refuse_unknown_key(reader, item, name, map->items[i + 1]);

        uint64_t bit = UINT64_C(1) << (key - item->schema->keys);
        if ((seen & bit) && i < map->own_count)
            return zf_refuse(reader, name, "the key '%s' is repeated; remove one", key->name);
        seen |= bit;
    }
    return true;
}

static bool refuse_wrong_kind(struct zf_reader *reader, const struct item *item,
                              const struct zf_key *key)
{
    const char *const *phrases = item->schema->kind_phrases;
    const struct zf_yaml *const *name = item->settings->items;
    char kinds[128] = "";
    size_t used = 0;

    while (strcasecmp((*name)->text, key->name) != 0)
        name += 2;
    for (unsigned kind = 0; phrases[kind]; kind++) {
        if (zf_key_applies(key, kind))
            used += snprintf(kinds + used, sizeof(kinds) - used, "%s%s", used ? " or " : "",
                             phrases[kind]);
    }
    return zf_refuse(reader, *name, "'%s' applies only to %s, and '%s' is %s; remove the key",
                     key->name, kinds, item->name->text, phrases[item->kind]);
}

static bool refuse_missing_key(struct zf_reader *reader, const struct item *item,
                               const struct zf_key *key)
{
    if (item->name)
        return zf_refuse(reader, item->name, "%s '%s' has no '%s'; add one, as in '%s: %s'",
                         item->schema->noun, item->name->text, key->name, key->name, key->example);
    return zf_refuse(reader, item->settings, "this %s has no '%s'; add them, as in '%s: %s'",
                     item->schema->noun, key->name, key->name, key->example);
}

static bool read_keys(struct zf_reader *reader, struct item *item)
{
    const struct zf_schema *schema = item->schema;

    if (schema->may_be_list && item->settings->type == ZF_YAML_LIST)
        return read_setting(reader, &schema->keys[0], item->settings, item->spec);
    if (item->settings->type != ZF_YAML_MAP && item->settings->type != ZF_YAML_NULL)
        return zf_refuse(reader, item->settings, "a %s is written like '%s'", schema->noun,
                         schema->example);
    if (!check_keys(reader, item))
        return false;
    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        const struct zf_yaml *value = zf_yaml_get(item->settings, key->name);

        item->kind = zf_schema_kind(schema, item->spec);
        if (key->initial)
            zf_key_store(key, item->spec, key->initial);
        if (!value && (key->required >> item->kind & 1))
            return refuse_missing_key(reader, item, key);
        if (value && !zf_key_applies(key, item->kind))
            return refuse_wrong_kind(reader, item, key);
        if (value && !read_setting(reader, key, value, item->spec))
            return false;
    }
    return true;
}

/* Settings inside an item's own have none inside them. */
static bool read_item(struct zf_reader *reader, struct item *item)
{
    const struct zf_schema *schema = item->schema;
    bool valid = read_keys(reader, item);

    for (size_t i = 0; valid && i < schema->key_count; i++) {
        const struct zf_key *key = &schema->keys[i];
        const struct zf_yaml *value = key->inner ? zf_yaml_get(item->settings, key->name) : NULL;

        if (value)
            valid = read_keys(reader, &(struct item){key->inner, item->name, value,
                                                     (char *)item->spec + key->offset});
    }
    return valid;
}

/* `specs` are structs that each start with a name. */
static bool read_named_items(struct zf_reader *reader, const struct zf_schema *schema,
                             const struct zf_yaml *section, struct zf_index *names, void *specs,
                             size_t spec_size)
{
    for (uint32_t i = 0; i < section->count / 2; i++) {
        const struct zf_yaml *name = section->items[2 * i];
        const char **field = (const char **)((char *)specs + i * spec_size);

        if (!zf_unicode_check_name(name->text, reader->error))
            return zf_blame(reader, name);
        *field = zf_store_string(reader->store, name->text);
        zf_index_add_name(names, name->text, i);
        zf_declare_name(reader, schema->noun, name);
    }
    /* An item may name a later one of its own section. */
    for (uint32_t i = 0; i < section->count / 2; i++) {
        struct item item = {schema, section->items[2 * i], section->items[2 * i + 1],
                            (char *)specs + i * spec_size};

        if (!read_item(reader, &item))
            return false;
    }
    return true;
}

static bool read_links(struct zf_reader *reader)
{
    const struct zf_key *ends = zf_schema_find(&zf_link_schema, "ends");

    for (uint32_t i = 0; i < reader->links->count; i++) {
        struct item item = {&zf_link_schema, NULL, reader->links->items[i],
                            &reader->store->links[i]};

        if (item.settings->type == ZF_YAML_MAP ? !read_item(reader, &item)
                                               : !read_pair(reader, ends, item.settings, item.spec))
            return false;
    }
    return true;
}

/* Before anything is allocated for the items. Some sections have lower limits of their own. */
static bool check_count(struct zf_reader *reader, const struct zf_yaml *section, const char *title)
{
    uint32_t most = strcmp(title, "components") == 0 ? ZF_TOPOLOGY_MAX_COMPONENTS
                    : strcmp(title, "regions") == 0  ? ZF_TOPOLOGY_MAX_SHARES
                                                     : ZF_TOPOLOGY_MAX_ENTRIES;

    if (section->type == ZF_YAML_LIST)
        return section->count <= most || zf_refuse(reader, section->items[most],
                                                   "the file passes the limit of %u links", most);
    return section->count / 2 <= most ||
           zf_refuse(reader, zf_item_place(section, most, NULL),
                     "the file passes the limit of %u %s%s", most,
                     strcmp(title, "components") ? "entries in " : "", title);
}

/* A section may be absent, or empty in any spelling. */
static bool find_section(struct zf_reader *reader, const struct zf_yaml *root, const char *name,
                         enum zf_yaml_type type, const struct zf_yaml **section)
{
    static const struct zf_yaml absent = {.at = {1, 1}};
    const struct zf_yaml *value = zf_yaml_get(root, name);

    *section = value ? value : &absent;
    if (value && value->type != type && (value->count || value->type == ZF_YAML_SCALAR))
        return refuse_shape(reader, zf_schema_find(&zf_file_schema, name), value,
                            type == ZF_YAML_MAP ? "a mapping from names to settings" : "a list");
    return check_count(reader, *section, name);
}

static bool find_sections(struct zf_reader *reader, const struct zf_yaml *root)
{
    if (!find_section(reader, root, "ports", ZF_YAML_MAP, &reader->ports) ||
        !find_section(reader, root, "components", ZF_YAML_MAP, &reader->components) ||
        !find_section(reader, root, "links", ZF_YAML_LIST, &reader->links) ||
        !find_section(reader, root, "partitions", ZF_YAML_MAP, &reader->partitions) ||
        !find_section(reader, root, "multicast", ZF_YAML_MAP, &reader->groups) ||
        !find_section(reader, root, "time", ZF_YAML_MAP, &reader->time_domains) ||
        !find_section(reader, root, "regions", ZF_YAML_MAP, &reader->regions))
        return false;
    if (reader->components->count == 0)
        return zf_refuse(reader, reader->components, "there are no components; add one, as in '%s'",
                         zf_component_schema.example);
    return true;
}

static void allocate_items(struct zf_reader *reader)
{
    struct zf_topology_store *store = reader->store;
    struct zf_topology *topology = reader->topology;

    topology->port_count = reader->ports->count / 2;
    topology->component_count = reader->components->count / 2;
    topology->link_count = reader->links->count;
    store->written_region_count = reader->regions->count / 2;
    topology->ports = store->ports = zf_alloc(topology->port_count, sizeof(*store->ports));
    topology->components = store->components =
        zf_alloc(topology->component_count, sizeof(*store->components));
    topology->links = store->links = zf_alloc(topology->link_count, sizeof(*store->links));
    store->written_regions = zf_alloc(store->written_region_count, sizeof(*store->regions));
    topology->partition_count = reader->partitions->count / 2;
    topology->partitions = store->partitions =
        zf_alloc(topology->partition_count, sizeof(*store->partitions));
    topology->group_count = reader->groups->count / 2;
    topology->groups = store->groups = zf_alloc(topology->group_count, sizeof(*store->groups));
    topology->time_domain_count = reader->time_domains->count / 2;
    topology->time_domains = store->time_domains =
        zf_alloc(topology->time_domain_count, sizeof(*store->time_domains));
}

static bool read_rules(struct zf_reader *reader, const struct zf_yaml *root)
{
    bool valid = true;

    for (unsigned kind = 0; valid && kind < ZF_RULE_KINDS; kind++) {
        const struct zf_rule_section *section = &zf_rule_sections[kind];
        struct zf_index names = {0};

        if (!find_section(reader, root, section->title, ZF_YAML_MAP, &reader->rules[kind]))
            return false;

        uint32_t count = reader->rules[kind]->count / 2;
        struct zf_rule *items = zf_alloc(count, sizeof(*items));

        reader->topology->rules[kind] = (struct zf_rules){items, count};
        valid = read_named_items(reader, &section->schema, reader->rules[kind], &names, items,
                                 sizeof(*items));
        zf_index_clear(&names);
    }
    return valid;
}

bool zf_read_file(struct zf_reader *reader, const struct zf_yaml *root)
{
    struct zf_topology_store *store = reader->store;
    struct item file = {&zf_file_schema, NULL, root, reader->topology};

    reader->topology->fabric = DEFAULT_FABRIC;
    if (!read_item(reader, &file) || !find_sections(reader, root))
        return false;
    reader->topology->fabric_id = zf_derive_fabric_id(reader->topology->fabric);
    allocate_items(reader);

    /* Each section refers only to those read before it. */
    return read_named_items(reader, &zf_port_schema, reader->ports, &store->port_names,
                            store->ports, sizeof(*store->ports)) &&
           read_named_items(reader, &zf_component_schema, reader->components,
                            &store->component_names, store->components,
                            sizeof(*store->components)) &&
           read_links(reader) && read_rules(reader, root) &&
           read_named_items(reader, &zf_partition_schema, reader->partitions,
                            &store->partition_names, store->partitions,
                            sizeof(*store->partitions)) &&
           read_named_items(reader, &zf_group_schema, reader->groups, &store->group_names,
                            store->groups, sizeof(*store->groups)) &&
           read_named_items(reader, &zf_time_domain_schema, reader->time_domains,
                            &store->time_domain_names, store->time_domains,
                            sizeof(*store->time_domains)) &&
           read_named_items(reader, &zf_region_schema, reader->regions, &store->region_names,
                            store->written_regions, sizeof(*store->regions));
}
