/* `zfab component fail`, `restore`, `reset` and `power`. */
#include <string.h>
#include <strings.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/layout/values.h"

static const struct {
    const char *word, *name;
    enum zf_cstate state;
} states[] = {
    {"up", "C-Up", ZF_CSTATE_UP},
    {"low", "C-LP", ZF_CSTATE_LP},
    {"deep", "C-DLP", ZF_CSTATE_DLP},
    {"down", "C-Down", ZF_CSTATE_DOWN},
};

/* `state` is NULL but for `power`, which first lets a manager that is at work finish. */
static bool send_action(struct zf_client *client, const struct zf_invocation *invocation,
                        void *state, struct zf_error *error)
{
    const char *action = strchr(invocation->command->name, ' ') + 1;

    if (state && !zf_call_plain(client, "settle", error))
        return false;

    json_t *result =
        zf_client_call(client, "component",
                       json_pack("{s:s, s:s, s:O*}", "component", invocation->arguments[0],
                                 "action", action, "state", state),
                       error);
    bool answered = result != NULL;

    json_decref(result);
    return answered;
}

static enum zf_exit run_action(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, send_action, NULL, error);
}

static enum zf_exit run_power(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *wanted = invocation->arguments[1];

    for (size_t i = 0; i < ZF_COUNT(states); i++) {
        if (strcasecmp(wanted, states[i].word) != 0 && strcasecmp(wanted, states[i].name) != 0)
            continue;

        json_t *state = json_integer(states[i].state);
        enum zf_exit status = zf_with_node(invocation, send_action, state, error);
        json_decref(state);
        return status;
    }
    zf_error_set(error, "there is no state '%.80s'; use up, low, deep or down", wanted);
    return ZF_EXIT_USAGE;
}

const struct zf_command zf_component_fail_command = {
    .name = "component fail",
    .arguments = "NAME",
    .summary = "Cut a component's power",
    .description = "It goes to C-Down and all its links go down. It loses its registers, and a\n"
                   "memory with no file its contents. Run it on the component's node.",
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

const struct zf_command zf_component_power_command = {
    .name = "component power",
    .arguments = "NAME STATE",
    .summary = "Have the manager move a component to another power state",
    .description =
        "STATE is one of these. The manager first routes around a switch.\n"
        "  up    (C-Up)    it works\n"
        "  low   (C-LP)    it sleeps until data arrives for it\n"
        "  deep  (C-DLP)   it sleeps until it is told to wake\n"
        "  down  (C-Down)  as after 'component fail', until 'component restore'\n"
        "One that sleeps keeps its registers and contents. Run it on the manager's node.",
    .examples = "zfab component power mem0 low\nzfab component power sw1 deep",
    .run = run_power,
};
