/* The life of a node's process: its socket, its log, its signals and its event loop. */
#pragma once

#include <sys/types.h>

#include "control/http/address.h"
#include "control/node/node.h"

struct zf_node_service {
    const struct zf_topology *topology;
    struct zf_node_options options; /* with the node's name as the file has it, never NULL */
    const char *socket;             /* NULL for the default */
    const char *log;                /* a file to append the log to, or NULL */
    const char *capture;            /* a file to record every interface to, or NULL */
    const char *audit;              /* the audit log, in place of the topology's; or NULL */
    struct zf_http_address http;    /* where to serve HTTP, unless it is zeroed */
    const char *http_names;         /* as struct zf_http_config has them */
    bool telemetry;                 /* DPDK is to open its telemetry socket */
};

/* Runs the node in this process until a signal or `zfab stop` ends it. */
bool zf_serve_node(const struct zf_node_service *service, struct zf_error *error);

enum zf_child_kind {
    ZF_CHILD_DAEMON, /* leaves the terminal and outlives this process */
    ZF_CHILD_TIED,   /* shares standard error, and stops when this process ends */
};

/*
 * Runs the node in a new process, whose ID it stores at once, for a signal handler to see. Returns
 * when the node answers commands, or has failed and gone. Call it before any thread is started.
 */
bool zf_serve_in_child(const struct zf_node_service *service, enum zf_child_kind kind,
                       volatile pid_t *child, struct zf_error *error);
