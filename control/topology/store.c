/* A topology's memory, and finding things in it. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/io.h"
#include "control/topology/unicode.h"

/* Taking a name's letters apart makes it at most three times as long. */
#define LONGEST_RESPELT (3 * (size_t)ZF_NAME_MAX)

/* An array of structs that each start with a name. */
struct named_items {
    const char *noun;
    const struct zf_index *index;
    const void *items;
    size_t item_size;
    uint32_t count;
};

static const struct zf_topology_store *store_of(const struct zf_topology *topology)
{
    return ZF_CONTAINER(topology, const struct zf_topology_store, topology);
}

const char *zf_store_string(struct zf_topology_store *store, const char *text)
{
    char *copy = zf_strdup(text);

    *ZF_APPEND(store->strings, store->string_count) = copy;
    return copy;
}

uint32_t zf_store_node(struct zf_topology_store *store, const char *name)
{
    struct zf_topology *topology = &store->topology;
    uint32_t known = zf_index_add_name(&store->node_names, name, topology->node_count);

    if (known != ZF_NONE)
        return known;
    ZF_APPEND(store->nodes, topology->node_count)->name = zf_store_string(store, name);
    topology->nodes = store->nodes;
    return topology->node_count - 1;
}

void zf_topology_free(struct zf_topology *topology)
{
    if (!topology)
        return;

    struct zf_topology_store *store = ZF_CONTAINER(topology, struct zf_topology_store, topology);
    for (size_t i = 0; i < store->string_count; i++)
        free(store->strings[i]);
    for (uint32_t i = 0; i < topology->component_count; i++) {
        free((void *)store->components[i].enclosure.visible.items);
        free((void *)store->components[i].enclosure.hidden.items);
        free((void *)store->components[i].lessees.items);
        zf_io_spec_release(&store->components[i].io);
    }
    for (uint32_t i = 0; i < store->written_region_count; i++) {
        free((void *)store->written_regions[i].grants);
        free((void *)store->written_regions[i].memories.items);
        free((void *)store->written_regions[i].lessees.items);
    }
    for (uint32_t i = 0; i < topology->region_count; i++)
        free((void *)store->regions[i].grants);
    for (uint32_t i = 0; i < topology->partition_count; i++)
        free((void *)store->partitions[i].members.items);
    for (uint32_t i = 0; i < topology->group_count; i++)
        free((void *)store->groups[i].members.items);
    for (uint32_t i = 0; i < topology->time_domain_count; i++)
        free((void *)store->time_domains[i].members.items);
    zf_index_clear(&store->time_domain_names);
    zf_index_clear(&store->group_names);
    zf_index_clear(&store->partition_names);
    for (unsigned kind = 0; kind < ZF_RULE_KINDS; kind++)
        zf_rules_release(&topology->rules[kind]);
    zf_index_clear(&store->component_names);
    zf_index_clear(&store->port_names);
    zf_index_clear(&store->region_names);
    zf_index_clear(&store->node_names);
    zf_index_clear(&store->serials);
    zf_index_clear(&store->linked_interfaces);
    free(store->strings);
    free(store->components);
    free(store->links);
    free(store->ports);
    free(store->regions);
    free(store->written_regions);
    free(store->banks);
    free(store->partitions);
    free(store->groups);
    free(store->time_domains);
    free(store->nodes);
    free(store);
}

static const char *name_of(const struct named_items *named, uint32_t item)
{
    return *(const char *const *)((const char *)named->items + item * named->item_size);
}

/* Only a command can get this far with one: the file takes either spelling. */
static bool explain_look_alike(const struct named_items *named, const char *name,
                               struct zf_error *error)
{
    for (uint32_t i = 0; *zf_unicode_skip_ascii(name) && i < named->count; i++) {
        if (zf_unicode_look_alike(name, name_of(named, i))) {
            zf_error_set(error,
                         "the %s '%s' is spelt with other characters that look the same, such as "
                         "a letter and its accent in one or apart; copy the name from here",
                         named->noun, name_of(named, i));
            return true;
        }
    }
    return false;
}

static void explain_missing(const struct named_items *named, const char *name,
                            struct zf_error *error)
{
    const char *few[9] = {0};

    if (named->count == 0 || !name_of(named, 0)[0]) {
        zf_error_set(error, "there is no %s '%.80s': the file names no %ss", named->noun, name,
                     named->noun);
        return;
    }
    zf_error_set(error, "there is no %s '%.80s'", named->noun, name);
    if (strlen(name) <= LONGEST_RESPELT && explain_look_alike(named, name, error))
        return;
    if (named->count < ZF_COUNT(few)) {
        for (uint32_t i = 0, kept = 0; i < named->count; i++)
            if (!kept || few[kept - 1] != name_of(named, i)) /* shares of a region have one name */
                few[kept++] = name_of(named, i);
        zf_suggest_word(name, few, error);
        return;
    }

