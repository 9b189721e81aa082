/*
 * The grants that are in force. A Connection gives all its initiators the same access, so a region
 * has one for those who may write and one for those who may not.
 */
#include <string.h>

#include "control/http/redfish/tree.h"

static const struct access {
    const char *suffix;
    const char *key; /* of the grantees, in a row of `show regions` */
    bool writable;
} accesses[] = {
    {"-rw", "read_write", true},
    {"-ro", "read_only", false},
};

struct connection_name {
    char text[ZF_REDFISH_NAME_MAX + 1];
};

static struct connection_name name_of(const json_t *region, const struct access *access)
{
    struct connection_name name;

    snprintf(name.text, sizeof(name.text), "%s%s", zf_row_text(region, "name"), access->suffix);
    return name;
}

static const json_t *grantees(const json_t *region, const struct access *access)
{
    return json_object_get(region, access->key);
}

/* An interleaved region has a row for each memory, all with the same grants. */
static bool is_first_way(const json_t *region)
{
    return json_integer_value(json_object_get(region, "way")) == 0;
}

static json_t *list(struct zf_query *query, const json_t *regions)
{
    json_t *ids = json_array();

    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);

        for (size_t a = 0; is_first_way(region) && a < ZF_COUNT(accesses); a++)
            if (json_array_size(grantees(region, &accesses[a])))
                zf_ids_add(ids, name_of(region, &accesses[a]).text);
    }
    return zf_query_collection(query, ZF_REDFISH_Connection, "Grants", ids);
}

static const char *access_state(struct zf_query *query, const json_t *region)
{
    const json_t *memory = zf_redfish_component(query, zf_row_text(region, "memory"));

    if (zf_row_is(memory, "state", "C-LP") || zf_row_is(memory, "state", "C-DLP"))
        return "Standby";
    if (zf_row_is(memory, "state", "C-Down") || zf_row_is(memory, "state", "C-CFG") ||
        json_is_true(json_object_get(memory, "quarantined")))
        return "Unavailable";
    if (!zf_row_is(region, "address", ""))
        return "Optimized";
    /* Only the manager's node knows whether a region is mapped. */
    return json_is_object(json_object_get(zf_query_status(query), "manager")) ? "Unavailable"
                                                                              : NULL;
}

static json_t *connection(struct zf_query *query, const json_t *regions, const json_t *first,
                          const struct access *access)
{
    json_t *chunks = json_array(), *targets = json_array();

    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);

        if (!zf_row_is(region, "name", zf_row_text(first, "name")))
            continue;
        json_array_append_new(chunks, json_pack("{s:[s, s*], s:s?, s:o}", "AccessCapabilities",
                                                "Read", access->writable ? "Write" : NULL,
                                                "AccessState", access_state(query, region),
                                                "MemoryChunk", zf_link_chunk(region)));
        json_array_append_new(targets,
                              zf_link_in_fabric(query, "Endpoints", zf_row_text(region, "memory")));
    }
    return zf_query_resource(query, ZF_REDFISH_Connection, name_of(first, access).text,
                             json_pack("{s:s, s:o, s:{s:o, s:o}}", "ConnectionType", "Memory",
                                       "MemoryChunkInfo", chunks, "Links", "InitiatorEndpoints",
                                       zf_link_endpoints(query, grantees(first, access)),
                                       "TargetEndpoints", targets));
}

json_t *zf_redfish_connections(struct zf_query *query)
{
    const json_t *regions = zf_query_show(query, "regions");
    const char *id = zf_query_take_any(query);
    char name[ZF_REDFISH_NAME_MAX + 1];

    if (!id)
        return list(query, regions);
    if (!zf_redfish_name(id, name))
        return NULL;

    char *suffix = strrchr(name, '-');
    for (size_t a = 0; suffix && a < ZF_COUNT(accesses); a++) {
        if (strcmp(suffix, accesses[a].suffix) != 0)
            continue;
        *suffix = '\0';

        const json_t *region = zf_rows_find(regions, "name", name);
        return json_array_size(grantees(region, &accesses[a]))
                   ? connection(query, regions, region, &accesses[a])
                   : NULL;
    }
    return NULL;
}

json_t *zf_redfish_connections_of(struct zf_query *query, const json_t *component)
{
    const json_t *regions = zf_query_show(query, "regions");
    const char *name = zf_row_text(component, "name");
    json_t *links = json_array();

    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *region = json_array_get(regions, i);

        for (size_t a = 0; a < ZF_COUNT(accesses); a++) {
            const json_t *users = grantees(region, &accesses[a]);

            if (zf_row_is(region, "memory", name)
                    ? json_array_size(users) > 0
                    : is_first_way(region) && zf_names_include(users, name))
                json_array_append_new(links, zf_link_in_fabric(query, "Connections",
                                                               name_of(region, &accesses[a]).text));
        }
    }
    return links;
}
