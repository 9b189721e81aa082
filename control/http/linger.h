/*
 * Closing a socket on which a client still sends resets it, and a client that reads only after it
 * has sent everything then never sees why it was refused. So such sockets are kept for a while.
 */
#pragma once

#include <stdint.h>

enum {
    ZF_HTTP_LINGERING_MAX = 32
};

struct zf_http_lingering {
    struct zf_http_lingerer {
        int fd;
        uint64_t until;
    } all[ZF_HTTP_LINGERING_MAX];
    unsigned count;
};

/* Ends our half of the stream. The caller still closes `fd`. */
void zf_http_linger(struct zf_http_lingering *lingering, int fd, uint64_t until);

/*
 * Discards what has come, and closes those that have ended or are late: all, at ZF_NEVER. Returns
 * when to call it again, or ZF_NEVER.
 */
uint64_t zf_http_lingering_sweep(struct zf_http_lingering *lingering, uint64_t now);
