#include "control/cli/connect.h"

enum zf_exit zf_with_node_soon(const struct zf_invocation *invocation, uint64_t grace,
                               zf_client_work *work, void *context, struct zf_error *error)
{
    struct zf_client *client = zf_client_open(zf_option_value(invocation, "socket"), grace, error);
    enum zf_exit status = ZF_EXIT_FAILED;

    if (client && work(client, invocation, context, error))
        status = ZF_EXIT_OK;
    else if (client && zf_client_was_invalid(client))
        status = ZF_EXIT_USAGE;
    zf_client_close(client);
    return status;
}

enum zf_exit zf_with_node(const struct zf_invocation *invocation, zf_client_work *work,
                          void *context, struct zf_error *error)
{
    return zf_with_node_soon(invocation, 0, work, context, error);
}

bool zf_call_plain(struct zf_client *client, const char *name, struct zf_error *error)
{
    json_t *result = zf_client_call(client, name, json_object(), error);
    bool answered = result != NULL;

    json_decref(result);
    return answered;
}
