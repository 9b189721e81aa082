/* The calls that read and write Control Space, in band or out of band. */
#include "control/api/handlers.h"

#include <inttypes.h>

#include "base/audit.h"
#include "base/clock.h"
#include "base/text.h"
#include "control/api/banks.h"
#include "control/api/enclosures.h"
#include "control/keys/manifest.h"
#include "control/manager/manager.h"
#include "control/node/managers.h"
#include "control/node/witness.h"
#include "control/space/map.h"
#include "control/space/space.h"

struct access {
    const struct zf_api *api;
    struct zf_call *call;
    uint32_t component;
    char name[ZF_NAME_MAX + 1]; /* the index may have changed by the time of the answer */
    uint64_t address;
    bool writing;
    bool any_order;
    size_t size;
    uint8_t bytes[ZF_API_CONTROL_MAX];
};

static void reply_read(struct zf_call *call, const uint8_t *bytes, size_t size)
{
    zf_call_reply(call, json_pack("{s:o}", "data", zf_json_bytes(bytes, size)));
}

/* A write may grant anything. What it wrote may be a key, so that is left out. */
static void audit_write(const struct access *access, const char *way)
{
    const struct zf_audit_entry *entry =
        ZF_AUDIT(CHANGE, "control-write", access->name, .actor = zf_call_caller(access->call)->name,
                 .folds = true);

    /* Thousands of different addresses would crowd other writes out of the log. */
    if (access->address - ZF_AT_IMAGE_WINDOW <= ZF_IMAGE_MAX - access->size)
        zf_audit(entry, "a piece of a firmware image, %s", way);
    else
        zf_audit(entry, "%zu bytes at 0x%" PRIx64 " of its Control Space, %s", access->size,
                 access->address, way);
}

static void access_out_of_band(struct access *access)
{
    struct zf_node *node = access->api->node;
    const struct zf_hosted *hosted = zf_api_hosted(access->api, access->call, access->component);
    if (!hosted)
        return;

    enum zf_reason reason =
        access->writing
            ? zf_space_write(hosted->space, access->address, access->bytes, access->size, zf_now())
            : zf_space_read(hosted->space, access->address, access->bytes, access->size);
    if (access->writing && reason == ZF_REASON_NO_ERROR) {
        audit_write(access, "out of band");
        zf_witness_owner(zf_node_fabric(node), access->component);
    }
    if (access->writing)
        zf_node_wake(node);
    if (reason != ZF_REASON_NO_ERROR)
        zf_call_fail(access->call, "%s refused to %s %zu bytes at 0x%" PRIx64 " with Reason %s: %s",
                     access->name, access->writing ? "write" : "read", access->size,
                     access->address, zf_reason_name(reason), zf_reason_meaning(reason));
    else if (access->writing)
        zf_api_reply_after_grace(access->api, access->call);
    else
        reply_read(access->call, access->bytes, access->size);
}

static void finish_in_band(void *context, const struct zf_access_result *result)
{
    const struct access *access = context;

    if (access->writing && (!result->error || result->done))
        audit_write(access, result->error ? "in part" : "in band");
    if (result->error)
        zf_call_fail(access->call, "cannot %s %s at 0x%" PRIx64 ": %s",
                     access->writing ? "write to" : "read from", access->name,
                     access->address + result->done, result->error);
    else if (access->writing)
        zf_call_reply(access->call, json_object());
    else
        reply_read(access->call, result->bytes, access->size);
}

static void fail_without_manager(const struct access *access)
{
    const struct zf_topology *topology = access->api->topology;

    if (topology->primary == ZF_NONE)
        zf_call_fail(access->call, "the file names no manager to send control packets; use "
                                   "--out-of-band to reach a component on this node");
    else
        zf_call_fail(access->call,
                     "the manager is on node '%s'; run the command there, or use --out-of-band to "
                     "reach a component on this node",
                     zf_api_manager_node(access->api->node));
}

static void access_in_band(struct access *access)
{
    struct zf_node *node = access->api->node;
    struct zf_steward steward = zf_node_steward(node, access->component);
    struct zf_manager *manager = steward.manager;
    struct zf_error error;

    if (zf_api_refuse_hidden(node, access->call, access->component) ||
        zf_api_refuse_direct(access->api->topology, access->call, access->component))
        return;
    if (!manager) {
        fail_without_manager(access);
        return;
    }

    struct zf_access *started =
        access->writing
            ? zf_manager_control_write(manager, steward.index, access->address, access->bytes,
                                       access->size, finish_in_band, access, &error)
            : zf_manager_control_read(manager, steward.index, access->address, access->size,
                                      finish_in_band, access, &error);
    if (started && access->any_order)
        zf_access_allow_any_order(started);
    if (started)
        zf_node_wake(node);
    else
        zf_call_fail(access->call, "%s%s", error.text,
                     zf_node_hosted(node, access->component) ? "; --out-of-band needs no link"
                                                             : "");
}

static bool parse_range(struct access *access, const json_t *request, struct zf_error *error)
{
    const char *address = zf_json_member(request, "address");

    if (!address)
        return zf_fail(error, "the request needs an \"address\", such as \"0x100\"");
    if (!zf_parse_number(address, &access->address, error))
        return false;
    if (access->writing)
        zf_json_read_bytes(json_object_get(request, "data"), access->bytes, sizeof(access->bytes),
                           &access->size);
    else
        access->size = json_integer_value(json_object_get(request, "size"));
    if (access->size < 1 || access->size > ZF_API_CONTROL_MAX)
        return zf_fail(error, "the request needs %s from 1 to %d bytes",
                       access->writing ? "hexadecimal \"data\" of" : "a \"size\"",
                       ZF_API_CONTROL_MAX);
    return true;
}

static void start_access(const struct zf_api *api, struct zf_call *call, const json_t *request,
                         bool writing)
{
    struct access *access = zf_call_state(call, sizeof(*access));
    uint32_t component = zf_api_component(api, call, request, "component");
    struct zf_error error;

    if (component == ZF_NONE)
        return;
    *access = (struct access){api, call, component, .writing = writing};
    access->any_order = json_is_true(json_object_get(request, "any_order"));
    snprintf(access->name, sizeof(access->name), "%s", api->topology->components[component].name);
    if (!parse_range(access, request, &error))
        zf_call_reject(call, "%s", error.text);
    else if (json_is_true(json_object_get(request, "out_of_band")))
        access_out_of_band(access);
    else
        access_in_band(access);
}

void zf_handle_control_read(void *context, struct zf_call *call, const json_t *request)
{
    start_access(context, call, request, false);
}

void zf_handle_control_write(void *context, struct zf_call *call, const json_t *request)
{
    start_access(context, call, request, true);
}
