/* CIDs are unique within a subnet, and each subnet holds together by links of its own. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/disjoint_sets.h"
#include "control/topology/private.h"

static bool check_cids(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    struct zf_index claimed = {0};
    bool valid = true;

    for (uint32_t i = 0; valid && i < topology->component_count; i++) {
        const struct zf_component_spec *component = &topology->components[i];
        uint32_t id = component->subnet * ZF_TOPOLOGY_CIDS + component->cid;
        uint32_t other = component->has_cid ? zf_index_add(&claimed, &id, sizeof(id), i) : ZF_NONE;

        if (other != ZF_NONE)
            valid = zf_refuse_component(
                reader, i, "cid", "'%s' and '%s' both have CID %u; give each its own",
                topology->components[other].name, component->name, component->cid);
    }
    zf_index_clear(&claimed);
    return valid;
}

uint32_t *zf_find_parts(const struct zf_topology *topology, enum zf_joining joining)
{
    uint32_t *parts = zf_alloc(topology->component_count, sizeof(*parts));

    for (uint32_t i = 0; i < topology->component_count; i++)
        parts[i] = i;
    for (uint32_t i = 0; i < topology->link_count; i++) {
        uint32_t one = topology->links[i].ends[0].component;
        uint32_t other = topology->links[i].ends[1].component;

        if (zf_link_is_direct(&topology->links[i]))
            continue;
        if (joining == ZF_BY_ANY_LINK ||
            (joining == ZF_WITHIN_SUBNETS
                 ? topology->components[one].subnet == topology->components[other].subnet
                 : topology->components[one].other_side != other)) {
            uint32_t joined = zf_set_root(parts, other);

            parts[zf_set_root(parts, one)] = joined;
        }
    }
    return parts;
}

static bool refuse_split(struct zf_reader *reader, uint32_t first, uint32_t index)
{
    const struct zf_component_spec *components = reader->topology->components;

    return zf_refuse_component(
        reader, index, "subnet",
        "'%s' and '%s' are both in subnet %u%s, but only links through other subnets join them, "
        "and a subnet is routed to as a whole; link them within it, or change the 'subnet' of one",
        components[first].name, components[index].name, components[index].subnet,
        components[index].subnet ? "" : ", which is the default");
}

/* What has no link to the manager's fabric is left alone: a later file may plug it in. */
static bool check_whole(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    uint32_t *fabrics = zf_find_parts(topology, ZF_BY_ANY_LINK);
    uint32_t *parts = zf_find_parts(topology, ZF_WITHIN_SUBNETS);
    struct zf_index firsts = {0};
    bool valid = true;

    for (uint32_t i = 0; valid && i < topology->component_count; i++) {
        const uint16_t *subnet = &topology->components[i].subnet;

        if (zf_set_root(fabrics, i) != zf_set_root(fabrics, topology->primary))
            continue;

        uint32_t first = zf_index_add(&firsts, subnet, sizeof(*subnet), i);
        if (first != ZF_NONE && zf_set_root(parts, first) != zf_set_root(parts, i))
            valid = refuse_split(reader, first, i);
    }
    zf_index_clear(&firsts);
    free(parts);
    free(fabrics);
    return valid;
}

static bool count_subnets(struct zf_reader *reader, unsigned *count)
{
    const struct zf_topology *topology = reader->topology;
    struct zf_index seen = {0};
    uint32_t i = 0;

    for (*count = 0; i < topology->component_count && *count <= ZF_TOPOLOGY_MAX_SUBNETS; i++)
        *count +=
            zf_index_add(&seen, &topology->components[i].subnet, sizeof(uint16_t), i) == ZF_NONE;
    zf_index_clear(&seen);
    return *count <= ZF_TOPOLOGY_MAX_SUBNETS ||
           zf_refuse_component(
               reader, i - 1, "subnet",
               "a fabric has at most %d subnets; put more components, up to %d, in each",
               ZF_TOPOLOGY_MAX_SUBNETS, ZF_TOPOLOGY_CIDS);
}

bool zf_check_subnets(struct zf_reader *reader)
{
    unsigned count;

    for (uint32_t i = 0; i < reader->topology->component_count; i++)
        reader->topology->has_subnets |= reader->topology->components[i].subnet != 0;
    return check_cids(reader) && count_subnets(reader, &count) &&
           (count <= 1 || reader->topology->primary == ZF_NONE || check_whole(reader));
}
