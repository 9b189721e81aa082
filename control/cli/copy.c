/* `zfab copy`. */
#include <inttypes.h>
#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/progress.h"
#include "control/client/region.h"
#include "control/library/copies.h"

enum {
    SOURCE,
    SOURCE_OFFSET,
    DESTINATION,
    DESTINATION_OFFSET,
    LENGTH,
};

struct ends {
    struct zf_host *host;
    struct zf_copy_job job;
};

static void close_ends(struct ends *ends)
{
    zf_region_close(ends->job.from);
    zf_region_close(ends->job.to);
    zf_disconnect(ends->host);
    ends->job.from = ends->job.to = NULL;
    ends->host = NULL;
}

static int open_ends(struct ends *ends, const struct zf_invocation *invocation, const char *bridge)
{
    int code = zf_connect(zf_option_value(invocation, "socket"), bridge, &ends->host);

    if (!code)
        code = zf_region_open(ends->host, invocation->arguments[DESTINATION], 0, &ends->job.to);
    if (!code)
        code = zf_region_open(ends->host, invocation->arguments[SOURCE], ZF_OPEN_ANY_READER,
                              &ends->job.from);
    return code;
}

/* Takes the first bridge with both regions, but one that may write before one that may not. */
static bool choose_bridge(struct zf_client *client, const struct zf_invocation *invocation,
                          void *chosen, struct zf_error *error)
{
    const char *destination = invocation->arguments[DESTINATION];
    json_t *advice =
        zf_client_call(client, "bridges", json_pack("{s:s}", "region", destination), error);
    const json_t *bridges = json_object_get(advice, "bridges");
    struct zf_region_listing *listing = chosen, to, from;
    bool answered = advice != NULL;

    for (size_t i = 0; i < json_array_size(bridges) && !listing->entry.writable; i++) {
        const char *bridge = json_string_value(json_array_get(bridges, i));
        struct zf_region_query source = {invocation->arguments[SOURCE], bridge};
        struct zf_error ignored;

        if (zf_region_find(client, &source, &from, &ignored) &&
            zf_region_find(client, &(struct zf_region_query){destination, bridge}, &to, &ignored))
            *listing = to;
    }
    json_decref(advice);
    return answered;
}

static enum zf_exit open_on_one_bridge(struct ends *ends, const struct zf_invocation *invocation,
                                       struct zf_error *error)
{
    struct zf_region_listing chosen = {0};
    int code = open_ends(ends, invocation, zf_option_value(invocation, "as"));

    if (code || strcmp(zf_region_bridge(ends->job.to), zf_region_bridge(ends->job.from)) == 0)
        return zf_exit_for(code, error);
    close_ends(ends);

    enum zf_exit status = zf_with_node(invocation, choose_bridge, &chosen, error);
    if (status != ZF_EXIT_OK)
        return status;
    if (*chosen.bridge)
        return zf_exit_for(open_ends(ends, invocation, chosen.bridge), error);
    zf_error_set(error,
                 "no bridge on this node is granted both '%s' and '%s'; grant both to one, or pipe "
                 "'zfab read' into 'zfab write'",
                 invocation->arguments[SOURCE], invocation->arguments[DESTINATION]);
    return ZF_EXIT_FAILED;
}

static enum zf_exit copy(struct zf_copy_job job, struct zf_error *error)
{
    struct zf_progress_meter progress = zf_progress_start("copied", job.size, true);
    uint64_t done;

    job.progress = zf_progress_update;
    job.progress_context = &progress;

    int code = zf_copy_reporting(&job, &done);
    if (!code && job.size)
        code = zf_persist(job.to);
    zf_progress_finish(&progress);

    enum zf_exit status = zf_exit_for(code, error);
    if (code && done)
        zf_error_set(error, "%s; %" PRIu64 " bytes were copied, and perhaps some after them",
                     zf_last_error(), done);
    return status;
}

static enum zf_exit run_copy(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct ends ends = {.job.flags = zf_option_value(invocation, "put") ? ZF_COPY_PUT : 0};

    if (!zf_argument_size(invocation, SOURCE_OFFSET, "OFFSET", &ends.job.from_offset, error) ||
        !zf_argument_size(invocation, DESTINATION_OFFSET, "OFFSET", &ends.job.to_offset, error) ||
        !zf_argument_size(invocation, LENGTH, "LENGTH", &ends.job.size, error))
        return ZF_EXIT_USAGE;

    enum zf_exit status = open_on_one_bridge(&ends, invocation, error);
    if (status == ZF_EXIT_OK)
        status = copy(ends.job, error);
    close_ends(&ends);
    return status;
}

const struct zf_command zf_copy_command = {
    .name = "copy",
    .arguments = "SOURCE OFFSET DESTINATION OFFSET LENGTH",
    .summary = "Have one memory copy bytes from another",
    .description = "The bytes go from memory to memory, and not through the bridge, which must be\n"
                   "granted both regions. Ranges within one region may not overlap.",
    .examples =
        "zfab copy scratch 0 backup 0 32MiB\nzfab copy scratch 0 scratch 1MiB 4KiB --as host0",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that asks (default: one that is granted both)"},
            {"put", NULL, "Have the source send the bytes (default: the destination fetches them)"},
            {NULL},
        },
    .run = run_copy,
};
