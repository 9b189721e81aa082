/*
 * Multicast in a switch. A group's row of the MCPRT has a bit for each interface of the group's
 * tree. A packet is accepted only from one of those, and is copied to each of the others.
 */
#pragma once

#include <stdatomic.h>

#include "dataplane/engine/drop.h"
#include "dataplane/wire/multicast.h"

/* As Control Space has it, by zf_mcprt_index(). A word is stored atomically. */
struct zf_mcprt {
    _Atomic uint32_t words[ZF_MCPRT_BANKS * ZF_MGID_COUNT];
};

struct zf_packet;
struct zf_worker;

/* Queues the copies, or says why there are none. The caller counts the packet itself. */
enum zf_drop zf_relay_replicate(struct zf_worker *worker, const struct zf_packet *packet);
