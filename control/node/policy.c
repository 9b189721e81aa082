/* What the manager may know of the file: everything but the wiring. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/layout/incidents.h"
#include "control/node/lodgings.h"
#include "control/topology/link_ends.h"

/* An external has no serial number that the file could know, so its place stands in for one. */
static void name_by_place(const struct zf_topology *topology, uint32_t index,
                          struct zf_policy_component *component)
{
    for (uint32_t number = 0; number < topology->components[index].interfaces; number++) {
        uint32_t link = zf_topology_link_at(topology, index, number);

        if (link == ZF_NONE)
            continue;

        const struct zf_link_end *neighbour = zf_link_neighbour(&topology->links[link], index);
        component->attached_serial = topology->components[neighbour->component].serial;
        component->attached_interface = neighbour->interface;
    }
}

struct zf_policy_component zf_component_policy(const struct zf_topology *topology, uint32_t index)
{
    const struct zf_component_spec *spec = &topology->components[index];
    struct zf_policy_component component = {
        .name = spec->name,
        .serial = spec->serial,
        .has_cid = spec->has_cid,
        .cid = spec->cid,
        .subnet = spec->subnet,
        .relays = spec->kind == ZF_KIND_SWITCH,
        .external = spec->kind == ZF_KIND_EXTERNAL,
        .managed = spec->managed,
        .persistent = spec->file,
        .partitions = spec->direct ? 0 : spec->partitions,
        .time_domains = spec->time_domains,
    };

    if (component.external)
        name_by_place(topology, index, &component);
    return component;
}

/* Whether a media file holds any share of the region, or of the one that it presents. */
static bool is_persistent(const struct zf_topology *topology, const struct zf_region_spec *spec)
{
    while (spec->presents)
        spec = &topology->regions[spec->source];
    spec -= spec->stripes.way;
    for (uint32_t way = 0; way < zf_stripes_ways(&spec->stripes); way++)
        if (topology->components[spec[way].memory].file)
            return true;
    return false;
}

static struct zf_policy_region region_policy(const struct zf_topology *topology,
                                             const struct zf_region_spec *spec)
{
    struct zf_policy_grant *grants = zf_alloc(spec->grant_count, sizeof(*grants));

    for (uint32_t i = 0; i < spec->grant_count; i++)
        grants[i] = (struct zf_policy_grant){spec->grants[i].component, spec->grants[i].writable};
    return (struct zf_policy_region){
        .name = spec->name,
        .memory = spec->memory,
        .size = spec->size,
        .ro_rkey = spec->ro_rkey,
        .rw_rkey = spec->rw_rkey,
        .presents = spec->presents,
        .source = spec->source,
        .persistent = is_persistent(topology, spec),
        .grants = grants,
        .grant_count = spec->grant_count,
        .stripes = spec->stripes,
        .leased = spec->leased,
    };
}

static void plan_groups(const struct zf_topology *topology, struct zf_policy *policy)
{
    struct zf_policy_group *groups = zf_alloc(topology->group_count, sizeof(*groups));

    for (uint32_t i = 0; i < topology->group_count; i++) {
        const struct zf_group_spec *spec = &topology->groups[i];

        groups[i] = (struct zf_policy_group){spec->name, spec->partition, spec->members.items,
                                             spec->members.count, spec->mgid};
    }
    policy->groups = groups;
    policy->group_count = topology->group_count;
}

static void plan_time(const struct zf_topology *topology, struct zf_policy *policy)
{
    struct zf_policy_time_domain *domains = zf_alloc(topology->time_domain_count, sizeof(*domains));

    for (uint32_t i = 0; i < topology->time_domain_count; i++) {
        const struct zf_time_domain_spec *spec = &topology->time_domains[i];

        domains[i] =
            (struct zf_policy_time_domain){spec->name, spec->grandmaster, spec->alternate,
                                           spec->granularity == ZF_GRANULARITY_PS, spec->interval};
    }
    policy->time_domains = domains;
    policy->time_domain_count = topology->time_domain_count;
}

static void plan_partitions(const struct zf_topology *topology, struct zf_policy *policy)
{
    struct zf_policy_partition *partitions =
        zf_alloc(topology->partition_count, sizeof(*partitions));

    for (uint32_t i = 0; i < topology->partition_count; i++)
        partitions[i] = (struct zf_policy_partition){topology->partitions[i].name,
                                                     topology->partitions[i].akey};
    policy->partitions = partitions;
    policy->partition_count = topology->partition_count;
}

