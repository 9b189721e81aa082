/* A Manager for this node, which provides the service, and one for each manager of the fabric. */
#include <string.h>

#include "control/http/redfish/tree.h"

/* Keeps a bridge of any name apart from the service. */
#define PREFIX "fm-"

static json_t *service(struct zf_query *query)
{
    const json_t *status = zf_query_status(query);
    const char *node = zf_row_text(status, "node");

    if (zf_query_take(query, "LogServices"))
        return zf_redfish_logs(query);
    return zf_query_resource(query, ZF_REDFISH_Manager, *node ? node : "zfab",
                             json_pack("{s:s, s:s, s:s, s:s, s:o, s:o}", "Description",
                                       "The node that provides this service", "ManagerType",
                                       "Service", "FirmwareVersion", zf_row_text(status, "zfab"),
                                       "PowerState", "On", "Status",
                                       zf_redfish_status("Enabled", "OK"), "LogServices",
                                       zf_query_child(query, "LogServices")));
}

static json_t *manager_status(const json_t *manager)
{
    if (json_is_true(json_object_get(manager, "active")))
        return zf_redfish_status("Enabled", "OK");
    if (zf_row_is(manager, "state", "standby"))
        return zf_redfish_status("StandbySpare", "OK");
    if (zf_row_is(manager, "state", "waiting"))
        return zf_redfish_status("Starting", "OK");
    return zf_row_is(manager, "state", "") ? NULL
                                           : zf_redfish_status("UnavailableOffline", "Critical");
}

static json_t *fabric_manager(struct zf_query *query, const json_t *manager)
{
    const char *bridge = zf_row_text(manager, "component");
    bool local = zf_row_is(manager, "role", "local");

    return zf_query_resource(
        query, ZF_REDFISH_Manager, bridge,
        json_pack("{s:o, s:s, s:o*, s:{s:[o]}}", "Description",
                  json_sprintf("The %s manager, behind %s", zf_row_text(manager, "role"), bridge),
                  "ManagerType", local ? "EnclosureManager" : "FabricManager", "Status",
                  manager_status(manager), "Links", "ManagerForFabrics", zf_link_fabric(query)));
}

static json_t *list(struct zf_query *query, const json_t *managers)
{
    json_t *ids = json_pack("[s]", ZF_REDFISH_SERVICE_ID);

    for (size_t i = 0; i < json_array_size(managers); i++) {
        const char *bridge = zf_row_text(json_array_get(managers, i), "component");

        json_array_append_new(ids, json_sprintf(PREFIX "%s", zf_redfish_id(bridge).text));
    }
    return zf_query_collection(query, ZF_REDFISH_Manager, "Managers", ids);
}

json_t *zf_redfish_managers(struct zf_query *query)
{
    if (zf_query_take(query, ZF_REDFISH_SERVICE_ID))
        return service(query);

    const json_t *managers = zf_query_show(query, "managers");
    const char *id = zf_query_take_any(query);
    char name[ZF_REDFISH_NAME_MAX + 1];

    if (!id)
        return list(query, managers);
    if (strncmp(id, PREFIX, strlen(PREFIX)) != 0 || !zf_redfish_name(id + strlen(PREFIX), name))
        return NULL;

    const json_t *manager = zf_rows_find(managers, "component", name);
    return manager ? fabric_manager(query, manager) : NULL;
}
