/* Components as hardware: Switches, and the Systems and Chassis that hold FabricAdapters. */
#include "control/http/redfish/tables.h"
#include "control/http/redfish/tree.h"

static json_t *list(struct zf_query *query, enum zf_redfish_home home, enum zf_redfish_type type,
                    const char *name)
{
    const json_t *components = zf_query_show(query, "components");
    json_t *ids = json_array();

    for (size_t i = 0; i < json_array_size(components); i++)
        if (zf_redfish_home(json_array_get(components, i)) == home)
            zf_ids_add(ids, zf_row_text(json_array_get(components, i), "name"));
    return zf_query_collection(query, type, name, ids);
}

static const json_t *take(struct zf_query *query, enum zf_redfish_home home)
{
    const json_t *component = zf_query_take_row(query, zf_query_show(query, "components"), "name");

    return component && zf_redfish_home(component) == home ? component : NULL;
}

static json_t *description(const json_t *component)
{
    const char *node = zf_row_text(component, "node"), *state = zf_row_text(component, "state");

    return json_sprintf("Gen-Z %s%s%s%s%s", zf_row_text(component, "kind"),
                        *node ? " on node " : "", node, *state ? ", in " : "", state);
}

/* A manager cannot tell a component without power from one that it has lost the way to. */
static const char *power_state(struct zf_query *query, const json_t *component)
{
    if (!zf_row_is(component, "state", "C-Down"))
        return zf_row_is(component, "state", "") ? NULL : "On";
    return zf_redfish_is_here(query, component) ? "Off" : NULL;
}

static json_t *resource(struct zf_query *query, enum zf_redfish_type type, const json_t *component,
                        json_t *properties)
{
    json_t *common =
        json_pack("{s:o, s:o*, s:s*}", "Description", description(component), "Status",
                  zf_redfish_component_status(component), "PowerState",
                  type == ZF_REDFISH_FabricAdapter ? NULL : power_state(query, component));

    json_object_update_new(common, properties);
    return zf_query_resource(query, type, zf_row_text(component, "name"), common);
}

static json_t *own_endpoint(struct zf_query *query, const json_t *component)
{
    return json_pack("[o]", zf_link_in_fabric(query, "Endpoints", zf_row_text(component, "name")));
}

static json_t *managed_by(void)
{
    return json_pack("[o]", zf_redfish_link(ZF_REDFISH_SERVICE));
}

json_t *zf_redfish_switches(struct zf_query *query)
{
    if (zf_query_ends(query))
        return list(query, ZF_HOME_SWITCHES, ZF_REDFISH_Switch, "Switches");

    const json_t *component = take(query, ZF_HOME_SWITCHES);
    if (!component)
        return NULL;
    if (zf_query_take(query, "Ports"))
        return zf_redfish_ports(query, component);

    struct zf_registers registers;
    zf_registers_open(&registers, query, component);
    return resource(query, ZF_REDFISH_Switch, component,
                    json_pack("{s:s, s:[s], s:o*, s:o, s:{s:o, s:o}}", "SwitchType", "GenZ",
                              "SupportedProtocols", "GenZ", "SerialNumber",
                              zf_registers_serial(&registers), "Ports",
                              zf_query_child(query, "Ports"), "Links", "Endpoints",
                              own_endpoint(query, component), "ManagedBy", managed_by()));
}

static json_t *adapters(struct zf_query *query, const json_t *component)
{
    if (zf_query_ends(query))
        return zf_query_numbered(query, ZF_REDFISH_FabricAdapter, "Fabric adapters", 1);
    if (!zf_query_take(query, "0"))
        return NULL;
    if (zf_query_take(query, "Ports"))
        return zf_redfish_ports(query, component);

    struct zf_registers registers;
    bool readable = zf_registers_open(&registers, query, component);
    if (!zf_query_ends(query))
        return readable ? zf_redfish_tables(&registers, NULL) : zf_registers_give_up(&registers);

    json_t *domains =
        zf_redfish_has_domain(query, component)
            ? json_pack("[o]", zf_link_chassis(zf_row_text(component, "name"), "/MemoryDomains/0"))
            : NULL;
    return resource(query, ZF_REDFISH_FabricAdapter, component,
                    json_pack("{s:s, s:[s], s:o*, s:o*, s:o, s:{s:o, s:o*}}", "FabricType", "GenZ",
                              "FabricTypeCapabilities", "GenZ", "SerialNumber",
                              zf_registers_serial(&registers), "GenZ",
                              readable ? zf_redfish_table_links(&registers, NULL) : NULL, "Ports",
                              zf_query_child(query, "Ports"), "Links", "Endpoints",
                              own_endpoint(query, component), "MemoryDomains", domains));
}

json_t *zf_redfish_systems(struct zf_query *query)
{
    if (zf_query_ends(query))
        return list(query, ZF_HOME_SYSTEMS, ZF_REDFISH_ComputerSystem, "Hosts");

    const json_t *component = take(query, ZF_HOME_SYSTEMS);
    if (!component)
        return NULL;
    if (zf_query_take(query, "FabricAdapters"))
        return adapters(query, component);
    return resource(query, ZF_REDFISH_ComputerSystem, component,
                    json_pack("{s:s, s:o, s:{s:o, s:o}}", "SystemType", "Virtual", "FabricAdapters",
                              zf_query_child(query, "FabricAdapters"), "Links", "Endpoints",
                              own_endpoint(query, component), "ManagedBy", managed_by()));
}

json_t *zf_redfish_chassis(struct zf_query *query)
{
    if (zf_query_ends(query))
        return list(query, ZF_HOME_CHASSIS, ZF_REDFISH_Chassis, "Modules");

    const json_t *component = take(query, ZF_HOME_CHASSIS);
    if (!component)
        return NULL;
    if (zf_query_take(query, "FabricAdapters"))
        return adapters(query, component);

    bool is_memory = zf_row_is(component, "kind", "memory");
    bool has_domain = zf_redfish_has_domain(query, component);
    if (is_memory && zf_query_take(query, "Memory"))
        return zf_redfish_memory(query, component);
    if (has_domain && zf_query_take(query, "MemoryDomains"))
        return zf_redfish_domains(query, component);
    return resource(query, ZF_REDFISH_Chassis, component,
                    json_pack("{s:s, s:o, s:o*, s:o*, s:{s:o}}", "ChassisType", "Module",
                              "FabricAdapters", zf_query_child(query, "FabricAdapters"), "Memory",
                              is_memory ? zf_query_child(query, "Memory") : NULL, "MemoryDomains",
                              has_domain ? zf_query_child(query, "MemoryDomains") : NULL, "Links",
                              "ManagedBy", managed_by()));
}
