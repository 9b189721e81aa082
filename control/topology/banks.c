/*
 * The regions of memories on point-to-point links. Each is one bank of its memory. They are kept
 * apart from a topology's `regions`, which are the manager's.
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/changes.h"
#include "control/topology/private.h"

/* In a bridge's addresses, far above any that a manager gives out, each bank has a slot. */
#define FIRST_SLOT (UINT64_C(1) << 62)
#define SLOT_COUNT (FIRST_SLOT / ZF_TOPOLOGY_MAX_MEMORY)

#define CACHE_LINE 64

#define refuse_region(reader, region, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->regions, (region)->item, key), __VA_ARGS__)

const struct zf_bank_spec *zf_topology_find_bank(const struct zf_topology *topology,
                                                 const char *name)
{
    for (uint32_t i = 0; i < topology->bank_count; i++)
        if (strcmp(topology->banks[i].region->name, name) == 0)
            return &topology->banks[i];
    return NULL;
}

const struct zf_region_spec *zf_topology_any_region(const struct zf_topology *topology,
                                                    const char *name, struct zf_error *error)
{
    const struct zf_bank_spec *bank = zf_topology_find_bank(topology, name);
    uint32_t index = bank ? ZF_NONE : zf_topology_find_region(topology, name, error);

    if (bank)
        return bank->region;
    return index == ZF_NONE ? NULL : &topology->regions[index];
}

bool zf_region_is_direct(const struct zf_topology *topology, const struct zf_region_spec *region)
{
    for (uint32_t i = 0; i < region->memories.count; i++)
        if (topology->components[region->memories.items[i]].direct)
            return true;
    return region->memories.count < 2 && topology->components[region->memory].direct;
}

static bool check_keys(struct zf_reader *reader, const struct zf_region_spec *region)
{
    static const char *const keys[] = {"interleave", "lease", "presents", "ro_rkey", "rw_rkey"};

    if (region->memories.count > 1)
        return refuse_region(reader, region, "memory",
                             "a region on a p2p64 link is one bank of one memory; make a region "
                             "for each");
    for (size_t i = 0; i < ZF_COUNT(keys); i++)
        if (zf_item_sets(reader->regions, region->item, keys[i]))
            return refuse_region(reader, region, keys[i],
                                 "region '%s' is on a p2p64 link, which has no manager and no "
                                 "R-Keys, so it can have no '%s'; remove the key",
                                 region->name, keys[i]);
    return true;
}

static bool check_grant(struct zf_reader *reader, const struct zf_region_spec *region,
                        uint32_t index, uint32_t *granted)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_grant_spec *grant = &region->grants[index];
    const struct zf_component_spec *user = &topology->components[grant->component];
    const char *key = grant->writable ? "read-write" : "read-only";
    const char *memory = topology->components[region->memory].name;
    struct zf_direct_way way;

    if (user->kind != ZF_KIND_BRIDGE ||
        !zf_topology_direct_way(topology, grant->component, region->memory, &way))
        return refuse_region(reader, region, key,
                             "'%s' cannot be granted region '%s', because it is not a bridge with "
                             "p2p64 links to '%s'; link it, or remove the grant",
                             user->name, region->name, memory);
    if (topology->primary == ZF_NONE && user->enclosed_by == ZF_NONE)
        return refuse_region(reader, region, key,
                             "no manager enables the bridge '%s'; give it 'manager: primary'",
                             user->name);
    if (!zf_topology_may_talk(topology, grant->component, region->memory))
        return refuse_region(reader, region, key,
                             "'%s' cannot be granted region '%s', because it shares no partition "
                             "with '%s'; list both in one of the 'partitions', or remove the grant",
                             user->name, region->name, memory);
    for (uint32_t i = 0; i < index; i++)
        if (region->grants[i].component == grant->component)
            return refuse_region(reader, region, key, "'%s' is granted region '%s' twice; keep one",
                                 user->name, region->name);
    return ++granted[grant->component] <= ZF_TOPOLOGY_MAX_BRIDGE_BANKS ||
           refuse_region(reader, region, key,
                         "'%s' passes the limit of %d regions on p2p64 links; join some",
                         user->name, ZF_TOPOLOGY_MAX_BRIDGE_BANKS);
}

