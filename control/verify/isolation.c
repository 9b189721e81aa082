/*
 * What each memory would answer and each bridge could send, given the guards. No finding shows a
 * key.
 */
#include "control/verify/isolation.h"

#include "base/compare.h"
#include "dataplane/wire/rkey.h"

bool zf_seen_is_quarantined(const struct zf_picture *picture, const struct zf_seen *component)
{
    return zf_ledger_quarantines(&picture->isolation->ledger,
                                 component->spec
                                     ? component->spec->serial
                                     : zf_field_get(component->core, ZF_CORE_SerialNumber));
}

bool zf_grant_is_revoked(const struct zf_picture *picture, const struct zf_region_spec *region,
                         const struct zf_seen *user)
{
    return user->spec &&
           zf_ledger_revokes(&picture->isolation->ledger, user->spec->serial, region->name);
}

uint64_t zf_seen_akeys(const struct zf_picture *picture, const struct zf_seen *component)
{
    uint64_t akeys = 0;

    for (uint64_t left = component->spec ? component->spec->partitions : 0; left; left &= left - 1)
        akeys |= UINT64_C(1) << picture->isolation->keys[__builtin_ctzll(left)].akey;
    return akeys;
}

/* A memory's rows for every requester that there is, and for those of them that it would let in. */
struct door {
    struct zf_picture *picture;
    struct zf_seen *memory;
    struct zf_packed_layout layout;
    struct zf_table_copy attributes[2]; /* by whether the requester is in another subnet */
    struct zf_table_copy routes[2];
    struct zf_seen_list admitted;
};

static void read_rows(struct door *door, struct zf_table_copy *tables, enum zf_layout_id layout,
                      const zf_control_field pointers[2], const struct zf_seen_list *peers)
{
    const uint8_t *owner = layout == ZF_LAYOUT_PA ? door->memory->pa : door->memory->dest;

    for (unsigned far = 0; far < (door->picture->subnet_count > 1 ? 2 : 1); far++)
        if (peers->count &&
            zf_table_locate(door->memory, layout, owner, pointers[far], &tables[far]))
            zf_table_read_for(door->picture, door->memory, &tables[far], peers,
                              &(struct zf_seen_list){0});
    zf_reads_finish(door->picture);
}

static const uint8_t *entry_for(const struct door *door, const struct zf_table_copy *tables,
                                const struct zf_seen *peer, unsigned column)
{
    const struct zf_table_copy *table = &tables[peer->sid != door->memory->sid];

    return zf_table_entry(table, zf_row_for(table, peer), column);
}

/* A bit for the Access Key with which the memory takes the peer's requests; 0 if it takes none. */
static uint64_t key_taken(const struct door *door, const struct zf_seen *peer)
{
    const uint8_t *entry = entry_for(door, door->attributes, peer, 0);
    uint64_t access = zf_field_get(entry, door->layout.fields[ZF_PACKED_ACRSP]);

    if (access != ZF_AC_FULL_ACCESS && access != ZF_AC_RKEY_REQUIRED)
        return 0;
    return UINT64_C(1) << zf_field_get(entry, door->layout.fields[ZF_PACKED_AKey]);
}

/* A request that cannot be answered is not executed either. */
static bool can_answer(const struct door *door, const struct zf_seen *peer)
{
    for (unsigned i = 0; i < door->routes[peer->sid != door->memory->sid].columns; i++)
        if (zf_field_get(entry_for(door, door->routes, peer, i), ZF_ROUTE_ENTRY_V))
            return true;
    return false;
}

static void mark_all(const struct zf_component_list *list, bool *marks)
{
    for (uint32_t i = 0; i < list->count; i++)
        marks[list->items[i]] = true;
}

/* They need its Access Key for their control requests. Only R-Keys keep them from its data. */
static void add_control_holders(const struct zf_rules *rules, uint32_t memory, bool *uses)
{
    for (uint32_t i = 0; i < rules->count; i++) {
        if (!zf_list_names(&rules->items[i].components, memory))
            continue;
        mark_all(&rules->items[i].writers, uses);
        mark_all(&rules->items[i].readers, uses);
    }
}

/* By component. Release it with free(). */
static bool *list_users(const struct zf_picture *picture, const struct zf_seen *memory)
{
    const struct zf_topology *topology = picture->topology;
    bool *uses = zf_alloc(picture->count, sizeof(*uses));

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const struct zf_region_spec *region = &topology->regions[i];

        for (uint32_t j = 0; region->memory == memory->index && j < region->grant_count; j++) {
            uint32_t user = region->grants[j].component;

            uses[user] |= !zf_grant_is_revoked(picture, region, &picture->components[user]);
        }
    }
    add_control_holders(&topology->rules[ZF_RULE_CONTROL], memory->index, uses);
    return uses;
}

