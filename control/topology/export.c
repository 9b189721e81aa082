/* A topology as JSON in the file's own shape, by the schema. Printing and digests start here. */
#include <jansson.h>
#include <uuid/uuid.h>

#include "base/alloc.h"
#include "control/topology/address.h"
#include "control/topology/io.h"

/* Readers that hold numbers as doubles would round anything larger. */
#define LARGEST_EXACT_NUMBER (UINT64_C(1) << 53)

struct exporter {
    const struct zf_topology *topology;
    bool for_people;
};

/* Each function here that returns a value returns NULL for a key that is to be left out. */
static json_t *export_text(const char *text)
{
    return text && text[0] ? json_string(text) : NULL;
}

static json_t *export_number(const struct exporter *exporter, const struct zf_key *key,
                             uint64_t value)
{
    if (value < key->min || (key->tacit && !value) ||
        (key->type == ZF_KEY_DURATION && !value && !key->initial))
        return NULL;
    if ((key->type == ZF_KEY_NUMBER && value <= LARGEST_EXACT_NUMBER) ||
        (key->type == ZF_KEY_SIZE && !exporter->for_people))
        return json_integer((json_int_t)value);
    return json_string(zf_value_text(key, value).text);
}

static json_t *export_pair(const struct zf_topology *topology, const struct zf_key *key,
                           const struct zf_link_spec *link)
{
    const struct zf_link_end *ends = link->ends;

    if (key->type == ZF_KEY_ENDS)
        return json_pack("[ss]", zf_topology_end_text(topology, &ends[0]).text,
                         zf_topology_end_text(topology, &ends[1]).text);
    if (link->kind != ZF_LINK_BETWEEN_NODES)
        return NULL;
    return json_pack("[ss]", topology->ports[ends[0].port].name,
                     topology->ports[ends[1].port].name);
}

static json_t *export_grants(const struct zf_topology *topology,
                             const struct zf_region_spec *region, bool writable)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < region->grant_count; i++) {
        const struct zf_grant_spec *grant = &region->grants[i];

        if (grant->writable == writable)
            json_array_append_new(names, json_string(topology->components[grant->component].name));
    }
    return names;
}

static json_t *export_components(const struct zf_topology *topology,
                                 const struct zf_component_list *list)
{
    json_t *names = json_array();

    for (uint32_t i = 0; i < list->count; i++)
        json_array_append_new(names, json_string(topology->components[list->items[i]].name));
    return names;
}

static json_t *export_component(const struct zf_topology *topology, const struct zf_key *key,
                                const void *item)
{
    const struct zf_component_list *list = (const void *)((const char *)item + key->list_offset);

    if (key->list_offset && list->count > 1)
        return export_components(topology, list);
    return zf_key_load(key, item) == ZF_NONE
               ? NULL
               : export_text(topology->components[zf_key_load(key, item)].name);
}

static json_t *export_accounts(const struct zf_account_list *accounts)
{
    json_t *names = accounts->count ? json_array() : NULL;

    for (uint32_t i = 0; i < accounts->count; i++)
        json_array_append_new(names, json_string(accounts->items[i]));
    return names;
}

static json_t *export_keywords(const struct zf_key *key, uint64_t bits)
{
    json_t *words = json_array();

    for (size_t i = 0; key->keywords[i]; i++)
        if (bits >> i & 1)
            json_array_append_new(words, json_string(key->keywords[i]));
    return words;
}

static json_t *export_uuid(const uint8_t *uuid)
{
    char text[UUID_STR_LEN];

    uuid_unparse_lower(uuid, text);
    return json_string(text);
}

static json_t *export_address(const struct zf_key *key, const void *field)
{
    const struct zf_ipv4_prefix *prefix = field;
    const uint32_t *address = field;

    if (key->type == ZF_KEY_IPV4_PREFIX)
        return json_sprintf("%s/%u", zf_ipv4_text(prefix->address).text, prefix->length);
    if (key->type == ZF_KEY_IPV4)
        return *address ? json_string(zf_ipv4_text(*address).text) : NULL;
    return json_string(zf_mac_text(field).text);
}

