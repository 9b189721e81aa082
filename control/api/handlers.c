#include "control/api/handlers.h"

#include "control/node/managers.h"

uint32_t zf_api_component(const struct zf_api *api, struct zf_call *call, const json_t *request,
                          const char *key)
{
    const char *name = zf_json_member(request, key);
    struct zf_error error;

    if (!name) {
        zf_call_reject(call, "the request needs a component's name under \"%s\"", key);
        return ZF_NONE;
    }

    uint32_t component = zf_topology_find_component(api->topology, name, &error);
    if (component == ZF_NONE)
        zf_call_reject(call, "%s", error.text);
    return component;
}

const struct zf_hosted *zf_api_hosted(const struct zf_api *api, struct zf_call *call,
                                      uint32_t component)
{
    const struct zf_component_spec *spec = &api->topology->components[component];
    const struct zf_hosted *hosted = zf_node_hosted(api->node, component);

    if (hosted)
        return hosted;
    if (spec->kind == ZF_KIND_EXTERNAL)
        zf_call_fail(call, "%s is external, so only packets can reach it", spec->name);
    else
        zf_call_fail(call, "%s is on node '%s'; run the command there", spec->name,
                     zf_api_node_of(api->topology, component));
    return NULL;
}

uint32_t zf_api_bridge(const struct zf_api *api, struct zf_call *call, const json_t *request)
{
    uint32_t component = zf_api_component(api, call, request, "bridge");
    if (component == ZF_NONE)
        return ZF_NONE;

    const struct zf_component_spec *spec = &api->topology->components[component];
    if (spec->kind != ZF_KIND_BRIDGE) {
        zf_call_reject(call, "%s is not a bridge: its kind is %s", spec->name,
                       zf_component_kind_name(spec->kind));
        return ZF_NONE;
    }
    return zf_api_hosted(api, call, component) ? component : ZF_NONE;
}

const char *zf_api_state_name(unsigned state)
{
    static const char *const names[] = {"C-Down", "C-CFG", "C-Up", "C-LP", "C-DLP"};

    return state < ZF_COUNT(names) ? names[state] : "reserved";
}

const char *zf_api_node_of(const struct zf_topology *topology, uint32_t component)
{
    return topology->nodes[topology->components[component].node].name;
}

const char *zf_api_node_name(const struct zf_api *api)
{
    return api->topology->nodes[zf_node_index(api->node)].name;
}

const char *zf_api_manager_node(const struct zf_node *node)
{
    return zf_api_node_of(zf_node_topology(node), zf_fabric_active_bridge(zf_node_fabric(node)));
}

bool zf_api_refuse_far_manager(const struct zf_api *api, struct zf_call *call)
{
    if (api->topology->primary == ZF_NONE || zf_node_manager(api->node))
        return false;
    if (api->topology->node_count > 1)
        zf_call_fail(call, "the manager is on node '%s'; run the command there",
                     zf_api_manager_node(api->node));
    else
        zf_call_fail(call, "no manager is active; see 'zfab show managers'");
    return true;
}

static void reply_empty(void *call)
{
    zf_call_reply(call, json_object());
}

void zf_api_reply_after_grace(const struct zf_api *api, struct zf_call *call)
{
    zf_node_after_grace(api->node, reply_empty, call);
}
