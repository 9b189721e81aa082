/*
 * Turns the regions as written into what everything else works with: one for each memory of an
 * interleaved region, one for each memory that is leased whole, and a grant for each lessee.
 */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/topology/private.h"

/* A stripe is a page of a bridge's ZMMU, so it costs a PTE there. */
static const uint64_t stripe_sizes[] = {4 * ZF_KIB, 64 * ZF_KIB, ZF_MIB, 32 * ZF_MIB};

enum {
    STRIPES_BY_DEFAULT = 1 << 14,
    STRIPES_MAX = 1 << 20,
};

#define refuse_written(reader, region, key, ...) \
    zf_refuse(reader, place_of(reader, region, key), __VA_ARGS__)

static const struct zf_yaml *place_of(const struct zf_reader *reader,
                                      const struct zf_region_spec *region, const char *key)
{
    if (region->whole_module)
        return zf_item_place(reader->components, region->memory, "lease");
    return zf_item_place(reader->regions, region->item, key);
}

const struct zf_yaml *zf_region_place(const struct zf_reader *reader, uint32_t index,
                                      const char *key)
{
    return place_of(reader, &reader->topology->regions[index], key);
}

/* The smallest that makes no more than `stripes` of them, or else the largest. */
static uint64_t stripe_size_for(uint64_t total, uint64_t stripes)
{
    size_t i = 0;

    while (i + 1 < ZF_COUNT(stripe_sizes) && total > stripes * stripe_sizes[i])
        i++;
    return stripe_sizes[i];
}

static bool check_memories(struct zf_reader *reader, const struct zf_region_spec *region)
{
    const struct zf_component_list *list = &region->memories;

    if (list->count > ZF_STRIPES_MAX_WAYS)
        return refuse_written(reader, region, "memory",
                              "region '%s' passes the limit of %d memories; split it", region->name,
                              ZF_STRIPES_MAX_WAYS);
    for (uint32_t i = 0; i < list->count; i++) {
        const struct zf_component_spec *memory = &reader->topology->components[list->items[i]];

        if (zf_list_names(&(struct zf_component_list){list->items, i}, list->items[i]))
            return refuse_written(reader, region, "memory",
                                  "'%s' is listed twice in the 'memory' of region '%s'; keep one",
                                  memory->name, region->name);
    }
    return true;
}

static bool settle_stripes(struct zf_reader *reader, struct zf_region_spec *region)
{
    struct zf_stripes *stripes = &region->stripes;
    uint32_t ways = region->memories.count;

    if (ways < 2)
        return !stripes->size ||
               refuse_written(reader, region, "interleave",
                              "'interleave' needs several memories, as in 'memory: [mem0, mem1]'; "
                              "list them, or remove the key");
    if (!stripes->size)
        stripes->size = stripe_size_for(region->size, STRIPES_BY_DEFAULT);
    if (stripe_size_for(stripes->size, 1) != stripes->size)
        return refuse_written(
            reader, region, "interleave",
            "a stripe is one page, so 'interleave' is 4KiB, 64KiB, 1MiB or 32MiB");
    if (region->size > STRIPES_MAX * stripes->size)
        return refuse_written(reader, region, "interleave",
                              "region '%s' passes the limit of %d stripes; write 'interleave: %s'",
                              region->name, STRIPES_MAX,
                              zf_size_text(stripe_size_for(region->size, STRIPES_MAX)).text);
    if (region->size <= (ways - 1) * stripes->size)
        return refuse_written(reader, region, "size",
                              "region '%s' is too small to give each of its %u memories a stripe "
                              "of %s; make it %s, or list fewer",
                              region->name, ways, zf_size_text(stripes->size).text,
                              zf_size_text(ways * stripes->size).text);
    stripes->ways = ways;
    stripes->total = region->size;
    return check_memories(reader, region);
}

static bool check_lessees(struct zf_reader *reader, const struct zf_region_spec *region)
{
    if (!region->lessees.count)
        return refuse_written(reader, region, "lease",
                              "'lease' needs the bridges that may lease '%s', as in 'lease: "
                              "[host0, host1]'",
                              region->name);
    if (region->grant_count)
        return refuse_written(reader, region, "lease",
                              "region '%s' is for one lessee at a time, so it can have no "
                              "'read-write' or 'read-only'; remove those, or 'lease'",
                              region->name);
    if (region->ro_rkey || region->rw_rkey)
        return refuse_written(reader, region, "lease",
                              "the R-Keys of region '%s' must die with each lease, so they cannot "
                              "be pinned; remove 'ro_rkey' and 'rw_rkey'",
                              region->name);
    for (uint32_t i = 0; i < region->lessees.count; i++) {
        const struct zf_component_spec *lessee =
            &reader->topology->components[region->lessees.items[i]];

        if (lessee->kind != ZF_KIND_BRIDGE)
            return refuse_written(
                reader, region, "lease", "'%s' is %s, so it cannot lease '%s'; name a bridge",
                lessee->name, zf_component_schema.kind_phrases[lessee->kind], region->name);
    }
    return true;
}

static struct zf_grant_spec *grants_of(const struct zf_region_spec *written, uint32_t count)
{
    struct zf_grant_spec *grants = zf_alloc(count, sizeof(*grants));

