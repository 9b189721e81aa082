/* `show events` as a LogService. */
#include <string.h>

#include "control/http/redfish/tree.h"

#define ENTRIES ZF_REDFISH_SERVICE "/LogServices/Events/Entries"

struct entry_id {
    char text[48];
};

/* The digits of its time, so that it stays the same while older entries make way. */
static struct entry_id id_of(const json_t *events, size_t index)
{
    const char *time = zf_row_text(json_array_get(events, index), "time");
    struct entry_id id = {""};
    size_t length = 0, twins = 0;

    for (const char *at = time; *at && length < sizeof(id.text) / 2; at++)
        if (*at >= '0' && *at <= '9')
            id.text[length++] = *at;
    while (twins < index && zf_row_is(json_array_get(events, index - twins - 1), "time", time))
        twins++;
    if (twins)
        snprintf(id.text + length, sizeof(id.text) - length, "-%zu", twins);
    return id;
}

static const char *severity(const json_t *event)
{
    static const char *const critical[] = {
        "component-lost", "component-failed", "unresponsive", "admission-refused", "forged-packet",
    };
    static const char *const warnings[] = {
        "link-down",
        "link-damped",
        "unexpected-peer",
        "crc-error",
        "relay-failure",
        "malformed-packet",
        "unsupported-request",
        "bad-address",
        "invalid-image",
        "access-key-violation",
        "rkey-violation",
        "control-access-violation",
        "time-holdover",
        "time-failover",
        "takeover",
        "take-back",
        "merge-refused",
        "quarantined",
        "region-erased",
    };

    for (size_t i = 0; i < ZF_COUNT(critical); i++)
        if (zf_row_is(event, "event", critical[i]))
            return "Critical";
    for (size_t i = 0; i < ZF_COUNT(warnings); i++)
        if (zf_row_is(event, "event", warnings[i]))
            return "Warning";
    return "OK";
}

static json_t *message(const json_t *event)
{
    const json_t *interface = json_object_get(event, "interface");
    json_int_t count = json_integer_value(json_object_get(event, "count"));
    const char *detail = zf_row_text(event, "detail");
    char place[24] = "", repeats[40] = "";

    if (json_is_integer(interface))
        snprintf(place, sizeof(place), ".%lld", json_integer_value(interface));
    if (count > 1)
        snprintf(repeats, sizeof(repeats), " (%lld times)", count);
    return json_sprintf("%s%s: %s%s", zf_row_text(event, "component"), place,
                        *detail ? detail : zf_row_text(event, "event"), repeats);
}

/* Only to what is still there. */
static json_t *origin(struct zf_query *query, const json_t *event)
{
    const char *name = zf_row_text(event, "component");
    const json_t *component = zf_redfish_component(query, name);
    const json_t *interface = json_object_get(event, "interface");

    if (!component)
        return NULL;
    if (json_is_integer(interface) && !zf_row_is(component, "kind", "external"))
        return zf_link_port(query, component, json_integer_value(interface));
    return zf_link_in_fabric(query, "Endpoints", name);
}

static json_t *entry(struct zf_query *query, const json_t *events, size_t index)
{
    const json_t *event = json_array_get(events, index);
    struct entry_id id = id_of(events, index);

    return json_pack("{s:o, s:o, s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:s, s:{s:o*}}", "@odata.id",
                     json_sprintf(ENTRIES "/%s", id.text), "@odata.type",
                     zf_redfish_type(ZF_REDFISH_LogEntry), "Id", id.text, "Name",
                     zf_row_text(event, "event"), "EntryType", "Oem", "OemRecordFormat", "zfab",
                     "Created", zf_row_text(event, "time"), "Severity", severity(event), "Message",
                     message(event), "Originator", zf_row_text(event, "source"), "Links",
                     "OriginOfCondition", origin(query, event));
}

/* The schema has this collection hold its members whole. */
static json_t *entries(struct zf_query *query)
{
    const json_t *events = zf_query_show(query, "events");
    const char *id = zf_query_take_any(query);

    if (id) {
        for (size_t i = 0; i < json_array_size(events); i++)
            if (strcmp(id_of(events, i).text, id) == 0)
                return entry(query, events, i);
        return NULL;
    }

    struct zf_redfish_page page = zf_query_page(query, json_array_size(events));
    json_t *members = json_array();
    for (size_t i = page.first; i < page.end; i++)
        json_array_append_new(members, entry(query, events, i));
    return zf_query_paged(query, ZF_REDFISH_LogEntry, "Events", page, members);
}

json_t *zf_redfish_logs(struct zf_query *query)
{
    if (zf_query_ends(query))
        return zf_query_collection(query, ZF_REDFISH_LogService, "Logs",
                                   json_pack("[s]", "Events"));
    if (!zf_query_take(query, "Events"))
        return NULL;
    if (zf_query_take(query, "Entries"))
        return entries(query);
    return zf_query_resource(
        query, ZF_REDFISH_LogService, "Events",
        json_pack("{s:s, s:s, s:b, s:b, s:o, s:o}", "LogEntryType", "OEM", "OverWritePolicy",
                  "WrapsWhenFull", "Persistency", false, "ServiceEnabled", true, "Status",
                  zf_redfish_status("Enabled", "OK"), "Entries", zf_query_child(query, "Entries")));
}
