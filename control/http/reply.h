/* A handler's answer, as the server takes it. route.h has the functions that fill it. */
#pragma once

#include "control/http/route.h"

/* Zeroed memory is an empty one. */
struct zf_http_reply {
    unsigned status; /* 0 until something is sent */
    char *content_type;
    char *body;
    size_t size;
    struct zf_http_pair headers[ZF_HTTP_HEADERS_MAX];
    unsigned header_count;
};

/* NULL unless the handler has set it. */
const char *zf_http_reply_header(const struct zf_http_reply *reply, const char *name);

/* Frees what it holds, and leaves it empty. */
void zf_http_reply_clear(struct zf_http_reply *reply);
