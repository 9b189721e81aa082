/*
 * The components that one node hosts, their links in memory, and the manager if it is here. This
 * is the part of a node that needs no event loop, clock or EAL: a test alternates zf_fabric_run()
 * with zf_worker_poll() on a clock of its own.
 */
#pragma once

#include "control/topology/topology.h"
#include "dataplane/engine/engine.h"

struct zf_bridge;
struct zf_fabric;
struct zf_io_unit;
struct zf_manager;
struct zf_peer_attributes;
struct zf_space;

struct zf_fabric_config {
    const struct zf_topology *topology;
    uint32_t node;
    struct zf_engine *engine;
    uint64_t epoch; /* not 0, and greater than in any earlier life: the wall-clock time will do */
    uint64_t (*read_clock)(void); /* that of `now`, for Precision Time; NULL in a test */
    uint32_t retain;              /* entries of each manager's log; 0 for the usual */
};

/* The components start in reset, with their links in memory up and all others down. */
struct zf_fabric *zf_fabric_create(const struct zf_fabric_config *config, uint64_t now,
                                   struct zf_error *error);

/* Only once the workers have stopped, and before the engine is destroyed. */
void zf_fabric_destroy(struct zf_fabric *fabric);

/* After the programs have left and before the workers stop: lets caches return what they own. */
void zf_fabric_await_lines(const struct zf_fabric *fabric);

/* Starts those of the file's managers that are on this node, in place of any that run. */
void zf_fabric_start_manager(struct zf_fabric *fabric, uint64_t epoch);

/* NULL unless one was started, and is in charge. */
struct zf_manager *zf_fabric_manager(const struct zf_fabric *fabric);

/*
 * Executes the control packets that wait, runs timers and the manager, and sends what results.
 * Returns when it is next due. It is also due when the engine rings, and after any other call.
 */
uint64_t zf_fabric_run(struct zf_fabric *fabric, uint64_t now);

/* Has a later zf_fabric_run() call `done`, once no worker holds a table replaced so far. */
void zf_fabric_after_grace(struct zf_fabric *fabric, void (*done)(void *context), void *context);

struct zf_hosted {
    struct zf_space *space;
    struct zf_router *router; /* NULL unless it is a side of one */
    struct zf_bridge *bridge; /* NULL unless it is a bridge, or an IO unit's endpoint */
    uint32_t first_iface;     /* the engine's ID of its interface 0 */
    struct zf_io_unit *io;    /* NULL unless it is one */
};

/* A component by its index in the topology. NULL for an external, or one on another node. */
const struct zf_hosted *zf_fabric_hosted(const struct zf_fabric *fabric, uint32_t component);

/* The component and interface that have the engine's ID `iface`. False if none has. */
bool zf_fabric_locate(const struct zf_fabric *fabric, uint32_t iface, struct zf_link_end *end);

/* Links, by their index in the topology */

bool zf_fabric_link_up(const struct zf_fabric *fabric, uint32_t link);

/* What users can change on a live link. It starts as the file has it. */
struct zf_link_settings {
    uint64_t stamp; /* grows with each change, so that two nodes can agree on the latest */
    bool disabled;
    struct zf_impairment_spec impairments;
};

const struct zf_link_settings *zf_fabric_link_settings(const struct zf_fabric *fabric,
                                                       uint32_t link);

/* For a link with an end here. Its impairments start over from their seed. */
void zf_fabric_change_link(struct zf_fabric *fabric, uint32_t link,
                           const struct zf_link_settings *settings, uint64_t now);

/* Hears about the links that have only one end here. */
struct zf_far_link_watcher {
    /* The link's settings, or what its near end says of itself, have changed. */
    void (*news)(void *context, uint32_t link);
    /* The near end asks for its peer to be reset. False if that cannot be passed on. */
    bool (*reset_peer)(void *context, uint32_t link);
    /* The name of the port that has this interface ID of the engine, or NULL. */
    const char *(*port_name)(void *context, uint32_t iface);
    void *context;
};

void zf_fabric_watch_far_links(struct zf_fabric *fabric, struct zf_far_link_watcher watcher);

/* Whether that end's component is here, and has no power. */
bool zf_fabric_is_off(const struct zf_fabric *fabric, const struct zf_link_end *end);

/* For a link with both ends here. It stays down while either has no power. */
void zf_fabric_set_link(struct zf_fabric *fabric, uint32_t link, bool up, uint64_t now);

/* The end of a link that is hosted here, the first if both are; or NULL. */
const struct zf_link_end *zf_fabric_near_end(const struct zf_fabric *fabric, uint32_t link);

/* The engine's ID of a hosted end. */
uint32_t zf_fabric_iface(const struct zf_fabric *fabric, const struct zf_link_end *end);

/*
 * For a link with one end here: it is up with `peer` at its far end, or down if that is NULL or
 * C-Down. To bring it up, first connect the near end to its port.
 */
void zf_fabric_set_far_end(struct zf_fabric *fabric, uint32_t link,
                           const struct zf_peer_attributes *peer, uint64_t now);
