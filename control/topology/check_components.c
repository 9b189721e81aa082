/* Each component has a node and an identity of its own, and each manager is named once. */
#include "control/topology/private.h"

static bool find_manager(struct zf_reader *reader, enum zf_manager_role role, const char *title,
                         uint32_t *found)
{
    const struct zf_topology *topology = reader->topology;

    *found = ZF_NONE;
    for (uint32_t i = 0; i < topology->component_count; i++) {
        if (topology->components[i].manager != role)
            continue;
        if (*found != ZF_NONE)
            return zf_refuse_component(
                reader, i, "manager", "'%s' and '%s' are both the %s manager; keep one",
                topology->components[*found].name, topology->components[i].name, title);
        *found = i;
    }
    return true;
}

static bool find_managers(struct zf_reader *reader)
{
    struct zf_topology *topology = reader->topology;

    if (!find_manager(reader, ZF_ROLE_PRIMARY, "primary", &topology->primary) ||
        !find_manager(reader, ZF_ROLE_SECONDARY, "secondary", &topology->secondary))
        return false;
    if (topology->primary != ZF_NONE)
        zf_derive_mgr_uuid(topology->fabric, topology->components[topology->primary].name,
                           topology->mgr_uuid);
    else if (topology->secondary != ZF_NONE)
        return zf_refuse_component(reader, topology->secondary, "manager",
                                   "'%s' is the secondary manager, but there is no primary; give a "
                                   "bridge 'manager: primary'",
                                   topology->components[topology->secondary].name);
    return true;
}

static bool place_external(struct zf_reader *reader, uint32_t index, struct zf_index *taken_ports)
{
    const struct zf_topology *topology = reader->topology;
    struct zf_component_spec *external = &reader->store->components[index];
    const struct zf_port_spec *port = &topology->ports[external->port];
    uint32_t other = zf_index_add_name(taken_ports, port->name, index);

    if (other != ZF_NONE)
        return zf_refuse_component(
            reader, index, "port",
            "the externals '%s' and '%s' are both behind port '%s'; give each "
            "a port of its own, which may be a VLAN of one device",
            topology->components[other].name, external->name, port->name);
    if (external->node != ZF_NONE && external->node != port->node)
        return zf_refuse_component(reader, index, "node",
                                   "an external is on its port's node, and '%s' is on '%s'; remove "
                                   "this 'node'",
                                   port->name, topology->nodes[port->node].name);
    external->node = port->node;
    return true;
}

static bool place_component(struct zf_reader *reader, uint32_t index, struct zf_index *taken_ports)
{
    struct zf_component_spec *component = &reader->store->components[index];
    const char *first_node = reader->topology->nodes[0].name;

    if (component->kind == ZF_KIND_EXTERNAL)
        return place_external(reader, index, taken_ports);
    if (component->node != ZF_NONE)
        return true;
    if (first_node[0])
        return zf_refuse_component(
            reader, index, NULL,
            "component '%s' has no 'node', but others in the file do; add one, "
            "as in 'node: %s'",
            component->name, first_node);
    component->node = 0;
    return true;
}

static bool claim_serial(struct zf_reader *reader, uint32_t index)
{
    struct zf_component_spec *component = &reader->store->components[index];

    component->serial = zf_derive_serial(reader->topology->fabric, component->name);

    uint32_t other =
        zf_index_add(&reader->store->serials, &component->serial, sizeof(component->serial), index);
    if (other != ZF_NONE)
        return zf_refuse_component(
            reader, index, NULL, "the names '%s' and '%s' give the same serial number; rename one",
            reader->topology->components[other].name, component->name);
    return true;
}

static bool check_events(struct zf_reader *reader, uint32_t index)
{
    const struct zf_component_spec *component = &reader->topology->components[index];

    if (component->has_events && component->manager == ZF_ROLE_NONE)
        return zf_refuse_component(
            reader, index, "events",
            "only a manager gets events, and '%s' has no 'manager'; remove the key",
            component->name);
    if (component->has_events && component->manager == ZF_ROLE_PRIMARY &&
        (component->events & ZF_TOPOLOGY_VITAL_EVENTS) != ZF_TOPOLOGY_VITAL_EVENTS)
        return zf_refuse_component(
            reader, index, "events",
            "the primary manager repairs the fabric by the events of 'links' "
            "and 'power'; add both");
    return true;
}

static void fill_defaults(struct zf_reader *reader, uint32_t index)
{
    struct zf_component_spec *component = &reader->store->components[index];
    bool lprt_given = zf_item_sets(reader->components, index, "lprt");

    component->managed |= component->kind != ZF_KIND_EXTERNAL && !component->direct;
    if (!lprt_given && reader->topology->primary == ZF_NONE)
        component->lprt = ZF_LPRT_PER_INTERFACE;
}

bool zf_check_components(struct zf_reader *reader)
{
    struct zf_index taken_ports = {0};
    bool valid = find_managers(reader);

    for (uint32_t i = 0; valid && i < reader->topology->component_count; i++) {
        fill_defaults(reader, i);
        valid = place_component(reader, i, &taken_ports) && claim_serial(reader, i) &&
                check_events(reader, i);
    }
    zf_index_clear(&taken_ports);
    return valid;
}
