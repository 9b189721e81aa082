/* The calls by which a program lists what it can capture on, and gets a tap. */
#include "control/api/capture.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "control/api/guests.h"
#include "control/node/managers.h"
#include "control/topology/link_ends.h"

#define BUFFER_DEFAULT (64 * ZF_MIB)

/* What a request asks for. */
struct selection {
    struct zf_node *node;
    const struct zf_topology *topology;
    bool *chosen; /* by the engine's ID */
    uint32_t *ifaces;
    uint16_t *cids;
    json_t *rows;
    struct zf_tap_config config;
    size_t named_count; /* of `ifaces` */
    bool elsewhere;     /* it failed on something that exists, but not on this node */
};

struct held_tap {
    struct zf_node *node;
    struct zf_tap *tap;
    uint32_t *named; /* the IDs that it asked for by name; none if it takes everything */
    size_t named_count;
};

static struct selection begin_selection(struct zf_node *node)
{
    return (struct selection){
        .node = node,
        .topology = zf_node_topology(node),
        .chosen = zf_alloc(zf_engine_iface_count(zf_node_engine(node)) + 1, sizeof(bool)),
        .rows = json_array(),
        .config = {.directions = {true, true}, .buffer_size = BUFFER_DEFAULT},
    };
}

/* Returns what was selected, as the result of either call. */
static json_t *end_selection(struct selection *selection)
{
    const struct zf_topology *topology = selection->topology;
    const char *node = topology->nodes[zf_node_index(selection->node)].name;
    json_t *reasons = json_pack("[n]");

    for (unsigned reason = 1; reason < ZF_DROP_COUNT; reason++)
        json_array_append_new(reasons, json_string(zf_drop_name(reason)));
    free(selection->chosen);
    free(selection->ifaces);
    free(selection->cids);
    return json_pack("{s:s, s:s?, s:i, s:o, s:o}", "fabric", topology->fabric, "node",
                     *node ? node : NULL, "fabric_id", topology->fabric_id, "interfaces",
                     selection->rows, "drop_reasons", reasons);
}

/* Returns the new row, or NULL if the interface was chosen before. Takes `description`. */
static json_t *choose(struct selection *selection, uint32_t id, const char *name,
                      json_t *description)
{
    if (selection->chosen[id]) {
        json_decref(description);
        return NULL;
    }

    json_t *row = json_pack("{s:i, s:s, s:o}", "id", id, "name", name, "description", description);
    selection->chosen[id] = true;
    *ZF_APPEND(selection->ifaces, selection->config.iface_count) = id;
    json_array_append_new(selection->rows, row);
    return row;
}

/* Locally administered, and the same on every node and in every run of one file. */
static json_t *made_up_mac(const struct zf_link_end *end)
{
    uint8_t mac[ZF_MAC_SIZE] = {0x02, 'Z'};

    zf_store_be16(mac + 2, end->component);
    zf_store_be16(mac + 4, end->interface);
    return zf_json_bytes(mac, sizeof(mac));
}

static struct zf_link_end far_end(const struct zf_topology *topology, const struct zf_link_end *end)
{
    uint32_t link = zf_topology_link_at(topology, end->component, end->interface);

    if (link == ZF_NONE)
        return (struct zf_link_end){ZF_NONE, ZF_NONE};
    return *zf_link_far_end(&topology->links[link], *end);
}

static void choose_interface(struct selection *selection, uint32_t component, uint32_t interface)
{
    const struct zf_topology *topology = selection->topology;
    struct zf_link_end end = {component, interface}, peer = far_end(topology, &end);
    struct zf_end_text name = zf_topology_end_text(topology, &end);
    json_t *description =
        peer.component == ZF_NONE
            ? json_sprintf("%s (no link)", name.text)
            : json_sprintf("%s (to %s)", name.text, zf_topology_end_text(topology, &peer).text);
    json_t *row =
        choose(selection, zf_node_hosted(selection->node, component)->first_iface + interface,
               name.text, description);

    if (row) {
        json_object_set_new(row, "mac", made_up_mac(&end));
        json_object_set_new(row, "peer_mac", made_up_mac(&peer));
    }
}

static void choose_component(struct selection *selection, uint32_t component)
{
    for (uint32_t i = 0; i < selection->topology->components[component].interfaces; i++)
        choose_interface(selection, component, i);
}

static void choose_all_components(struct selection *selection)
{
    for (uint32_t i = 0; i < selection->topology->component_count; i++)
        if (zf_node_hosted(selection->node, i))
            choose_component(selection, i);
}

static void choose_port(struct selection *selection, uint32_t port)
{
    const char *name = selection->topology->ports[port].name;
    json_t *row = choose(selection, zf_port_iface(zf_node_port(selection->node, port)), name,
                         json_sprintf("port %s", name));

    if (row)
        json_object_set_new(row, "port", json_true());
}

