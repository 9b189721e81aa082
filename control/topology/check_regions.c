/* Each region fits its memory, goes to those who can use it, and has keys that protect it. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/permit.h"
#include "control/topology/private.h"

#define NO_ACCESS_RKEY 0xffffa15e

#define refuse_region(reader, index, key, ...) \
    zf_refuse(reader, zf_region_place(reader, index, key), __VA_ARGS__)

/* What the regions so far ask of one component. */
struct usage {
    uint64_t bytes;
    uint32_t grants;
    uint32_t permits;
    const struct zf_region_spec *last_granted;
    bool last_writable;
};

/* Why a component cannot take a part that `kind` or a reachable external can, or NULL. */
static const char *unfit_as(const struct zf_component_spec *component, enum zf_component_kind kind)
{
    if (component->kind == ZF_KIND_EXTERNAL)
        return zf_component_is_routed(component)
                   ? NULL
                   : "an external with no 'cid' that is not 'managed'";
    if (component->kind == ZF_KIND_ROUTER && zf_is_far_side(component))
        return kind == ZF_KIND_BRIDGE ? NULL : "the far side of a router";
    if (component->kind == ZF_KIND_ROUTER)
        return kind == ZF_KIND_MEMORY ? NULL : "the near side of a router";
    return component->kind == kind ? NULL : zf_component_schema.kind_phrases[component->kind];
}

static bool take_memory(struct zf_reader *reader, uint32_t index, struct usage *usages)
{
    const struct zf_region_spec *region = &reader->topology->regions[index];
    const struct zf_component_spec *memory = &reader->topology->components[region->memory];
    const char *unfit = unfit_as(memory, ZF_KIND_MEMORY);
    uint64_t capacity = memory->size ? memory->size : ZF_TOPOLOGY_MAX_MEMORY;
    uint64_t left = capacity / ZF_REGION_UNIT * ZF_REGION_UNIT - usages[region->memory].bytes;
    uint64_t needed = ZF_ROUND_UP(region->size, ZF_REGION_UNIT);

    if (unfit)
        return refuse_region(reader, index, "memory",
                             "'%s' is %s, so it cannot hold region '%s'; name a memory, or an "
                             "external that has a 'cid' or is 'managed'",
                             memory->name, unfit, region->name);
    if (needed > left)
        return refuse_region(reader, index, "size",
                             "region '%s' does not fit in '%s': it takes %s%s, and %s of %s is "
                             "left; shrink the region or enlarge the memory",
                             region->name, memory->name, zf_size_text(needed).text,
                             needed == region->size ? "" : " (in whole 4KiB pages)",
                             zf_size_text(left).text, zf_size_text(capacity).text);
    usages[region->memory].bytes += needed;
    return true;
}

/* Writers come before readers among a region's grants, each in the file's order. */
static const struct zf_yaml *grant_place(const struct zf_reader *reader, uint32_t index,
                                         const struct zf_grant_spec *grant)
{
    const char *key = grant->writable ? "read-write" : "read-only";
    const struct zf_yaml *list =
        zf_region_place(reader, index, reader->topology->regions[index].leased ? "lease" : key);
    const struct zf_grant_spec *first = reader->topology->regions[index].grants;

    while (first->writable != grant->writable)
        first++;
    return list->type == ZF_YAML_LIST ? list->items[grant - first] : list;
}

static bool check_grant(struct zf_reader *reader, uint32_t index, const struct zf_grant_spec *grant,
                        struct usage *usage)
{
    const struct zf_region_spec *region = &reader->topology->regions[index];
    const struct zf_component_spec *grantee = &reader->topology->components[grant->component];
    const char *unfit = unfit_as(grantee, ZF_KIND_BRIDGE);

