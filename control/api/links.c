/* Links as a node knows them, and the call that changes one. */
#include "control/api/links.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/api/handlers.h"
#include "control/node/far_links.h"
#include "control/node/managers.h"
#include "control/space/space.h"

#define FAR_END_PATIENCE (2 * ZF_SECOND)

struct change {
    const struct zf_api *api;
    struct zf_call *call;
    uint64_t deadline;
};

bool zf_api_explores(const struct zf_node *node, uint32_t component)
{
    const struct zf_component_spec *spec = &zf_node_topology(node)->components[component];

    if (spec->manager != ZF_ROLE_NONE && spec->manager != ZF_ROLE_LOCAL)
        return component == zf_fabric_active_bridge(zf_node_fabric(node));
    return spec->kind == ZF_KIND_SWITCH || (spec->kind == ZF_KIND_EXTERNAL && spec->managed);
}

bool *zf_api_found_links(const struct zf_node *node)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_manager *manager = zf_node_manager(node);
    size_t count = 0;
    struct zf_found_link *found = manager ? zf_manager_links(manager, &count) : NULL;
    bool *up = zf_alloc(topology->link_count + 1, sizeof(*up));

    for (size_t i = 0; i < 2 * count; i++) {
        uint32_t component = found[i / 2].ends[i % 2].component;
        uint32_t interface = found[i / 2].ends[i % 2].interface;

        if (component >= topology->component_count ||
            interface >= topology->components[component].interfaces)
            continue;

        uint32_t link = zf_topology_link_at(topology, component, interface);
        if (link != ZF_NONE)
            up[link] = true;
    }
    free(found);
    return up;
}

static void explain_path(const struct zf_node *node, uint32_t port, uint32_t peer_port,
                         struct zf_error *why)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_ports *ports = zf_node_ports(node);

    zf_error_set(why, "node %s has not brought up its end",
                 topology->nodes[topology->ports[peer_port].node].name);
    for (uint32_t i = 0; i < zf_ports_peer_count(ports); i++) {
        struct zf_peer_status peer = zf_ports_peer(ports, i);

        if (peer.port == port && peer.peer_port == peer_port && peer.problem.text[0] &&
            (!peer.up || peer.files_differ))
            *why = peer.problem;
    }
}

uint32_t zf_api_end_without_power(const struct zf_node *node, uint32_t link)
{
    const struct zf_link_end *ends = zf_node_topology(node)->links[link].ends;

    for (unsigned side = 0; side < 2; side++) {
        const struct zf_hosted *hosted = zf_node_hosted(node, ends[side].component);

        if (hosted && zf_space_state(hosted->space) == ZF_CSTATE_DOWN)
            return ends[side].component;
        if (hosted && zf_peer_is_off(zf_space_peer(hosted->space, ends[side].interface)))
            return ends[!side].component;
    }
    return ZF_NONE;
}

void zf_api_explain_link(const struct zf_node *node, uint32_t link, struct zf_error *why)
{
    const struct zf_topology *topology = zf_node_topology(node);
    const struct zf_link_spec *spec = &topology->links[link];
    unsigned near = !zf_node_hosted(node, spec->ends[0].component);
    uint32_t off = zf_api_end_without_power(node, link);

    if (zf_node_link_settings(node, link)->disabled)
        zf_error_set(why, "it was taken down by 'zfab link down'");
    else if (off != ZF_NONE)
        zf_error_set(why, "%s has no power", topology->components[off].name);
    else if (spec->kind == ZF_LINK_TO_EXTERNAL)
        zf_error_set(why, "port %s has no carrier", topology->ports[spec->ends[near].port].name);
    else
        explain_path(node, spec->ends[near].port, spec->ends[!near].port, why);
}

static void fail_elsewhere(const struct zf_topology *topology, struct zf_call *call,
                           const char *name, const struct zf_link_spec *link)
{
    const char *first = zf_api_node_of(topology, link->ends[0].component);

    if (link->kind == ZF_LINK_BETWEEN_NODES)
        zf_call_fail(call, "the link at %s joins nodes '%s' and '%s'; run the command on either",
                     name, first, zf_api_node_of(topology, link->ends[1].component));
    else
        zf_call_fail(call, "the link at %s is on node '%s'; run the command there", name, first);
}

/* The link with an end here that the request names. Otherwise it answers, and returns ZF_NONE. */
static uint32_t requested_link(const struct zf_api *api, struct zf_call *call,
                               const json_t *request)
{
    const char *name = zf_json_member(request, "interface");
    uint32_t component, interface;
    struct zf_error error;

    if (!zf_topology_find_interface(api->topology, name ? name : "", &component, &interface,
                                    &error)) {
        zf_call_reject(call, "%s", error.text);
        return ZF_NONE;
    }

    uint32_t link = zf_topology_link_at(api->topology, component, interface);
    if (link == ZF_NONE)
        zf_call_reject(call, "%s has no link; 'zfab show links' lists them", name);
    else if (!zf_node_link_settings(api->node, link))
        fail_elsewhere(api->topology, call, name, &api->topology->links[link]);
    else
        return link;
    return ZF_NONE;
}

static bool apply_request(const json_t *request, struct zf_link_settings *settings,
                          struct zf_error *error)
{
    const json_t *disabled = json_object_get(request, "disabled");
    json_t *changes = json_object_get(request, "set");

    if (json_is_boolean(disabled))
        settings->disabled = json_is_true(disabled);
    if (json_is_true(json_object_get(request, "clear")))
        settings->impairments = (struct zf_impairment_spec){.seed = settings->impairments.seed};
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        const char *text = json_string_value(json_object_iter_value(at));

        if (!zf_impairment_read(&settings->impairments, json_object_iter_key(at), text ? text : "",
                                error)) {
            zf_error_prefix(error, "%.80s", json_object_iter_key(at));
            return false;
        }
    }
    return true;
}

/* A link's settings cross whole, so a next command at an end that had not heard would undo these.
 */
static void await_far_end(void *state)
{
    const struct change *change = state;

    if (zf_far_links_are_acknowledged(zf_node_ports(change->api->node)) ||
        zf_now() >= change->deadline)
        zf_api_reply_after_grace(change->api, change->call);
    else
        zf_call_resume_after(change->call, ZF_MILLISECOND, await_far_end);
}

void zf_handle_link(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    uint32_t link = requested_link(api, call, request);
    struct zf_error error;

    if (link == ZF_NONE)
        return;

    struct zf_link_settings settings = *zf_node_link_settings(api->node, link);
    if (!apply_request(request, &settings, &error)) {
        zf_call_reject(call, "%s", error.text);
        return;
    }
    zf_node_change_link(api->node, link, settings);

    struct change *change = zf_call_state(call, sizeof(*change));
    *change = (struct change){api, call, zf_now() + FAR_END_PATIENCE};
    await_far_end(change);
}
