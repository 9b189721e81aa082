/*
 * A node: this process's part of a fabric, built from a topology. It joins Control Spaces to
 * stages, stages to the engine, and gives the manager its transport. Everything here runs on the
 * thread of the event loop that the node was started with.
 */
#pragma once

#include "control/node/ports.h"
#include "control/topology/changes.h"
#include "dataplane/device/eal.h"

struct event_base;
struct zf_node;

struct zf_node_options {
    const char *name; /* which of the file's nodes to be; NULL for the host's name */
    unsigned workers; /* 0: one, or one for each worker lcore that the EAL options give */
    enum zf_poll_mode poll;
    struct zf_eal_options eal;
    const char *discard; /* as in stored_regions.h */
    uint32_t retain;     /* how many entries each log keeps in memory; 0 for the usual */
    /* If not NULL, called once everything is built and before the first packet moves. */
    bool (*prepare)(void *context, struct zf_node *node, struct zf_error *error);
    void *context;
};

/* The index of the node that `name` stands for, as in the options; or ZF_NONE. */
uint32_t zf_node_choose(const struct zf_topology *topology, const char *name,
                        struct zf_error *error);

/*
 * Starts DPDK's EAL, which a process can do only once, then the ports, the workers and the
 * manager. `topology` and `events` must outlive the node.
 */
struct zf_node *zf_node_start(const struct zf_topology *topology,
                              const struct zf_node_options *options, struct event_base *events,
                              struct zf_error *error);

/* Stops and frees everything, the EAL and bridges' sessions included. No callback runs after. */
void zf_node_stop(struct zf_node *node);

/* Not NULL once the node cannot go on, in which case it has broken the event loop. */
const char *zf_node_failure(const struct zf_node *node);

/* Whether the node could go on from its topology, which is `from`, to another. */
bool zf_node_check_change(const struct zf_node *node, const struct zf_topology_changes *changes,
                          struct zf_error *error);

/*
 * Does so, and takes `to`; or fails, and changes nothing. Once it cannot fail it calls `end_uses`,
 * which must detach the sessions of bridges that go. `from` does not outlive a success.
 */
bool zf_node_change(struct zf_node *node, const struct zf_topology_changes *changes,
                    void (*end_uses)(void *context), void *context, struct zf_error *error);

/* It, and every index into it, holds for one turn of the event loop: later, go by names. */
const struct zf_topology *zf_node_topology(const struct zf_node *node);

/* As in its options. */
uint32_t zf_node_retain(const struct zf_node *node);
struct zf_engine *zf_node_engine(const struct zf_node *node);

/* This node's index in the topology. */
uint32_t zf_node_index(const struct zf_node *node);

/* NULL unless the active manager is on this node. Call zf_node_wake() after asking it to act. */
struct zf_manager *zf_node_manager(const struct zf_node *node);

/* Has the node send what was queued and look at its timers, in this turn of the event loop. */
void zf_node_wake(struct zf_node *node);

/* A component by its index in the topology. NULL for an external, or one on another node. */
const struct zf_hosted *zf_node_hosted(const struct zf_node *node, uint32_t component);

/* A port by its index in the topology. NULL for one on another node. */
struct zf_port *zf_node_port(const struct zf_node *node, uint32_t port);

/* For a link with an end on this node: whether it is up. False for any other. */
bool zf_node_link_up(const struct zf_node *node, uint32_t link);

/* NULL unless the link has an end on this node. */
const struct zf_link_settings *zf_node_link_settings(const struct zf_node *node, uint32_t link);

/* For a link with an end on this node. Another node at its far end follows within moments. */
void zf_node_change_link(struct zf_node *node, uint32_t link, struct zf_link_settings settings);

/* For zf_ports_peer(). */
const struct zf_ports *zf_node_ports(const struct zf_node *node);

/* Where the engine's interface ID `iface` is: "sw0.1", or "port p0" for a port's own drops. */
struct zf_end_text zf_node_iface_name(const struct zf_node *node, uint32_t iface);

/* Brings what NICs and the kernel dropped into the engine's counters. Call before reading those. */
void zf_node_collect_drops(struct zf_node *node);

/*
 * Calls `done` from the event loop once every worker has let go of the tables that were replaced
 * so far. An out-of-band write is complete only then.
 */
void zf_node_after_grace(struct zf_node *node, void (*done)(void *context), void *context);
