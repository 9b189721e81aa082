/* A bridge: the Core 64 requester through which programs on a host reach the fabric. */
#pragma once

#include "base/host_queue.h"
#include "dataplane/endpoint/endpoint.h"

enum {
    ZF_BRIDGE_SESSIONS_MAX = 64
};

#define ZF_SESSION_DATA_MAX ZF_GIB

struct zf_bridge_config {
    unsigned iface_count;
    unsigned worker;
    uint64_t epoch; /* not 0, and greater than in any earlier life: the wall-clock time will do */
};

struct zf_bridge;

struct zf_bridge *zf_bridge_create(struct zf_engine *engine, const struct zf_bridge_config *config);

/* Takes its task from its worker. While workers run, this comes a grace period before the next. */
void zf_bridge_stop(struct zf_bridge *bridge);

/* Only once no worker can reach it. Detaches the sessions that remain. */
void zf_bridge_destroy(struct zf_bridge *bridge);

struct zf_endpoint *zf_bridge_endpoint(struct zf_bridge *bridge);

/* One program's use of a bridge. All members belong to the session, and are for reading. */
struct zf_session {
    int memory_fd; /* sealed against resizing; ZF_HOST_DATA_OFFSET + data_size bytes */
    int event_fd;  /* wakes the worker */
    int bell_fd;   /* wakes the program; -1 unless it has asked for one */
    struct zf_host_queue *queue;
    uint8_t *data;
    uint64_t data_size;
};

struct zf_session *zf_bridge_attach(struct zf_bridge *bridge, uint64_t data_size,
                                    struct zf_error *error);

/* Gives it a `bell_fd`: a socket that gets a byte in place of each wake of the futex. */
bool zf_session_add_bell(struct zf_session *session, struct zf_error *error);

/* Lays its queue out as base/host_queue_v1.h does. Only before the program has it. */
void zf_session_use_queue_v1(struct zf_session *session);

/* Abandons the session's operations; none can land after a later one. Frees `session`. */
void zf_bridge_detach(struct zf_bridge *bridge, struct zf_session *session);