static bool is_pinned(const struct zf_topology *topology, unsigned subnet, unsigned cid)
{
    for (uint32_t i = 0; i < topology->component_count; i++)
        if (topology->components[i].has_cid && topology->components[i].cid == cid &&
            topology->components[i].subnet == subnet)
            return true;
    return false;
}

/* A manager that starts must know the CIDs by which components know it, so they come first. */
uint16_t zf_manager_cid(const struct zf_topology *topology, uint32_t bridge)
{
    const struct zf_component_spec *primary = &topology->components[topology->primary];
    unsigned subnet = topology->components[bridge].subnet;
    bool is_second =
        bridge == topology->secondary && !primary->has_cid && primary->subnet == subnet;
    unsigned cid = 0;

    if (topology->components[bridge].has_cid)
        return topology->components[bridge].cid;
    for (unsigned left = 1 + is_second; left > 0; left -= !is_pinned(topology, subnet, cid))
        cid = (cid + 1) % ZF_TOPOLOGY_CIDS;
    return cid;
}

static void pair_managers(const struct zf_topology *topology, struct zf_policy *policy,
                          struct zf_policy_component *components)
{
    const uint32_t bridges[] = {topology->primary, topology->secondary};

    policy->paired = true;
    policy->primary = topology->primary;
    policy->secondary = topology->secondary;
    policy->keepalive = topology->keepalive;
    for (size_t i = 0; i < ZF_COUNT(bridges); i++) {
        components[bridges[i]].has_cid = true;
        components[bridges[i]].cid = zf_manager_cid(topology, bridges[i]);
    }
}

_Static_assert(ZF_TOPOLOGY_VITAL_EVENTS == (1U << ZF_EVENTS_OF_LINKS | 1U << ZF_EVENTS_OF_POWER),
               "the file counts the kinds of event as the registers do");

static void plan_watch(const struct zf_topology *topology, struct zf_policy *policy)
{
    const struct zf_component_spec *components = topology->components;

    policy->sweep = topology->sweep;
    policy->damping = topology->damping;
    if (topology->primary != ZF_NONE && components[topology->primary].has_events)
        policy->unwanted_events =
            ~components[topology->primary].events & ((1U << ZF_EVENT_KINDS) - 1);
    if (topology->secondary != ZF_NONE)
        policy->copied_events = components[topology->secondary].events;
}

struct zf_policy zf_policy_from_topology(const struct zf_topology *topology, uint64_t epoch)
{
    struct zf_policy_component *components =
        zf_alloc(topology->component_count, sizeof(*components));
    struct zf_policy_region *regions = zf_alloc(topology->region_count, sizeof(*regions));
    struct zf_policy policy = {
        .epoch = epoch,
        .time_of_day = zf_clock_read(CLOCK_REALTIME) - zf_now(),
        .self = topology->primary,
        .components = components,
        .regions = regions,
        .component_count = topology->component_count,
        .region_count = topology->region_count,
        .routing = topology->routing == ZF_ROUTING_UP_DOWN ? ZF_POLICY_UP_DOWN : ZF_POLICY_SHORTEST,
    };

    memcpy(policy.mgr_uuid, topology->mgr_uuid, sizeof(policy.mgr_uuid));
    for (uint32_t i = 0; i < topology->component_count; i++)
        components[i] = zf_component_policy(topology, i);
    for (uint32_t i = 0; i < topology->region_count; i++)
        regions[i] = region_policy(topology, &topology->regions[i]);
    plan_partitions(topology, &policy);
    plan_groups(topology, &policy);
    plan_time(topology, &policy);
    memcpy(policy.rules, topology->rules, sizeof(policy.rules));
    plan_watch(topology, &policy);
    zf_policy_add_enclosures(topology, &policy);
    if (topology->secondary != ZF_NONE)
        pair_managers(topology, &policy, components);
    return policy;
}

void zf_policy_release(struct zf_policy *policy)
{
    for (uint32_t i = 0; i < policy->region_count; i++)
        free((void *)policy->regions[i].grants);
    free((void *)policy->regions);
    free((void *)policy->partitions);
    free((void *)policy->groups);
    free((void *)policy->time_domains);
    free((void *)policy->enclosures);
    free((void *)policy->components);
    *policy = (struct zf_policy){0};
}
