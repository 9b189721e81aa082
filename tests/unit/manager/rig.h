/* The real manager, Control Spaces and engine, on a clock that the test owns. */
#pragma once

#include "base/clock.h"
#include "control/layout/directory.h"
#include "control/manager/manager.h"
#include "control/node/fabric.h"
#include "control/space/space.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/wire/control.h"
#include "tests/support/unit.h"

/* Makes one component say something else than its Control Space holds. */
struct lie {
    uint64_t structure;
    zf_control_field field;
    uint64_t value;
};

struct misbehaviour {
    const struct zf_space *space;
    struct lie lies[8]; /* up to the first with no field */
    bool silent;
    bool ignores_writes;
    bool directed_only_in_reset;
    bool external; /* the policy knows it only by its place, and its link says nothing of it */
};

struct rig {
    struct zf_topology *topology;
    struct zf_engine *engine;
    struct zf_fabric *fabric;
    struct zf_manager *manager;
    uint64_t now;
    uint64_t epoch;

    /* Of control packets, in hundredths. A copy arrives up to 30 ms late. */
    unsigned loss;
    unsigned duplication;
    uint64_t random;
    bool watches; /* the manager sweeps, and damps links, as the topology says */
    struct misbehaviour odd;
    void (*edit_policy)(struct zf_policy *policy);
    void (*edit_packet)(uint8_t *packet, size_t size); /* of the control thread, as it leaves */
    void (*after_write)(void);
    uint64_t writes; /* Control Writes that reached a component */
};

extern struct rig rig;

/* Builds the fabric, with no manager yet. It is destroyed when the test ends. */
void rig_build(const char *topology);
void rig_start_manager(void);

/* Both of those, then rig_settle() and rig_check_all_ready(). */
void rig_bring_up(const char *topology);

/* As `zfab apply`, but it runs nothing. Returns NULL, or why it was refused. */
const char *rig_apply(const char *topology);

/* A step is one round of the control thread and one of the worker. */
void rig_step(unsigned count);
void rig_run_for(uint64_t duration);

/* Runs until the manager is settled and no packet is on its way. Returns the time that it took. */
uint64_t rig_settle(void);

uint32_t rig_index(const char *name);
struct zf_space *rig_space(uint32_t component);
struct zf_component_status rig_status(const char *name);
struct zf_region_status rig_region(const char *region);

/* The detail of the manager's last such event, or NULL. */
const char *rig_logged(const char *name, const char *event);

void rig_set_link(const char *end, bool up);
void rig_reset(uint32_t component);

/* Out of band. */
uint64_t rig_get(uint32_t component, uint64_t structure, zf_control_field field);
void rig_set(uint32_t component, uint64_t structure, zf_control_field field, uint64_t value);
uint64_t rig_follow(uint32_t component, uint64_t structure, zf_control_field pointer);
uint64_t rig_interface(uint32_t component, unsigned number);

/* The address of the free structure of this type. */
uint64_t rig_find(uint32_t component, unsigned type);
uint64_t rig_lprt_row(uint32_t component, unsigned number, unsigned cid);

/* As the bridge's directory has it. */
uint64_t rig_region_address(uint32_t bridge, const char *region);

/* Moves bytes through the bridge's own directory and ZMMU. */
struct zf_host_completion rig_transfer(uint32_t bridge, enum zf_host_op op, const char *region,
                                       uint64_t offset, void *bytes, size_t size);
struct zf_host_completion rig_transfer_at(uint32_t bridge, enum zf_host_op op, uint64_t address,
                                          void *bytes, size_t size);

/* Any operation. `bytes` are copied to the session's buffer, and back. */
struct zf_host_completion rig_submit_one(uint32_t bridge, struct zf_host_submission submission,
                                         void *bytes);

/* Its two halves, for a test that acts while the operation is under way. */
void rig_submit(uint32_t bridge, struct zf_host_submission submission, const void *bytes);
struct zf_host_completion rig_await(uint32_t bridge);

/* checks.c: each compares the components with the topology and the links that are up. */

/* Exactly those that any links lead to are ready, and all their links are known. */
void rig_check_all_ready(void);
void rig_check_routes(void);

/* In each region that they can reach, every bridge reads what another wrote. */
void rig_check_traffic(void);

#define ck_assert_mentions(text, words) \
    ck_assert_msg((text) && strstr((text), (words)), "'%s' lacks '%s'", (text), (words))

/* shapes.c: topologies, each valid until the next call. */

/* The manager's bridge reaches everything through switches. All bridges share every region. */
const char *rig_random_topology(uint64_t seed, unsigned components);

/* The same with more links, between any two components. */
const char *rig_chained_topology(uint64_t seed, unsigned components);
const char *rig_chain_topology(unsigned switches);
const char *rig_ring_topology(unsigned switches);
const char *rig_leaf_spine_topology(unsigned spines, unsigned leaves, unsigned memories_each);

/* host0 and host1 on sw0, which has two ways to sw3 and its mem0, by sw1 and by sw2. */
extern const char rig_diamond[];
