/* What server.c, which keeps the connections, shares with call.c, which answers on them. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "control/api/server.h"

/* A connection, which is also its current call. It waits for one of its three events at a time. */
struct zf_call {
    LIST_ENTRY(zf_call) link;
    struct zf_server *server;
    int fd;
    struct zf_caller caller;
    uint64_t ticket; /* not 0 while a guest's request waits its turn */
    struct event *readable;
    struct event *writable;
    struct event *timer;

    char *output;
    size_t output_size;
    size_t output_sent;
    int passed[ZF_API_FDS_MAX];
    unsigned passed_count;
    bool closing;   /* once the output is sent */
    bool answering; /* a handler has yet to answer */
    char *farewell; /* the error that is to take the place of that answer */

    zf_censor *censor;
    const void *rule;
    void *state;
    void (*resume)(void *state);
    void *held;
    void (*release)(void *object);

    size_t input_size;
    char input[ZF_API_REQUEST_MAX];
};

struct zf_server {
    struct event_base *events;
    struct zf_acceptor *acceptor;
    const struct zf_door *door;
    const struct zf_handler *handlers;
    void *context;
    LIST_HEAD(, zf_call) connections;
    unsigned owner_count;
    struct event *guest_timer;
    uint64_t tickets;
};

void zf_timer_start(struct event *timer, uint64_t delay);
void zf_call_release_holding(struct zf_call *call);

/* A reply that tells of an error. */
json_t *zf_failure_reply(const char *text, bool invalid);
