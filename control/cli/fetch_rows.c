#include "control/cli/fetch_rows.h"

#include <string.h>

#include "control/cli/events.h"

/* Takes `arguments`. */
static bool fetch_pages(struct zf_client *client, json_t *arguments, json_t *rows,
                        struct zf_error *note, struct zf_error *error)
{
    for (;;) {
        json_t *page = zf_client_call(client, "show", json_copy(arguments), error);
        json_int_t next = json_integer_value(json_object_get(page, "next"));
        bool answered = page != NULL;

        json_array_extend(rows, json_object_get(page, "rows"));
        if (zf_json_member(page, "note"))
            zf_error_set(note, "%s", zf_json_member(page, "note"));
        json_decref(page);
        if (!next) {
            json_decref(arguments);
            return answered;
        }
        json_object_set_new(arguments, "from", json_integer(next));
    }
}

static json_t *rows_if(bool fetched, json_t *rows)
{
    if (fetched)
        return rows;
    json_decref(rows);
    return NULL;
}

json_t *zf_fetch_rows(struct zf_client *client, const char *topic, const char *component,
                      struct zf_error *note, struct zf_error *error)
{
    json_t *rows = json_array();
    struct zf_error unwanted;

    note = note ? note : &unwanted;
    if (strcmp(topic, "events") == 0)
        return rows_if(zf_fetch_events(client, component, &(json_int_t){0}, rows, note, error),
                       rows);

    json_t *arguments = json_pack("{s:s, s:s*}", "topic", topic, "component", component);
    return rows_if(fetch_pages(client, arguments, rows, note, error), rows);
}

json_t *zf_poll_rows(struct zf_client *client, const char *topic, struct zf_error *error)
{
    json_t *rows = json_array();
    json_t *arguments = json_pack("{s:s, s:b}", "topic", topic, "brief", true);
    struct zf_error unwanted;

    return rows_if(fetch_pages(client, arguments, rows, &unwanted, error), rows);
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