    struct zf_nearest nearest = {.wrong = name};
    for (uint32_t i = 0; i < named->count; i++)
        zf_nearest_offer(&nearest, name_of(named, i));
    zf_suggest_nearest(&nearest, error);
}

static uint32_t find_named(const struct named_items *named, const char *name,
                           struct zf_error *error)
{
    uint32_t found = zf_index_find_name(named->index, name);

    if (found == ZF_NONE && error) {
        explain_missing(named, name, error);
        zf_unicode_make_printable(error->text);
    }
    return found;
}

#define NAMED_ITEMS(topology, noun)                                                       \
    (&(struct named_items){#noun, &store_of(topology)->noun##_names, (topology)->noun##s, \
                           sizeof(struct zf_##noun##_spec), (topology)->noun##_count})

uint32_t zf_topology_find_component(const struct zf_topology *topology, const char *name,
                                    struct zf_error *error)
{
    return find_named(NAMED_ITEMS(topology, component), name, error);
}

uint32_t zf_topology_find_region(const struct zf_topology *topology, const char *name,
                                 struct zf_error *error)
{
    if (error && zf_topology_find_bank(topology, name)) {
        zf_error_set(error,
                     "region '%s' is on a p2p64 link, which has no manager, routes or R-Keys; its "
                     "grants change only with the file and 'zfab apply'",
                     name);
        return ZF_NONE;
    }
    return find_named(NAMED_ITEMS(topology, region), name, error);
}

uint32_t zf_topology_find_port(const struct zf_topology *topology, const char *name,
                               struct zf_error *error)
{
    return find_named(NAMED_ITEMS(topology, port), name, error);
}

uint32_t zf_topology_find_node(const struct zf_topology *topology, const char *name,
                               struct zf_error *error)
{
    return find_named(NAMED_ITEMS(topology, node), name, error);
}

uint32_t zf_topology_find_partition(const struct zf_topology *topology, const char *name,
                                    struct zf_error *error)
{
    return find_named(NAMED_ITEMS(topology, partition), name, error);
}

uint32_t zf_topology_find_serial(const struct zf_topology *topology, uint64_t serial)
{
    return zf_index_find(&store_of(topology)->serials, &serial, sizeof(serial));
}

uint32_t zf_topology_link_at(const struct zf_topology *topology, uint32_t component,
                             uint32_t interface)
{
    uint32_t key[2] = {component, interface};

    return zf_index_find(&store_of(topology)->linked_interfaces, key, sizeof(key));
}

unsigned zf_topology_ports_on(const struct zf_topology *topology, uint32_t node)
{
    unsigned count = 0;

    for (uint32_t i = 0; i < topology->port_count; i++)
        count += topology->ports[i].node == node;
    return count;
}

bool zf_parse_end(const struct zf_topology *topology, const char *text, struct zf_link_end *end,
                  struct zf_error *error)
{
    const char *dot = strrchr(text, '.');
    uint64_t interface;

    if (!dot || !zf_parse_number(dot + 1, &interface, error)) {
        bool known = zf_topology_find_component(topology, text, NULL) != ZF_NONE;

        zf_error_set(error, "'%.80s' is not an interface; write COMPONENT.NUMBER, as in %s.0", text,
                     known ? text : "sw0");
        zf_unicode_make_printable(error->text);
        return false;
    }

    char *name = zf_format("%.*s", (int)(dot - text), text);
    end->component = zf_topology_find_component(topology, name, error);
    end->interface = (uint32_t)ZF_MIN(interface, UINT32_MAX);
    end->port = ZF_NONE;
    free(name);
    return end->component != ZF_NONE;
}

bool zf_topology_find_interface(const struct zf_topology *topology, const char *text,
                                uint32_t *component, uint32_t *interface, struct zf_error *error)
{
    struct zf_error unwanted;
    struct zf_link_end end;

    error = error ? error : &unwanted;
    if (!zf_parse_end(topology, text, &end, error))
        return false;

    const struct zf_component_spec *spec = &topology->components[end.component];
    if (end.interface >= spec->interfaces)
        return zf_fail(error, "there is no interface %.80s: the last one is %s.%u", text,
                       spec->name, spec->interfaces - 1);
    *component = end.component;
    *interface = end.interface;
    return true;
}

struct zf_end_text zf_topology_end_text(const struct zf_topology *topology,
                                        const struct zf_link_end *end)
{
    struct zf_end_text out;

    snprintf(out.text, sizeof(out.text), "%s.%u", topology->components[end->component].name,
             end->interface);
    return out;
}