/* A memory's banks lie in the file's order. */
static bool place_in_media(struct zf_reader *reader, struct zf_bank_spec *bank)
{
    const struct zf_region_spec *region = bank->region;
    const struct zf_component_spec *memory = &reader->topology->components[region->memory];

    for (const struct zf_bank_spec *other = reader->topology->banks; other < bank; other++) {
        if (other->region->memory != region->memory)
            continue;
        bank->number++;
        bank->media_offset += ZF_ROUND_UP(other->region->size, ZF_REGION_UNIT);
    }
    if (bank->number == ZF_TOPOLOGY_MAX_MEMORY_BANKS)
        return refuse_region(reader, region, NULL,
                             "'%s' passes the limit of %d banks, one for each region; join some",
                             memory->name, ZF_TOPOLOGY_MAX_MEMORY_BANKS);
    if (bank->number && memory->file)
        return refuse_region(reader, region, NULL,
                             "'%s' has a 'file' and is on a p2p64 link, so it holds one region, "
                             "which no edit can move; put '%s' in another memory",
                             memory->name, region->name);
    if (region->coherent && memory->file)
        return refuse_region(reader, region, "coherent",
                             "a coherent region's newest bytes may be in a cache, so it cannot be "
                             "persistent; remove the 'file' of '%s'",
                             memory->name);
    if (region->coherent && region->size % CACHE_LINE)
        return refuse_region(reader, region, "size",
                             "a coherent region is whole lines; make its size a multiple of %d",
                             CACHE_LINE);

    uint64_t left = memory->size / ZF_REGION_UNIT * ZF_REGION_UNIT - bank->media_offset;
    return region->size <= left ||
           refuse_region(reader, region, "size",
                         "region '%s' does not fit in '%s': %s of %s is left; shrink the region or "
                         "enlarge the memory",
                         region->name, memory->name, zf_size_text(left).text,
                         zf_size_text(memory->size).text);
}

/* By its name, so that a program which still has the address of a former region reaches nothing. */
static bool choose_address(struct zf_reader *reader, struct zf_bank_spec *bank)
{
    bank->address =
        FIRST_SLOT + zf_hash_text(0, bank->region->name) % SLOT_COUNT * ZF_TOPOLOGY_MAX_MEMORY;
    for (const struct zf_bank_spec *other = reader->topology->banks; other < bank; other++) {
        const struct zf_region_spec *one = bank->region, *two = other->region;

        for (uint32_t i = 0; other->address == bank->address && i < one->grant_count; i++)
            if (zf_region_grant(two, one->grants[i].component))
                return refuse_region(reader, one, NULL,
                                     "the names '%s' and '%s' give the same address; rename one",
                                     two->name, one->name);
    }
    return true;
}

const struct zf_grant_spec *zf_region_grant(const struct zf_region_spec *region, uint32_t component)
{
    for (uint32_t i = 0; i < region->grant_count; i++)
        if (region->grants[i].component == component)
            return &region->grants[i];
    return NULL;
}

static bool add_bank(struct zf_reader *reader, const struct zf_region_spec *region,
                     uint32_t *granted)
{
    struct zf_topology *topology = reader->topology;

    if (!zf_region_is_direct(topology, region))
        return !region->coherent ||
               refuse_region(reader, region, "coherent",
                             "only a region on a p2p64 link can be coherent; give the links of its "
                             "memory 'opclass: p2p64', or remove the key");
    if (topology->bank_count == ZF_TOPOLOGY_MAX_BANKS)
        return refuse_region(reader, region, NULL,
                             "the file passes the limit of %d regions on p2p64 links",
                             ZF_TOPOLOGY_MAX_BANKS);
    if (!check_keys(reader, region))
        return false;
    if (zf_topology_find_region(topology, region->name, NULL) != ZF_NONE)
        return refuse_region(reader, region, NULL,
                             "a memory that is leased whole is used as the region '%s'; rename one",
                             region->name);
    for (uint32_t i = 0; i < region->grant_count; i++)
        if (!check_grant(reader, region, i, granted))
            return false;

    struct zf_bank_spec *bank = ZF_APPEND(reader->store->banks, topology->bank_count);
    *bank = (struct zf_bank_spec){region};
    topology->banks = reader->store->banks;
    return place_in_media(reader, bank) && choose_address(reader, bank);
}

