/* The call that gives a running node a new topology file. */
#include "control/api/handlers.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "control/api/guests.h"
#include "control/api/readiness.h"
#include "control/audit/log.h"
#include "control/node/managers.h"
#include "control/topology/document.h"

#define CHECK_INTERVAL ZF_MILLISECOND

/* What a settled manager has not found in this time is not on its way. `zfab wait` explains it. */
#define STUCK_TIME (300 * ZF_MILLISECOND)
#define SETTLE_TIME (10 * ZF_SECOND)

/* Of files that have yet to arrive whole, over all clients. */
#define HELD_MAX (4 * ZF_DOCUMENT_MAX_BYTES)

/* A file may be longer than a request, so it belongs to the connection. */
struct upload {
    struct zf_api *api;
    struct zf_call *call;
    char *text;
    size_t length;
    const struct zf_topology_changes *changes; /* while they are being made */
    struct zf_topology *topology;              /* from when it is read until it is applied */
    struct zf_accounts *accounts;              /* likewise */
    bool dry_run;
    char *discard;
    json_t *rows;
    uint64_t applied_at;
    uint64_t last_busy;
};

static void release_upload(void *object)
{
    struct upload *upload = object;

    free(upload->text);
    free(upload->discard);
    zf_topology_free(upload->topology);
    zf_accounts_free(upload->accounts);
    json_decref(upload->rows);
    free(upload);
}

static size_t bytes_held(const struct zf_api *api)
{
    size_t held = 0;

    for (struct zf_call *call = NULL; (call = zf_server_next(api->server, call));) {
        const struct upload *upload = zf_call_holding(call, release_upload);

        held += upload ? upload->length : 0;
    }
    return held;
}

static bool take_piece(struct upload *upload, const json_t *data, struct zf_error *error)
{
    size_t room = json_string_length(data) / 2;
    size_t size = 0;

    if (upload->length + room > ZF_DOCUMENT_MAX_BYTES)
        return zf_fail(error, "a topology file may have at most %llu bytes", ZF_DOCUMENT_MAX_BYTES);
    if (bytes_held(upload->api) + room > HELD_MAX)
        return zf_fail(error,
                       "the files that clients are sending pass the limit of %llu MiB together; "
                       "try again when some have finished",
                       HELD_MAX / ZF_MIB);
    upload->text = zf_or_exit(realloc(upload->text, upload->length + room + 1));
    if (!zf_json_read_bytes(data, upload->text + upload->length, room, &size))
        return zf_fail(error, "the request needs the file's bytes in hexadecimal under \"data\"");
    upload->length += size;
    return true;
}

static void reply(struct upload *upload)
{
    zf_call_reply(upload->call, upload->rows);
    upload->rows = NULL;
}

/* So that the next command finds what was added, and no key that was removed. */
static void await_manager(void *state)
{
    struct upload *upload = *(struct upload **)state;
    const struct zf_node *node = upload->api->node;
    struct zf_readiness readiness = {0};
    bool busy = !zf_fabric_managers_settled(zf_node_fabric(node));
    uint64_t now = zf_now();

    if (busy)
        upload->last_busy = now;
    else if (zf_node_manager(node) || zf_node_topology(node)->enclosure_count)
        zf_readiness_survey(node, &readiness);
    if ((busy || readiness.missing || readiness.doubtful) && now - upload->last_busy < STUCK_TIME &&
        now - upload->applied_at < SETTLE_TIME)
        zf_call_resume_after(upload->call, CHECK_INTERVAL + (zf_now() - now), await_manager);
    else
        reply(upload);
}

static void end_uses(void *context)
{
    struct upload *upload = context;
    size_t count = json_array_size(upload->changes->rows);

    zf_audit(ZF_AUDIT(CHANGE, "apply"), "a file with %zu change%s", count, count == 1 ? "" : "s");
    zf_audit_log_follow(upload->api->audit_log, upload->changes->to);
    zf_guests_follow(upload->api, upload->accounts);
    upload->accounts = NULL;
    zf_api_end_attachments(upload->api, upload->changes);
    zf_api_end_captures(upload->api, upload->changes);
}

