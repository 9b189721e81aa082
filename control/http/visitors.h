/*
 * Watches over the connections where libmicrohttpd does not: it times only silence, which one byte
 * a second defeats, and it hangs up without a word on a request that is late or is not HTTP.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "control/http/linger.h"

enum {
    ZF_HTTP_CONNECTIONS_MAX = 128
};

enum zf_http_stage {
    ZF_HTTP_ASKING, /* or idle */
    ZF_HTTP_WAITING,
    ZF_HTTP_READING,
    ZF_HTTP_DISMISSED,
};

struct zf_http_visitor;

struct zf_http_visitors {
    uint64_t patience; /* for a whole request; an answer may take several times that to read */
    TAILQ_HEAD(, zf_http_visitor) all; /* by when each entered its stage */
    unsigned open;
    unsigned count; /* of those not dismissed */
    struct zf_http_lingering lingering;
};

struct zf_http_visitor *zf_http_visitor_arrive(struct zf_http_visitors *visitors, int fd);
void zf_http_visitor_enter(struct zf_http_visitor *visitor, enum zf_http_stage stage);

/* Answers in the library's place, with a `status` such as "400 Bad Request", and hangs up. */
void zf_http_visitor_turn_away(struct zf_http_visitor *visitor, const char *status,
                               const char *cause);

/* Just before its socket is closed. Frees it. */
void zf_http_visitor_leave(struct zf_http_visitor *visitor);

/*
 * Dismisses those that are late, and the slowest if there is no room for another. Returns when to
 * call it again, or ZF_NEVER.
 */
uint64_t zf_http_visitors_sweep(struct zf_http_visitors *visitors, uint64_t now);
