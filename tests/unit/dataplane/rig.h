/* An engine that the test steps by hand, with probes in place of the components around it. */
#pragma once

#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/memory.h"
#include "dataplane/engine/stage.h"
#include "dataplane/wire/core64.h"
#include "tests/support/unit.h"

struct captured {
    uint32_t iface;
    size_t size;
    uint8_t bytes[ZF_PACKET_MAX];
};

struct rig {
    struct zf_engine *engine;
    uint64_t now;
    struct captured *captured; /* what reached probes and the control thread, in order */
    size_t captured_count;
};

struct rig *rig_create(unsigned workers);

/* Also asserts that every packet is accounted for. */
void rig_destroy(struct rig *rig);

/* Links a new probe to `iface`, and returns the probe's interface. */
uint32_t rig_probe(struct rig *rig, uint32_t iface);

/* Polls every worker until none has work. */
void rig_settle(struct rig *rig);

/* When the first worker would wake, if all slept now. */
uint64_t rig_due(const struct rig *rig);

/* Sends a packet from a probe, settles, and returns the one packet captured, or NULL if none. */
const struct captured *rig_send(struct rig *rig, uint32_t probe, const uint8_t *packet,
                                size_t size);
const struct captured *rig_request(struct rig *rig, uint32_t probe,
                                   const struct zf_request *request);

uint64_t rig_drops(const struct rig *rig, uint32_t iface, enum zf_drop reason);

/* Settings for an endpoint that is up on its interface 0, with the Next Header enabled. */
struct zf_endpoint_settings rig_endpoint_settings(unsigned cid);

/* Gives the endpoint those settings, and a route and the Next Header towards `peer`. */
void rig_enable(struct zf_endpoint *endpoint, unsigned cid, unsigned peer);

/* Maps `count` pages from address 0. Each gets `first`, with its address one page further on. */
void rig_map(struct zf_endpoint *endpoint, unsigned page_shift, unsigned count,
             struct zf_pte first);

void rig_submit(struct zf_session *session, struct zf_host_submission submission);
