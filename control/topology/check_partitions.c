/* Each partition has distinct members and a key of its own, and no grant leads out of one. */
#include "control/topology/private.h"

#define refuse_partition(reader, index, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->partitions, index, key), __VA_ARGS__)

static const struct zf_yaml *member_place(const struct zf_reader *reader, uint32_t index,
                                          uint32_t member)
{
    const struct zf_yaml *list = reader->partitions->items[2 * index + 1];

    if (list->type == ZF_YAML_MAP)
        list = zf_item_place(reader->partitions, index, "members");
    return list->type == ZF_YAML_LIST ? list->items[member] : list;
}

static bool enrol_members(struct zf_reader *reader, uint32_t index)
{
    const struct zf_partition_spec *partition = &reader->topology->partitions[index];

    for (uint32_t i = 0; i < partition->members.count; i++) {
        struct zf_component_spec *member = &reader->store->components[partition->members.items[i]];

        if (member->partitions >> index & 1)
            return zf_refuse(reader, member_place(reader, index, i),
                             "'%s' is listed twice in partition '%s'; keep one", member->name,
                             partition->name);
        if (!zf_component_is_routed(member) && !member->direct)
            return zf_refuse(reader, member_place(reader, index, i),
                             "'%s' is an external with no 'cid' that is not 'managed', so it "
                             "cannot be in partition '%s'; give it one or the other",
                             member->name, partition->name);
        member->partitions |= UINT64_C(1) << index;
    }
    return true;
}

static bool check_key(struct zf_reader *reader, uint32_t index)
{
    const struct zf_partition_spec *partitions = reader->topology->partitions;

    for (uint32_t i = 0; partitions[index].akey && i < index; i++)
        if (partitions[i].akey == partitions[index].akey)
            return refuse_partition(reader, index, "akey",
                                    "partitions '%s' and '%s' both have the Access Key %u, which "
                                    "would make them one; change or remove an 'akey'",
                                    partitions[i].name, partitions[index].name, partitions[i].akey);
    return true;
}

bool zf_check_partitions(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;

    if (topology->partition_count && topology->primary == ZF_NONE)
        return refuse_partition(reader, 0, NULL,
                                "partitions need a manager to set them up, and the file has none; "
                                "add 'manager: primary' to a bridge, or remove 'partitions'");
    if (topology->partition_count > ZF_TOPOLOGY_MAX_PARTITIONS)
        return refuse_partition(reader, ZF_TOPOLOGY_MAX_PARTITIONS, NULL,
                                "the file passes the limit of %d partitions, one for each Access "
                                "Key but the managers'; join some",
                                ZF_TOPOLOGY_MAX_PARTITIONS);
    for (uint32_t i = 0; i < topology->partition_count; i++)
        if (!enrol_members(reader, i) || !check_key(reader, i))
            return false;
    return true;
}

uint64_t zf_topology_partitions_of(const struct zf_topology *topology, uint32_t component)
{
    return topology->components[component].partitions;
}

bool zf_topology_may_talk(const struct zf_topology *topology, uint32_t one, uint32_t other)
{
    return topology->partition_count == 0 ||
           (zf_topology_partitions_of(topology, one) & zf_topology_partitions_of(topology, other));
}
