#include "control/api/enclosures.h"

#include <uuid/uuid.h>

#include "control/api/handlers.h"
#include "control/space/space.h"

static const char *const state_names[] = {
    [ZF_LOCAL_STARTING] = "starting", [ZF_LOCAL_ALONE] = "alone",
    [ZF_LOCAL_YIELDING] = "yielding", [ZF_LOCAL_WAITING] = "waiting",
    [ZF_LOCAL_JOINED] = "joined",     [ZF_LOCAL_RECLAIMING] = "reclaiming",
};

bool zf_api_is_unlisted(const struct zf_node *node, uint32_t component)
{
    const struct zf_topology *topology = zf_node_topology(node);

    return component < topology->component_count && topology->components[component].hidden &&
           !zf_node_hosted(node, component);
}

const char *zf_api_merge_refusal(const struct zf_node *node, uint32_t component)
{
    uint32_t bridge = zf_node_topology(node)->components[component].enclosed_by;
    const struct zf_local *local = zf_fabric_local(zf_node_fabric(node), bridge);

    if (local && zf_local_status(local).refusal)
        return zf_local_status(local).refusal;
    if (bridge == ZF_NONE || !zf_node_manager(node))
        return NULL;
    return zf_manager_merge_status(zf_node_manager(node), bridge).refusal;
}

static bool is_apart(const struct zf_node *node, uint32_t component)
{
    const struct zf_local *local = zf_fabric_local(
        zf_node_fabric(node), zf_node_topology(node)->components[component].enclosed_by);

    return local && zf_local_status(local).state != ZF_LOCAL_JOINED &&
           zf_local_status(local).state != ZF_LOCAL_WAITING;
}

bool zf_api_check_joined(const struct zf_node *node, uint32_t one, uint32_t other,
                         struct zf_error *error)
{
    const struct zf_component_spec *specs = zf_node_topology(node)->components;
    uint32_t inside = is_apart(node, one) ? one : other;

    return specs[one].enclosed_by == specs[other].enclosed_by || !is_apart(node, inside) ||
           zf_fail(error,
                   "%s cannot reach %s until the enclosure of %s has joined the fabric; see 'zfab "
                   "show managers'",
                   specs[one].name, specs[other].name, specs[specs[inside].enclosed_by].name);
}

bool zf_api_refuse_hidden(const struct zf_node *node, struct zf_call *call, uint32_t component)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_component_spec *spec = &topology->components[component];

    if (!zf_api_is_unlisted(node, component))
        return false;
    zf_call_fail(call, "%s is hidden in the enclosure of %s; run the command on node '%s'",
                 spec->name, topology->components[spec->enclosed_by].name,
                 zf_api_node_of(topology, component));
    return true;
}

const char *zf_api_steward_name(const struct zf_node *node, uint32_t component)
{
    const struct zf_topology *topology = zf_node_topology(node);
    struct zf_steward steward = zf_node_steward(node, component);
    uint32_t bridge = steward.bridge;

    if (bridge == ZF_NONE && topology->components[component].managed &&
        (steward.manager ? zf_manager_component(steward.manager, component).found
                         : zf_node_hosted(node, component) != NULL))
        bridge = zf_fabric_active_bridge(zf_node_fabric(node));
    return bridge == ZF_NONE ? NULL : topology->components[bridge].name;
}

uint32_t zf_api_origin(const struct zf_node *node)
{
    const struct zf_fabric *fabric = zf_node_fabric(node);
    const struct zf_topology *topology = zf_node_topology(node);
    uint32_t origin = ZF_NONE;

    if (zf_node_manager(node))
        return zf_fabric_active_bridge(fabric);
    for (uint32_t i = 0; topology->enclosure_count && i < topology->component_count; i++) {
        const struct zf_local *local = zf_fabric_local(fabric, i);

        if (local && (origin != ZF_NONE || zf_local_status(local).state != ZF_LOCAL_ALONE))
            return ZF_NONE;
        origin = local ? i : origin;
    }
    return origin;
}

struct zf_steward zf_api_reader_of(const struct zf_node *node, uint32_t origin, uint32_t component)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_component_spec *spec =
        component < topology->component_count ? &topology->components[component] : NULL;

    if (zf_node_manager(node) && !(spec && spec->hidden))
        return (struct zf_steward){zf_node_manager(node), component, ZF_NONE};

    /* Until an enclosure has joined, its CIDs are not the fabric's. */
    const struct zf_local *local =
        spec ? zf_fabric_local(zf_node_fabric(node), spec->enclosed_by) : NULL;
    if (local && (spec->enclosed_by == origin || zf_local_status(local).state == ZF_LOCAL_JOINED))
        return zf_node_steward(node, component);
    return (struct zf_steward){NULL, component, ZF_NONE};
}

void zf_manager_row_extend(json_t *row, const uint8_t mgr_uuid[16], const char *refusal)
{
    char text[UUID_STR_LEN];

    uuid_unparse_lower(mgr_uuid, text);
    json_object_set_new(row, "mgr_uuid", json_string(text));
    json_object_set_new(row, "refusal", zf_json_text(refusal));
}

/* Of one on another node, only the fabric manager knows anything. */
static const char *state_of(const struct zf_view *view, uint32_t bridge)
{
    const struct zf_local *local = zf_fabric_local(zf_node_fabric(view->node), bridge);

    if (local && zf_space_state(zf_node_hosted(view->node, bridge)->space) == ZF_CSTATE_DOWN)
        return NULL;
    if (local)
        return state_names[zf_local_status(local).state];
    if (!view->manager)
        return NULL;

    struct zf_merge_status status = zf_manager_merge_status(view->manager, bridge);
    if (status.refusal)
        return state_names[ZF_LOCAL_ALONE];
    return status.merged ? state_names[ZF_LOCAL_JOINED] : NULL;
}

json_t *zf_local_manager_row(const struct zf_view *view, uint32_t number)
{
    const struct zf_component_spec *spec = view->topology->components;

    while (spec->manager != ZF_ROLE_LOCAL || number-- > 0)
        spec++;

    uint32_t bridge = spec - view->topology->components;
    const char *node = view->topology->nodes[spec->node].name;
    const char *state = state_of(view, bridge);
    json_t *row = json_pack("{s:s, s:s, s:b, s:s?, s:s?, s:n}", "component", spec->name, "role",
                            "local", "active", state != NULL, "state", state, "node",
                            *node ? node : NULL, "takeovers");

    zf_manager_row_extend(row, spec->enclosure.mgr_uuid, zf_api_merge_refusal(view->node, bridge));
    return row;
}
