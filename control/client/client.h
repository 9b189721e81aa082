/* A connection to a running node. Use each from one thread at a time. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "control/protocol/protocol.h"

/* A node that is silent for this long is taken to be hung. */
#define ZF_CLIENT_PATIENCE (30 * ZF_SECOND)

struct zf_client;

/*
 * Connects to `socket`; if that is NULL, to ZFAB_SOCKET, or else to the user's one running fabric.
 * While there is none, it keeps trying for `grace`.
 */
struct zf_client *zf_client_open(const char *socket, uint64_t grace, struct zf_error *error);

/* `client` may be NULL. */
void zf_client_close(struct zf_client *client);

/* Ends the connection, even though a child process may have a copy of its descriptor. */
void zf_client_hang_up(struct zf_client *client);

const char *zf_client_socket(const struct zf_client *client);

/* The node's process, or 0 if it is in another PID namespace. */
pid_t zf_client_node_pid(const struct zf_client *client);

/*
 * Makes a call and returns its result. `arguments` is an object whose reference it takes. NULL,
 * which is what json_pack() makes of text that is not UTF-8, fails as an invalid call.
 */
json_t *zf_client_call(struct zf_client *client, const char *name, json_t *arguments,
                       struct zf_error *error);

/*
 * Returns `arguments` with one more, or as they are if `text` is NULL. It fails as json_pack()
 * does, whose "s*" would leave the key out if the heap ran out.
 */
json_t *zf_client_optional(json_t *arguments, const char *key, const char *text);

/* False if the node is stopped or hung. A program with no memory to ask assumes that it lives. */
bool zf_client_ping(struct zf_client *client, struct zf_error *error);

/* Sets how long each later call may take, in place of ZF_CLIENT_PATIENCE. */
void zf_client_set_patience(struct zf_client *client, uint64_t patience);

/* Whether the last failure was the caller's mistake, such as a name that does not exist. */
bool zf_client_was_invalid(const struct zf_client *client);
void zf_client_mark_invalid(struct zf_client *client);

/* Hands over descriptor number `index` of those passed with the last reply, or returns -1. */
int zf_client_take_fd(struct zf_client *client, unsigned index);

/*
 * Waits until `fd` can be read, or fails as soon as the node has gone. With an `fd` of -1 it only
 * looks whether the node is still there.
 */
bool zf_client_await_input(struct zf_client *client, int fd, struct zf_error *error);

/* Whether that failed because the node ended this connection, and not because it stopped. */
bool zf_client_was_dismissed(const struct zf_client *client);
