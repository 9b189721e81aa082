/*
 * "io-paths": one query of a bridge's for path records, or for a page of IO ports. What the manager
 * answers, or that none does, is a result and not a failure of the call.
 */
#include <string.h>

#include "base/clock.h"
#include "base/io_names.h"
#include "control/api/handlers.h"
#include "control/node/managers.h"
#include "control/node/path_queries.h"

#define POLL_INTERVAL ZF_MILLISECOND

struct paths_call {
    struct zf_api *api;
    struct zf_call *call;
    uint64_t bridge; /* its serial number, since a new file may be applied meanwhile */
    struct zf_path_errand errand;
};

static const char *outcome_name(const struct zf_path_errand *errand)
{
    static const char *const names[] = {
        [ZF_PATH_OK] = "found",
        [ZF_PATH_UNKNOWN_PORT] = "unknown-port",
        [ZF_PATH_NO_PATH] = "no-path",
        [ZF_PATH_REFUSED] = "refused",
    };

    if (!errand->answered)
        return "no-manager";
    return errand->answer.status < ZF_COUNT(names) ? names[errand->answer.status] : "unsupported";
}

static json_t *describe(const struct zf_topology *topology, const struct zf_path_record *record)
{
    uint32_t unit = zf_topology_find_serial(topology, record->unit_serial);
    return json_pack("{s:s, s:s?, s:o, s:i, s:i, s:i, s:b, s:i, s:i, s:i}", "port",
                     zf_port_guid_text_at(record->guid).text, "unit",
                     unit == ZF_NONE ? NULL : topology->components[unit].name, "serial",
                     zf_json_address(record->unit_serial), "cid", record->dcid, "sid", record->dsid,
                     "akey", record->akey, "up", record->up, "unit_interface", record->unit_iface,
                     "host_interface", record->host_iface, "links", record->links);
}

static void answer(const struct paths_call *asked)
{
    const struct zf_path_message *found = &asked->errand.answer;
    json_t *records = json_array();

    for (uint32_t i = 0; i < found->count; i++)
        json_array_append_new(records, describe(asked->api->topology, &found->records[i]));
    zf_call_reply(asked->call,
                  json_pack("{s:s, s:o, s:I, s:i, s:i}", "outcome", outcome_name(&asked->errand),
                            "records", records, "cursor", (json_int_t)found->cursor, "shared_links",
                            found->shared_links, "shared_switches", found->shared_switches));
}

static void pursue(void *state)
{
    struct paths_call *asked = state;
    struct zf_node *node = asked->api->node;
    uint32_t bridge = zf_topology_find_serial(asked->api->topology, asked->bridge);

    if (bridge == ZF_NONE || !zf_node_hosted(node, bridge)) {
        zf_call_fail(asked->call, "the bridge has been removed");
        return;
    }

    bool over = zf_fabric_pursue_paths(zf_node_fabric(node), bridge, &asked->errand, zf_now());
    zf_node_wake(node);
    if (over)
        answer(asked);
    else
        zf_call_resume_after(asked->call, POLL_INTERVAL, pursue);
}

static bool read_query(const json_t *request, struct zf_path_message *query, struct zf_error *error)
{
    const char *port = zf_json_member(request, "port");
    json_int_t cursor = json_integer_value(json_object_get(request, "cursor"));
    struct zf_port_guid guid = {0};

    if (cursor < 0 || cursor > UINT32_MAX || (!port && json_object_get(request, "port")))
        return zf_fail(error, "the request needs a GUID under \"port\", or under \"cursor\" what "
                              "the last reply had there");
    if (port && !zf_parse_port_guid(port, &guid, error))
        return false;
    query->type = port ? ZF_PATH_GET_PATHS : ZF_PATH_GET_PORTS;
    query->cursor = cursor;
    memcpy(query->guid, guid.bytes, sizeof(query->guid));
    return true;
}

void zf_handle_io_paths(void *context, struct zf_call *call, const json_t *request)
{
    struct paths_call asked = {context, call};
    uint32_t bridge = zf_api_bridge(asked.api, call, request);
    struct zf_error error;

    if (bridge == ZF_NONE)
        return;
    if (!read_query(request, &asked.errand.query, &error)) {
        zf_call_reject(call, "%s", error.text);
        return;
    }
    if (asked.api->topology->primary == ZF_NONE) {
        zf_call_fail(call, "paths to IO units come from zfab's own manager, and the file has none; "
                           "add 'manager: primary' to a bridge");
        return;
    }
    asked.bridge = asked.api->topology->components[bridge].serial;
    pursue(memcpy(zf_call_state(call, sizeof(asked)), &asked, sizeof(asked)));
}
