/*
 * The HTTP service of a node. One thread moves the bytes of all connections, and each route has
 * another. None of them touches the node: they are clients of its socket, as the commands are.
 */
#pragma once

#include "control/http/address.h"
#include "control/http/route.h"

#define ZF_HTTP_PATIENCE (5 * ZF_SECOND)

/* What it points to must outlast the server. */
struct zf_http_config {
    struct zf_http_address address;
    const char *names;  /* further ones that a Host header may give, with commas; or NULL */
    const char *socket; /* the node's */
    const struct zf_http_route *routes;
    uint64_t patience; /* for a whole request to arrive */
};

struct zf_http_server;

/* Call it on the node's control thread, whose time it rations. */
struct zf_http_server *zf_http_start(const struct zf_http_config *config, struct zf_error *error);

/* `server` may be NULL. */
void zf_http_stop(struct zf_http_server *server);

const char *zf_http_url(const struct zf_http_server *server);
