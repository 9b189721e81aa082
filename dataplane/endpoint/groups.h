/* Multicast at an endpoint: the groups that a bridge is in, and what it sends and hears there. */
#pragma once

#include <stdatomic.h>

#include "dataplane/engine/drop.h"
#include "dataplane/wire/multicast.h"

struct zf_packet;
struct zf_worker;

struct zf_membership {
    uint32_t ifaces; /* by which the group's packets leave and may arrive */
    uint8_t akey;
    bool member;
    bool global; /* it sends with subnet IDs */
    uint8_t unused;
};

/* The table of the Multicast structure, compiled. An entry is stored atomically. */
struct zf_memberships {
    _Atomic struct zf_membership by_mgid[ZF_MGID_COUNT];
};

/* Part of an endpoint's settings. */
struct zf_group_settings {
    const struct zf_memberships *memberships; /* NULL unless it is a bridge that has some */
    /* Its integrated switch, or NULL while that has no MCPRT. */
    enum zf_drop (*replicate)(struct zf_worker *worker, const struct zf_packet *packet);
    bool sends; /* the roles in which the opcode is enabled */
    bool receives;
};

/* Passes the packet on, delivers it, does both or drops it. */
void zf_endpoint_take_multicast(struct zf_worker *worker, const struct zf_packet *packet);