    if (unfit || grant->component == region->memory)
        return zf_refuse(reader, grant_place(reader, index, grant),
                         "'%s' is %s, so it cannot be granted region '%s'; name a bridge, or an "
                         "external that has a 'cid' or is 'managed'",
                         grantee->name, unfit ? unfit : "the region's own memory", region->name);
    if (!zf_topology_may_talk(reader->topology, grant->component, region->memory))
        return zf_refuse(reader, grant_place(reader, index, grant),
                         "'%s' cannot be granted region '%s', because it shares no partition with "
                         "'%s'; list both in one of the 'partitions', or remove the grant",
                         grantee->name, region->name,
                         reader->topology->components[region->memory].name);
    if (usage->last_granted == region)
        return zf_refuse(reader, grant_place(reader, index, grant),
                         "'%s' is listed %s of region '%s'; keep one", grantee->name,
                         usage->last_writable == grant->writable
                             ? "twice in one list"
                             : "in both 'read-write' and 'read-only'",
                         region->name);
    usage->grants += !region->stripes.way;
    if (usage->grants > ZF_TOPOLOGY_MAX_BRIDGE_REGIONS && grantee->kind != ZF_KIND_EXTERNAL)
        return zf_refuse(reader, grant_place(reader, index, grant),
                         "'%s' passes the limit of %d regions on one bridge; join some regions",
                         grantee->name, ZF_TOPOLOGY_MAX_BRIDGE_REGIONS);
    usage->last_granted = region;
    usage->last_writable = grant->writable;
    return true;
}

/* With partitions, a memory has one for each external, and one for each grant to them. */
static bool take_permit(struct zf_reader *reader, uint32_t index, const struct zf_grant_spec *grant,
                        struct usage *usages)
{
    const struct zf_topology *topology = reader->topology;
    uint32_t memory = topology->regions[index].memory;
    uint32_t *permits = &usages[memory].permits;

    if (!topology->partition_count || topology->components[memory].kind == ZF_KIND_EXTERNAL ||
        topology->components[grant->component].kind != ZF_KIND_EXTERNAL)
        return true;
    return ++*permits <= ZF_PERMITS_MAX ||
           zf_refuse(reader, grant_place(reader, index, grant),
                     "'%s' passes the limit of %d permits for externals; move some of their "
                     "regions to another memory",
                     topology->components[memory].name, ZF_PERMITS_MAX);
}

static bool check_keys(struct zf_reader *reader, uint32_t index)
{
    const struct zf_region_spec *region = &reader->topology->regions[index];

    if (region->ro_rkey == NO_ACCESS_RKEY || region->rw_rkey == NO_ACCESS_RKEY)
        return refuse_region(reader, index,
                             region->ro_rkey == NO_ACCESS_RKEY ? "ro_rkey" : "rw_rkey",
                             "the R-Key 0x%x means no access; choose another", NO_ACCESS_RKEY);
    if (region->ro_rkey && region->ro_rkey == region->rw_rkey)
        return refuse_region(reader, index, "rw_rkey",
                             "'ro_rkey' and 'rw_rkey' of region '%s' are equal, so its readers "
                             "could write; change one",
                             region->name);
    return true;
}

static bool check_region(struct zf_reader *reader, uint32_t index, struct usage *usages)
{
    const struct zf_region_spec *region = &reader->topology->regions[index];

    if (reader->topology->primary == ZF_NONE &&
        reader->topology->components[region->memory].enclosed_by == ZF_NONE)
        return refuse_region(reader, index, NULL,
                             "regions need a manager to set them up, and the file has none; add "
                             "'manager: primary' to a bridge, or remove 'regions'");
    if (!take_memory(reader, index, usages))
        return false;
    for (uint32_t i = 0; i < region->grant_count; i++) {
        if (!check_grant(reader, index, &region->grants[i], &usages[region->grants[i].component]) ||
            !take_permit(reader, index, &region->grants[i], usages))
            return false;
    }
    return check_keys(reader, index);
}

bool zf_check_regions(struct zf_reader *reader)
{
    struct usage *usages = zf_alloc(reader->topology->component_count, sizeof(*usages));
    bool valid = true;
    uint32_t externals = 0;

    for (uint32_t i = 0; i < reader->topology->component_count; i++)
        externals += reader->topology->components[i].kind == ZF_KIND_EXTERNAL;
    for (uint32_t i = 0; i < reader->topology->component_count; i++)
        usages[i].permits = externals;
    for (uint32_t i = 0; valid && i < reader->topology->region_count; i++)
        valid = check_region(reader, i, usages);
    free(usages);
    return valid;
}
