/* Fetches the log for `zfab show events`, and follows it. */
#include "control/cli/events.h"

#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/cli/output.h"

#define POLL_INTERVAL (50 * ZF_MILLISECOND)
#define PLACE_CELLS 12

bool zf_fetch_events(struct zf_client *client, const char *component, json_int_t *after,
                     json_t *rows, struct zf_error *note, struct zf_error *error)
{
    for (bool more = true; more;) {
        json_t *page = zf_client_call(
            client, "events",
            component ? json_pack("{s:s, s:I}", "component", component, "after", *after)
                      : json_pack("{s:I}", "after", *after),
            error);
        if (!page)
            return false;

        json_array_extend(rows, json_object_get(page, "rows"));
        if (zf_json_member(page, "note"))
            zf_error_set(note, "%s", zf_json_member(page, "note"));
        *after = json_integer_value(json_object_get(page, "after"));
        more = json_is_true(json_object_get(page, "more"));
        json_decref(page);
    }
    return true;
}

static void print_line(const json_t *row, bool as_json)
{
    const json_t *iface = json_object_get(row, "interface");
    const char *component = zf_json_member(row, "component");

    if (as_json) {
        json_dumpf(row, stdout, 0);
        putchar('\n');
        return;
    }

    char *place = json_is_integer(iface)
                      ? zf_format("%s.%" JSON_INTEGER_FORMAT, component, json_integer_value(iface))
                      : zf_strdup(component);
    printf("%s  %-*s %-24s %s\n", zf_json_member(row, "time"), zf_padded_width(place, PLACE_CELLS),
           place, zf_json_member(row, "event"), zf_json_member(row, "detail"));
    free(place);
}

bool zf_follow_events(struct zf_client *client, const char *component, bool as_json,
                      struct zf_error *error)
{
    json_t *rows = json_array();
    struct zf_error note = {""};
    json_int_t after = 0;

    for (bool first = true; zf_fetch_events(client, component, &after, rows, &note, error);
         first = false) {
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_line(json_array_get(rows, i), as_json);
        json_array_clear(rows);
        if (!zf_output_flush(error))
            break;
        if (first && note.text[0])
            zf_say("zfab: %s", note.text);
        zf_sleep(POLL_INTERVAL);
    }
    json_decref(rows);
    return false;
}
