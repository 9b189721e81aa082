/* What the handlers of the node's calls share. Each handler's context is the struct zf_api. */
#pragma once

#include "control/api/api.h"
#include "control/api/roll_call.h"
#include "control/api/server.h"

struct zf_api {
    struct zf_node *node;
    const struct zf_topology *topology;
    struct event_base *events;
    struct zf_server *server;
    struct zf_roll_call *roll_call;
    json_t *desk_turns; /* by bridge: which request has its LeaseDesk, and until when */
    uint64_t started;
    const struct zf_place *place;
    struct zf_accounts *accounts;
    struct zf_audit_log *audit_log;
    struct event *audit_timer;
    struct zf_time_samples *time_samples;
    const char *http_url; /* or NULL */
};

void zf_handle_audit(void *context, struct zf_call *call, const json_t *request);
void zf_handle_show(void *context, struct zf_call *call, const json_t *request);
void zf_handle_wait(void *context, struct zf_call *call, const json_t *request);
void zf_handle_settle(void *context, struct zf_call *call, const json_t *request);
void zf_handle_control_read(void *context, struct zf_call *call, const json_t *request);
void zf_handle_control_write(void *context, struct zf_call *call, const json_t *request);
void zf_handle_control_windows(void *context, struct zf_call *call, const json_t *request);
void zf_handle_control_gather(void *context, struct zf_call *call, const json_t *request);
void zf_handle_roster(void *context, struct zf_call *call, const json_t *request);
void zf_handle_topology(void *context, struct zf_call *call, const json_t *request);
void zf_handle_link(void *context, struct zf_call *call, const json_t *request);
void zf_handle_events(void *context, struct zf_call *call, const json_t *request);
void zf_handle_component(void *context, struct zf_call *call, const json_t *request);
void zf_handle_apply(void *context, struct zf_call *call, const json_t *request);
void zf_handle_trace(void *context, struct zf_call *call, const json_t *request);
void zf_handle_bridges(void *context, struct zf_call *call, const json_t *request);
void zf_handle_interfaces(void *context, struct zf_call *call, const json_t *request);
void zf_handle_capture(void *context, struct zf_call *call, const json_t *request);
void zf_handle_attach(void *context, struct zf_call *call, const json_t *request);
void zf_handle_context(void *context, struct zf_call *call, const json_t *request);
void zf_handle_holdings(void *context, struct zf_call *call, const json_t *request);
void zf_handle_io_bridges(void *context, struct zf_call *call, const json_t *request);
void zf_handle_io_paths(void *context, struct zf_call *call, const json_t *request);

/* The second stops the workers, to miss none of their refusals. False if the file lacks entries. */
void zf_api_start_audit(struct zf_api *api);
bool zf_api_stop_audit(struct zf_api *api);

/* The name of this node, or "". */
const char *zf_api_node_name(const struct zf_api *api);

/* Just before `changes` are made: each dismisses the clients that use what is about to go. */
void zf_api_end_attachments(const struct zf_api *api, const struct zf_topology_changes *changes);
void zf_api_end_captures(const struct zf_api *api, const struct zf_topology_changes *changes);

/* The component named under `key`. Otherwise it rejects the call and returns ZF_NONE. */
uint32_t zf_api_component(const struct zf_api *api, struct zf_call *call, const json_t *request,
                          const char *key);

/* The bridge on this node that the request names. Otherwise it answers, and returns ZF_NONE. */
uint32_t zf_api_bridge(const struct zf_api *api, struct zf_call *call, const json_t *request);

/* A component on this node. Otherwise it fails the call, saying where to go, and returns NULL. */
const struct zf_hosted *zf_api_hosted(const struct zf_api *api, struct zf_call *call,
                                      uint32_t component);

/* "C-Up", "C-CFG", ... */
const char *zf_api_state_name(unsigned state);

/* The name of the node that has `component`. */
const char *zf_api_node_of(const struct zf_topology *topology, uint32_t component);

/* The name of the node that has the active manager, as far as `node` knows. */
const char *zf_api_manager_node(const struct zf_node *node);

/* If the file has a manager but none is active here, fails the call, saying where to go. */
bool zf_api_refuse_far_manager(const struct zf_api *api, struct zf_call *call);

/* Answers the call once the workers have seen every change made so far. */
void zf_api_reply_after_grace(const struct zf_api *api, struct zf_call *call);

/* For a region that the file grants and the bridge lacks. Only the manager knows which it is. */
#define ZF_NOT_SET_UP                                                                              \
    "the manager has not set up region '%s', or has revoked the grant; see 'zfab wait' and 'zfab " \
    "show regions'"
