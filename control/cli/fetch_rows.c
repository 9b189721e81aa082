#include "control/cli/fetch_rows.h"

#include <string.h>

#include "control/cli/events.h"

static bool fetch_pages(struct zf_client *client, const char *topic, const char *component,
                        json_t *rows, struct zf_error *note, struct zf_error *error)
{
    json_int_t from = 0;

    if (strcmp(topic, "events") == 0)
        return zf_fetch_events(client, component, &from, rows, note, error);
    do {
        json_t *arguments = component
                                ? json_pack("{s:s, s:s}", "topic", topic, "component", component)
                                : json_pack("{s:s, s:I}", "topic", topic, "from", from);
        json_t *page = zf_client_call(client, "show", arguments, error);
        if (!page)
            return false;

        json_array_extend(rows, json_object_get(page, "rows"));
        if (zf_json_member(page, "note"))
            zf_error_set(note, "%s", zf_json_member(page, "note"));
        from = json_integer_value(json_object_get(page, "next"));
        json_decref(page);
    } while (from);
    return true;
}

json_t *zf_fetch_rows(struct zf_client *client, const char *topic, const char *component,
                      struct zf_error *note, struct zf_error *error)
{
    json_t *rows = json_array();
    struct zf_error unwanted;

    if (fetch_pages(client, topic, component, rows, note ? note : &unwanted, error))
        return rows;
    json_decref(rows);
    return NULL;
}

json_t *zf_rows_by(const json_t *rows, const char *key)
{
    json_t *index = json_object();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (zf_json_member(row, key))
            json_object_set(index, zf_json_member(row, key), row);
    }
    return index;
}

json_t *zf_links_by_end(const json_t *links)
{
    json_t *index = json_object();

    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *row = json_array_get(links, i);
        const json_t *ends = json_object_get(row, "ends");

        for (size_t side = 0; side < json_array_size(ends); side++)
            json_object_set(index, json_string_value(json_array_get(ends, side)), row);
    }
    return index;
}

bool zf_row_says(const json_t *row, const char *key, const char *text)
{
    const char *said = zf_json_member(row, key);

    return said && strcmp(said, text) == 0;
}
