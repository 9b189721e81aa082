/* Each component is in one enclosure at most, and what is hidden is used only within it. */
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>

#include "base/alloc.h"
#include "control/topology/private.h"

static bool check_keys_apply(struct zf_reader *reader, uint32_t index)
{
    static const char *const keys[] = {"visible", "hidden", "admit", "joins"};
    const struct zf_component_spec *spec = &reader->topology->components[index];

    for (size_t i = 0; spec->manager != ZF_ROLE_LOCAL && i < ZF_COUNT(keys); i++)
        if (spec->kind == ZF_KIND_BRIDGE && zf_item_sets(reader->components, index, keys[i]))
            return zf_refuse_component(reader, index, keys[i],
                                       "'%s' describes an enclosure, and '%s' has no 'manager: "
                                       "local'; add that, or remove the key",
                                       keys[i], spec->name);
    return spec->manager != ZF_ROLE_LOCAL || !spec->has_events ||
           zf_refuse_component(reader, index, "events",
                               "a local manager gets every event of what it owns; remove the key");
}

static bool enclose(struct zf_reader *reader, uint32_t bridge, const char *key, uint32_t index)
{
    const struct zf_component_spec *local = &reader->topology->components[bridge];
    struct zf_component_spec *spec = &reader->store->components[index];

    if (spec->direct)
        return zf_refuse_component(
            reader, bridge, key,
            "'%s' is on a p2p64 link, where no manager reaches it; leave it out", spec->name);
    if (spec->enclosed_by == bridge)
        return zf_refuse_component(reader, bridge, key,
                                   "'%s' is listed twice in the enclosure of '%s'; keep one",
                                   spec->name, local->name);
    if (spec->enclosed_by != ZF_NONE)
        return zf_refuse_component(
            reader, bridge, key, "'%s' is in the enclosures of both '%s' and '%s'; keep one",
            spec->name, reader->topology->components[spec->enclosed_by].name, local->name);
    if (spec->kind == ZF_KIND_EXTERNAL || (spec->manager != ZF_ROLE_NONE && index != bridge))
        return zf_refuse_component(
            reader, bridge, key,
            "'%s' is %s, so it cannot be in the enclosure of '%s'; remove it "
            "from '%s'",
            spec->name, spec->manager ? "another manager" : "an external", local->name, key);
    if (spec->node != local->node)
        return zf_refuse_component(reader, bridge, key,
                                   "an enclosure is on one node, and '%s' is not on that of '%s'; "
                                   "move it, or remove it from '%s'",
                                   spec->name, local->name, key);
    spec->enclosed_by = bridge;
    spec->hidden = strcmp(key, "hidden") == 0;
    return true;
}

static bool enclose_listed(struct zf_reader *reader, uint32_t bridge, const char *key,
                           const struct zf_component_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (!enclose(reader, bridge, key, list->items[i]))
            return false;
    return true;
}

/* With no `visible`, a manager that has a node to itself has all that is on it. */
static bool enclose_rest(struct zf_reader *reader, uint32_t bridge, const uint32_t *managers_on)
{
    struct zf_component_spec *specs = reader->store->components;
    bool takes_node = !specs[bridge].enclosure.has_visible && managers_on[specs[bridge].node] == 1;
    uint32_t count = specs[bridge].enclosure.visible.count + specs[bridge].enclosure.hidden.count;

    count += specs[bridge].enclosed_by == ZF_NONE;
    specs[bridge].enclosed_by = bridge;
    for (uint32_t i = 0; takes_node && i < reader->topology->component_count; i++) {
        if (specs[i].node == specs[bridge].node && specs[i].enclosed_by == ZF_NONE &&
            specs[i].kind != ZF_KIND_EXTERNAL && !specs[i].direct) {
            specs[i].enclosed_by = bridge;
            count++;
        }
    }
    return count <= ZF_TOPOLOGY_MAX_ENCLOSED ||
           zf_refuse_component(
               reader, bridge, "manager",
               "the enclosure of '%s' has %u components, and the limit is %d; split "
               "it, or use 'manager: primary'",
               specs[bridge].name, count, ZF_TOPOLOGY_MAX_ENCLOSED);
}

static bool settle_uuids(struct zf_reader *reader, uint32_t bridge)
{
    struct zf_component_spec *spec = &reader->store->components[bridge];
    struct zf_enclosure_spec *enclosure = &spec->enclosure;

    enclosure->admit |= !enclosure->has_admit;
    zf_derive_mgr_uuid(reader->topology->fabric, spec->name, enclosure->mgr_uuid);
    memcpy(enclosure->fabric_uuid, reader->topology->mgr_uuid, sizeof(enclosure->fabric_uuid));
    return !enclosure->joins || uuid_parse(enclosure->joins, enclosure->fabric_uuid) == 0 ||
           zf_refuse_component(
               reader, bridge, "joins",
               "'%s' is not a UUID; give the MGR-UUID that 'zfab show managers' has "
               "for the fabric, or remove 'joins'",
               enclosure->joins);
}