static void judge_requester(struct door *door, struct zf_seen *requester, bool is_user)
{
    struct zf_picture *picture = door->picture;
    uint64_t taken = key_taken(door, requester), theirs = zf_seen_akeys(picture, requester);

    picture->report->denied_pairs += !is_user;
    if (!is_user && (taken & theirs))
        *ZF_APPEND(door->admitted.items, door->admitted.count) = requester;
    if (is_user && !requester->absence &&
        (taken & ~(theirs & zf_seen_akeys(picture, door->memory))))
        zf_find(picture, ZF_FINDING_ISOLATION, door->memory,
                "%s takes requests from %s with an Access Key of no partition that they share",
                door->memory->name, requester->name);
}

static void check_door(struct zf_picture *picture, struct zf_seen *memory,
                       const struct zf_seen_list *requesters)
{
    struct door door = {picture, memory};
    bool *uses = list_users(picture, memory);

    zf_ssap_layout(memory->pa, &door.layout);
    read_rows(&door, door.attributes, ZF_LAYOUT_PA,
              (const zf_control_field[]){ZF_PA_SSAPPTR, ZF_PA_MSAPPTR}, requesters);
    for (size_t i = 0; i < requesters->count; i++)
        judge_requester(&door, requesters->items[i], uses[requesters->items[i]->index]);
    read_rows(&door, door.routes, ZF_LAYOUT_DEST,
              (const zf_control_field[]){ZF_DEST_SSDTPTR, ZF_DEST_MSDTPTR}, &door.admitted);
    for (size_t i = 0; i < door.admitted.count; i++)
        if (can_answer(&door, door.admitted.items[i]))
            zf_find(picture, ZF_FINDING_ISOLATION, memory,
                    "%s has an Access Key and a route for %s, which is granted nothing in it",
                    memory->name, door.admitted.items[i]->name);
    zf_permits_check(picture, memory, requesters, uses);
    for (unsigned far = 0; far < 2; far++) {
        zf_table_release(&door.attributes[far]);
        zf_table_release(&door.routes[far]);
    }
    free(door.admitted.items);
    free(uses);
}

struct keys {
    uint32_t *items;
    size_t count;
};

/* Takes the keys. */
static size_t count_distinct(struct keys keys)
{
    size_t distinct = 0;

    if (keys.count)
        qsort(keys.items, keys.count, sizeof(*keys.items), zf_compare_u32);
    for (size_t i = 0; i < keys.count; i++)
        distinct += !i || keys.items[i] != keys.items[i - 1];
    free(keys.items);
    return distinct;
}

/* Adds the key in one field of each valid PTE for data. */
static void collect_keys(const struct zf_zmmu_copy *zmmu, enum zf_packed_name name,
                         struct keys *keys)
{
    const zf_control_field *fields = zmmu->pte.fields;

    for (const struct zf_grid_copy *grid = zmmu->grids;
         grid && grid < zmmu->grids + zmmu->grid_count; grid++) {
        for (uint32_t row = 0; row < grid->ptes.rows; row++) {
            const uint8_t *pte = zf_table_entry(&grid->ptes, row, 0);
            uint32_t key = zf_field_get(pte, fields[name]);

            if (zf_field_get(pte, fields[ZF_PACKED_V]) &&
                !zf_field_get(pte, fields[ZF_PACKED_ST]) &&
                (!keys->count || keys->items[keys->count - 1] != key))
                *ZF_APPEND(keys->items, keys->count) = key;
        }
    }
}

/* Only the file may give two regions the same key. */
static void check_keys_differ(struct zf_picture *picture, const struct zf_seen *memory)
{
    const struct zf_topology *topology = picture->topology;
    struct keys held = {0}, pinned = {0};
    size_t drawn = 0;

    for (uint32_t i = 0; i < topology->region_count; i++) {
        const uint32_t pins[] = {topology->regions[i].ro_rkey, topology->regions[i].rw_rkey};

        for (size_t j = 0; topology->regions[i].memory == memory->index && j < ZF_COUNT(pins);
             j++) {
            drawn += !pins[j];
            if (pins[j])
                *ZF_APPEND(pinned.items, pinned.count) = pins[j];
        }
    }
    collect_keys(memory->zmmus[ZF_ZMMU_TYPE_RESPONDER], ZF_PACKED_RORKey, &held);
    collect_keys(memory->zmmus[ZF_ZMMU_TYPE_RESPONDER], ZF_PACKED_RWRKey, &held);

    size_t found = count_distinct(held), wanted = drawn + count_distinct(pinned);
    if (found != wanted)
        zf_find(picture, ZF_FINDING_ISOLATION, memory,
                "the PTEs of %s hold %zu different R-Keys, but its regions are to have %zu",
                memory->name, found, wanted);
}

