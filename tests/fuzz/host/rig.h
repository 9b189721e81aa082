/*
 * A whole node with its socket, in this thread and with no EAL. Its worker and its event loop run
 * only when they are stepped, on a clock that skips the time in which nothing happens.
 */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "control/node/node.h"
#include "tests/fuzz/frame/fuzz.h"

#define RIG_GUEST_UID 4242

struct rig {
    struct zf_topology *topology; /* the first; an apply may have replaced it */
    struct event_base *events;
    struct zf_place *place;
    struct zf_node *node; /* NULL unless one runs */
    struct zf_api *api;
    bool has_disks; /* their threads need real time */
};

extern struct rig rig;

/* For a target whose memory is a library's to free. */
extern bool rig_ignores_leaks;

/* Relative paths start in the scratch folder. */
struct zf_topology *rig_parse(const char *text);

/* Takes `topology`. False if the node refuses to start. No packet has moved yet. */
bool rig_start(struct zf_topology *topology, const char *discard, struct zf_error *error);

/* Starts a node, and sees that it comes up. */
void rig_bring_up(const char *text);

/* Also asserts that no descriptor was lost. It does nothing unless a node runs. */
void rig_stop(void);

/* Whether running it would touch no file, device or account, and take little time. */
bool rig_may_run(const struct zf_topology *topology);

/* One round of the worker and one of the event loop. False if no packet moved. */
bool rig_step(void);
void rig_skip(uint64_t duration);

/* Steps until `done` says so. False if that takes longer than `patience`. */
bool rig_await(bool (*done)(void *context), void *context, uint64_t patience);

/* A client of the node's socket. Zeroed, it is not connected. */
struct rig_client {
    bool is_guest;
    bool connected;
    int fd;
    char *received;
    size_t size;
};

/* Connects if need be, and adds the newline. */
void rig_send(struct rig_client *client, const void *line, size_t length);

/* The next reply. NULL if the node has hung up, which closes the client too. */
json_t *rig_receive(struct rig_client *client);
void rig_hang_up(struct rig_client *client);

/* The result of one request of the owner's, or NULL if it fails. */
json_t *rig_call(const char *line);

/* Whether the node comes up. */
bool rig_wait(void);

/* The text of a file, by its path from the top of the source tree. Free it. */
char *rig_read_source(const char *path);

/* Fails unless it is UTF-8 with no control character but the newline. */
void rig_assert_printable(const char *text, size_t length);
