/* The calls by which a program finds a bridge and attaches to it. */
#include "control/api/handlers.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "control/api/enclosures.h"
#include "control/api/leases.h"
#include "control/node/managers.h"
#include "control/node/witness.h"
#include "control/space/space.h"
#include "dataplane/endpoint/bridge.h"

struct attachment {
    struct zf_bridge *bridge;
    struct zf_session *session;
    char bridge_name[ZF_NAME_MAX + 1];
    char region[ZF_NAME_MAX + 1]; /* empty unless the program has said that it uses just this one */
    const struct zf_node *node;
};

enum rank {
    OTHER,
    READER,
    WRITER,
};

/*
 * The file only says where to look first, which spares the client thousands of directories. Returns
 * whether it grants the region to any bridge in the list.
 */
static bool list_bridges(const struct zf_api *api, const struct zf_region_spec *region,
                         uint32_t only, json_t *names)
{
    const struct zf_topology *topology = api->topology;
    uint8_t *ranks = zf_alloc(topology->component_count, 1);
    bool granted = false;

    for (uint32_t i = 0; region && i < region->grant_count; i++) {
        const struct zf_grant_spec *grant = &region->grants[i];

        ranks[grant->component] = grant->writable ? WRITER : READER;
    }
    for (int rank = WRITER; rank >= OTHER; rank--) {
        for (uint32_t i = 0; i < topology->component_count; i++) {
            const struct zf_hosted *hosted = zf_node_hosted(api->node, i);

            if (ranks[i] != rank || !hosted || topology->components[i].kind != ZF_KIND_BRIDGE ||
                (only != ZF_NONE && only != i))
                continue;
            json_array_append_new(names, json_string(topology->components[i].name));
            granted |= rank != OTHER;
        }
    }
    free(ranks);
    return granted;
}

/* A bridge that is granted the region, one that may write it if there is any; or ZF_NONE. */
static uint32_t find_grantee(const struct zf_topology *topology,
                             const struct zf_region_spec *region)
{
    uint32_t best = ZF_NONE;

    for (uint32_t i = region->grant_count; i-- > 0;) {
        const struct zf_grant_spec *grant = &region->grants[i];

        if (topology->components[grant->component].kind == ZF_KIND_BRIDGE &&
            (best == ZF_NONE || grant->writable))
            best = grant->component;
    }
    return best;
}

static void explain_absence(const struct zf_api *api, const struct zf_region_spec *region,
                            uint32_t bridge, bool granted, struct zf_error *error)
{
    const struct zf_topology *topology = api->topology;
    uint32_t grantee = find_grantee(topology, region);

    if (granted && !zf_api_check_joined(api->node, bridge == ZF_NONE ? grantee : bridge,
                                        region->memory, error))
        return;
    if (granted && region->leased)
        zf_error_set(error, ZF_NOT_LEASED, region->name,
                     bridge == ZF_NONE ? "a bridge on this node"
                                       : topology->components[bridge].name);
    else if (granted)
        zf_error_set(error, ZF_NOT_SET_UP, region->name);
    else if (bridge != ZF_NONE)
        zf_error_set(error, "%s is not granted region '%s'; 'zfab show regions' says who is",
                     topology->components[bridge].name, region->name);
    else if (grantee != ZF_NONE)
        zf_error_set(error,
                     "no bridge on this node is granted region '%s', but %s on node '%s' is; run "
                     "the command there",
                     region->name, topology->components[grantee].name,
                     zf_api_node_of(topology, grantee));
    else
        zf_error_set(
            error, "no bridge on this node is granted region '%s'; 'zfab show regions' says who is",
            region->name);
}

void zf_handle_bridges(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const char *name = zf_json_member(request, "region");
    uint32_t only = ZF_NONE;
    struct zf_error if_absent;

    if (!name) {
        zf_call_reject(call, "the request needs a region's name under \"region\"");
        return;
    }
    if (json_object_get(request, "bridge")) {
        only = zf_api_bridge(api, call, request);
        if (only == ZF_NONE)
            return;
    }

    const struct zf_region_spec *region = zf_topology_any_region(api->topology, name, &if_absent);
    json_t *names = json_array();
    bool granted = list_bridges(api, region, only, names);
    if (region)
        explain_absence(api, region, only, granted, &if_absent);
    if (region && only != ZF_NONE && !granted)
        zf_audit(ZF_AUDIT(REFUSAL, "region", api->topology->components[only].name, .region = name),
                 "the bridge is not granted the region");
    zf_call_reply(call, json_pack("{s:o, s:b, s:o}", "bridges", names, "in_file", region != NULL,
                                  "if_absent", zf_json_text(if_absent.text)));
}

