/* `zfab rotate`, `revoke`, `reinstate`, and `component quarantine` and `release`. */
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"

static bool send_order(struct zf_client *client, const struct zf_invocation *invocation,
                       ZF_UNUSED void *context, struct zf_error *error)
{
    json_t *result = zf_client_call(
        client, "order",
        json_pack("{s:s, s:[o, o*]}", "order", invocation->command->name, "names",
                  zf_json_text(invocation->arguments[0]),
                  invocation->arguments[1] ? zf_json_text(invocation->arguments[1]) : NULL),
        error);
    bool answered = result != NULL;

    if (zf_json_member(result, "warning"))
        zf_say("zfab: %s", zf_json_member(result, "warning"));
    json_decref(result);
    return answered;
}

static enum zf_exit run_order(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, send_order, NULL, error);
}

const struct zf_command zf_rotate_region_command = {
    .name = "rotate region",
    .arguments = "REGION",
    .summary = "Give a region new R-Keys, without disturbing its users",
    .description =
        "The memory takes both the old and the new keys until every bridge has the new.\n"
        "When this returns, the old keys are dead. Run it on the manager's node.",
    .examples = "zfab rotate region scratch",
    .run = run_order,
};

const struct zf_command zf_rotate_partition_command = {
    .name = "rotate partition",
    .arguments = "PARTITION",
    .summary = "Give a partition a new Access Key, without disturbing its members",
    .description = "Switches pass both the old and the new key until every member has the new.\n"
                   "When this returns, the old key is dead. Run it on the manager's node.",
    .examples = "zfab rotate partition red && zfab show partitions",
    .run = run_order,
};

const struct zf_command zf_revoke_region_command = {
    .name = "revoke region",
    .arguments = "REGION",
    .summary = "Kill a region's R-Keys at once, and give its users new ones",
    .description = "For keys that have leaked. A transfer that is under way may be refused.\n"
                   "Run it on the manager's node.",
    .examples = "zfab revoke region scratch",
    .run = run_order,
};

const struct zf_command zf_revoke_partition_command = {
    .name = "revoke partition",
    .arguments = "PARTITION",
    .summary = "Kill a partition's Access Key at once, and give its members a new one",
    .description =
        "For a key that has leaked. The members' packets are dropped until they have the\n"
        "new key, and are then sent again. Run it on the manager's node.",
    .examples = "zfab revoke partition red",
    .run = run_order,
};

const struct zf_command zf_revoke_grant_command = {
    .name = "revoke grant",
    .arguments = "REGION COMPONENT",
    .summary = "Take a region away from one of its users",
    .description =
        "The region's R-Keys are rotated too, so the others go on undisturbed. It holds until\n"
        "'zfab reinstate', or until a file without the grant is applied. Run it on the\n"
        "manager's node.",
    .examples = "zfab revoke grant scratch host1",
    .run = run_order,
};

const struct zf_command zf_reinstate_command = {
    .name = "reinstate",
    .arguments = "REGION COMPONENT",
    .summary = "Undo 'revoke grant'",
    .description = "The component gets the access that the file gives it. Run it on the manager's\n"
                   "node.",
    .examples = "zfab reinstate scratch host1",
    .run = run_order,
};

const struct zf_command zf_component_quarantine_command = {
    .name = "component quarantine",
    .arguments = "NAME",
    .summary = "Have a component's neighbours pass no data to or from it",
    .description =
        "It can still answer the manager, and routes go around it. This outlasts its reset\n"
        "and a change of manager. Run it on the manager's node.",
    .examples = "zfab component quarantine host1 && zfab show components",
    .run = run_order,
};

const struct zf_command zf_component_release_command = {
    .name = "component release",
    .arguments = "NAME",
    .summary = "End a component's quarantine",
    .description = "Run it on the manager's node.",
    .examples = "zfab component release host1",
    .run = run_order,
};
