/* The call that fails, restores or resets a component, or changes its power state. */
#include "control/api/handlers.h"

#include <string.h>

#include "base/clock.h"
#include "control/api/banks.h"
#include "control/api/enclosures.h"
#include "control/layout/layout.h"
#include "control/manager/manager.h"
#include "control/space/space.h"

static void finish_reset(void *call, const struct zf_access_result *result)
{
    if (result->error)
        zf_call_fail(call, "cannot reset it: %s", result->error);
    else
        zf_call_reply(call, json_object());
}

static void reset_in_band(const struct zf_api *api, struct zf_call *call, uint32_t component)
{
    const unsigned at = ZF_FIELD_BYTE(ZF_CORE_CControl);
    uint8_t core[ZF_CORE_BYTES] = {0};
    struct zf_error error;

    zf_field_set(core, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);
    if (zf_manager_control_write(zf_node_manager(api->node), component, at, core + at,
                                 ZF_FIELD_SPAN(ZF_CORE_CControl), finish_reset, call, &error))
        zf_node_wake(api->node);
    else
        zf_call_fail(call, "%s", error.text);
}

static void reset(const struct zf_api *api, struct zf_call *call, uint32_t component)
{
    const char *name = api->topology->components[component].name;

    if (zf_node_manager(api->node) && !zf_node_hosted(api->node, component) &&
        !api->topology->components[component].direct) {
        reset_in_band(api, call, component);
        return;
    }

    const struct zf_hosted *hosted = zf_api_hosted(api, call, component);
    if (!hosted)
        return;
    if (zf_space_state(hosted->space) == ZF_CSTATE_DOWN) {
        zf_call_fail(call, "%s has no power; 'zfab component restore' brings it back in reset",
                     name);
        return;
    }
    zf_space_reset(hosted->space, zf_now());
    zf_api_reply_after_grace(api, call);
}

static void switch_power(const struct zf_api *api, struct zf_call *call, uint32_t component,
                         bool on)
{
    const struct zf_hosted *hosted = zf_api_hosted(api, call, component);

    if (!hosted)
        return;
    zf_space_set_power(hosted->space, on, zf_now());
    zf_api_reply_after_grace(api, call);
}

static void finish_change(void *call, const char *error)
{
    if (error)
        zf_call_fail(call, "cannot change its state: %s", error);
    else
        zf_call_reply(call, json_object());
}

static void change_state(const struct zf_api *api, struct zf_call *call, uint32_t component,
                         const json_t *state)
{
    const struct zf_hosted *hosted = zf_node_hosted(api->node, component);
    struct zf_steward steward = zf_node_steward(api->node, component);
    struct zf_manager *manager = steward.manager;
    struct zf_error error;

    if (zf_api_refuse_direct(api->topology, call, component))
        return;
    if (!json_is_integer(state))
        zf_call_reject(call, "the request needs the number of a C-State under \"state\"");
    else if (!manager && api->topology->primary == ZF_NONE)
        zf_call_fail(call, "the file names no manager to send control packets; write "
                           "Core.CControl with 'zfab control write --out-of-band'");
    else if (!manager)
        zf_call_fail(call, "the manager is on node '%s'; run the command there",
                     zf_api_manager_node(api->node));
    else if (hosted && zf_space_state(hosted->space) == ZF_CSTATE_DOWN)
        zf_call_fail(call, "%s has no power, so it hears no packet; use 'zfab component restore'",
                     api->topology->components[component].name);
    else if (zf_manager_set_power(manager, steward.index, json_integer_value(state), finish_change,
                                  call, zf_now(), &error))
        zf_node_wake(api->node);
    else
        zf_call_fail(call, "%s", error.text);
}

void zf_handle_component(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const char *action = zf_json_member(request, "action");
    uint32_t component = zf_api_component(api, call, request, "component");

    if (component == ZF_NONE || zf_api_refuse_hidden(api->node, call, component))
        return;
    if (action && strcmp(action, "reset") == 0)
        reset(api, call, component);
    else if (action && strcmp(action, "power") == 0)
        change_state(api, call, component, json_object_get(request, "state"));
    else if (action && (strcmp(action, "fail") == 0 || strcmp(action, "restore") == 0))
        switch_power(api, call, component, strcmp(action, "restore") == 0);
    else
        zf_call_reject(call, "the request needs an \"action\": fail, restore, reset or power");
}
