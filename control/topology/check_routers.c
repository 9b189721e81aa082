/* Each router has two sides and a link between them, and presents what its far side was granted. */
#include <stdlib.h>

#include "base/disjoint_sets.h"
#include "control/topology/changes.h"
#include "control/topology/private.h"

#define refuse_region(reader, index, key, ...) \
    zf_refuse(reader, zf_region_place(reader, index, key), __VA_ARGS__)

static bool pair_sides(struct zf_reader *reader, uint32_t index)
{
    struct zf_component_spec *near = &reader->store->components[index];
    uint32_t found = zf_topology_find_component(reader->topology, near->far_side, reader->error);

    if (found == ZF_NONE)
        return zf_blame(reader, zf_item_place(reader->components, index, "far_side"));

    struct zf_component_spec *far = &reader->store->components[found];
    if (!zf_is_far_side(far))
        return zf_refuse_component(reader, index, "far_side",
                                   "'%s' cannot be the far side of '%s'; name another component of "
                                   "'kind: router' that has no 'far_side' of its own",
                                   far->name, near->name);
    if (far->other_side != ZF_NONE)
        return zf_refuse_component(reader, index, "far_side",
                                   "'%s' is the far side of '%s' already; give each router its own",
                                   far->name, reader->topology->components[far->other_side].name);
    if (far->node != near->node)
        return zf_refuse_component(
            reader, found, "node",
            "'%s' and '%s' are the sides of one router; put them on one node", near->name,
            far->name);
    if (far->subnet == near->subnet)
        return zf_refuse_component(
            reader, found, "subnet",
            "both sides of router '%s' are in subnet %u; give '%s' the 'subnet' "
            "of the memory that lies beyond it",
            near->name, near->subnet, far->name);
    near->other_side = found;
    far->other_side = index;
    return true;
}

static bool find_inner_link(struct zf_reader *reader, uint32_t index)
{
    const struct zf_topology *topology = reader->topology;
    struct zf_component_spec *side = &reader->store->components[index];
    const struct zf_component_spec *other = &topology->components[side->other_side];

    side->inner_interface = ZF_NONE;
    for (uint32_t number = 0; number < side->interfaces; number++) {
        uint32_t link = zf_topology_link_at(topology, index, number);
        const struct zf_link_end *ends = link == ZF_NONE ? NULL : topology->links[link].ends;

        if (!ends || ends[ends[0].component == index].component != side->other_side)
            continue;
        if (side->inner_interface != ZF_NONE)
            return zf_refuse(reader, reader->links->items[link],
                             "the sides '%s' and '%s' have two links between them; keep one",
                             side->name, other->name);
        side->inner_interface = number;
    }
    return side->inner_interface != ZF_NONE ||
           zf_refuse_component(reader, index, NULL,
                               "the sides of a router need a link between them, for the manager's "
                               "packets; add [%s.%u, %s.%u]",
                               side->name, side->interfaces, other->name, other->interfaces);
}

static bool check_side(struct zf_reader *reader, uint32_t index)
{
    const struct zf_component_spec *side = &reader->topology->components[index];

    if (side->other_side == ZF_NONE)
        return zf_refuse_component(
            reader, index, NULL,
            "router '%s' has only one side; declare a second component of "
            "'kind: router' in the memory's subnet, and name it in 'far_side'",
            side->name);
    if (side->enclosed_by != ZF_NONE)
        return zf_refuse_component(
            reader, index, NULL,
            "router '%s' is in the enclosure of '%s', but only the fabric's "
            "manager programs routers; leave it out of 'visible' and 'hidden'",
            side->name, reader->topology->components[side->enclosed_by].name);
    return find_inner_link(reader, index);
}

bool zf_check_routers(struct zf_reader *reader)
{
    struct zf_component_spec *components = reader->store->components;
    uint32_t count = reader->topology->component_count;

    for (uint32_t i = 0; i < count; i++)
        components[i].other_side = ZF_NONE;
    for (uint32_t i = 0; i < count; i++)
        if (components[i].far_side && !pair_sides(reader, i))
            return false;
    for (uint32_t i = 0; i < count; i++)
        if (components[i].kind == ZF_KIND_ROUTER && !check_side(reader, i))
            return false;
    return true;
}

