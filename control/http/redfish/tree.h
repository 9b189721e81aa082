/* The subtrees of the service. A `component` is a row of `show components`. */
#pragma once

#include "control/http/redfish/query.h"

#define ZF_REDFISH_SERVICE_ID "zfab"
#define ZF_REDFISH_SERVICE ZF_REDFISH_ROOT "/Managers/" ZF_REDFISH_SERVICE_ID

json_t *zf_redfish_root(struct zf_query *query);
json_t *zf_redfish_fabrics(struct zf_query *query);
json_t *zf_redfish_zones(struct zf_query *query);
json_t *zf_redfish_connections(struct zf_query *query);
json_t *zf_redfish_switches(struct zf_query *query);
json_t *zf_redfish_systems(struct zf_query *query);
json_t *zf_redfish_chassis(struct zf_query *query);
json_t *zf_redfish_managers(struct zf_query *query);
json_t *zf_redfish_logs(struct zf_query *query);
json_t *zf_redfish_ports(struct zf_query *query, const json_t *component);
json_t *zf_redfish_memory(struct zf_query *query, const json_t *component);
json_t *zf_redfish_domains(struct zf_query *query, const json_t *component);

/* Whether it has MemoryDomains: it is a memory, or regions lie in it. */
bool zf_redfish_has_domain(struct zf_query *query, const json_t *component);

/* Arrays of links to the Zones and Connections that the component has a part in. */
json_t *zf_redfish_zones_of(struct zf_query *query, const json_t *component);
json_t *zf_redfish_connections_of(struct zf_query *query, const json_t *component);

/* Where things are (places.c) */

enum zf_redfish_home {
    ZF_HOME_SWITCHES,
    ZF_HOME_SYSTEMS,
    ZF_HOME_CHASSIS,
};

enum zf_redfish_home zf_redfish_home(const json_t *component);

/* NULL if this node does not list it. */
const json_t *zf_redfish_component(struct zf_query *query, const char *name);

/* Whether this node emulates it. */
bool zf_redfish_is_here(struct zf_query *query, const json_t *component);

/* Its Status, or NULL if this node does not know. */
json_t *zf_redfish_component_status(const json_t *component);

/* Links. `below` is "" or a path that starts with a slash. */
json_t *zf_link_fabric(struct zf_query *query);
json_t *zf_link_in_fabric(struct zf_query *query, const char *collection, const char *name);
json_t *zf_link_chassis(const char *name, const char *below);
json_t *zf_link_chunk(const json_t *region);

/* To its Switch or FabricAdapter, and to a Port of that. */
json_t *zf_link_device(struct zf_query *query, const json_t *component);
json_t *zf_link_port(struct zf_query *query, const json_t *component, uint32_t interface);

/* An array of links to the Endpoints of those names that this node lists. */
json_t *zf_link_endpoints(struct zf_query *query, const json_t *names);

/* One end of a row of `show links`. */
struct zf_redfish_end {
    char component[ZF_REDFISH_NAME_MAX + 1];
    uint32_t interface;
};

/* False unless that side, 0 or 1, is at the component. Then it gives both ends. */
bool zf_redfish_link_leaves(const json_t *link, unsigned side, const char *component,
                            uint32_t *interface, struct zf_redfish_end *far);
