/* What inboxes and outboxes share. */
#pragma once

#include "base/host_signals.h"
#include "control/library/library.h"

/* A context, as one bridge sees it. */
struct zf_context_place {
    json_t *answer; /* holds the rest; release it with json_decref() */
    const char *bridge;
    json_t *peers;
    uint32_t id;
};

/* `to` may be NULL. */
int zf_context_find(struct zf_host *host, const char *context, bool sending, const char *to,
                    struct zf_context_place *place);

/* Of one of the `peers`. */
uint64_t zf_context_peer_serial(const json_t *peer);

static inline uint64_t zf_deadline_after(uint64_t timeout)
{
    uint64_t now = zf_now();

    return timeout >= ZF_NEVER - now ? ZF_NEVER : now + timeout;
}
