/* A component's Master Time, for a program on the same host. */
#pragma once

#include "control/client/client.h"
#include "control/layout/groups.h"

/* A straight line through the present. The servo bends it, so fetch it again every few ms. */
struct zf_master_clock {
    char domain[ZF_GROUP_NAME_BYTES]; /* "" if the component is in none */
    uint32_t domain_id;               /* the GCID of its first grandmaster */
    bool from_alternate;
    bool locked;
    bool from_this_host; /* its grandmaster is on this node, and follows CLOCK_REALTIME */
    uint64_t host;       /* as zf_now() */
    uint64_t time;       /* at that instant */
    double gain;         /* on the host's clock, for each nanosecond of that */
};

/* Fails if the component is not on the node. */
bool zf_master_clock_fetch(struct zf_client *client, const char *component,
                           struct zf_master_clock *clock, struct zf_error *error);

static inline uint64_t zf_master_clock_at(const struct zf_master_clock *clock, uint64_t host)
{
    int64_t since = (int64_t)(host - clock->host);

    return clock->time + since + (int64_t)((double)since * clock->gain);
}
