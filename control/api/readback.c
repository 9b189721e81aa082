/* The calls behind `zfab verify`. The node only reads; the client keeps the copy and judges it. */
#include "control/api/handlers.h"

#include <stdlib.h>

#include "base/zeros.h"
#include "control/api/enclosures.h"
#include "control/manager/manager.h"
#include "control/node/managers.h"
#include "control/space/space.h"

struct gathering {
    struct zf_call *call;
    size_t count;
    size_t unfinished;
    struct piece {
        struct gathering *gathering;
        uint8_t *bytes;
        size_t size;
        char error[160]; /* empty if it was read */
    } pieces[];          /* then their bytes */
};

static json_t *roster_entry(const char *name, bool has_cid, unsigned cid, const char *absent)
{
    return json_pack("[o, o, o]", zf_json_text(name), has_cid ? json_integer(cid) : json_null(),
                     zf_json_text(absent));
}

static json_t *status_entry(const struct zf_manager *manager, uint32_t component)
{
    struct zf_component_status status = zf_manager_component(manager, component);
    const char *why = status.error ? status.error : "the manager has not found it yet";

    return roster_entry(status.name, status.has_cid, zf_gcid(status.sid, status.cid),
                        status.found ? NULL : why);
}

/* One that is another manager's has a fourth item, true. */
static json_t *entry_for(const struct zf_api *api, uint32_t origin, uint32_t component)
{
    struct zf_steward steward = zf_api_reader_of(api->node, origin, component);

    if (steward.manager)
        return status_entry(steward.manager, steward.index);

    const struct zf_component_spec *specs = api->topology->components;
    json_t *why =
        specs[origin].manager == ZF_ROLE_LOCAL
            ? json_sprintf("what is outside the enclosure of %s was not read", specs[origin].name)
            : json_sprintf("what is hidden in the enclosure of %s was not read",
                           specs[specs[component].enclosed_by].name);
    return json_pack("[s, n, o, b]", specs[component].name, why, true);
}

static json_t *roster_of_manager(const struct zf_api *api, uint32_t origin)
{
    const struct zf_manager *manager = zf_api_reader_of(api->node, origin, origin).manager;
    uint32_t count = zf_node_manager(api->node) ? zf_manager_component_count(manager)
                                                : api->topology->component_count;
    struct zf_manager_counts counts = zf_manager_counts(manager);
    json_t *components = json_array();

    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(components, entry_for(api, origin, i));
    /* A read of verify's that is dropped raises an event, which must not pass for a change. */
    return json_pack("{s:o, s:s, s:b, s:I}", "components", components, "manager",
                     api->topology->components[origin].name, "settled", zf_manager_settled(manager),
                     "writes", (json_int_t)(counts.writes - counts.acknowledgements));
}

static json_t *roster_of_node(const struct zf_api *api)
{
    json_t *components = json_array();

    for (uint32_t i = 0; i < api->topology->component_count; i++) {
        struct zf_error why;

        zf_error_set(&why, "it is on node '%s'", zf_api_node_of(api->topology, i));
        json_array_append_new(components,
                              roster_entry(api->topology->components[i].name, false, 0,
                                           zf_node_hosted(api->node, i) ? NULL : why.text));
    }
    return json_pack("{s:o, s:n, s:b, s:i}", "components", components, "manager", "settled", true,
                     "writes", 0);
}

void zf_handle_roster(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    const struct zf_api *api = context;
    uint32_t origin = zf_api_origin(api->node);

    if (origin != ZF_NONE)
        zf_call_reply(call, roster_of_manager(api, origin));
    else if (!zf_api_refuse_far_manager(api, call))
        zf_call_reply(call, roster_of_node(api));
}

/* Most of a table is zeros, so those at the end of a piece are left out. */
static json_t *piece_json(const struct piece *piece)
{
    if (piece->error[0])
        return json_pack("{s:o}", "error", zf_json_text(piece->error));
    return zf_json_bytes(piece->bytes, zf_without_trailing_zeros(piece->bytes, piece->size));
}

