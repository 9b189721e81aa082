/*
 * Items are compared as they are exported, so the order and spelling of files make no difference.
 */
#include "control/topology/changes.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"

struct comparison {
    struct zf_topology_changes *changes;
    json_t *from;
    json_t *to;
    json_t *removed;
    json_t *changed;
    json_t *added;
};

static uint32_t *unmatched(uint32_t count)
{
    return memset(zf_alloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static struct zf_succession begin_succession(uint32_t from_count, uint32_t to_count)
{
    return (struct zf_succession){unmatched(from_count), unmatched(to_count)};
}

static void match(struct zf_succession *succession, uint32_t from, uint32_t to)
{
    if (from == ZF_NONE || to == ZF_NONE)
        return;
    succession->successor[from] = to;
    succession->predecessor[to] = from;
}

static json_t *add_row(json_t *rows, const char *action, const char *item, const char *name)
{
    json_t *row = json_pack("{s:s, s:s, s:s}", "action", action, "item", item, "name", name);

    json_array_append_new(rows, row);
    return row;
}

/* Lists are of names, whose order counts only where they are dealt out in turn. */
static bool same_value(const struct zf_key *key, const json_t *a, const json_t *b)
{
    if (key->list_offset || key->type == ZF_KEY_PORT_GUIDS || !json_is_array(a) ||
        !json_is_array(b))
        return a == b || json_equal(a, b);

    json_t *names = json_object();
    bool same = json_array_size(a) == json_array_size(b);
    for (size_t i = 0; i < json_array_size(a); i++)
        json_object_set_new(names, json_string_value(json_array_get(a, i)), json_true());
    for (size_t i = 0; same && i < json_array_size(b); i++)
        same = json_object_get(names, json_string_value(json_array_get(b, i)));
    json_decref(names);
    return same;
}

/* Returns whether they are the same. */
static bool compare_item(struct comparison *comparison, const struct zf_schema *schema,
                         const char *name, const json_t *from, const json_t *to)
{
    json_t *keys = NULL;

    for (const struct zf_key *key = schema->keys; key < schema->keys + schema->key_count; key++) {
        json_t *before = json_object_get(from, key->name), *after = json_object_get(to, key->name);

        if (key->type == ZF_KEY_SECTION || same_value(key, before, after))
            continue;
        if (!keys)
            json_object_set_new(add_row(comparison->changed, "change",
                                        schema == &zf_file_schema ? "settings" : schema->noun,
                                        name),
                                "changes", keys = json_object());
        json_object_set_new(keys, key->name,
                            json_pack("{s:O?, s:O?}", "from", before, "to", after));
    }
    return !keys;
}

typedef uint32_t finder(const struct zf_topology *topology, const char *name,
                        struct zf_error *error);

/* `succession` may be NULL. With `exact`, an item that has changed has no successor. */
static void compare_section(struct comparison *comparison, const struct zf_schema *schema,
                            const char *section, finder *find, struct zf_succession *succession,
                            bool exact)
{
    json_t *from = json_object_get(comparison->from, section);
    json_t *to = json_object_get(comparison->to, section);

    for (void *at = json_object_iter(from); at; at = json_object_iter_next(from, at))
        if (!json_object_get(to, json_object_iter_key(at)))
            add_row(comparison->removed, "remove", schema->noun, json_object_iter_key(at));
    for (void *at = json_object_iter(to); at; at = json_object_iter_next(to, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *before = json_object_get(from, name);

        if (!before)
            add_row(comparison->added, "add", schema->noun, name);
        else if ((compare_item(comparison, schema, name, before, json_object_iter_value(at)) ||
                  !exact) &&
                 succession)
            match(succession, find(comparison->changes->from, name, NULL),
                  find(comparison->changes->to, name, NULL));
    }
}

static bool is_same_end(const struct zf_topology_changes *changes, const struct zf_link_end *from,
                        const struct zf_link_end *to)
{
    bool same_port = from->port == ZF_NONE || to->port == ZF_NONE
                         ? from->port == to->port
                         : changes->ports.successor[from->port] == to->port;

    return changes->components.successor[from->component] == to->component &&
           from->interface == to->interface && same_port;
}

static uint32_t link_successor(const struct zf_topology_changes *changes,
                               const struct zf_link_end *ends)
{
    uint32_t link = zf_topology_link_at(
        changes->to, changes->components.successor[ends[0].component], ends[0].interface);

    for (unsigned side = 0; link != ZF_NONE && side < 2; side++)
        if (is_same_end(changes, &ends[0], &changes->to->links[link].ends[side]) &&
            is_same_end(changes, &ends[1], &changes->to->links[link].ends[!side]))
            return link;
    return ZF_NONE;
}

static void compare_links(struct comparison *comparison)
{
    struct zf_topology_changes *changes = comparison->changes;
    const struct zf_topology *from = changes->from, *to = changes->to;

    for (uint32_t i = 0; i < from->link_count; i++) {
        match(&changes->links, i, link_successor(changes, from->links[i].ends));
        if (changes->links.successor[i] == ZF_NONE)
            add_row(comparison->removed, "remove", "link",
                    zf_link_name(from, &from->links[i]).text);
    }
    for (uint32_t i = 0; i < to->link_count; i++) {
        struct zf_link_name name = zf_link_name(to, &to->links[i]);
        uint32_t former = changes->links.predecessor[i];

        if (former == ZF_NONE)
            add_row(comparison->added, "add", "link", name.text);
        else
            compare_item(comparison, &zf_link_schema, name.text,
                         json_array_get(json_object_get(comparison->from, "links"), former),
                         json_array_get(json_object_get(comparison->to, "links"), i));
    }
}

struct zf_topology_changes zf_topology_compare(const struct zf_topology *from,
                                               const struct zf_topology *to)
{
    struct zf_topology_changes changes = {
        from,
        to,
        begin_succession(from->component_count, to->component_count),
        begin_succession(from->port_count, to->port_count),
        begin_succession(from->link_count, to->link_count),
        json_array(),
    };
    struct comparison comparison = {&changes,     zf_export(from, true), zf_export(to, true),
                                    changes.rows, json_array(),          json_array()};

    compare_item(&comparison, &zf_file_schema, from->fabric, comparison.from, comparison.to);
    compare_section(&comparison, &zf_port_schema, "ports", zf_topology_find_port, &changes.ports,
                    true);
    compare_section(&comparison, &zf_component_schema, "components", zf_topology_find_component,
                    &changes.components, false);
    compare_links(&comparison);
    compare_section(&comparison, &zf_region_schema, "regions", NULL, NULL, false);
    compare_section(&comparison, &zf_partition_schema, "partitions", NULL, NULL, false);
    compare_section(&comparison, &zf_group_schema, "multicast", NULL, NULL, false);
    compare_section(&comparison, &zf_time_domain_schema, "time", NULL, NULL, false);
    for (unsigned kind = 0; kind < ZF_RULE_KINDS; kind++)
        compare_section(&comparison, &zf_rule_sections[kind].schema, zf_rule_sections[kind].title,
                        NULL, NULL, false);
    json_array_extend(changes.rows, comparison.changed);
    json_array_extend(changes.rows, comparison.added);
    json_decref(comparison.changed);
    json_decref(comparison.added);
    json_decref(comparison.from);
    json_decref(comparison.to);
    return changes;
}

void zf_topology_changes_release(struct zf_topology_changes *changes)
{
    struct zf_succession *all[] = {&changes->components, &changes->ports, &changes->links};

    for (size_t i = 0; i < ZF_COUNT(all); i++) {
        free(all[i]->successor);
        free(all[i]->predecessor);
    }
    json_decref(changes->rows);
}
