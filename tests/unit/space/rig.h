/*
 * A small fabric on a real engine, whose one worker and clock the test steps itself:
 *
 *   bridge.0 -- 0.switch.1 -- 0.memory       (the switch has four interfaces)
 */
#pragma once

#include "control/space/map.h"
#include "control/space/space.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/sequence.h"
#include "tests/support/unit.h"

/* A component's CID is its index plus one. */
enum part {
    BRIDGE,
    SWITCH,
    MEMORY,
    PARTS
};
enum {
    BRIDGE_CID = 1,
    SWITCH_CID,
    MEMORY_CID
};

#define IFACE(number) (ZF_AT_IFACE + (number)*ZF_IFACE_STRIDE)

struct component {
    struct zf_space_config config;
    struct zf_space *space;
    uint32_t first_iface;
    uint64_t timer; /* as last armed */
};

extern struct rig {
    struct zf_engine *engine;
    struct component parts[PARTS];
    uint64_t now;

    /* The last of each that was seen, and how many. */
    struct zf_space_refusal refusal;
    unsigned refusals;
    struct zf_unsolicited_event event;
    unsigned event_iface;
    unsigned events;
    struct zf_space_response sent;
    struct zf_response response; /* parsed from `sent` */
    enum zf_drop drop;
} rig;

void rig_start(bool lprt_per_iface);
void rig_stop(void);

/* Runs the worker and the control path until nothing moves. */
void rig_run(void);

/* Passes time, and ticks every space. */
void rig_wait(uint64_t duration);

/* Out of band. `rig_set` writes the field's bytes back with only the field changed. */
uint64_t rig_get(enum part part, uint64_t structure, zf_control_field field);
void rig_set(enum part part, uint64_t structure, zf_control_field field, uint64_t value);
void rig_write32(enum part part, uint64_t address, uint32_t value);

/* Requests from the manager's CID with its UUID. A write's payload lasts until the next is made. */
struct zf_control_request rig_read(unsigned dcid, uint64_t address, unsigned size);
struct zf_control_request rig_write(unsigned dcid, uint64_t address, uint64_t value, unsigned size);

/* These return the response's Reason, or -1 if none came. */
int rig_execute(enum part part, unsigned iface, struct zf_control_request request);
int rig_send(struct zf_control_request request); /* from the bridge, through the worker */
