/* What the commands that talk to a running node share. */
#pragma once

#include "control/cli/command.h"
#include "control/client/client.h"
#include "include/zfab.h"

/* Returns whether the command succeeded. `context` is the command's own. */
typedef bool zf_client_work(struct zf_client *client, const struct zf_invocation *invocation,
                            void *context, struct zf_error *error);

/* Connects to the node that the command line means, does `work`, and gives the exit status. */
enum zf_exit zf_with_node(const struct zf_invocation *invocation, zf_client_work *work,
                          void *context, struct zf_error *error);

/* The same, but it gives a node that is only now starting `grace` to appear. */
enum zf_exit zf_with_node_soon(const struct zf_invocation *invocation, uint64_t grace,
                               zf_client_work *work, void *context, struct zf_error *error);

/* Makes a call that has no arguments and no result. */
bool zf_call_plain(struct zf_client *client, const char *name, struct zf_error *error);

/* zf_connect(), to the node of --socket and as the bridge of --as. */
int zf_connect_as(const struct zf_invocation *invocation, struct zf_host **host);

typedef bool zf_region_work(struct zf_region *region, const struct zf_invocation *invocation,
                            void *context, struct zf_error *error);

/*
 * Opens the region that the first argument names, through the library and as the bridge of --as,
 * and does `work`. `flags` are zf_region_open()'s.
 */
enum zf_exit zf_with_region(const struct zf_invocation *invocation, unsigned flags,
                            zf_region_work *work, void *context, struct zf_error *error);

/* The exit status for a library call's result, with its words in `error` if it failed. */
enum zf_exit zf_exit_for(int code, struct zf_error *error);