static bool misses_a_memory(const struct zf_seen *bridge)
{
    for (size_t i = 0; i < bridge->partners.count; i++)
        if (bridge->partners.items[i]->absence)
            return true;
    return false;
}

static void check_domains(struct zf_picture *picture, const struct zf_seen *bridge,
                          const uint8_t *rkd)
{
    const uint8_t *authorized = rkd + ZF_FIELD_BYTE(ZF_RKD_RKDAuth0);
    uint8_t needed[ZF_RKD_COUNT / 8] = {0};
    struct keys keys = {0};
    bool lacks = false, exceeds = false;

    collect_keys(bridge->zmmus[ZF_ZMMU_TYPE_REQUESTER], ZF_PACKED_RKey, &keys);
    for (size_t i = 0; i < keys.count; i++)
        needed[(keys.items[i] >> ZF_RKD_SHIFT) / 8] |= 1U << (keys.items[i] >> ZF_RKD_SHIFT) % 8;
    free(keys.items);
    for (size_t i = 0; i < sizeof(needed); i++) {
        lacks |= needed[i] & ~authorized[i];
        exceeds |= authorized[i] & ~needed[i];
    }
    if (!zf_field_get(rkd, ZF_RKD_RKDControl1_RKDValidationEnb))
        zf_find(picture, ZF_FINDING_ISOLATION, bridge,
                "%s can send any R-Key: its RKDControl1.RKDValidationEnb is 0", bridge->name);
    else if (lacks)
        zf_find(picture, ZF_FINDING_REGISTER, bridge,
                "the RKD structure of %s lacks the domain of an R-Key in its PTEs", bridge->name);
    else if (exceeds && !misses_a_memory(bridge))
        zf_find(picture, ZF_FINDING_ISOLATION, bridge,
                "the RKD structure of %s authorizes a domain in which it has no region",
                bridge->name);
}

static void check_endpoint(struct zf_picture *picture, struct zf_seen *endpoint,
                           const struct zf_seen_list *requesters)
{
    const struct zf_tenancy_copy *copy = &picture->isolation->copies[endpoint->index];

    if (copy->tenancy && (zf_field_get(copy->tenancy, ZF_TENANCY_FormerRORKey) ||
                          zf_field_get(copy->tenancy, ZF_TENANCY_FormerRWRKey)))
        zf_find(picture, ZF_FINDING_ISOLATION, endpoint,
                "%s still takes former R-Keys, by its Tenancy structure", endpoint->name);
    if (copy->contexts && !endpoint->foreign)
        zf_contexts_check(picture, endpoint, copy->contexts);
    if (!picture->topology->partition_count)
        return;
    if (copy->rkd && endpoint->zmmus[ZF_ZMMU_TYPE_REQUESTER] && !zf_seen_is_enclosed(endpoint))
        check_domains(picture, endpoint, copy->rkd);
    if (!endpoint->pa || endpoint->spec->kind == ZF_KIND_EXTERNAL)
        return;
    if (!zf_field_get(endpoint->pa, ZF_PA_PACAP1Control_AKeyEnb))
        zf_find(picture, ZF_FINDING_ISOLATION, endpoint,
                "%s takes any Access Key: its PACAP1Control.AKeyEnb is 0", endpoint->name);
    if (endpoint->zmmus[ZF_ZMMU_TYPE_RESPONDER]) {
        check_keys_differ(picture, endpoint);
        check_door(picture, endpoint, requesters);
    }
}

static bool can_request(const struct zf_seen *component)
{
    /* A memory makes requests only with the rights of a requester that it names. */
    if (component->spec && (component->spec->hidden || component->spec->kind == ZF_KIND_MEMORY))
        return false;
    return component->has_cid && (!component->read || component->zmmus[ZF_ZMMU_TYPE_REQUESTER] ||
                                  zf_seen_is_external(component));
}

void zf_isolation_prove(struct zf_picture *picture)
{
    struct zf_seen_list requesters = {0};

    picture->report->partitions = picture->topology->partition_count;
    ZF_EACH_SEEN (component, picture) {
        picture->report->quarantined += zf_seen_is_quarantined(picture, component);
        zf_permits_warn(picture, component);
        if (can_request(component))
            *ZF_APPEND(requesters.items, requesters.count) = component;
    }
    zf_guards_check(picture);
    ZF_EACH_SEEN (component, picture)
        if (component->read && component->spec && !component->spec->hidden && !component->is_switch)
            check_endpoint(picture, component, &requesters);
    free(requesters.items);
}