static bool check_hosted(struct selection *selection, uint32_t component, struct zf_error *error)
{
    const struct zf_topology *topology = selection->topology;
    const struct zf_component_spec *spec = &topology->components[component];

    if (zf_node_hosted(selection->node, component))
        return true;
    selection->elsewhere = true;
    if (spec->kind == ZF_KIND_EXTERNAL)
        return zf_fail(error, "%s is external; capture its frames with --port %s", spec->name,
                       topology->ports[spec->port].name);
    return zf_fail(error, "%s is on node '%s'; run the command there", spec->name,
                   zf_api_node_of(topology, component));
}

/* "A.i", or "A" for all its interfaces. */
static bool select_interface(struct selection *selection, const char *name, struct zf_error *error)
{
    const struct zf_topology *topology = selection->topology;
    uint32_t component = zf_topology_find_component(topology, name, error), interface = ZF_NONE;

    if (component == ZF_NONE && zf_topology_find_port(topology, name, NULL) != ZF_NONE)
        return zf_fail(error, "%s is a port; capture its frames with --port %s", name, name);
    if (component == ZF_NONE &&
        (!strchr(name, '.') ||
         !zf_topology_find_interface(topology, name, &component, &interface, error)))
        return false;
    if (!check_hosted(selection, component, error))
        return false;
    if (interface == ZF_NONE)
        choose_component(selection, component);
    else
        choose_interface(selection, component, interface);
    return true;
}

static bool select_port(struct selection *selection, const char *name, struct zf_error *error)
{
    const struct zf_topology *topology = selection->topology;
    uint32_t port = zf_topology_find_port(topology, name, error);

    if (port == ZF_NONE)
        return false;
    selection->elsewhere = !zf_node_port(selection->node, port);
    if (selection->elsewhere)
        return zf_fail(error, "port %s is on node '%s'; run the command there", name,
                       topology->nodes[topology->ports[port].node].name);
    choose_port(selection, port);
    return true;
}

static bool select_names(struct selection *selection, const json_t *names,
                         bool (*select)(struct selection *, const char *, struct zf_error *),
                         struct zf_error *error)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));

        if (!name)
            return zf_fail(error, "interfaces and ports are named by strings");
        if (!select(selection, name, error))
            return false;
    }
    return true;
}

static bool is_below(const json_t *number, uint64_t limit)
{
    return json_is_integer(number) && (uint64_t)json_integer_value(number) < limit;
}

static bool select_packets(struct selection *selection, const json_t *request,
                           struct zf_error *error)
{
    const json_t *cids = json_object_get(request, "cids");
    const json_t *ocls = json_object_get(request, "opclasses");
    const char *direction = zf_json_member(request, "direction");
    struct zf_tap_config *config = &selection->config;

    for (size_t i = 0; i < json_array_size(cids); i++) {
        if (!is_below(json_array_get(cids, i), ZF_CID_COUNT))
            return zf_fail(error, "\"cids\" must be from 0 to %d", ZF_CID_COUNT - 1);
        *ZF_APPEND(selection->cids, config->cid_count) =
            json_integer_value(json_array_get(cids, i));
    }
    for (size_t i = 0; i < json_array_size(ocls); i++) {
        if (!is_below(json_array_get(ocls, i), ZF_OCL_COUNT))
            return zf_fail(error, "\"opclasses\" must be from 0 to %d", ZF_OCL_COUNT - 1);
        config->ocls |= 1U << json_integer_value(json_array_get(ocls, i));
    }
    if (!direction || strcmp(direction, "both") == 0)
        return true;
    config->directions[ZF_INBOUND] = strcmp(direction, "in") == 0;
    config->directions[ZF_OUTBOUND] = strcmp(direction, "out") == 0;
    return config->directions[ZF_INBOUND] || config->directions[ZF_OUTBOUND] ||
           zf_fail(error, "the direction must be 'in', 'out' or 'both', not '%s'", direction);
}

static bool select_request(struct selection *selection, const json_t *request,
                           struct zf_error *error)
{
    const json_t *buffer = json_object_get(request, "buffer");

    if (buffer && !is_below(buffer, ZF_API_CAPTURE_BUFFER_MAX + 1))
        return zf_fail(error, "\"buffer\" must be at most %llu", ZF_API_CAPTURE_BUFFER_MAX);
    if (buffer)
        selection->config.buffer_size = json_integer_value(buffer);
    if (!select_names(selection, json_object_get(request, "interfaces"), select_interface, error) ||
        !select_names(selection, json_object_get(request, "ports"), select_port, error))
        return false;
    selection->named_count = selection->config.iface_count;
    if (!selection->named_count)
        choose_all_components(selection);
    return select_packets(selection, request, error);
}

