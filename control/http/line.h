/*
 * A connection to the node's socket that can make only light use of the control thread: a call
 * waits while the lines have had their share of that thread's time.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/error.h"

/* In the long run, all lines together get one part in this many, after a burst. */
#define ZF_HTTP_SHARE 4
#define ZF_HTTP_BURST (250 * ZF_MILLISECOND)

/* What all the lines to one node have in common. */
struct zf_http_node {
    const char *socket;
    clockid_t control_clock;     /* the CPU time of its control thread */
    _Atomic uint64_t paid_until; /* when the time that they took will have been made up for */
};

struct zf_http_line;

/* It connects when it is first used. */
struct zf_http_line *zf_http_line_create(struct zf_http_node *node);
void zf_http_line_destroy(struct zf_http_line *line);

/* From any thread: makes the call in progress fail, and every later one. */
void zf_http_line_cut(struct zf_http_line *line);

/* As zf_client_call(). On failure, `invalid` tells whether the call itself was wrong. */
json_t *zf_http_line_call(struct zf_http_line *line, const char *name, json_t *arguments,
                          bool *invalid, struct zf_error *error);

/* Accounts for `cost` of the control thread's time. Returns when the next call may be made. */
uint64_t zf_http_node_charge(struct zf_http_node *node, uint64_t cost, uint64_t now);