static json_t *export_value(const struct exporter *exporter, const struct zf_key *key,
                            const void *item)
{
    const struct zf_topology *topology = exporter->topology;
    const void *field = (const char *)item + key->offset;

    switch (key->type) {
    case ZF_KEY_OFFSET:
    case ZF_KEY_DRIFT:
        return zf_key_load(key, item) ? json_string(zf_value_text(key, zf_key_load(key, item)).text)
                                      : NULL;
    case ZF_KEY_PERCENT:
        return *(const double *)field > 0
                   ? json_string(zf_percent_text(*(const double *)field).text)
                   : NULL;
    case ZF_KEY_BOOLEAN:
        return key->tacit && !zf_key_load(key, item) ? NULL : json_boolean(zf_key_load(key, item));
    case ZF_KEY_KEYWORD:
        return key->tacit && !zf_key_load(key, item)
                   ? NULL
                   : export_text(key->keywords[zf_key_load(key, item)]);
    case ZF_KEY_NAME:
    case ZF_KEY_DEVICE:
    case ZF_KEY_VDEV:
    case ZF_KEY_ACCOUNT:
    case ZF_KEY_PATH:
        return export_text(*(const char *const *)field);
    case ZF_KEY_UUID:
        return export_uuid(field);
    case ZF_KEY_MAC:
    case ZF_KEY_IPV4:
    case ZF_KEY_IPV4_PREFIX:
        return export_address(key, field);
    case ZF_KEY_NODE:
        return export_text(topology->nodes[zf_key_load(key, item)].name);
    case ZF_KEY_PORT:
        return export_text(topology->ports[zf_key_load(key, item)].name);
    case ZF_KEY_COMPONENT:
        return export_component(topology, key, item);
    case ZF_KEY_ENDS:
    case ZF_KEY_VIA:
        return export_pair(topology, key, item);
    case ZF_KEY_WRITERS:
    case ZF_KEY_READERS:
        return export_grants(topology, item, key->type == ZF_KEY_WRITERS);
    case ZF_KEY_COMPONENTS:
        return export_components(topology, field);
    case ZF_KEY_ACCOUNTS:
        return export_accounts(field);
    case ZF_KEY_KEYWORDS:
        return export_keywords(key, zf_key_load(key, item));
    case ZF_KEY_PORT_GUIDS:
    case ZF_KEY_CONTROLLERS:
        return zf_export_io_key(key, field, exporter->for_people);
    case ZF_KEY_SETTINGS:
    case ZF_KEY_SECTION:
        return NULL;
    default:
        return export_number(exporter, key, zf_key_load(key, item));
    }
}

static json_t *export_keys(const struct exporter *exporter, const struct zf_schema *schema,
                           const void *item)
{
    json_t *object = zf_or_exit(json_object());

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        bool absent = key->given_offset && !((const bool *)item)[key->given_offset];

        if (absent || !zf_key_applies(key, zf_schema_kind(schema, item)))
            continue;

        json_t *value = export_value(exporter, key, item);
        if (value)
            json_object_set_new(object, key->name, value);
    }
    return object;
}

static json_t *export_item(const struct exporter *exporter, const struct zf_schema *schema,
                           const void *item)
{
    json_t *object = export_keys(exporter, schema, item);

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        json_t *inner =
            key->inner ? export_keys(exporter, key->inner, (const char *)item + key->offset) : NULL;

        if (json_object_size(inner))
            json_object_set(object, key->name, inner);
        json_decref(inner);
    }
    return object;
}

/* `specs` are structs that each start with a name. */
static json_t *export_named_items(const struct exporter *exporter, const struct zf_schema *schema,
                                  const void *specs, size_t spec_size, uint32_t count)
{
    json_t *section = json_object();

    for (uint32_t i = 0; i < count; i++) {
        const void *spec = (const char *)specs + i * spec_size;

        json_object_set_new(section, *(const char *const *)spec,
                            export_item(exporter, schema, spec));
    }
    return section;
}

static json_t *export_links(const struct exporter *exporter)
{
    const struct zf_topology *topology = exporter->topology;
    json_t *section = json_array();

    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_spec *link = &topology->links[i];
        json_t *object = export_item(exporter, &zf_link_schema, link);

        /* Written out, a derived seed would no longer follow the fabric's. */
        if (link->impairments.seed == zf_derive_link_seed(topology, link))
            json_object_del(object, "seed");
        json_array_append_new(section, object);
    }
    return section;
}

json_t *zf_export(const struct zf_topology *topology, bool for_people)
{
    const struct zf_topology_store *store =
        ZF_CONTAINER(topology, const struct zf_topology_store, topology);
    struct exporter exporter = {topology, for_people};
    json_t *file = export_item(&exporter, &zf_file_schema, topology);

    json_object_set_new(file, "ports",
                        export_named_items(&exporter, &zf_port_schema, topology->ports,
                                           sizeof(*topology->ports), topology->port_count));
    json_object_set_new(file, "components",
                        export_named_items(&exporter, &zf_component_schema, topology->components,
                                           sizeof(*topology->components),
                                           topology->component_count));
    json_object_set_new(file, "links", export_links(&exporter));
    json_object_set_new(file, "regions",
                        export_named_items(&exporter, &zf_region_schema, store->written_regions,
                                           sizeof(*topology->regions),
                                           store->written_region_count));
    if (topology->partition_count)
        json_object_set_new(file, "partitions",
                            export_named_items(&exporter, &zf_partition_schema,
                                               topology->partitions, sizeof(*topology->partitions),
                                               topology->partition_count));
    if (topology->group_count)
        json_object_set_new(file, "multicast",
                            export_named_items(&exporter, &zf_group_schema, topology->groups,
                                               sizeof(*topology->groups), topology->group_count));
    if (topology->time_domain_count)
        json_object_set_new(
            file, "time",
            export_named_items(&exporter, &zf_time_domain_schema, topology->time_domains,
                               sizeof(*topology->time_domains), topology->time_domain_count));
    for (unsigned kind = 0; kind < ZF_RULE_KINDS; kind++)
        if (zf_rules_written(&topology->rules[kind]))
            json_object_set_new(file, zf_rule_sections[kind].title,
                                export_named_items(&exporter, &zf_rule_sections[kind].schema,
                                                   topology->rules[kind].items,
                                                   sizeof(struct zf_rule),
                                                   zf_rules_written(&topology->rules[kind])));
    return file;
}

json_t *zf_topology_to_json(const struct zf_topology *topology)
{
    return zf_export(topology, false);
}
