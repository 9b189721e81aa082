/* What the fabric manager is told of enclosures, and a local manager of its own. */
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/node/lodgings.h"
#include "dataplane/wire/merge.h"

_Static_assert(ZF_TOPOLOGY_MAX_ENCLOSED <= ZF_POLICY_ENCLOSED_MAX, "the policy lists each member");
_Static_assert(ZF_TOPOLOGY_MAX_ENCLOSED <= ZF_MERGE_CIDS_MAX, "one message has a CID for each");

static struct zf_policy_enclosure enclosure_of(const struct zf_component_spec *bridge)
{
    struct zf_policy_enclosure enclosure = {.admitted = bridge->enclosure.admit};

    memcpy(enclosure.mgr_uuid, bridge->enclosure.mgr_uuid, sizeof(enclosure.mgr_uuid));
    memcpy(enclosure.fabric_uuid, bridge->enclosure.fabric_uuid, sizeof(enclosure.fabric_uuid));
    return enclosure;
}

/* By serial number, so that two files need not have the same order. */
static void enrol(struct zf_policy_enclosure *enclosure, struct zf_policy_component *components,
                  uint32_t index, const struct zf_component_spec *spec)
{
    uint32_t at = enclosure->member_count++;

    for (; at > 0 && components[enclosure->members[at - 1]].serial > spec->serial; at--)
        enclosure->members[at] = enclosure->members[at - 1];
    enclosure->members[at] = index;
    enclosure->roster += zf_mix64(spec->serial + spec->hidden);
    if (spec->manager == ZF_ROLE_LOCAL)
        enclosure->bridge = index;
    components[index].enclosure = enclosure;
    components[index].hidden = spec->hidden;
}

void zf_policy_add_enclosures(const struct zf_topology *topology, struct zf_policy *policy)
{
    if (!topology->enclosure_count)
        return;

    struct zf_policy_component *components = (struct zf_policy_component *)policy->components;
    struct zf_policy_enclosure *enclosures =
        zf_alloc(topology->enclosure_count, sizeof(*enclosures));

    policy->enclosures = enclosures;
    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (topology->components[i].manager != ZF_ROLE_LOCAL)
            continue;
        enclosures[policy->enclosure_count] = enclosure_of(&topology->components[i]);
        enrol(&enclosures[policy->enclosure_count++], components, i, &topology->components[i]);
    }
    for (uint32_t i = 0; i < topology->component_count; i++) {
        uint32_t bridge = topology->components[i].enclosed_by;

        if (bridge != ZF_NONE && bridge != i)
            enrol(&enclosures[components[bridge].enclosure - enclosures], components, i,
                  &topology->components[i]);
    }
}

static uint32_t index_in(const struct zf_policy *policy, const struct zf_component_spec *spec)
{
    for (uint32_t i = 0; i < policy->component_count; i++)
        if (policy->components[i].serial == spec->serial)
            return i;
    return ZF_POLICY_NONE;
}

/* Every region of its memories, so that each has the same place under either manager. */
static void add_regions(const struct zf_topology *topology, uint32_t bridge,
                        struct zf_policy *policy)
{
    struct zf_policy_region *regions = NULL;

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *spec = &topology->regions[i];
        const struct zf_component_spec *memory = &topology->components[spec->memory];

        if (memory->enclosed_by != bridge)
            continue;

        struct zf_policy_grant *grants = zf_alloc(spec->grant_count, sizeof(*grants));
        struct zf_policy_region region = {
            .name = spec->name,
            .memory = index_in(policy, memory),
            .size = spec->size,
            .ro_rkey = spec->ro_rkey,
            .rw_rkey = spec->rw_rkey,
            .persistent = memory->file,
            .grants = grants,
        };
        for (uint32_t j = 0; j < spec->grant_count; j++) {
            const struct zf_component_spec *user = &topology->components[spec->grants[j].component];

            if (user->enclosed_by == bridge)
                grants[region.grant_count++] =
                    (struct zf_policy_grant){index_in(policy, user), spec->grants[j].writable};
        }
        *ZF_APPEND(regions, policy->region_count) = region;
    }
    policy->regions = regions;
}

struct zf_policy zf_local_policy(const struct zf_topology *topology, uint32_t bridge,
                                 uint64_t epoch)
{
    struct zf_policy_component *components = zf_alloc(ZF_POLICY_ENCLOSED_MAX, sizeof(*components));
    struct zf_policy_enclosure *enclosure = zf_alloc(1, sizeof(*enclosure));
    struct zf_policy policy = {
        .epoch = epoch,
        .components = components,
        .routing = topology->routing == ZF_ROUTING_UP_DOWN ? ZF_POLICY_UP_DOWN : ZF_POLICY_SHORTEST,
        .sweep = topology->sweep,
        .damping = topology->damping,
        .stance = ZF_STANCE_ALONE,
        .enclosures = enclosure,
        .enclosure_count = 1,
    };

    *enclosure = enclosure_of(&topology->components[bridge]);
    memcpy(policy.mgr_uuid, enclosure->mgr_uuid, sizeof(policy.mgr_uuid));
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];

        if (spec->enclosed_by != bridge)
            continue;
        components[policy.component_count] = zf_component_policy(topology, i);
        components[policy.component_count].partitions = 0; /* those are the fabric manager's */
        enrol(enclosure, components, policy.component_count++, spec);
    }
    policy.self = enclosure->bridge;
    add_regions(topology, bridge, &policy);
    return policy;
}
