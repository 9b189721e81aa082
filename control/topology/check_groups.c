/* Each multicast group has members that can receive, an MGID of its own, and one partition. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/topology/private.h"

#define refuse_group(reader, index, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->groups, index, key), __VA_ARGS__)

bool zf_topology_may_join(const struct zf_topology *topology, uint32_t component,
                          struct zf_error *error)
{
    const struct zf_component_spec *spec = &topology->components[component];

    if (spec->kind != ZF_KIND_BRIDGE && spec->kind != ZF_KIND_EXTERNAL)
        return zf_fail(error,
                       "'%s' is %s, which receives no messages; list only bridges and externals",
                       spec->name, zf_component_schema.kind_phrases[spec->kind]);
    if (spec->hidden)
        return zf_fail(error,
                       "'%s' is hidden from the fabric's manager, which sets groups up; make it "
                       "'visible', or leave it out",
                       spec->name);
    return zf_component_is_routed(spec) ||
           zf_fail(error,
                   "'%s' is an external with no 'cid' that is not 'managed', so it cannot be in a "
                   "group; give it one or the other",
                   spec->name);
}

static bool refuse_outsider(const struct zf_topology *topology, const char *group,
                            uint32_t outsider, const char *partition, struct zf_error *error)
{
    const char *name = topology->components[outsider].name;

    if (partition)
        return zf_fail(error,
                       "'%s' is not in partition '%s', where group '%s' is, and a group cannot "
                       "span partitions; add it to the partition, or leave it out",
                       name, partition, group);
    return zf_fail(error,
                   "no partition holds '%s' together with the other members of group '%s', and a "
                   "group cannot span partitions; list all in one of the 'partitions'",
                   name, group);
}

bool zf_topology_place_group(const struct zf_topology *topology, const char *group,
                             const struct zf_component_list *members, const char **partition,
                             struct zf_error *error)
{
    uint64_t common = UINT64_MAX;

    if (*partition) {
        uint32_t index = zf_topology_find_partition(topology, *partition, error);

        if (index == ZF_NONE)
            return false;
        common = UINT64_C(1) << index;
    }
    if (!topology->partition_count)
        return true;
    for (uint32_t i = 0; i < members->count; i++) {
        common &= zf_topology_partitions_of(topology, members->items[i]);
        if (!common)
            return refuse_outsider(topology, group, members->items[i], *partition, error);
    }
    if (common == UINT64_MAX)
        return zf_fail(error, "group '%s' must be in a partition; name one, or give it a member",
                       group);
    *partition = topology->partitions[__builtin_ctzll(common)].name;
    return true;
}

/* `last_group` is by component: 1 more than the index of the last group that listed it. */
static bool check_members(struct zf_reader *reader, uint32_t index, uint32_t *last_group)
{
    struct zf_group_spec *group = &reader->store->groups[index];
    const struct zf_yaml *place = zf_item_place(reader->groups, index, NULL);

    for (uint32_t i = 0; i < group->members.count; i++) {
        uint32_t member = group->members.items[i];

        if (last_group[member] == index + 1)
            return zf_refuse(reader, place, "'%s' is listed twice in group '%s'; keep one",
                             reader->topology->components[member].name, group->name);
        last_group[member] = index + 1;
        if (!zf_topology_may_join(reader->topology, member, reader->error))
            return zf_blame(reader, place);
    }
    return zf_topology_place_group(reader->topology, group->name, &group->members,
                                   &group->partition, reader->error) ||
           zf_blame(reader, place);
}

static bool check_mgid(struct zf_reader *reader, uint32_t index)
{
    const struct zf_group_spec *groups = reader->topology->groups;

    for (uint32_t i = 0; groups[index].mgid && i < index; i++)
        if (groups[i].mgid == groups[index].mgid)
            return refuse_group(reader, index, "mgid",
                                "groups '%s' and '%s' both have MGID %u; change or remove one",
                                groups[i].name, groups[index].name, groups[i].mgid);
    return true;
}

bool zf_check_groups(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;

    if (!topology->group_count)
        return true;
    if (topology->primary == ZF_NONE)
        return refuse_group(reader, 0, NULL,
                            "multicast groups need a manager to set them up, and the file has "
                            "none; add 'manager: primary' to a bridge, or remove 'multicast'");
    if (topology->group_count > ZF_TOPOLOGY_MAX_GROUPS)
        return refuse_group(reader, ZF_TOPOLOGY_MAX_GROUPS, NULL,
                            "the file passes the limit of %d multicast groups",
                            ZF_TOPOLOGY_MAX_GROUPS);

    uint32_t *last_group = zf_alloc(topology->component_count, sizeof(*last_group));
    bool valid = true;
    for (uint32_t i = 0; valid && i < topology->group_count; i++)
        valid = check_members(reader, i, last_group) && check_mgid(reader, i);
    free(last_group);
    return valid;
}