static void apply(struct upload **state)
{
    struct upload *upload = *state;
    struct zf_topology *topology = upload->topology;
    bool dry_run = upload->dry_run;
    struct zf_api *api = upload->api;
    struct zf_topology_changes changes = zf_topology_compare(api->topology, topology);
    struct zf_error error;

    changes.discard = upload->discard;
    upload->changes = &changes;
    bool possible = dry_run ? zf_node_check_change(api->node, &changes, &error)
                            : zf_node_change(api->node, &changes, end_uses, upload, &error);
    upload->changes = NULL;
    upload->topology = NULL;
    zf_accounts_free(upload->accounts);
    upload->accounts = NULL;
    upload->rows = possible ? json_incref(changes.rows) : NULL;
    zf_topology_changes_release(&changes);
    if (possible && !dry_run) {
        api->topology = zf_node_topology(api->node);
        zf_log(ZF_LOG_INFO, "applied a file with %zu change%s", json_array_size(upload->rows),
               json_array_size(upload->rows) == 1 ? "" : "s");
        upload->applied_at = upload->last_busy = zf_now();
        zf_node_after_grace(api->node, await_manager, state);
        return;
    }
    zf_topology_free(topology);
    if (!dry_run)
        zf_audit(ZF_AUDIT(REFUSAL, "apply"), "the file has a change that cannot be made");
    if (possible)
        reply(upload);
    else
        zf_call_fail(upload->call, "nothing was changed: %s", error.text);
}

static void await_accounts(void *state)
{
    const struct upload *upload = *(struct upload **)state;

    if (!upload->dry_run && !zf_accounts_are_ready(upload->accounts)) {
        zf_call_resume_after(upload->call, CHECK_INTERVAL, await_accounts);
        return;
    }
    zf_audit_set_actor(zf_call_caller(upload->call)->name);
    apply(state);
    zf_audit_set_actor(NULL);
}

/* Takes `topology`. */
static void begin(struct upload *upload, struct zf_topology *topology, bool dry_run)
{
    struct upload **state = zf_call_state(upload->call, sizeof(struct upload *));

    *state = upload;
    upload->topology = topology;
    upload->dry_run = dry_run;
    upload->accounts = zf_accounts_list(topology, zf_api_node_name(upload->api));
    if (!dry_run)
        zf_accounts_look_up_later(upload->accounts);
    await_accounts(state);
}

static struct upload *upload_of(struct zf_api *api, struct zf_call *call)
{
    if (!zf_call_holds(call))
        zf_call_hold(call, zf_copy(&(struct upload){api, call}, sizeof(struct upload)),
                     release_upload);
    return zf_call_holding(call, release_upload);
}

/* A request that does not say where its file lies leaves relative paths as they were. */
static void place_file(const struct zf_api *api, struct zf_topology *topology, const json_t *given)
{
    char directory[PATH_MAX] = "";
    size_t size;

    if (zf_json_read_bytes(given, directory, sizeof(directory) - 1, &size) && directory[0] == '/')
        zf_topology_set_directory(topology, directory);
    else
        zf_topology_set_directory(topology, api->topology->directory);
}

void zf_handle_apply(void *context, struct zf_call *call, const json_t *request)
{
    struct upload *upload = upload_of(context, call);
    struct zf_topology *topology = NULL;
    struct zf_error error;

    if (!upload) {
        zf_call_reject(call, "an apply needs a connection of its own");
        return;
    }
    if (take_piece(upload, json_object_get(request, "data"), &error)) {
        if (json_is_true(json_object_get(request, "more"))) {
            zf_call_reply(call, json_object());
            return;
        }
        topology = zf_topology_parse(upload->text, upload->length, "the file", &error);
    }
    free(upload->text);
    upload->text = NULL;
    upload->length = 0;
    if (!topology) {
        zf_call_reject(call, "%s", error.text);
        return;
    }
    free(upload->discard);
    upload->discard =
        zf_json_member(request, "discard") ? zf_strdup(zf_json_member(request, "discard")) : NULL;
    place_file(context, topology, json_object_get(request, "directory"));
    begin(upload, topology, json_is_true(json_object_get(request, "dry_run")));
}
