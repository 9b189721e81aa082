/* Who is let in, how often, and for how long. */
#include "control/api/guests.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/log.h"
#include "control/api/place.h"
#include "control/manager/orders.h"

void zf_caller_audit(const struct zf_caller *caller, struct zf_audit_entry entry,
                     const char *detail)
{
    const char **bridges = zf_alloc(json_object_size(caller->bridges) + 1, sizeof(*bridges));
    size_t count = 0;

    for (void *at = json_object_iter(caller->bridges); at;
         at = json_object_iter_next(caller->bridges, at))
        bridges[count++] = json_object_iter_key(at);
    entry.actor = caller->name;
    entry.actor_bridges = bridges;
    zf_audit(&entry, "%s", detail);
    free((void *)bridges);
}

bool zf_guest_deny(struct zf_call *call, const struct zf_audit_entry *entry, const char *cause)
{
    zf_caller_audit(zf_call_caller(call), *entry, cause);
    zf_call_fail(call, "permission denied: %s", cause);
    return false;
}

bool zf_guest_refuse(struct zf_call *call, const char *component, const char *format, ...)
{
    struct zf_error cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof(cause.text), format, arguments);
    va_end(arguments);
    return zf_guest_deny(call, ZF_AUDIT(REFUSAL, "call", component), cause.text);
}

/* A group's members are many accounts, and one person may have a whole range of IDs. */
bool zf_guests_share(const struct zf_caller *one, const struct zf_caller *other)
{
    const char *first = json_object_iter_key(json_object_iter(one->bridges));
    const char *second = json_object_iter_key(json_object_iter(other->bridges));

    return first && second && strcmp(first, second) == 0;
}

static bool check_allowance(const struct zf_api *api, const struct zf_caller *caller,
                            struct zf_error *cause)
{
    unsigned own = 0, shared = 0;

    for (struct zf_call *call = NULL; (call = zf_server_next(api->server, call));) {
        own += zf_call_caller(call)->user == caller->user;
        shared += zf_guests_share(zf_call_caller(call), caller);
    }
    if (own >= ZF_GUEST_CONNECTIONS)
        return zf_fail(cause, "your account has its %d connections to the node; end some first",
                       ZF_GUEST_CONNECTIONS);
    return shared < ZF_GUEST_TENANT_CONNECTIONS ||
           zf_fail(cause, "the users of %s have their %d connections to the node; try again later",
                   json_object_iter_key(json_object_iter(caller->bridges)),
                   ZF_GUEST_TENANT_CONNECTIONS);
}

static bool admit(void *context, struct zf_caller *caller, struct zf_error *cause)
{
    const struct zf_api *api = context;

    caller->bridges = zf_accounts_bridges(api->accounts, caller);
    caller->used = json_object();
    if (!json_object_size(caller->bridges))
        zf_error_set(cause, "this fabric belongs to another user, and no bridge on this node names "
                            "your account in 'users' or 'group'");
    else if (check_allowance(api, caller, cause))
        return true;
    zf_caller_audit(caller, *ZF_AUDIT(REFUSAL, "connection"), cause->text);
    return false;
}

const struct zf_door zf_guest_door = {admit, zf_guest_permit};

/* `bridge` is the one that the connection was using, or NULL. */
static void end_session(struct zf_call *call, const char *bridge, const char *cause)
{
    if (zf_call_dismiss(call, cause) && bridge)
        zf_audit(ZF_AUDIT(REVOCATION, "session", bridge), "a session of %s was ended",
                 zf_call_caller(call)->name);
}

static void review(const struct zf_api *api, struct zf_call *call)
{
    struct zf_caller *caller = zf_call_caller(call);
    const char *lost = NULL;
    struct zf_error cause;

    json_decref(caller->bridges);
    caller->bridges = zf_accounts_bridges(api->accounts, caller);
    for (void *at = json_object_iter(caller->used); at && !lost;
         at = json_object_iter_next(caller->used, at))
        if (!zf_caller_has_bridge(caller, json_object_iter_key(at)))
            lost = json_object_iter_key(at);
    if (!lost && json_object_size(caller->bridges))
        return;
    zf_error_set(&cause, "'zfab apply' took %s from your account", lost ? lost : "every bridge");
    end_session(call, lost, cause.text);
}

bool zf_guest_is_trusted(const struct zf_api *api, const char *bridge)
{
    const struct zf_manager *manager = zf_node_manager(api->node);

    return !manager || !zf_manager_is_quarantined(
                           manager, zf_topology_find_component(api->topology, bridge, NULL));
}

void zf_guests_follow_quarantine(const struct zf_api *api, const char *bridge)
{
    for (struct zf_call *call = NULL; (call = zf_server_next(api->server, call));)
        if (zf_call_caller(call)->captures && json_object_get(zf_call_caller(call)->used, bridge))
            end_session(call, bridge, "the capture ended because its bridge is in quarantine");
}

/* Guests are limited one by one and not in all, so their descriptors must not run short. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void zf_guests_warn_of_http(const struct zf_api *api)
{
    if (api->http_url && !zf_accounts_are_empty(api->accounts))
        zf_log(ZF_LOG_WARNING,
               "every local account can read all tenants' regions, grants, counters and events at "
               "%s; run without --http if the bridges' users must not",
               api->http_url);
}

void zf_guests_follow(struct zf_api *api, struct zf_accounts *accounts)
{
    bool was_open = api->accounts && !zf_accounts_are_empty(api->accounts);
    bool open = !zf_accounts_are_empty(accounts);

    zf_accounts_free(api->accounts);
    api->accounts = accounts;
    zf_accounts_warn(accounts);
    if (!was_open)
        zf_guests_warn_of_http(api);
    for (struct zf_call *call = NULL; (call = zf_server_next(api->server, call));)
        if (!zf_call_caller(call)->is_owner)
            review(api, call);
    if (open != was_open)
        zf_place_set_open(api->place, open);
    if (open)
        raise_file_limit();
}
