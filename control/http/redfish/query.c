#include "control/http/redfish/query.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *zf_query_take_any(struct zf_query *query)
{
    return zf_query_ends(query) ? NULL : query->segments[query->taken++];
}

bool zf_query_take(struct zf_query *query, const char *segment)
{
    if (zf_query_ends(query) || strcmp(query->segments[query->taken], segment) != 0)
        return false;
    query->taken++;
    return true;
}

bool zf_query_take_number(struct zf_query *query, uint32_t limit, uint32_t *number)
{
    char canonical[16];

    if (zf_query_ends(query))
        return false;
    *number = strtoul(query->segments[query->taken], NULL, 10);
    snprintf(canonical, sizeof(canonical), "%" PRIu32, *number);
    return *number < limit && zf_query_take(query, canonical);
}

const json_t *zf_query_take_row(struct zf_query *query, const json_t *rows, const char *key)
{
    const char *id = zf_query_take_any(query);
    char name[ZF_REDFISH_NAME_MAX + 1];

    return id && zf_redfish_name(id, name) ? zf_rows_find(rows, key, name) : NULL;
}

void zf_query_fail(struct zf_query *query, const struct zf_error *error)
{
    if (!query->failed)
        query->failure = *error;
    query->failed = true;
}

static const json_t *checked(struct zf_query *query, const json_t *result,
                             const struct zf_error *error)
{
    if (!result)
        zf_query_fail(query, error);
    return result;
}

const json_t *zf_query_show(struct zf_query *query, const char *topic)
{
    struct zf_error error;

    return query->failed ? NULL
                         : checked(query, zf_http_show(query->source, topic, NULL, &error), &error);
}

const json_t *zf_query_status(struct zf_query *query)
{
    struct zf_error error;

    return query->failed ? NULL : checked(query, zf_http_status(query->source, &error), &error);
}

const json_t *zf_query_settings(struct zf_query *query, const char *component)
{
    struct zf_error error;
    const json_t *file =
        query->failed ? NULL : checked(query, zf_http_topology(query->source, &error), &error);

    return json_object_get(json_object_get(file, "components"), component);
}

const char *zf_row_text(const json_t *row, const char *key)
{
    const char *text = json_string_value(json_object_get(row, key));

    return text ? text : "";
}

bool zf_row_is(const json_t *row, const char *key, const char *text)
{
    return strcmp(zf_row_text(row, key), text) == 0;
}

const json_t *zf_rows_find(const json_t *rows, const char *key, const char *text)
{
    for (size_t i = 0; *text && i < json_array_size(rows); i++)
        if (zf_row_is(json_array_get(rows, i), key, text))
            return json_array_get(rows, i);
    return NULL;
}

bool zf_names_include(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

json_t *zf_query_resource(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                          json_t *properties)
{
    json_t *resource =
        json_pack("{s:s, s:o, s:s, s:s}", "@odata.id", query->uri, "@odata.type",
                  zf_redfish_type(type), "Id", strrchr(query->uri, '/') + 1, "Name", name);

    json_object_update_new(resource, properties);
    return resource;
}

struct zf_redfish_page zf_query_page(const struct zf_query *query, size_t count)
{
    size_t first = ZF_MIN(query->skip, count);
    size_t size = ZF_MIN(query->top, (uint64_t)ZF_REDFISH_PAGE);

    return (struct zf_redfish_page){first, ZF_MIN(first + size, count), count};
}

static json_t *next_link(const struct zf_query *query, struct zf_redfish_page page)
{
    uint64_t wanted = query->top - (page.end - page.first);

    if (page.end == page.count || !wanted)
        return NULL;
    if (query->top == UINT64_MAX)
        return json_sprintf("%s?$skip=%zu", query->uri, page.end);
    return json_sprintf("%s?$skip=%zu&$top=%" PRIu64, query->uri, page.end, wanted);
}

json_t *zf_query_paged(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                       struct zf_redfish_page page, json_t *members)
{
    return json_pack("{s:s, s:o, s:s, s:I, s:o, s:o*}", "@odata.id", query->uri, "@odata.type",
                     zf_redfish_collection_type(type), "Name", name, "Members@odata.count",
                     (json_int_t)page.count, "Members", members, "Members@odata.nextLink",
                     next_link(query, page));
}

json_t *zf_query_collection(const struct zf_query *query, enum zf_redfish_type type,
                            const char *name, json_t *ids)
{
    struct zf_redfish_page page = zf_query_page(query, json_array_size(ids));
    json_t *members = json_array();

    for (size_t i = page.first; i < page.end; i++)
        json_array_append_new(members,
                              zf_query_child(query, json_string_value(json_array_get(ids, i))));
    json_decref(ids);
    return zf_query_paged(query, type, name, page, members);
}

json_t *zf_query_numbered(const struct zf_query *query, enum zf_redfish_type type, const char *name,
                          uint32_t count)
{
    struct zf_redfish_page page = zf_query_page(query, count);
    json_t *members = json_array();

    for (size_t i = page.first; i < page.end; i++)
        json_array_append_new(members, zf_redfish_link("%s/%zu", query->uri, i));
    return zf_query_paged(query, type, name, page, members);
}

void zf_ids_add(json_t *ids, const char *name)
{
    json_array_append_new(ids, json_string(zf_redfish_id(name).text));
}

json_t *zf_redfish_link(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *uri = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_pack("{s:o}", "@odata.id", uri);
}

json_t *zf_query_child(const struct zf_query *query, const char *segment)
{
    return zf_redfish_link("%s/%s", query->uri, segment);
}

json_t *zf_redfish_status(const char *state, const char *health)
{
    return state ? json_pack("{s:s, s:s*}", "State", state, "Health", health) : NULL;
}

json_t *zf_ids_of(const json_t *rows)
{
    json_t *ids = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++)
        zf_ids_add(ids, zf_row_text(json_array_get(rows, i), "name"));
    return ids;
}

json_t *zf_query_descend(struct zf_query *query, const struct zf_subtree *subtrees)
{
    for (; subtrees->segment; subtrees++)
        if (zf_query_take(query, subtrees->segment))
            return subtrees->serve(query);
    return NULL;
}

void zf_query_link_subtrees(const struct zf_query *query, const struct zf_subtree *subtrees,
                            json_t *properties)
{
    for (; subtrees->segment; subtrees++)
        json_object_set_new(properties, subtrees->segment,
                            zf_query_child(query, subtrees->segment));
}
