/* The table of calls, and the life of the service that answers them. */
#include "control/api/handlers.h"

#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "base/clock.h"
#include "control/api/guests.h"
#include "control/api/leases.h"
#include "control/api/multicast.h"
#include "control/api/orders.h"
#include "control/api/place.h"
#include "control/api/time_samples.h"
#include "control/manager/manager.h"
#include "control/node/managers.h"

static json_t *manager_counts(const struct zf_manager *manager)
{
    if (!manager)
        return NULL;

    struct zf_manager_counts counts = zf_manager_counts(manager);
    return json_pack("{s:I, s:I, s:I}", "sent", (json_int_t)counts.sent, "repeated",
                     (json_int_t)counts.repeated, "given_up", (json_int_t)counts.given_up);
}

/* NULL without a manager, since someone else then gives out the SIDs. */
static json_t *highest_sid(const struct zf_topology *topology)
{
    unsigned highest = 0;

    for (uint32_t i = 0; i < topology->component_count; i++)
        highest = ZF_MAX(highest, (unsigned)topology->components[i].subnet);
    return topology->primary == ZF_NONE ? NULL : json_integer(highest);
}

static void handle_status(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    const struct zf_api *api = context;
    const char *node = zf_api_node_name(api);

    zf_call_reply(call, json_pack("{s:s, s:s?, s:i, s:s, s:o?, s:o?, s:s?}", "fabric",
                                  api->topology->fabric, "node", *node ? node : NULL, "pid",
                                  getpid(), "zfab", ZF_VERSION, "manager",
                                  manager_counts(zf_node_manager(api->node)), "highest_sid",
                                  highest_sid(api->topology), "http", api->http_url));
}

static void handle_stop(void *context, struct zf_call *call, ZF_UNUSED const json_t *request)
{
    const struct zf_api *api = context;

    zf_audit(ZF_AUDIT(CHANGE, "stop"), "the node was told to stop");
    zf_call_reply(call, json_object());
    /* This lets the events that are already active run, and sending the reply is one. */
    event_base_loopexit(api->events, NULL);
}

/* Each is for the owner and root alone, unless guest_calls.c lists it. */
static const struct zf_handler handlers[] = {
    {"status", handle_status},
    {"stop", handle_stop},
    {"show", zf_handle_show},
    {"wait", zf_handle_wait},
    {"settle", zf_handle_settle},
    {"control-read", zf_handle_control_read},
    {"control-write", zf_handle_control_write},
    {"control-gather", zf_handle_control_gather},
    {"roster", zf_handle_roster},
    {"topology", zf_handle_topology},
    {"link", zf_handle_link},
    {"events", zf_handle_events},
    {"audit", zf_handle_audit},
    {"apply", zf_handle_apply},
    {"component", zf_handle_component},
    {"order", zf_handle_order},
    {"lease", zf_handle_lease},
    {"io-paths", zf_handle_io_paths},
    {"trace", zf_handle_trace},
    {"control-windows", zf_handle_control_windows},
    {"bridges", zf_handle_bridges},
    {"holdings", zf_handle_holdings},
    {"io-bridges", zf_handle_io_bridges},
    {"attach", zf_handle_attach},
    {"multicast", zf_handle_multicast},
    {"membership", zf_handle_membership},
    {"context", zf_handle_context},
    {"time-samples", zf_handle_time_samples},
    {"master-time", zf_handle_master_time},
    {"interfaces", zf_handle_interfaces},
    {"capture", zf_handle_capture},
    {NULL, NULL},
};

struct zf_api *zf_api_start(struct zf_node *node, struct event_base *events,
                            const struct zf_place *place, struct zf_audit_log *audit_log)
{
    struct zf_api *api = zf_alloc(1, sizeof(*api));

    api->node = node;
    api->topology = zf_node_topology(node);
    api->events = events;
    api->roll_call = zf_roll_call_create();
    api->desk_turns = json_object();
    api->started = zf_now();
    api->server = zf_server_create(events, zf_place_listener(place), handlers, api);
    api->place = place;
    api->audit_log = audit_log;
    api->time_samples = zf_time_samples_start(node);
    zf_api_start_audit(api);

    struct zf_accounts *accounts = zf_accounts_list(api->topology, zf_api_node_name(api));
    zf_accounts_look_up(accounts);
    zf_guests_follow(api, accounts);
    zf_server_set_door(api->server, &zf_guest_door);
    return api;
}

void zf_api_advertise_http(struct zf_api *api, const char *url)
{
    api->http_url = url;
    zf_guests_warn_of_http(api);
}

bool zf_api_stop(struct zf_api *api)
{
    zf_server_release_holdings(api->server);
    zf_fabric_await_lines(zf_node_fabric(api->node));

    bool audited = zf_api_stop_audit(api);
    zf_time_samples_stop(api->time_samples);
    zf_node_stop(api->node);
    zf_server_destroy(api->server);
    free(api->roll_call);
    zf_accounts_free(api->accounts);
    json_decref(api->desk_turns);
    free(api);
    return audited;
}