static struct zf_tap *open_tap(struct selection *selection, struct zf_error *error)
{
    selection->config.ifaces = selection->ifaces;
    selection->config.cids = selection->cids;
    return zf_tap_open(zf_node_engine(selection->node), &selection->config, error);
}

struct zf_tap *zf_api_tap_all(struct zf_node *node, json_t **description, struct zf_error *error)
{
    struct selection selection = begin_selection(node);

    choose_all_components(&selection);

    struct zf_tap *tap = open_tap(&selection, error);
    *description = end_selection(&selection);
    return tap;
}

void zf_handle_interfaces(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    const struct zf_api *api = context;
    struct selection selection = begin_selection(api->node);

    choose_all_components(&selection);
    for (uint32_t i = 0; i < api->topology->port_count; i++)
        if (zf_node_port(api->node, i))
            choose_port(&selection, i);
    zf_call_reply(call, end_selection(&selection));
}

static void release_tap(void *object)
{
    struct held_tap *held = object;

    zf_tap_close(zf_node_engine(held->node), held->tap);
    free(held->named);
    free(held);
}

/* The name of the component or port that has the ID, if it is about to go. Otherwise NULL. */
static const char *leaving_owner(const struct zf_node *node,
                                 const struct zf_topology_changes *changes, uint32_t id)
{
    struct zf_link_end end;

    if (zf_fabric_locate(zf_node_fabric(node), id, &end))
        return changes->components.successor[end.component] == ZF_NONE
                   ? changes->from->components[end.component].name
                   : NULL;
    for (uint32_t i = 0; i < changes->from->port_count; i++)
        if (changes->ports.successor[i] == ZF_NONE && zf_node_port(node, i) &&
            zf_port_iface(zf_node_port(node, i)) == id)
            return changes->from->ports[i].name;
    return NULL;
}

static bool loses_its_subject(const void *object, const void *changes, struct zf_error *cause)
{
    const struct held_tap *held = object;

    for (size_t i = 0; i < held->named_count; i++) {
        const char *name = leaving_owner(held->node, changes, held->named[i]);

        if (name) {
            zf_error_set(cause, "the capture ended because %s was removed by 'zfab apply'", name);
            return true;
        }
    }
    return false;
}

void zf_api_end_captures(const struct zf_api *api, const struct zf_topology_changes *changes)
{
    zf_server_revoke(api->server, release_tap, loses_its_subject, changes);
}

/* The reply as text, since this memory is freed unseen if the node stops first. */
struct pending_reply {
    struct zf_call *call;
    size_t length;
    char text[];
};

static void send_reply(void *state)
{
    const struct pending_reply *reply = state;

    zf_call_reply(reply->call, json_loadb(reply->text, reply->length, 0, NULL));
}

/* Once the client has its answer, no worker is still in a batch that it does not record. */
static void reply_after_grace(const struct zf_api *api, struct zf_call *call, const json_t *result)
{
    size_t length = json_dumpb(result, NULL, 0, JSON_COMPACT);
    struct pending_reply *reply = zf_call_state(call, sizeof(*reply) + length);

    reply->call = call;
    reply->length = json_dumpb(result, reply->text, length, JSON_COMPACT);
    zf_node_after_grace(api->node, send_reply, reply);
}

static void audit_capture(struct zf_call *call, size_t iface_count)
{
    char *detail = zf_format("it may see the traffic of %zu interface%s", iface_count,
                             iface_count == 1 ? "" : "s");

    zf_caller_audit(zf_call_caller(call), *ZF_AUDIT(GRANT, "capture", .folds = true), detail);
    free(detail);
}

void zf_handle_capture(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    struct selection selection = begin_selection(api->node);
    struct zf_error error;
    bool valid = zf_call_holds(call) ? zf_fail(&error, "a capture needs a connection of its own")
                                     : select_request(&selection, request, &error);
    struct held_tap held = {api->node, valid ? open_tap(&selection, &error) : NULL, NULL,
                            selection.named_count};

    if (held.tap)
        held.named = zf_copy(selection.ifaces, held.named_count * sizeof(uint32_t));

    json_t *result = end_selection(&selection);
    if (held.tap) {
        zf_call_hold(call, zf_copy(&held, sizeof(held)), release_tap);
        zf_call_pass_fd(call, held.tap->memory_fd);
        audit_capture(call, selection.config.iface_count);
        reply_after_grace(api, call, result);
    } else if (valid || selection.elsewhere) {
        zf_call_fail(call, "%s", error.text);
    } else {
        zf_call_reject(call, "%s", error.text);
    }
    json_decref(result);
}