bool zf_check_banks(struct zf_reader *reader)
{
    uint32_t *granted = zf_alloc(reader->topology->component_count, sizeof(*granted));
    bool valid = true;

    for (uint32_t i = 0; valid && i < reader->store->written_region_count; i++)
        valid = add_bank(reader, &reader->store->written_regions[i], granted);
    free(granted);
    return valid;
}

static bool stays_in_place(const struct zf_bank_spec *from, const struct zf_bank_spec *to,
                           struct zf_error *error)
{
    if (from->region->size != to->region->size || from->region->coherent != to->region->coherent)
        return zf_fail(error,
                       "region %s is on a p2p64 link, so its 'size' and 'coherent' cannot change; "
                       "remove it with one apply and add it with the next",
                       from->region->name);
    return (from->number == to->number && from->media_offset == to->media_offset) ||
           zf_fail(error,
                   "region %s would move, since the regions of a memory on a p2p64 link lie in the "
                   "file's order; add and remove only its last ones",
                   from->region->name);
}

/* Nodes apply a file at different moments, so no tag may come to mean another bank meanwhile. */
static bool keeps_its_number(const struct zf_topology_changes *changes,
                             const struct zf_bank_spec *from, struct zf_error *error)
{
    uint32_t memory = changes->components.successor[from->region->memory];

    for (uint32_t i = 0; i < changes->to->bank_count; i++) {
        const struct zf_bank_spec *to = &changes->to->banks[i];

        if (to->region->memory == memory && to->number == from->number)
            return zf_fail(
                error,
                "region %s would take the bank of region %s; remove that with one apply, "
                "and add this with the next",
                to->region->name, from->region->name);
    }
    return true;
}

/* Only a node that starts can check what a media file holds, and discard it. */
static bool keeps_stored_banks(const struct zf_topology *one, const struct zf_topology *other,
                               const uint32_t *index_in_other, struct zf_error *error)
{
    for (uint32_t i = 0; i < one->bank_count; i++) {
        const struct zf_region_spec *region = one->banks[i].region;

        if (one->components[region->memory].file && index_in_other[region->memory] != ZF_NONE &&
            !zf_topology_find_bank(other, region->name))
            return zf_fail(
                error,
                "region %s is in a media file on a p2p64 link, so it comes and goes only "
                "with its memory; add or remove %s too",
                region->name, one->components[region->memory].name);
    }
    return true;
}

bool zf_chains_stay_whole(const struct zf_topology_changes *changes, struct zf_error *error)
{
    for (uint32_t i = 0; i < changes->from->component_count; i++) {
        const struct zf_component_spec *from = &changes->from->components[i];
        uint32_t successor = changes->components.successor[i];
        const struct zf_component_spec *to =
            successor == ZF_NONE ? from : &changes->to->components[successor];

        if (from->direct != to->direct || from->responder != to->responder)
            return zf_fail(error,
                           "%s cannot join or leave a p2p64 chain, or change its place in one, "
                           "while it runs; remove it with one apply and add it with the next",
                           from->name);
    }
    for (uint32_t i = 0; i < changes->from->bank_count; i++) {
        const struct zf_bank_spec *from = &changes->from->banks[i];
        const struct zf_bank_spec *to = zf_topology_find_bank(changes->to, from->region->name);

        if (to && !stays_in_place(from, to, error))
            return false;
    }
    for (uint32_t i = 0; i < changes->from->bank_count; i++) {
        const struct zf_bank_spec *from = &changes->from->banks[i];

        if (!zf_topology_find_bank(changes->to, from->region->name) &&
            !keeps_its_number(changes, from, error))
            return false;
    }
    return keeps_stored_banks(changes->from, changes->to, changes->components.successor, error) &&
           keeps_stored_banks(changes->to, changes->from, changes->components.predecessor, error);
}