static bool form_enclosures(struct zf_reader *reader, const uint32_t *managers_on)
{
    struct zf_topology *topology = reader->topology;

    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_enclosure_spec *enclosure = &topology->components[i].enclosure;

        if (!check_keys_apply(reader, i))
            return false;
        if (topology->components[i].manager != ZF_ROLE_LOCAL)
            continue;
        if (++topology->enclosure_count > ZF_TOPOLOGY_MAX_ENCLOSURES)
            return zf_refuse_component(reader, i, "manager",
                                       "the file passes the limit of %d local managers",
                                       ZF_TOPOLOGY_MAX_ENCLOSURES);
        if (!enclose_listed(reader, i, "visible", &enclosure->visible) ||
            !enclose_listed(reader, i, "hidden", &enclosure->hidden) ||
            !enclose_rest(reader, i, managers_on) || !settle_uuids(reader, i))
            return false;
    }
    return true;
}

static bool check_ids(struct zf_reader *reader)
{
    const struct zf_component_spec *specs = reader->topology->components;

    for (uint32_t i = 0; i < reader->topology->component_count; i++) {
        if (specs[i].enclosed_by == ZF_NONE)
            continue;
        if (specs[i].has_cid && !specs[i].cid)
            return zf_refuse_component(
                reader, i, "cid",
                "'%s' is in an enclosure, whose managers take CID 0 for none; "
                "pin another, or remove 'cid'",
                specs[i].name);
        if (specs[i].subnet != specs[specs[i].enclosed_by].subnet)
            return zf_refuse_component(reader, i, "subnet",
                                       "an enclosure is in one subnet, so '%s' must be in that of "
                                       "'%s'; give it 'subnet: %u'",
                                       specs[i].name, specs[specs[i].enclosed_by].name,
                                       specs[specs[i].enclosed_by].subnet);
    }
    return true;
}

static bool check_grant(struct zf_reader *reader, uint32_t index, uint32_t user)
{
    const struct zf_topology *topology = reader->topology;
    const struct zf_region_spec *region = &topology->regions[index];
    const struct zf_component_spec *memory = &topology->components[region->memory];
    const struct zf_component_spec *bridge = &topology->components[user];
    const struct zf_component_spec *hidden = memory->hidden ? memory : bridge;
    const struct zf_yaml *place = zf_region_place(reader, index, NULL);

    if (memory->enclosed_by == bridge->enclosed_by)
        return true;
    if (hidden->hidden)
        return zf_refuse(reader, place,
                         "region '%s' joins '%s' and '%s', but '%s' is hidden in the enclosure of "
                         "'%s'; make it visible, or take the grant away",
                         region->name, bridge->name, memory->name, hidden->name,
                         topology->components[hidden->enclosed_by].name);
    return topology->primary != ZF_NONE ||
           zf_refuse(reader, place,
                     "region '%s' joins '%s' and '%s', which are not in one enclosure; add "
                     "'manager: primary' to a bridge, or take the grant away",
                     region->name, bridge->name, memory->name);
}

static bool check_grants(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;

    for (uint32_t i = 0; topology->enclosure_count && i < topology->region_count; i++)
        for (uint32_t j = 0; j < topology->regions[i].grant_count; j++)
            if (!check_grant(reader, i, topology->regions[i].grants[j].component))
                return false;
    return true;
}

/* As under a fabric manager. */
static void share_lprts(struct zf_reader *reader)
{
    for (uint32_t i = 0; i < reader->topology->component_count; i++)
        if (reader->topology->components[i].enclosed_by != ZF_NONE &&
            !zf_item_sets(reader->components, i, "lprt"))
            reader->store->components[i].lprt = ZF_LPRT_SHARED;
}

bool zf_check_enclosures(struct zf_reader *reader)
{
    const struct zf_topology *topology = reader->topology;
    uint32_t *managers_on = zf_alloc(topology->node_count, sizeof(*managers_on));

    for (uint32_t i = 0; i < topology->component_count; i++) {
        reader->store->components[i].enclosed_by = ZF_NONE;
        managers_on[topology->components[i].node] +=
            topology->components[i].manager != ZF_ROLE_NONE;
    }

    bool valid = form_enclosures(reader, managers_on) && check_ids(reader) && check_grants(reader);
    free(managers_on);
    share_lprts(reader);
    return valid;
}
