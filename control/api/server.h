/*
 * Serves protocol.h on an event loop without ever blocking it. Each connection has one call at a
 * time. A handler must answer its call exactly once, now or later; the call stays valid until
 * then, even if the client has left.
 */
#pragma once

#include "control/api/caller.h"
#include "control/protocol/protocol.h"

enum {
    ZF_SERVER_CLIENTS_MAX = 256 /* of the owner and root; guests do not count */
};

struct event_base;
struct zf_call;
struct zf_server;

struct zf_handler {
    const char *name;
    /* `request` is valid only until this returns. */
    void (*handle)(void *context, struct zf_call *call, const json_t *request);
};

/* Judges guests: callers other than the owner and root. Both get the handlers' context. */
struct zf_door {
    bool (*admit)(void *context, struct zf_caller *caller, struct zf_error *cause);
    /* False if it has answered the call in the handler's place. */
    bool (*permit)(void *context, struct zf_call *call, const char *name, json_t *request);
};

/* `handlers` ends with a NULL name. `listener` stays the caller's. */
struct zf_server *zf_server_create(struct event_base *events, int listener,
                                   const struct zf_handler *handlers, void *context);

/* Without a door, guests are turned away. */
void zf_server_set_door(struct zf_server *server, const struct zf_door *door);

/* The connection after `call`, the first after NULL, or NULL after the last. */
struct zf_call *zf_server_next(const struct zf_server *server, const struct zf_call *call);

/*
 * Releases what connections hold. Calls in progress may still be answered, until it is destroyed.
 */
void zf_server_release_holdings(struct zf_server *server);
void zf_server_destroy(struct zf_server *server);

struct zf_caller *zf_call_caller(struct zf_call *call);

/* Takes out of the current call's result what its caller may not see. `censor` may be NULL. */
typedef void zf_censor(const struct zf_caller *caller, const void *rule, json_t *result);
void zf_call_set_censor(struct zf_call *call, zf_censor *censor, const void *rule);

/* Takes the reference to `result`. */
void zf_call_reply(struct zf_call *call, json_t *result);

/* The operation failed. */
void zf_call_fail(struct zf_call *call, const char *format, ...) ZF_PRINTF(2);

/* The request was wrong. */
void zf_call_reject(struct zf_call *call, const char *format, ...) ZF_PRINTF(2);

/* Sends `fd` with the reply, which up to ZF_API_FDS_MAX can be. It must stay open until then. */
void zf_call_pass_fd(struct zf_call *call, int fd);

/* Zeroed memory for a call that answers later. It is freed with the answer, or with the server. */
void *zf_call_state(struct zf_call *call, size_t size);

/* Calls `resume(state)` after `delay`, unless the call is answered first or its client leaves. */
void zf_call_resume_after(struct zf_call *call, uint64_t delay, void (*resume)(void *state));

/* Ties `object` to the call's connection: `release` runs when that closes. One at most. */
void zf_call_hold(struct zf_call *call, void *object, void (*release)(void *object));
bool zf_call_holds(const struct zf_call *call);

/* What the connection holds, if `release` is what releases it; otherwise NULL. */
void *zf_call_holding(const struct zf_call *call, void (*release)(void *object));

/* Ends a connection as zf_server_revoke() does. False if it was ending already. */
bool zf_call_dismiss(struct zf_call *call, const char *cause);

/* True, with the cause, if the object is to be taken from its client. */
typedef bool zf_holding_judge(const void *object, const void *context, struct zf_error *cause);

/*
 * Judges each holding that `release` releases. One that is taken is released at once, and its
 * connection closes with the cause as an error: in answer to the call in progress, or unasked.
 */
void zf_server_revoke(struct zf_server *server, void (*release)(void *object),
                      zf_holding_judge *judge, const void *context);
