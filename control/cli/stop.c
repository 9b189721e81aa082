/* `zfab stop`. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/sleep.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"

#define CHECK_INTERVAL (2 * ZF_MILLISECOND)

/* A zombie has gone: it holds nothing, and in a container nobody may ever collect it. */
static bool process_lives(pid_t pid)
{
    char *path = zf_format("/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    char line[256] = "";

    free(path);
    if (!file)
        return false;

    const char *name_end = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}

static bool stop_node(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                      ZF_UNUSED void *context, struct zf_error *error)
{
    pid_t pid = zf_client_node_pid(client);

    if (!zf_call_plain(client, "stop", error))
        return false;
    /* Of a process in another PID namespace, only the socket can be watched. */
    for (uint64_t deadline = zf_now() + ZF_CLIENT_PATIENCE; zf_now() < deadline;) {
        if (pid ? !process_lives(pid) : access(zf_client_socket(client), F_OK) != 0)
            return true;
        zf_sleep(CHECK_INTERVAL);
    }
    return zf_fail(error, "the node (process %d) was told to stop, but is still there", pid);
}

static enum zf_exit run_stop(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, stop_node, NULL, error);
}

const struct zf_command zf_stop_command = {
    .name = "stop",
    .summary = "Stop the running fabric",
    .description = "Returns once the node's process has gone and cleaned up. What its memories\n"
                   "held is lost, unless they have a 'file'.",
    .examples = "zfab stop\nzfab stop --socket /run/zfab/rack.sock",
    .run = run_stop,
};