/* A region with many grants may be presented many times, so `found` remembers each search. */
static const struct zf_grant_spec *grant_to(const struct zf_topology *topology, uint32_t region,
                                            uint32_t far, struct zf_index *found)
{
    const struct zf_region_spec *spec = &topology->regions[region];
    uint32_t key[2] = {region, far};
    uint32_t known = zf_index_find(found, key, sizeof(key));

    if (known != ZF_NONE)
        return &spec->grants[known];

    const struct zf_grant_spec *grant = zf_region_grant(spec, far);
    if (grant)
        zf_index_add(found, key, sizeof(key), grant - spec->grants);
    return grant;
}

static bool check_source(struct zf_reader *reader, uint32_t index, struct zf_index *grants)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_region_spec *region = &topology->regions[index];
    const struct zf_region_spec *source = &topology->regions[region->source];
    uint32_t far = topology->components[region->memory].other_side;
    const struct zf_grant_spec *grant = grant_to(topology, region->source, far, grants);
    /* Writers come first. */
    bool written = region->grant_count && region->grants[0].writable;

    if (!grant || (written && !grant->writable))
        return refuse_region(reader, index, "presents",
                             "the router's far side may not %s region '%s'; list '%s' in that "
                             "region's '%s'",
                             grant ? "write" : "use", source->name, topology->components[far].name,
                             written ? "read-write" : "read-only");
    if (region->size > source->size)
        return refuse_region(
            reader, index, "size",
            "region '%s' is larger than '%s', which it presents; make it at most %s", region->name,
            source->name, zf_size_text(source->size).text);
    return true;
}

static bool find_source(struct zf_reader *reader, uint32_t index, struct zf_index *grants)
{
    struct zf_region_spec *region = &reader->store->regions[index];
    const struct zf_component_spec *memory = &reader->topology->components[region->memory];

    region->source = ZF_NONE;
    if (!region->presents && !memory->far_side)
        return true;
    if (!region->presents)
        return refuse_region(reader, index, "memory",
                             "'%s' is a router and has no media, so region '%s' must present one "
                             "from beyond it; add 'presents: REGION'",
                             memory->name, region->name);
    if (!memory->far_side)
        return refuse_region(reader, index, "presents",
                             "only a router presents a region, and '%s' is none; name a router's "
                             "near side in 'memory', or remove 'presents'",
                             memory->name);
    region->source = zf_topology_find_region(reader->topology, region->presents, reader->error);
    if (region->source == ZF_NONE)
        return zf_blame(reader, zf_region_place(reader, index, "presents"));
    return check_source(reader, index, grants);
}

static bool check_depth(struct zf_reader *reader, uint32_t index)
{
    const struct zf_region_spec *regions = reader->topology->regions;
    uint32_t at = regions[index].source;

    for (unsigned routers = 0; at != ZF_NONE && routers < ZF_TOPOLOGY_MAX_ROUTERS_IN_A_ROW;
         routers++)
        at = regions[at].source;
    return at == ZF_NONE ||
           refuse_region(reader, index, "presents",
                         "region '%s' leads to no memory within %d routers; see that the regions "
                         "which it presents do not present it in turn",
                         regions[index].name, ZF_TOPOLOGY_MAX_ROUTERS_IN_A_ROW);
}

/* Which components are joined at all, and which for data. */
struct joins {
    uint32_t *at_all;
    uint32_t *for_data;
};

static bool only_routers_join(const struct joins *joins, uint32_t one, uint32_t other)
{
    return zf_set_root(joins->at_all, one) == zf_set_root(joins->at_all, other) &&
           zf_set_root(joins->for_data, one) != zf_set_root(joins->for_data, other);
}

static bool check_user(struct zf_reader *reader, uint32_t index, uint32_t user,
                       const struct joins *joins)
{
    const struct zf_region_spec *region = &reader->topology->regions[index];
    const struct zf_component_spec *memory = &reader->topology->components[region->memory];
    const struct zf_component_spec *grantee = &reader->topology->components[user];

    if ((memory->kind == ZF_KIND_ROUTER || grantee->kind == ZF_KIND_ROUTER) &&
        memory->subnet != grantee->subnet)
        return refuse_region(reader, index, NULL,
                             "region '%s' is in subnet %u and is granted to '%s' in subnet %u, but "
                             "each side of a router works only within its own; take the grant away",
                             region->name, memory->subnet, grantee->name, grantee->subnet);
    if (only_routers_join(joins, user, region->memory))
        return refuse_region(reader, index, NULL,
                             "only a router joins '%s' to region '%s', and data never passes one "
                             "untranslated; grant it a region that has 'presents: %s' instead",
                             grantee->name, region->name, region->name);
    return true;
}

