/* Where the HTTP service listens, and by which names it may be asked for. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

struct zf_http_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

/* ADDRESS:PORT, with an IPv6 address in brackets. PORT or :PORT alone means 127.0.0.1. */
bool zf_http_address_parse(const char *text, struct zf_http_address *address,
                           struct zf_error *error);

bool zf_http_address_is_loopback(const struct zf_http_address *address);

/* "http://127.0.0.1:8080", for free(). */
char *zf_http_address_url(const struct zf_http_address *address);

/* Returns a listening socket or -1, and puts in `address` the port that 0 came to. */
int zf_http_listen(struct zf_http_address *address, struct zf_error *error);

/*
 * Whether a Host header gives an IP address, localhost, this machine's name or one of `names`,
 * which has commas between them or is NULL. Any other name may be one that a web site has pointed
 * at this machine, so that its scripts can read from it.
 */
bool zf_http_host_is_ours(const char *host, const char *names);
