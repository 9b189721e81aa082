/* A port towards an external, whose frames a test supplies and whose packets it reads. */
#pragma once

#include "dataplane/engine/chute.h"
#include "dataplane/engine/port.h"
#include "tests/unit/dataplane/rig.h"

/* Packets, back to back. */
struct record {
    size_t size;
    uint8_t bytes[ZF_BATCH_MAX * ZF_PACKET_MAX];
};

struct mock_port {
    struct zf_port *port;
    struct rte_mbuf *incoming[ZF_BURST];
    unsigned incoming_count;
    struct record sent;
};

void record_append(struct record *record, const uint8_t *bytes, size_t size);

/* Also empties both. */
void record_expect_same(struct record *a, struct record *b);

/* The EAL must be running. `number` is below 10, and no other open port's. */
void mock_port_open(struct mock_port *mock, struct rig *rig, unsigned number, uint32_t iface);
void mock_port_feed(struct mock_port *mock, struct rte_mbuf *frame);

/* Also asserts that no buffer has leaked. */
void mock_port_close(struct mock_port *mock);
