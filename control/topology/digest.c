/*
 * A digest for each item. Settings and lists are summed, so their order makes no difference; nor
 * does that of a link's ends, since each port of `via` can serve only one of them.
 * Nodes of different releases compare digests, so that of a file which was once valid never
 * changes.
 */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/topology/private.h"
#include "control/topology/sections.h"

struct digest_list {
    struct zf_topology_digest *items;
    size_t count;
};

static uint64_t digest_scalar(uint64_t key, const json_t *value)
{
    if (json_is_string(value))
        return zf_hash_text(key, json_string_value(value));
    return zf_mix64(key + (uint64_t)json_integer_value(value) + json_is_true(value));
}

/* For what nests deeply, and in whose lists the order counts. */
static uint64_t digest_whole(uint64_t key, const json_t *value)
{
    char *text = zf_or_exit(json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS));
    uint64_t digest = zf_hash_text(key, text);

    free(text);
    return digest;
}

static uint64_t digest_settings(const struct zf_schema *schema, const json_t *item)
{
    uint64_t sum = 0;

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        const json_t *value = json_object_get(item, key->name);
        uint64_t key_hash = zf_hash_text(0, key->name);

        if (!value || key->type == ZF_KEY_SECTION)
            continue;
        if (key->type == ZF_KEY_PORT_GUIDS || key->type == ZF_KEY_CONTROLLERS) {
            sum += digest_whole(key_hash, value);
            continue;
        }
        for (size_t i = 0; key->inner && i < key->inner->key_count; i++) {
            const char *name = key->inner->keys[i].name;

            if (json_object_get(value, name))
                sum += digest_scalar(zf_hash_text(key_hash, name), json_object_get(value, name));
        }
        if (!json_is_array(value) && !key->inner)
            sum += digest_scalar(key_hash, value);
        /* A domain with no list of members has them all, unlike one whose list is empty. */
        if (schema == &zf_time_domain_schema && json_is_array(value))
            sum += key_hash;
        for (size_t i = 0; i < json_array_size(value); i++)
            sum += digest_scalar(key_hash + (key->list_offset ? i : 0), json_array_get(value, i));
    }
    return sum;
}

static void add_item(struct digest_list *list, const struct zf_schema *schema, const char *name,
                     const json_t *item)
{
    struct zf_topology_digest *entry = ZF_APPEND(list->items, list->count);

    snprintf(entry->name, sizeof(entry->name), "%s %s", schema->noun, name);
    entry->digest = digest_settings(schema, item);
}

static void add_named_items(struct digest_list *list, const struct zf_schema *schema,
                            json_t *section)
{
    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
        add_item(list, schema, json_object_iter_key(at), json_object_iter_value(at));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct zf_topology_digest *)a)->name,
                  ((const struct zf_topology_digest *)b)->name);
}

struct zf_topology_digest *zf_topology_digests(const struct zf_topology *topology, size_t *count)
{
    json_t *file = zf_topology_to_json(topology);
    const json_t *links = json_object_get(file, "links");
    struct digest_list list = {0};

    add_item(&list, &zf_file_schema, "settings", file);
    for (size_t i = 0; zf_section_at(i).title; i++)
        if (zf_section_at(i).schema != &zf_link_schema)
            add_named_items(&list, zf_section_at(i).schema,
                            json_object_get(file, zf_section_at(i).title));
    for (uint32_t i = 0; i < topology->link_count; i++)
        add_item(&list, &zf_link_schema, zf_link_name(topology, &topology->links[i]).text,
                 json_array_get(links, i));
    /* Here alone does the order count, since it numbers a memory's banks. */
    for (uint32_t i = 0; i < topology->bank_count; i++) {
        struct zf_topology_digest *entry = ZF_APPEND(list.items, list.count);

        snprintf(entry->name, sizeof(entry->name), "place of region %s",
                 topology->banks[i].region->name);
        entry->digest = zf_mix64(topology->banks[i].number + 1);
    }
    json_decref(file);
    qsort(list.items, list.count, sizeof(*list.items), compare_names);
    *count = list.count;
    return list.items;
}
