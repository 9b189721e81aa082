/* `zfab multicast create`, `delete`, `join` and `leave`. */
#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/topology/topology.h"

static json_t *request_for(const struct zf_invocation *invocation, uint64_t mgid)
{
    json_t *members = json_array();

    for (unsigned i = 1; i < invocation->argument_count; i++)
        json_array_append_new(members, zf_json_text(invocation->arguments[i]));
    return json_pack("{s:s, s:s, s:o, s:s*, s:i}", "action",
                     strchr(invocation->command->name, ' ') + 1, "group", invocation->arguments[0],
                     "members", members, "partition", zf_option_value(invocation, "partition"),
                     "mgid", (int)mgid);
}

/* A manager that has just taken over knows its groups only once it has settled. */
static bool change_group(struct zf_client *client, const struct zf_invocation *invocation,
                         void *mgid, struct zf_error *error)
{
    if (!zf_call_plain(client, "settle", error))
        return false;

    json_t *result =
        zf_client_call(client, "multicast", request_for(invocation, *(uint64_t *)mgid), error);
    bool changed = result != NULL;

    json_decref(result);
    return changed && zf_call_plain(client, "settle", error);
}

static enum zf_exit run_change(const struct zf_invocation *invocation, struct zf_error *error)
{
    uint64_t mgid = 0;

    if (!zf_option_number(invocation, "mgid", 1, ZF_TOPOLOGY_MAX_GROUPS, &mgid, error))
        return ZF_EXIT_USAGE;
    return zf_with_node(invocation, change_group, &mgid, error);
}

const struct zf_command zf_multicast_create_command = {
    .name = "multicast create",
    .arguments = "GROUP [MEMBER...]",
    .summary = "Make a multicast group of bridges and externals",
    .description = "Returns once the manager has programmed its tree. The group is kept in the\n"
                   "fabric's tables, not in the file. Run it on the manager's node.",
    .examples = "zfab multicast create chat host0 host1\n"
                "zfab multicast create alerts --partition red --mgid 7",
    .options =
        (const struct zf_option[]){
            {"mgid", "N", "Its ID, from 1 to 1023 (default: a free one)"},
            {"partition", "NAME", "Its partition (default: the first that has all its members)"},
            {NULL},
        },
    .run = run_change,
};

const struct zf_command zf_multicast_delete_command = {
    .name = "multicast delete",
    .arguments = "GROUP",
    .summary = "Remove a multicast group that a command made",
    .description = "Run it on the manager's node.",
    .examples = "zfab multicast delete chat",
    .run = run_change,
};

const struct zf_command zf_multicast_join_command = {
    .name = "multicast join",
    .arguments = "GROUP MEMBER...",
    .summary = "Add members to a multicast group",
    .description = "Each must be in the group's partition. Run it on the manager's node.",
    .examples = "zfab multicast join chat host2 host3",
    .run = run_change,
};

const struct zf_command zf_multicast_leave_command = {
    .name = "multicast leave",
    .arguments = "GROUP MEMBER...",
    .summary = "Take members that a command added out of a multicast group",
    .description = "Once it returns they neither hear the group nor reach it. Run it on the\n"
                   "manager's node.",
    .examples = "zfab multicast leave chat host2",
    .run = run_change,
};