static void count_down(struct gathering *gathering)
{
    if (--gathering->unfinished)
        return;

    json_t *data = json_array();
    for (size_t i = 0; i < gathering->count; i++)
        json_array_append_new(data, piece_json(&gathering->pieces[i]));
    zf_call_reply(gathering->call, json_pack("{s:o}", "data", data));
}

static void fail_piece(struct piece *piece, const char *cause)
{
    snprintf(piece->error, sizeof(piece->error), "%.*s", (int)sizeof(piece->error) - 1, cause);
}

static void finish_piece(void *context, const struct zf_access_result *result)
{
    struct piece *piece = context;

    if (result->error)
        fail_piece(piece, result->error);
    else
        memcpy(piece->bytes, result->bytes, piece->size);
    count_down(piece->gathering);
}

static void read_out_of_band(const struct zf_api *api, struct piece *piece, uint32_t component,
                             uint64_t address)
{
    const struct zf_hosted *hosted =
        component < api->topology->component_count ? zf_node_hosted(api->node, component) : NULL;
    enum zf_reason reason =
        hosted ? zf_space_read(hosted->space, address, piece->bytes, piece->size) : 0;

    if (!hosted)
        fail_piece(piece, "it is not on this node");
    else if (reason != ZF_REASON_NO_ERROR)
        snprintf(piece->error, sizeof(piece->error), "a read out of band was refused with %s",
                 zf_reason_name(reason));
}

static uint64_t number_at(const json_t *read, size_t index)
{
    const json_t *number = json_array_get(read, index);

    return json_is_integer(number) ? (uint64_t)json_integer_value(number) : UINT64_MAX;
}

static void start_piece(const struct zf_api *api, uint32_t origin, struct piece *piece,
                        const json_t *read)
{
    struct zf_steward reader = zf_api_reader_of(api->node, origin, number_at(read, 0));
    struct zf_error error;

    if (origin == ZF_NONE)
        read_out_of_band(api, piece, number_at(read, 0), number_at(read, 1));
    else if (!reader.manager)
        fail_piece(piece, "another manager has it");
    else if (zf_manager_control_read(reader.manager, reader.index, number_at(read, 1), piece->size,
                                     finish_piece, piece, &error))
        piece->gathering->unfinished++;
    else
        fail_piece(piece, error.text);
}

/* The bytes that they ask for, or 0 if they are not a list of reads within the limits. */
static size_t measure(const json_t *reads)
{
    size_t total = 0;

    for (size_t i = 0; i < json_array_size(reads); i++) {
        const json_t *read = json_array_get(reads, i);
        uint64_t size = number_at(read, 2);

        if (i == ZF_API_GATHER_READS || number_at(read, 0) > UINT32_MAX ||
            number_at(read, 1) > INT64_MAX || !size || size > ZF_API_GATHER_BYTES - total)
            return 0;
        total += size;
    }
    return total;
}

void zf_handle_control_gather(void *context, struct zf_call *call, const json_t *request)
{
    const struct zf_api *api = context;
    const json_t *reads = json_object_get(request, "reads");
    size_t count = json_array_size(reads), total = measure(reads);
    uint32_t origin = zf_api_origin(api->node);

    if (!total) {
        zf_call_reject(call,
                       "the request needs up to %d \"reads\", each [component, address, size], "
                       "of up to %d bytes in all",
                       ZF_API_GATHER_READS, ZF_API_GATHER_BYTES);
        return;
    }
    if (origin == ZF_NONE && zf_api_refuse_far_manager(api, call))
        return;

    struct gathering *gathering =
        zf_call_state(call, sizeof(*gathering) + count * sizeof(struct piece) + total);
    uint8_t *bytes = (uint8_t *)&gathering->pieces[count];
    *gathering = (struct gathering){call, count, 1};
    for (size_t i = 0; i < count; bytes += gathering->pieces[i++].size) {
        gathering->pieces[i] =
            (struct piece){gathering, bytes, number_at(json_array_get(reads, i), 2)};
        start_piece(api, origin, &gathering->pieces[i], json_array_get(reads, i));
    }
    zf_node_wake(api->node);
    count_down(gathering);
}