static void detach(void *object)
{
    struct attachment *attachment = object;

    zf_bridge_detach(attachment->bridge, attachment->session);
    /* What the bridge itself refused dropped no packet, so nothing else has it reviewed. */
    zf_witness_review(zf_node_fabric(attachment->node));
    free(attachment);
}

static bool is_granted(const struct zf_topology *topology, const struct zf_region_spec *region,
                       const char *bridge)
{
    return zf_region_grant(region, zf_topology_find_component(topology, bridge, NULL)) != NULL;
}

static bool loses_its_use(const void *object, const void *context, struct zf_error *cause)
{
    const struct attachment *attachment = object;
    const struct zf_topology_changes *changes = context;
    const char *bridge = attachment->bridge_name, *region = attachment->region;
    const struct zf_region_spec *before = zf_topology_any_region(changes->from, region, NULL);
    const struct zf_region_spec *after = zf_topology_any_region(changes->to, region, NULL);

    if (zf_topology_find_component(changes->to, bridge, NULL) == ZF_NONE)
        zf_error_set(cause, "the bridge %s was removed by 'zfab apply'", bridge);
    else if (!before || !is_granted(changes->from, before, bridge))
        return false; /* NOLINT(bugprone-branch-clone): the order of these cases matters. */
    else if (!after)
        zf_error_set(cause, "region '%s' was removed by 'zfab apply'", region);
    else if (ZF_WHOLE_SIZE(before) != ZF_WHOLE_SIZE(after))
        zf_error_set(cause, "region '%s' was resized by 'zfab apply'", region);
    else if (!is_granted(changes->to, after, bridge))
        zf_error_set(cause, "'zfab apply' took region '%s' from %s", region, bridge);
    else
        return false;
    return true;
}

void zf_api_end_attachments(const struct zf_api *api, const struct zf_topology_changes *changes)
{
    zf_server_revoke(api->server, detach, loses_its_use, changes);
}

static json_int_t queue_version(const json_t *request)
{
    return json_integer_value(json_object_get(request, "queue_version"));
}

static void open_session(const struct zf_api *api, struct zf_call *call,
                         const struct zf_hosted *hosted, const json_t *request, uint64_t data_size)
{
    struct zf_bridge *bridge = hosted->bridge;
    const char *region = zf_json_member(request, "region");
    struct zf_error error;
    struct attachment attachment = {bridge, zf_bridge_attach(bridge, data_size, &error),
                                    .node = api->node};

    snprintf(attachment.bridge_name, ZF_NAME_MAX + 1, "%s", zf_json_member(request, "bridge"));
    snprintf(attachment.region, ZF_NAME_MAX + 1, "%s", region ? region : "");
    if (!attachment.session) {
        zf_call_fail(call, "%s", error.text);
        return;
    }
    if (json_is_true(json_object_get(request, "bell")) &&
        !zf_session_add_bell(attachment.session, &error)) {
        zf_bridge_detach(bridge, attachment.session);
        zf_call_fail(call, "%s", error.text);
        return;
    }
    if (queue_version(request) == 1)
        zf_session_use_queue_v1(attachment.session);
    zf_space_demand(hosted->space, zf_now());
    zf_node_wake(api->node);
    zf_call_hold(call, zf_copy(&attachment, sizeof(attachment)), detach);
    zf_call_pass_fd(call, attachment.session->memory_fd);
    zf_call_pass_fd(call, attachment.session->event_fd);
    if (attachment.session->bell_fd >= 0)
        zf_call_pass_fd(call, attachment.session->bell_fd);
    zf_call_reply(call, json_object());
}

void zf_handle_attach(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    json_int_t data_size = json_integer_value(json_object_get(request, "data_size"));
    uint32_t bridge = zf_api_bridge(api, call, request);

    if (bridge == ZF_NONE)
        return;
    if (queue_version(request) < 1 || queue_version(request) > ZF_HOST_QUEUE_VERSION)
        zf_call_fail(
            call,
            "this node's queues are of versions 1 to %d; restart it with the newer zfab, or "
            "use the zfab or libzfab that came with it",
            ZF_HOST_QUEUE_VERSION);
    else if (data_size < 1 || (uint64_t)data_size > ZF_SESSION_DATA_MAX)
        zf_call_reject(call, "\"data_size\" must be from 1 to %llu", ZF_SESSION_DATA_MAX);
    else if (zf_call_holds(call))
        zf_call_reject(call, "a connection can attach only once");
    else
        open_session(api, call, zf_node_hosted(api->node, bridge), request, data_size);
}
