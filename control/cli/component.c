/* `zfab component fail`, `restore` and `reset`. */
#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"

static bool send_action(struct zf_client *client, const struct zf_invocation *invocation,
                        ZF_UNUSED void *context, struct zf_error *error)
{
    const char *action = strchr(invocation->command->name, ' ') + 1;
    json_t *result = zf_client_call(
        client, "component",
        json_pack("{s:s, s:s}", "component", invocation->arguments[0], "action", action), error);
    bool answered = result != NULL;

    json_decref(result);
    return answered;
}

static enum zf_exit run_action(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, send_action, NULL, error);
}

const struct zf_command zf_component_fail_command = {
    .name = "component fail",
    .arguments = "NAME",
    .summary = "Cut a component's power",
    .description = "It goes to C-Down and all its links go down. It loses its registers, and a\n"
                   "memory its contents. Run it on the component's node.",
    .examples = "zfab component fail sw1 && zfab wait",
    .run = run_action,
};

const struct zf_command zf_component_restore_command = {
    .name = "component restore",
    .arguments = "NAME",
    .summary = "Give a component its power back",
    .description = "It starts in reset, and the manager brings it up with the CID that it had.\n"
                   "Run it on the component's node.",
    .examples = "zfab component restore sw1 && zfab wait",
    .run = run_action,
};

const struct zf_command zf_component_reset_command = {
    .name = "component reset",
    .arguments = "NAME",
    .summary = "Reset a component, for the manager to bring up again",
    .description = "Its links stay up and a memory keeps its contents. Run it on the component's\n"
                   "node, or on the manager's, which does it in band.",
    .examples = "zfab component reset mem0 && zfab wait",
    .run = run_action,
};
