/* Where in the tree each part of the fabric is. */
#include <stdlib.h>
#include <string.h>

#include "control/http/redfish/tree.h"

enum zf_redfish_home zf_redfish_home(const json_t *component)
{
    if (zf_row_is(component, "kind", "switch"))
        return ZF_HOME_SWITCHES;
    return zf_row_is(component, "kind", "bridge") ? ZF_HOME_SYSTEMS : ZF_HOME_CHASSIS;
}

const json_t *zf_redfish_component(struct zf_query *query, const char *name)
{
    return zf_rows_find(zf_query_show(query, "components"), "name", name);
}

bool zf_redfish_is_here(struct zf_query *query, const json_t *component)
{
    return !zf_row_is(component, "kind", "external") &&
           zf_row_is(component, "node", zf_row_text(zf_query_status(query), "node"));
}

json_t *zf_redfish_component_status(const json_t *component)
{
    static const struct {
        const char *c_state, *state, *health;
    } states[] = {
        {"C-Up", "Enabled", "OK"},
        {"C-CFG", "Starting", "OK"},
        {"C-LP", "StandbySpare", "OK"},
        {"C-DLP", "StandbyOffline", "OK"},
        {"C-Down", "UnavailableOffline", "Critical"},
    };

    if (json_is_true(json_object_get(component, "quarantined")) &&
        !zf_row_is(component, "state", "C-Down"))
        return zf_redfish_status("Quiesced", "Warning");
    for (size_t i = 0; i < ZF_COUNT(states); i++)
        if (zf_row_is(component, "state", states[i].c_state))
            return zf_redfish_status(states[i].state, states[i].health);
    return NULL;
}

static struct zf_redfish_id fabric_id(struct zf_query *query)
{
    return zf_redfish_id(zf_row_text(zf_query_status(query), "fabric"));
}

json_t *zf_link_fabric(struct zf_query *query)
{
    return zf_redfish_link(ZF_REDFISH_ROOT "/Fabrics/%s", fabric_id(query).text);
}

json_t *zf_link_in_fabric(struct zf_query *query, const char *collection, const char *name)
{
    return zf_redfish_link(ZF_REDFISH_ROOT "/Fabrics/%s/%s/%s", fabric_id(query).text, collection,
                           zf_redfish_id(name).text);
}

json_t *zf_link_chassis(const char *name, const char *below)
{
    return zf_redfish_link(ZF_REDFISH_ROOT "/Chassis/%s%s", zf_redfish_id(name).text, below);
}

json_t *zf_link_chunk(const json_t *region)
{
    return zf_redfish_link(ZF_REDFISH_ROOT "/Chassis/%s/MemoryDomains/0/MemoryChunks/%s",
                           zf_redfish_id(zf_row_text(region, "memory")).text,
                           zf_redfish_id(zf_row_text(region, "name")).text);
}

json_t *zf_link_device(struct zf_query *query, const json_t *component)
{
    const char *name = zf_row_text(component, "name");
    enum zf_redfish_home home = zf_redfish_home(component);

    if (home == ZF_HOME_SWITCHES)
        return zf_link_in_fabric(query, "Switches", name);
    return zf_redfish_link(ZF_REDFISH_ROOT "/%s/%s/FabricAdapters/0",
                           home == ZF_HOME_SYSTEMS ? "Systems" : "Chassis",
                           zf_redfish_id(name).text);
}

json_t *zf_link_port(struct zf_query *query, const json_t *component, uint32_t interface)
{
    json_t *device = zf_link_device(query, component);
    json_t *port = zf_redfish_link("%s/Ports/%u", zf_row_text(device, "@odata.id"), interface);

    json_decref(device);
    return port;
}

json_t *zf_link_endpoints(struct zf_query *query, const json_t *names)
{
    const json_t *components = zf_query_show(query, "components");
    json_t *wanted = json_object(), *links = json_array();

    for (size_t i = 0; i < json_array_size(names); i++)
        json_object_set_new(wanted, json_string_value(json_array_get(names, i)), json_true());
    for (size_t i = 0; i < json_array_size(components); i++) {
        const char *name = zf_row_text(json_array_get(components, i), "name");

        if (json_object_get(wanted, name))
            json_array_append_new(links, zf_link_in_fabric(query, "Endpoints", name));
    }
    json_decref(wanted);
    return links;
}

bool zf_redfish_link_leaves(const json_t *link, unsigned side, const char *component,
                            uint32_t *interface, struct zf_redfish_end *far)
{
    const json_t *ends = json_object_get(link, "ends");
    const char *here = json_string_value(json_array_get(ends, side));
    size_t length = strlen(component);

    if (strncmp(here, component, length) != 0 || strrchr(here, '.') != here + length)
        return false;

    const char *there = json_string_value(json_array_get(ends, !side));
    const char *dot = strrchr(there, '.');
    *interface = strtoul(here + length + 1, NULL, 10);
    snprintf(far->component, sizeof(far->component), "%.*s", (int)(dot - there), there);
    far->interface = strtoul(dot + 1, NULL, 10);
    return true;
}