    for (uint32_t i = 0; i < count; i++)
        grants[i] = written->leased ? (struct zf_grant_spec){written->lessees.items[i], true}
                                    : written->grants[i];
    return grants;
}

static void add_shares(struct zf_topology_store *store, const struct zf_region_spec *written)
{
    struct zf_topology *topology = &store->topology;

    zf_index_add_name(&store->region_names, written->name, topology->region_count);
    for (uint32_t way = 0; way < zf_stripes_ways(&written->stripes); way++) {
        struct zf_region_spec *share = ZF_APPEND(store->regions, topology->region_count);

        *share = *written;
        share->grant_count = written->leased ? written->lessees.count : written->grant_count;
        share->grants = grants_of(written, share->grant_count);
        if (written->stripes.ways) {
            share->stripes.way = way;
            share->memory = written->memories.items[way];
            share->size = zf_stripes_share(&written->stripes, way);
        }
    }
    topology->regions = store->regions;
}

static bool add_module(struct zf_reader *reader, uint32_t index)
{
    const struct zf_component_spec *memory = &reader->topology->components[index];
    struct zf_region_spec region = {
        .name = memory->name,
        .memory = index,
        .size = memory->size - memory->size % ZF_REGION_UNIT,
        .lessees = memory->lessees,
        .leased = true,
        .whole_module = true,
    };

    if (!region.size)
        return refuse_written(reader, &region, NULL, "'%s' is too small to lease; give it 4KiB",
                              memory->name);
    if (zf_topology_find_region(reader->topology, memory->name, NULL) != ZF_NONE)
        return refuse_written(reader, &region, NULL,
                              "a memory that is leased whole is used as the region of its name, "
                              "and there is a region '%s' already; rename one",
                              memory->name);
    if (!check_lessees(reader, &region))
        return false;
    add_shares(reader->store, &region);
    return true;
}

/* Interleaving multiplies a region and its grants. */
static bool check_growth(struct zf_reader *reader, const struct zf_region_spec *written,
                         uint64_t *grants)
{
    uint32_t ways = zf_stripes_ways(&written->stripes);

    *grants += (uint64_t)ways * (written->grant_count + written->lessees.count);
    if (reader->topology->region_count + ways > ZF_TOPOLOGY_MAX_SHARES)
        return refuse_written(reader, written, NULL,
                              "the file passes the limit of %d regions, counting an interleaved "
                              "one for each of its memories",
                              ZF_TOPOLOGY_MAX_SHARES);
    return *grants <= ZF_TOPOLOGY_MAX_GRANTS ||
           refuse_written(reader, written, NULL,
                          "the file passes the limit of %d grants, counting those of an "
                          "interleaved region for each of its memories",
                          ZF_TOPOLOGY_MAX_GRANTS);
}

bool zf_expand_regions(struct zf_reader *reader)
{
    struct zf_topology_store *store = reader->store;
    uint64_t grants = 0;

    zf_index_clear(&store->region_names);
    for (uint32_t i = 0; i < store->written_region_count; i++) {
        struct zf_region_spec *written = &store->written_regions[i];

        written->item = i;
        if (zf_region_is_direct(reader->topology, written))
            continue;
        if (!settle_stripes(reader, written) || !check_growth(reader, written, &grants) ||
            (written->leased && !check_lessees(reader, written)))
            return false;
        add_shares(store, written);
    }
    for (uint32_t i = 0; i < reader->topology->component_count; i++)
        if (store->components[i].leased && !store->components[i].direct && !add_module(reader, i))
            return false;
    return true;
}

/* What its memory must be. A router's responses would not show which memory had been reset. */
static bool check_share(struct zf_reader *reader, const struct zf_region_spec *region)
{
    const struct zf_component_spec *memory = &reader->topology->components[region->memory];
    const char *sort = region->leased ? "leased" : "interleaved";
    uint32_t source = region->presents
                          ? zf_topology_find_region(reader->topology, region->presents, NULL)
                          : ZF_NONE;

    if (memory->leased && !region->whole_module)
        return refuse_written(reader, region, "memory",
                              "'%s' is leased whole, so it cannot hold region '%s'; name another "
                              "memory, or move its 'lease' to regions",
                              memory->name, region->name);
    if (source != ZF_NONE && reader->topology->regions[source].stripes.ways)
        return refuse_written(reader, region, "presents",
                              "a router cannot present the interleaved region '%s'; present a "
                              "region of each memory",
                              region->presents);
    if (!region->leased && !region->stripes.ways)
        return true;
    if (memory->enclosed_by != ZF_NONE || memory->kind == ZF_KIND_ROUTER)
        return refuse_written(reader, region, "memory",
                              "'%s' is %s, so it cannot hold the %s region '%s'; name another "
                              "memory",
                              memory->name,
                              memory->kind == ZF_KIND_ROUTER ? "a router" : "in an enclosure", sort,
                              region->name);
    return !region->leased || memory->kind != ZF_KIND_EXTERNAL ||
           refuse_written(reader, region, "memory",
                          "the manager cannot erase the external '%s', so region '%s' cannot be "
                          "leased; name a memory",
                          memory->name, region->name);
}

bool zf_check_pools(struct zf_reader *reader)
{
    for (uint32_t i = 0; i < reader->topology->region_count; i++)
        if (!check_share(reader, &reader->topology->regions[i]))
            return false;
    return true;
}
