/*
 * Point-to-point links. They form chains: memories in a row with a bridge at one end or both, or
 * one memory with several bridges. No manager sees those memories, so each node works out their
 * numbers from the file alone.
 */
#include <string.h>

#include "control/topology/link_ends.h"
#include "control/topology/private.h"

#define refuse_link(reader, index, ...) \
    zf_refuse(reader, (reader)->links->items[index], __VA_ARGS__)

bool zf_mark_direct_memories(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;

    for (uint32_t i = 0; i < topology->link_count; i++) {
        const struct zf_link_end *ends = topology->links[i].ends;
        unsigned memories = 0;

        if (!zf_link_is_direct(&topology->links[i]))
            continue;
        reader->topology->has_chains = true;
        for (unsigned side = 0; side < 2; side++) {
            struct zf_component_spec *spec = &reader->store->components[ends[side].component];

            if (spec->kind != ZF_KIND_BRIDGE && spec->kind != ZF_KIND_MEMORY)
                return refuse_link(reader, i,
                                   "a p2p64 link joins a memory to a bridge or another memory, and "
                                   "'%s' is %s; remove 'opclass'",
                                   spec->name, zf_component_schema.kind_phrases[spec->kind]);
            spec->direct = spec->kind == ZF_KIND_MEMORY;
            memories += spec->direct;
        }
        if (!memories)
            return refuse_link(reader, i,
                               "a p2p64 link needs a memory at one end; put one between the two "
                               "bridges, or remove 'opclass'");
    }
    return true;
}

/* NULL unless a p2p64 link leads on from there. */
static const struct zf_link_end *far_end(const struct zf_topology *topology, uint32_t component,
                                         uint32_t interface)
{
    uint32_t link = zf_topology_link_at(topology, component, interface);

    if (link == ZF_NONE || !zf_link_is_direct(&topology->links[link]))
        return NULL;
    return zf_link_far_end(&topology->links[link], (struct zf_link_end){component, interface});
}

/* Where a memory passes on what came in at `entry`; NULL at the end of its chain. */
static const struct zf_link_end *next_in_chain(const struct zf_topology *topology,
                                               const struct zf_link_end *entry)
{
    for (uint32_t i = 0; i < topology->components[entry->component].interfaces; i++)
        if (i != entry->interface && far_end(topology, entry->component, i))
            return far_end(topology, entry->component, i);
    return NULL;
}

static bool is_at_memory(const struct zf_topology *topology, const struct zf_link_end *end)
{
    return end && topology->components[end->component].direct;
}

const struct zf_link_end *zf_topology_chain_head(const struct zf_topology *topology,
                                                 uint32_t memory, uint32_t interface)
{
    const struct zf_link_end *at = far_end(topology, memory, interface);

    while (is_at_memory(topology, at))
        at = next_in_chain(topology, at);
    return at;
}

bool zf_topology_direct_way(const struct zf_topology *topology, uint32_t bridge, uint32_t memory,
                            struct zf_direct_way *way)
{
    for (uint32_t i = 0; i < topology->components[bridge].interfaces; i++) {
        const struct zf_link_end *at = far_end(topology, bridge, i);

        for (; is_at_memory(topology, at); at = next_in_chain(topology, at)) {
            *way = (struct zf_direct_way){i, at->interface};
            if (at->component == memory)
                return true;
        }
    }
    return false;
}

static bool check_keys(struct zf_reader *reader, uint32_t index)
{
    static const char *const keys[] = {"cid", "lease", "identity", "public_key", "authenticate"};

    for (size_t i = 0; i < ZF_COUNT(keys); i++)
        if (zf_item_sets(reader->components, index, keys[i]))
            return zf_refuse_component(
                reader, index, keys[i],
                "'%s' is on a p2p64 link, where no manager reaches it, so it "
                "can have no '%s'; remove the key",
                reader->topology->components[index].name, keys[i]);
    return true;
}

static bool check_neighbours(struct zf_reader *reader, uint32_t index)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_component_spec *spec = &topology->components[index];
    unsigned links = 0, memories = 0;

    for (uint32_t i = 0; i < spec->interfaces; i++) {
        uint32_t link = zf_topology_link_at(topology, index, i);

        if (link == ZF_NONE)
            continue;
        if (!zf_link_is_direct(&topology->links[link]))
            return refuse_link(reader, link,
                               "'%s' has a p2p64 link, so all its links must be such; add "
                               "'opclass: p2p64' to this one, or remove it from the others",
                               spec->name);
        links++;
        memories += is_at_memory(topology, far_end(topology, index, i));
    }
    return links <= 2 || !memories ||
           zf_refuse_component(
               reader, index, NULL,
               "a daisy chain cannot branch, and '%s' has %u links; keep two, or link "
               "it to bridges alone",
               spec->name, links);
}

static bool number_chain(struct zf_reader *reader, const struct zf_link_end *at)
{
    const struct zf_topology *topology = reader->topology;

    for (unsigned number = 0; is_at_memory(topology, at); at = next_in_chain(topology, at)) {
        struct zf_component_spec *spec = &reader->store->components[at->component];

        if (number == ZF_TOPOLOGY_MAX_CHAIN)
            return zf_refuse_component(
                reader, at->component, NULL,
                "'%s' passes the limit of %d memories in a daisy chain; start "
                "another chain at a free interface of the bridge",
                spec->name, ZF_TOPOLOGY_MAX_CHAIN);
        spec->responder = number++;
        spec->in_chain = true;
    }
    return true;
}

/* Of a chain with two bridges, the one whose name sorts first counts, whatever the file's order. */
static bool start_chain(struct zf_reader *reader, uint32_t bridge, uint32_t interface)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_link_end *first = far_end(topology, bridge, interface);
    const struct zf_link_end *last = zf_topology_chain_head(topology, bridge, interface);
    bool twice = last && last->component == bridge;

    for (uint32_t i = 0; i < interface; i++)
        twice |= far_end(topology, bridge, i) &&
                 far_end(topology, bridge, i)->component == first->component;
    if (twice)
        return refuse_link(reader, zf_topology_link_at(topology, bridge, interface),
                           "'%s' has two p2p64 links to one chain, and can use only one; remove "
                           "this one",
                           topology->components[bridge].name);
    if (last && last != next_in_chain(topology, first) &&
        strcmp(topology->components[last->component].name, topology->components[bridge].name) < 0)
        return true;
    return number_chain(reader, first);
}

bool zf_check_chains(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_component_spec *specs = topology->components;

    for (uint32_t i = 0; i < topology->component_count; i++)
        if (specs[i].direct && !(check_keys(reader, i) && check_neighbours(reader, i)))
            return false;
    for (uint32_t i = 0; i < topology->component_count; i++)
        for (uint32_t j = 0; specs[i].kind == ZF_KIND_BRIDGE && j < specs[i].interfaces; j++)
            if (far_end(topology, i, j) && !start_chain(reader, i, j))
                return false;
    for (uint32_t i = 0; i < topology->component_count; i++)
        if (specs[i].direct && !specs[i].in_chain)
            return zf_refuse_component(
                reader, i, NULL,
                "no p2p64 links lead from a bridge to '%s'; link a bridge to "
                "an end of its chain",
                specs[i].name);
    return true;
}
