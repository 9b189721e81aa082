/* What a node cannot change while it runs, as far as the two files alone can tell. */
#include <jansson.h>
#include <string.h>

#include "base/text.h"
#include "control/topology/changes.h"

#define IN_TWO_STEPS "remove it with one apply and add it with the next"

struct check {
    const struct zf_topology *from;
    const struct zf_topology *to;
    uint32_t from_node;
    uint32_t to_node;
    struct zf_error *error;
};

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

/* Another node's hardware is for that node to refuse: it may have been restarted for the change. */
static bool check_component(const struct check *check, const char *name, const char *key)
{
    const struct zf_component_spec *from =
        &check->from->components[zf_topology_find_component(check->from, name, NULL)];
    const struct zf_component_spec *to =
        &check->to->components[zf_topology_find_component(check->to, name, NULL)];
    bool external = from->kind == ZF_KIND_EXTERNAL;
    bool here = from->node == check->from_node || to->node == check->to_node;

    if (IS_ONE_OF(key, "lease", "users", "group", "read_latency", "write_latency", "controllers"))
        return true;
    if (strcmp(key, "interfaces") == 0 || strcmp(key, external ? "size" : "cid") == 0 ||
        (!here &&
         IS_ONE_OF(key, "size", "file", "lprt", "node", "port", "events", "clock", "port_guids")))
        return true;
    if (IS_ONE_OF(key, "identity", "public_key", "authenticate") ||
        (!here && strcmp(key, "vendor_key") == 0))
        return true;
    if (from->manager == ZF_ROLE_LOCAL && IS_ONE_OF(key, "visible", "hidden", "admit", "joins"))
        return true;
    if (from->manager != ZF_ROLE_NONE)
        return zf_fail(check->error,
                       "the '%s' of %s cannot change while its manager runs; restart the "
                       "managers' nodes with the new file",
                       key, name);
    return zf_fail(
        check->error, "the '%s' of %s cannot change while it runs; " IN_TWO_STEPS "%s", key, name,
        from->kind == ZF_KIND_MEMORY && !from->file ? ", which loses what it holds" : "");
}

static bool check_port(const struct check *check, const char *name, const char *key)
{
    return (check->from->ports[zf_topology_find_port(check->from, name, NULL)].node !=
                check->from_node &&
            check->to->ports[zf_topology_find_port(check->to, name, NULL)].node !=
                check->to_node) ||
           zf_fail(check->error,
                   "the '%s' of port %s cannot change while it is open; " IN_TWO_STEPS
                   ", or restart this node",
                   key, name);
}

static bool refuse_new_stripes(const struct check *check, const char *name)
{
    uint32_t region = zf_topology_find_region(check->from, name, NULL);

    return zf_fail(check->error,
                   "the stripes of region %s cannot change, since its data lies in them; write "
                   "'interleave: %s', or " IN_TWO_STEPS ", which loses what it holds",
                   name, zf_size_text(check->from->regions[region].stripes.size).text);
}

static bool check_key(const struct check *check, const char *item, const char *name,
                      const char *key)
{
    if (strcmp(item, "component") == 0)
        return check_component(check, name, key);
    if (strcmp(item, "settings") == 0 && strcmp(key, "audit") == 0)
        return zf_fail(check->error,
                       "a running node's audit log cannot be moved, begun or ended; "
                       "leave 'audit' as it is, or restart the node with the new file");
    if (strcmp(item, "port") == 0)
        return check_port(check, name, key);
    if (strcmp(item, "region") == 0 && strcmp(key, "presents") == 0)
        return zf_fail(check->error, "region %s cannot come to present another; " IN_TWO_STEPS,
                       name);
    if (strcmp(item, "region") == 0 && strcmp(key, "interleave") == 0)
        return refuse_new_stripes(check, name);
    if (strcmp(item, "region") == 0 && strcmp(key, "memory") == 0)
        return zf_fail(check->error,
                       "region %s cannot move to another memory; add one there under another name, "
                       "or " IN_TWO_STEPS ", which loses what it holds",
                       name);
    return true;
}

static bool check_row(const struct check *check, const json_t *row)
{
    json_t *keys = json_object_get(row, "changes");

    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        if (!check_key(check, json_string_value(json_object_get(row, "item")),
                       json_string_value(json_object_get(row, "name")), json_object_iter_key(at)))
            return false;
    return true;
}

/* Components know their managers by identities that they take only as they come up. */
static bool has_roles_of(const struct zf_topology *one, const struct zf_topology *other,
                         const uint32_t *index_in_other, struct zf_error *error)
{
    for (uint32_t i = 0; i < one->component_count; i++) {
        const struct zf_component_spec *spec = &one->components[i];

        /* A local manager comes and goes with its bridge. */
        if (spec->manager == ZF_ROLE_LOCAL && index_in_other[i] == ZF_NONE)
            continue;
        if (spec->manager != ZF_ROLE_NONE &&
            (index_in_other[i] == ZF_NONE ||
             other->components[index_in_other[i]].manager != spec->manager))
            return zf_fail(error,
                           "%s would start or stop being a manager, which takes a restart of every "
                           "node; leave each 'manager' as it is to apply the rest",
                           spec->name);
    }
    return true;
}

static bool keeps_enclosures(const struct zf_topology_changes *changes, struct zf_error *error)
{
    const uint32_t *successor = changes->components.successor;

    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        const struct zf_component_spec *from = &changes->from->components[i];

        if (successor[i] == ZF_NONE)
            continue;

        const struct zf_component_spec *to = &changes->to->components[successor[i]];
        bool enclosed = from->enclosed_by != ZF_NONE;
        if (from->hidden != to->hidden || enclosed != (to->enclosed_by != ZF_NONE) ||
            (enclosed && successor[from->enclosed_by] != to->enclosed_by))
            return zf_fail(error,
                           "%s cannot enter or leave an enclosure, or be hidden or shown, while it "
                           "runs; " IN_TWO_STEPS,
                           from->name);
    }
    return true;
}

static uint32_t find_same_node(const struct zf_topology *from, const struct zf_topology *to,
                               uint32_t node, struct zf_error *error)
{
    const char *name = from->nodes[node].name;
    uint32_t index = zf_topology_find_node(to, name, NULL);

    if (index == ZF_NONE && name[0])
        zf_error_set(error, "the file has nothing on this node, %s; end it with 'zfab stop'", name);
    else if (index == ZF_NONE)
        zf_error_set(error, "the file names nodes, and this one was started with no name; restart "
                            "it with --node");
    return index;
}

uint32_t zf_topology_check_live(const struct zf_topology_changes *changes, uint32_t node,
                                struct zf_error *error)
{
    const struct zf_topology *from = changes->from, *to = changes->to;

    if (strcmp(from->fabric, to->fabric) != 0) {
        zf_error_set(error,
                     "the file is for fabric '%s', but this node runs '%s'; correct 'fabric', or "
                     "choose another node with --socket",
                     to->fabric, from->fabric);
        return ZF_NONE;
    }

    struct check check = {from, to, node, find_same_node(from, to, node, error), error};
    bool live = check.to_node != ZF_NONE &&
                has_roles_of(from, to, changes->components.successor, error) &&
                has_roles_of(to, from, changes->components.predecessor, error) &&
                keeps_enclosures(changes, error) && zf_routers_stay_whole(changes, error) &&
                zf_chains_stay_whole(changes, error);
    for (size_t i = 0; live && i < json_array_size(changes->rows); i++)
        live = check_row(&check, json_array_get(changes->rows, i));
    return live ? check.to_node : ZF_NONE;
}
