/* A Zone for each partition. Without partitions all may talk, which is Redfish's default zone. */
#include "control/http/redfish/tree.h"

#define DEFAULT_ZONE "default"

static json_t *zone(struct zf_query *query, const char *name, const char *type, const json_t *names)
{
    return zf_query_resource(query, ZF_REDFISH_Zone, name,
                             json_pack("{s:s, s:b, s:o, s:{s:o}}", "ZoneType", type,
                                       "DefaultRoutingEnabled", true, "Status",
                                       zf_redfish_status("Enabled", "OK"), "Links", "Endpoints",
                                       zf_link_endpoints(query, names)));
}

static json_t *default_zone(struct zf_query *query)
{
    const json_t *components = zf_query_show(query, "components");
    json_t *names = json_array();

    for (size_t i = 0; i < json_array_size(components); i++)
        json_array_append_new(names,
                              json_string(zf_row_text(json_array_get(components, i), "name")));

    json_t *resource = zone(query, DEFAULT_ZONE, "Default", names);
    json_decref(names);
    return resource;
}

json_t *zf_redfish_zones(struct zf_query *query)
{
    const json_t *partitions = zf_query_show(query, "partitions");
    bool divided = json_array_size(partitions) > 0;

    if (zf_query_ends(query))
        return zf_query_collection(query, ZF_REDFISH_Zone, "Partitions",
                                   divided ? zf_ids_of(partitions)
                                           : json_pack("[s]", DEFAULT_ZONE));
    if (!divided)
        return zf_query_take(query, DEFAULT_ZONE) ? default_zone(query) : NULL;

    const json_t *partition = zf_query_take_row(query, partitions, "name");
    return partition ? zone(query, zf_row_text(partition, "name"), "ZoneOfEndpoints",
                            json_object_get(partition, "members"))
                     : NULL;
}

json_t *zf_redfish_zones_of(struct zf_query *query, const json_t *component)
{
    const json_t *partitions = zf_query_show(query, "partitions");
    json_t *links = json_array();

    if (!json_array_size(partitions))
        json_array_append_new(links, zf_link_in_fabric(query, "Zones", DEFAULT_ZONE));
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *partition = json_array_get(partitions, i);

        if (zf_names_include(json_object_get(partition, "members"), zf_row_text(component, "name")))
            json_array_append_new(
                links, zf_link_in_fabric(query, "Zones", zf_row_text(partition, "name")));
    }
    return links;
}
