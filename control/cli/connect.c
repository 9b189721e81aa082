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

enum zf_exit zf_exit_for(int code, struct zf_error *error)
{
    if (code >= 0)
        return ZF_EXIT_OK;
    zf_error_set(error, "%s", zf_last_error());
    return code == ZF_ERR_INVALID ? ZF_EXIT_USAGE : ZF_EXIT_FAILED;
}

int zf_connect_as(const struct zf_invocation *invocation, struct zf_host **host)
{
    return zf_connect(zf_option_value(invocation, "socket"), zf_option_value(invocation, "as"),
                      host);
}

enum zf_exit zf_with_region(const struct zf_invocation *invocation, unsigned flags,
                            zf_region_work *work, void *context, struct zf_error *error)
{
    struct zf_host *host;
    struct zf_region *region = NULL;
    int code = zf_connect_as(invocation, &host);

    if (!code)
        code = zf_region_open(host, invocation->arguments[0], flags, &region);

    enum zf_exit status = zf_exit_for(code, error);
    if (!code && !work(region, invocation, context, error))
        status = ZF_EXIT_FAILED;
    zf_region_close(region);
    zf_disconnect(host);
    return status;
}
