/* `zfab wait`. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"

#define DEFAULT_TIMEOUT (30 * ZF_SECOND)

/* So that `zfab run FILE & zfab wait` works. */
#define START_GRACE (2 * ZF_SECOND)

/* How much later than the timeout the node's answer may come. */
#define ANSWER_GRACE (5 * ZF_SECOND)

enum {
    LINES_SHOWN = 20
};

static void list_problems(const json_t *problems)
{
    size_t count = json_array_size(problems);

    for (size_t i = 0; i < count && i < LINES_SHOWN; i++) {
        const char *name, *state, *why;

        if (json_unpack(json_array_get(problems, i), "{s:s, s:s, s:s}", "name", &name, "state",
                        &state, "why", &why) == 0)
            zf_say("  %s is %s: %s", name, state, why);
    }
    if (count > LINES_SHOWN)
        zf_say("  and %zu more", count - LINES_SHOWN);
}

static bool report(const json_t *result, uint64_t timeout)
{
    const char *outcome = zf_json_member(result, "outcome");
    const json_t *missing = json_object_get(result, "missing");
    const json_t *unreachable = json_object_get(result, "unreachable");
    bool ready = outcome && strcmp(outcome, "ready") == 0;

    if (ready && json_array_size(missing))
        zf_say("zfab: the fabric is up, apart from these:");
    else if (ready && json_array_size(unreachable))
        zf_say("zfab: the fabric is up, apart from what the manager cannot reach:");
    else if (outcome && strcmp(outcome, "stuck") == 0)
        zf_say("zfab: the fabric is not up, and the manager can do no more:");
    else if (!ready)
        zf_say("zfab: timed out: the fabric is not up after %s:%s", zf_duration_text(timeout).text,
               json_array_size(missing) ? "" : " the manager is still at work");
    list_problems(missing);
    list_problems(unreachable);
    return ready;
}

static bool wait_for_fabric(struct zf_client *client,
                            ZF_UNUSED const struct zf_invocation *invocation, void *context,
                            struct zf_error *error)
{
    uint64_t timeout = *(const uint64_t *)context;

    zf_client_set_patience(client, timeout + ANSWER_GRACE);

    json_t *result = zf_client_call(
        client, "wait", json_pack("{s:I}", "timeout_ms", (json_int_t)(timeout / ZF_MILLISECOND)),
        error);
    if (!result)
        return false;

    bool ready = report(result, timeout);
    json_decref(result);
    error->text[0] = '\0';
    return ready;
}

static enum zf_exit run_wait(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint64_t timeout = DEFAULT_TIMEOUT;

    if (!zf_option_seconds(invocation, "timeout", &timeout, error))
        return ZF_EXIT_USAGE;
    return zf_with_node_soon(invocation, ZF_MIN(timeout, START_GRACE), wait_for_fabric, &timeout,
                             error);
}

const struct zf_command zf_wait_command = {
    .name = "wait",
    .summary = "Wait until the fabric is up, or say what is missing and why",
    .description =
        "Returns once the manager has nothing left to do and every component that it\n"
        "can reach is C-Up. With no manager in the file, it waits until an outside one\n"
        "has brought every component on this node to C-Up.\n"
        "\n"
        "On the manager's node it waits for every node of the lab. On another, it waits\n"
        "for that node's links, components and regions. Links that were taken down by\n"
        "command are not waited for.",
    .examples = "zfab run rack.yaml --detach && zfab wait\nzfab wait --timeout 0.5",
    .options =
        (const struct zf_option[]){
            {"timeout", "SECONDS", "Give up after this long (default: 30)"},
            {NULL},
        },
    .run = run_wait,
};
