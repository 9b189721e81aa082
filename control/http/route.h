/*
 * What a part of the HTTP service implements. Each row of routes.c has a thread and a source of its
 * own, so its handler may wait for the node, never runs twice at once, and holds up no other row.
 * The server has refused all methods but GET and HEAD, and leaves out the body for the latter.
 */
#pragma once

#include "control/http/source.h"

enum {
    ZF_HTTP_PARAMETERS_MAX = 16,
    ZF_HTTP_HEADERS_MAX = 8, /* that a handler adds */
};

struct zf_http_pair {
    char *name;
    char *value;
};

struct zf_http_request {
    const char *path;   /* without the query, percent-decoded, and UTF-8 */
    const char *target; /* as it was sent, with the query: for names that hold a '/' */
    struct zf_http_pair parameters[ZF_HTTP_PARAMETERS_MAX]; /* the query, decoded */
    unsigned parameter_count;
    struct zf_http_source *source;
};

struct zf_http_reply;

/* Calls one of zf_http_send(), zf_http_send_json() and zf_http_send_error(). */
typedef void zf_http_handler(const struct zf_http_request *request, struct zf_http_reply *reply);

struct zf_http_route {
    const char *prefix; /* takes this path and those below it; the first row that fits wins */
    zf_http_handler *handle;
};

/* Ends with a NULL prefix. */
extern const struct zf_http_route zf_http_routes[];

/* NULL if the query lacks it, and "" if it has no value. */
const char *zf_http_parameter(const struct zf_http_request *request, const char *name);

/* Copies `body`. */
void zf_http_send(struct zf_http_reply *reply, unsigned status, const char *content_type,
                  const void *body, size_t size);

/* Takes the reference to `body`. */
void zf_http_send_json(struct zf_http_reply *reply, unsigned status, json_t *body);

/* One line of plain text. */
void zf_http_send_error(struct zf_http_reply *reply, unsigned status, const char *format, ...)
    ZF_PRINTF(3);

/*
 * Copies both. Unless a handler sets them, Cache-Control is "no-store" and Content-Security-Policy
 * allows nothing.
 */
void zf_http_set_header(struct zf_http_reply *reply, const char *name, const char *value);