static struct joins find_joins(const struct zf_topology *topology)
{
    return (struct joins){zf_find_parts(topology, ZF_BY_ANY_LINK),
                          zf_find_parts(topology, ZF_FOR_DATA)};
}

static void release_joins(struct joins *joins)
{
    free(joins->at_all);
    free(joins->for_data);
}

static bool check_group(const struct zf_topology *topology, const struct joins *joins,
                        const char *group, uint32_t member, const struct zf_component_list *others,
                        struct zf_error *error)
{
    for (uint32_t i = 0; i < others->count; i++)
        if (only_routers_join(joins, member, others->items[i]))
            return zf_fail(error,
                           "only a router joins '%s' and '%s', and it passes no multicast; split "
                           "group '%s', or link the subnets' switches",
                           topology->components[member].name,
                           topology->components[others->items[i]].name, group);
    return true;
}

bool zf_topology_may_share_group(const struct zf_topology *topology, const char *group,
                                 uint32_t member, const struct zf_component_list *others,
                                 struct zf_error *error)
{
    struct joins joins = find_joins(topology);
    bool valid = check_group(topology, &joins, group, member, others, error);

    release_joins(&joins);
    return valid;
}

static bool check_context(struct zf_reader *reader, uint32_t index, const struct joins *joins)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_rule *context = &topology->rules[ZF_RULE_CONTEXT].items[index];

    for (uint32_t i = 0; i < context->peers.count; i++)
        for (uint32_t j = 0; j < context->components.count; j++)
            if (only_routers_join(joins, context->peers.items[i], context->components.items[j]))
                return zf_refuse(reader, zf_item_place(reader->rules[ZF_RULE_CONTEXT], index, NULL),
                                 "only a router joins '%s' and '%s', and it passes no messages; "
                                 "split context '%s', or link the subnets' switches",
                                 topology->components[context->peers.items[i]].name,
                                 topology->components[context->components.items[j]].name,
                                 context->name);
    return true;
}

static bool check_users(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    struct joins joins = find_joins(topology);
    bool valid = true;

    for (uint32_t i = 0; valid && i < topology->region_count; i++)
        for (uint32_t j = 0; valid && j < topology->regions[i].grant_count; j++)
            valid = check_user(reader, i, topology->regions[i].grants[j].component, &joins);
    /* zf_check_rules() has bounded the pairs in these. */
    for (uint32_t i = 0; valid && i < topology->rules[ZF_RULE_CONTEXT].count; i++)
        valid = check_context(reader, i, &joins);
    for (uint32_t i = 0; valid && i < topology->group_count; i++) {
        const struct zf_group_spec *group = &topology->groups[i];

        if (group->members.count &&
            !check_group(topology, &joins, group->name, group->members.items[0], &group->members,
                         reader->error))
            valid = zf_blame(reader, zf_item_place(reader->groups, i, NULL));
    }
    release_joins(&joins);
    return valid;
}

bool zf_check_presented_regions(struct zf_reader *reader)
{
    struct zf_index grants = {0};
    bool valid = true;

    for (uint32_t i = 0; valid && i < reader->topology->region_count; i++)
        valid = find_source(reader, i, &grants);
    zf_index_clear(&grants);
    for (uint32_t i = 0; valid && i < reader->topology->region_count; i++)
        valid = check_depth(reader, i);
    return valid && check_users(reader);
}

bool zf_routers_stay_whole(const struct zf_topology_changes *changes, struct zf_error *error)
{
    const uint32_t *successor = changes->components.successor;

    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        const struct zf_component_spec *from = &changes->from->components[i];

        if (from->kind != ZF_KIND_ROUTER || successor[i] == ZF_NONE)
            continue;

        const struct zf_component_spec *to = &changes->to->components[successor[i]];
        if (to->other_side != successor[from->other_side] || to->other_side == ZF_NONE ||
            to->inner_interface != from->inner_interface)
            return zf_fail(
                error,
                "the other side of router %s, and the link to it, cannot change while it "
                "runs; remove both sides with one apply and add them with the next",
                from->name);
    }
    return true;
}
