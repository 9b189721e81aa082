/* "io-bridges": the bridges on this node through which the caller may look for IO units. */
#include "control/api/guests.h"
#include "control/api/handlers.h"

void zf_handle_io_bridges(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const struct zf_caller *caller = zf_call_caller(call);
    uint32_t only = ZF_NONE;
    bool has_units = false;

    if (json_object_get(request, "bridge")) {
        only = zf_api_bridge(api, call, request);
        if (only == ZF_NONE)
            return;
    }

    json_t *names = json_array();
    for (uint32_t i = 0; i < api->topology->component_count; i++) {
        const struct zf_component_spec *spec = &api->topology->components[i];

        has_units |= spec->kind == ZF_KIND_IO;
        if (spec->kind == ZF_KIND_BRIDGE && (only == ZF_NONE || only == i) &&
            zf_node_hosted(api->node, i) &&
            (caller->is_owner || zf_caller_has_bridge(caller, spec->name)))
            json_array_append_new(names, json_string(spec->name));
    }
    if (json_array_size(names) || !has_units)
        zf_call_reply(call, json_pack("{s:O, s:b}", "bridges", names, "has_units", has_units));
    else
        zf_call_fail(call,
                     "this node has no bridge to ask through; run the command on one that has");
    json_decref(names);
}
