/* The Fabric, and an Endpoint for each component. */
#include <stdlib.h>

#include "control/http/redfish/tree.h"

static json_t *gcid(const json_t *component)
{
    const json_t *cid = json_object_get(component, "cid");

    if (!json_is_integer(cid))
        return json_pack("{s:n, s:n}", "CID", "SID");
    return json_pack(
        "{s:o, s:o}", "CID", json_sprintf("0x%03x", (unsigned)json_integer_value(cid)), "SID",
        json_sprintf("0x%04x", (unsigned)json_integer_value(json_object_get(component, "subnet"))));
}

static json_t *entities(struct zf_query *query, const json_t *component)
{
    bool is_switch = zf_redfish_home(component) == ZF_HOME_SWITCHES;
    bool is_memory = zf_row_is(component, "kind", "memory");
    const char *role = zf_row_is(component, "kind", "bridge")            ? "Initiator"
                       : is_memory || zf_row_is(component, "kind", "io") ? "Target"
                                                                         : "Both";
    json_t *list =
        json_pack("[{s:s, s:s*, s:o, s:{s:o}}]", "EntityType",
                  is_switch ? "Switch" : "FabricBridge", "EntityRole", is_switch ? NULL : role,
                  "EntityLink", zf_link_device(query, component), "GenZ", "GCID", gcid(component));

    if (is_memory)
        json_array_append_new(
            list,
            json_pack("{s:s, s:s, s:o}", "EntityType", "Memory", "EntityRole", role, "EntityLink",
                      zf_link_chassis(zf_row_text(component, "name"), "/Memory/0")));
    return list;
}

static json_t *endpoint_links(struct zf_query *query, const json_t *component)
{
    const json_t *links = zf_query_show(query, "links");
    const char *name = zf_row_text(component, "name");
    json_t *local = json_array(), *connected = json_array();

    for (size_t i = 0; i < 2 * json_array_size(links); i++) {
        struct zf_redfish_end far;
        uint32_t interface;

        if (!zf_redfish_link_leaves(json_array_get(links, i / 2), i % 2, name, &interface, &far))
            continue;

        const json_t *peer = zf_redfish_component(query, far.component);
        json_array_append_new(local, zf_link_port(query, component, interface));
        if (peer)
            json_array_append_new(connected, zf_link_port(query, peer, far.interface));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "LocalPorts", local, "ConnectedPorts", connected,
                     "Zones", zf_redfish_zones_of(query, component), "Connections",
                     zf_redfish_connections_of(query, component));
}

/* The GUIDs of an IO unit's controllers; NULL for any other component. */
static json_t *identifiers(struct zf_query *query, const json_t *component)
{
    if (!zf_row_is(component, "kind", "io"))
        return NULL;

    json_t *controllers =
        json_object_get(zf_query_settings(query, zf_row_text(component, "name")), "controllers");
    json_t *list = json_array();
    for (void *at = json_object_iter(controllers); at;
         at = json_object_iter_next(controllers, at)) {
        unsigned long long guid =
            strtoull(zf_row_text(json_object_iter_value(at), "guid"), NULL, 0);

        json_array_append_new(list,
                              json_pack("{s:o, s:s}", "DurableName", json_sprintf("%016llX", guid),
                                        "DurableNameFormat", "EUI"));
    }
    return list;
}

static json_t *endpoints(struct zf_query *query)
{
    const json_t *components = zf_query_show(query, "components");

    if (zf_query_ends(query))
        return zf_query_collection(query, ZF_REDFISH_Endpoint, "Endpoints", zf_ids_of(components));

    const json_t *component = zf_query_take_row(query, components, "name");
    if (!component)
        return NULL;
    return zf_query_resource(query, ZF_REDFISH_Endpoint, zf_row_text(component, "name"),
                             json_pack("{s:s, s:o*, s:o*, s:o, s:o}", "EndpointProtocol", "GenZ",
                                       "Identifiers", identifiers(query, component), "Status",
                                       zf_redfish_component_status(component), "ConnectedEntities",
                                       entities(query, component), "Links",
                                       endpoint_links(query, component)));
}

static json_t *fabric_status(struct zf_query *query)
{
    const char *rollup = "OK";

    if (zf_rows_find(zf_query_show(query, "components"), "state", "C-Down"))
        rollup = "Critical";
    else if (zf_rows_find(zf_query_show(query, "links"), "state", "down"))
        rollup = "Warning";
    return json_pack("{s:s, s:s, s:s}", "State", "Enabled", "Health", "OK", "HealthRollup", rollup);
}

json_t *zf_redfish_fabrics(struct zf_query *query)
{
    static const struct zf_subtree subtrees[] = {
        {"Switches", zf_redfish_switches},
        {"Endpoints", endpoints},
        {"Zones", zf_redfish_zones},
        {"Connections", zf_redfish_connections},
        {NULL},
    };
    const char *name = zf_row_text(zf_query_status(query), "fabric");
    struct zf_redfish_id id = zf_redfish_id(name);

    if (zf_query_ends(query))
        return zf_query_collection(query, ZF_REDFISH_Fabric, "Fabrics", json_pack("[s]", id.text));
    if (!zf_query_take(query, id.text))
        return NULL;
    if (!zf_query_ends(query))
        return zf_query_descend(query, subtrees);

    json_t *properties =
        json_pack("{s:s, s:o}", "FabricType", "GenZ", "Status", fabric_status(query));
    zf_query_link_subtrees(query, subtrees, properties);
    return zf_query_resource(query, ZF_REDFISH_Fabric, name, properties);
}
