/* A bridge and a memory that are not linked, for tests that pass each packet on by hand. */
#pragma once

#include "tests/unit/dataplane/rig.h"

enum {
    HOST = 1,
    MEMORY = 3,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
};

static struct rig *rig;
static struct zf_bridge *bridge;
static struct zf_memory *memory;
static struct zf_endpoint *requester, *responder;
static struct zf_session *session;
static uint32_t at_bridge, at_memory; /* the probes */

/* Each is on a worker of its own, and has a route to the other but no pages yet. */
static inline void create_pair(void)
{
    struct zf_error error;

    rig = rig_create(2);
    bridge = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, 0, 1000});
    memory = zf_memory_create(rig->engine, &(struct zf_memory_config){1, 1, ZF_MIB}, &error);
    requester = zf_bridge_endpoint(bridge);
    responder = zf_memory_endpoint(memory);
    rig_enable(requester, HOST, MEMORY);
    rig_enable(responder, MEMORY, HOST);
    at_bridge = rig_probe(rig, zf_endpoint_first_iface(requester));
    at_memory = rig_probe(rig, zf_endpoint_first_iface(responder));
}

static inline void attach(uint64_t buffer_size)
{
    struct zf_error error;

    session = zf_bridge_attach(bridge, buffer_size, &error);
}

static inline void tear_down(void)
{
    zf_bridge_destroy(bridge);
    zf_memory_destroy(memory);
    rig_destroy(rig);
}

/* What either sends now. A size of 0 stands for nothing, here and below. */
static inline struct captured sent(void)
{
    rig->captured_count = 0;
    rig_settle(rig);
    return rig->captured_count ? rig->captured[0] : (struct captured){0};
}

/* The memory's answer. */
static inline struct captured serve(struct captured request)
{
    const struct captured *response = rig_send(rig, at_memory, request.bytes, request.size);

    return response ? *response : (struct captured){0};
}
