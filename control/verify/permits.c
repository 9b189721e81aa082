/* A memory confines each external that it answers to exactly its grants, and confines no bridge. */
#include "control/layout/permits.h"

#include "control/layout/directory.h"
#include "control/verify/isolation.h"

struct table {
    struct zf_seen *memory;
    uint8_t *bytes;
    uint32_t count;
};

/* Those of the user's permits that match: all, those that open anything, or those like `wanted`. */
static size_t count_permits(const struct table *table, const struct zf_seen *user, bool opening,
                            const struct zf_permit *wanted)
{
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++) {
        struct zf_permit permit = zf_permit_decode(table->bytes + i * ZF_PERMIT_BYTES);

        count +=
            permit.requester == zf_seen_gcid(user) && (permit.length || !opening) &&
            (!wanted || (permit.address == wanted->address && permit.length == wanted->length &&
                         permit.writable == wanted->writable));
    }
    return count;
}

static void check_external(struct zf_picture *picture, const struct table *table,
                           const struct zf_seen *user)
{
    const struct zf_topology *topology = picture->topology;
    const struct zf_seen *memory = table->memory;
    size_t matched = 0;

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];
        struct zf_directory_entry entry;

        for (uint32_t j = 0; region->memory == memory->index && j < region->grant_count; j++) {
            if (region->grants[j].component != user->index ||
                zf_grant_is_revoked(picture, region, user) ||
                !zf_seen_lists(memory, region->name, &entry))
                continue;

            size_t found = count_permits(
                table, user, true,
                &(struct zf_permit){entry.address, region->size, 0, region->grants[j].writable});
            matched += found;
            if (!found)
                zf_find(picture, ZF_FINDING_REGION, memory, "%s lacks the permit of %s for %s",
                        memory->name, user->name, region->name);
        }
    }
    if (count_permits(table, user, true, NULL) > matched)
        zf_find(picture, ZF_FINDING_ISOLATION, memory, "%s has a permit for %s that is no grant",
                memory->name, user->name);
}

static bool has_regions(const struct zf_topology *topology, const struct zf_seen *memory)
{
    for (uint32_t i = 0; i < topology->region_count; i++)
        if (topology->regions[i].memory == memory->index)
            return true;
    return false;
}

/* An external memory hears all of its partitions; one in an enclosure, only its users. */
static bool lies_open(const struct zf_picture *picture, const struct zf_seen *memory, uint32_t user)
{
    const struct zf_topology *topology = picture->topology;

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];

        if (region->memory != memory->index)
            continue;
        if (memory->spec->kind == ZF_KIND_EXTERNAL)
            return zf_topology_may_talk(topology, user, memory->index);
        for (uint32_t j = 0; j < region->grant_count; j++)
            if (region->grants[j].component == user)
                return true;
    }
    return false;
}

void zf_permits_warn(struct zf_picture *picture, const struct zf_seen *memory)
{
    const struct zf_topology *topology = picture->topology;

    if (!topology->partition_count || !memory->spec ||
        (memory->spec->kind != ZF_KIND_EXTERNAL && !zf_seen_is_enclosed(memory)))
        return;
    for (uint32_t i = 0; i < topology->component_count; i++)
        if (i != memory->index && topology->components[i].kind == ZF_KIND_EXTERNAL &&
            lies_open(picture, memory, i))
            zf_find(picture, ZF_FINDING_TRUSTED, memory,
                    "%s holds no permits, so only R-Keys keep %s from its regions", memory->name,
                    topology->components[i].name);
}

void zf_permits_check(struct zf_picture *picture, struct zf_seen *memory,
                      const struct zf_seen_list *requesters, const bool *uses)
{
    const uint8_t *tenancy = picture->isolation->copies[memory->index].tenancy;

    if (!tenancy || zf_seen_is_enclosed(memory) || !has_regions(picture->topology, memory))
        return;

    uint64_t first = zf_permits_first(tenancy);
    struct table table = {memory, .count = zf_permits_end(tenancy) - first};

    table.bytes = zf_alloc(table.count + 1, ZF_PERMIT_BYTES);
    if (table.count)
        zf_read_later(picture, memory, "permits",
                      zf_pointer_get(tenancy, ZF_TENANCY_PermitPTR) + first * ZF_PERMIT_BYTES,
                      table.bytes, (size_t)table.count * ZF_PERMIT_BYTES);
    zf_reads_finish(picture);
    for (size_t i = 0; i < requesters->count; i++) {
        const struct zf_seen *user = requesters->items[i];

        if (!uses[user->index] || !user->spec)
            continue;

        bool confined = count_permits(&table, user, false, NULL);
        if (user->spec->kind != ZF_KIND_EXTERNAL && confined)
            zf_find(picture, ZF_FINDING_REGISTER, memory, "%s confines %s to permits", memory->name,
                    user->name);
        else if (user->spec->kind == ZF_KIND_EXTERNAL && !confined)
            zf_find(picture, ZF_FINDING_ISOLATION, memory,
                    "%s takes any of its R-Keys from %s, for which it has no permits", memory->name,
                    user->name);
        else if (confined)
            check_external(picture, &table, user);
    }
    free(table.bytes);
}
