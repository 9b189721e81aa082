/* Runs a fabric and its ports on DPDK's lcores and an event loop. */
#include "control/node/node.h"

#include <event2/event.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/link/setting.h"
#include "control/node/hot_plug.h"
#include "control/node/managers.h"
#include "control/node/stored_regions.h"

#define OBJECTION_WAIT (80 * ZF_MILLISECOND)

struct zf_node {
    struct zf_fabric_config config;
    struct zf_topology *applied; /* the topology, unless that is still the caller's */
    struct zf_fabric *fabric;
    struct zf_ports *ports;
    struct event *doorbell;
    struct event *timer;
};

/* The host's name, whole or up to its first dot. */
static uint32_t find_own_node(const struct zf_topology *topology, struct zf_error *error)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    uint32_t index = zf_topology_find_node(topology, host, NULL);
    host[strcspn(host, ".")] = '\0';
    if (index == ZF_NONE)
        index = zf_topology_find_node(topology, host, NULL);
    if (index == ZF_NONE)
        zf_error_set(error,
                     "the file has no node named after this host, %s; say which to be, as with "
                     "--node %s",
                     host, topology->nodes[0].name);
    return index;
}

uint32_t zf_node_choose(const struct zf_topology *topology, const char *name,
                        struct zf_error *error)
{
    if (!topology->nodes[0].name[0])
        return 0;
    return name ? zf_topology_find_node(topology, name, error) : find_own_node(topology, error);
}

static void turn(struct zf_node *node)
{
    uint64_t now = zf_now();
    uint64_t fabric_due = zf_fabric_run(node->fabric, now);
    uint64_t ports_due = zf_ports_run(node->ports, now);
    uint64_t due = ZF_MIN(ports_due, fabric_due);

    if (zf_node_failure(node))
        event_base_loopbreak(event_get_base(node->timer));
    if (due == ZF_NEVER) {
        evtimer_del(node->timer);
        return;
    }

    uint64_t wait = due > now ? ZF_ROUND_UP(due - now, ZF_MICROSECOND) : 0;
    struct timeval timeout = {(time_t)(wait / ZF_SECOND),
                              (suseconds_t)(wait % ZF_SECOND / ZF_MICROSECOND)};
    evtimer_add(node->timer, &timeout);
}

static void on_event(evutil_socket_t fd, short what, void *node)
{
    eventfd_t rings;

    if (what & EV_READ)
        eventfd_read(fd, &rings);
    turn(node);
}

void zf_node_wake(struct zf_node *node)
{
    event_active(node->doorbell, EV_TIMEOUT, 0);
}

/* Gives a process that already is this node the time to say so, before the manager starts. */
static bool await_objection(struct zf_node *node, struct zf_error *error)
{
    struct pollfd doorbell = {zf_engine_event_fd(node->config.engine), POLLIN};
    uint64_t end = zf_now() + (zf_ports_peer_count(node->ports) ? OBJECTION_WAIT : 0);

    while (zf_now() < end && !zf_node_failure(node))
        on_event(doorbell.fd, poll(&doorbell, 1, 5) > 0 ? EV_READ : EV_TIMEOUT, node);
    return !zf_node_failure(node) || zf_fail(error, "%s", zf_node_failure(node));
}

static bool bring_up(struct zf_node *node, const struct zf_node_options *options,
                     struct event_base *events, struct zf_error *error)
{
    struct zf_engine *engine = node->config.engine;

    node->doorbell =
        event_new(events, zf_engine_event_fd(engine), EV_READ | EV_PERSIST, on_event, node);
    node->timer = evtimer_new(events, on_event, node);
    event_add(node->doorbell, NULL);
    node->fabric = zf_fabric_create(&node->config, zf_now(), error);
    if (!node->fabric)
        return false;
    node->ports = zf_ports_open(&node->config, node->fabric, node->doorbell, error);
    if (!node->ports || (options->prepare && !options->prepare(options->context, node, error)))
        return false;
    zf_stored_regions_discard(node->fabric, NULL, options->discard);
    /* Links first, so that the first frames to arrive find them up. */
    zf_ports_run(node->ports, zf_now());
    if (!zf_engine_start(engine, options->poll, error) || !await_objection(node, error))
        return false;
    zf_fabric_start_manager(node->fabric, node->config.epoch);
    turn(node);
    return true;
}

/* All ports are checked before any is touched, and the EAL takes PCI devices as it starts. */
static unsigned start_eal(const struct zf_topology *topology, uint32_t node,
                          const struct zf_node_options *options, struct zf_error *error)
{
    const char **addresses = zf_alloc(topology->port_count, sizeof(*addresses));
    struct zf_eal_needs needs = {options->workers, zf_topology_ports_on(topology, node), addresses};
    bool usable = true;

    for (uint32_t i = 0; usable && i < topology->port_count; i++) {
        struct zf_device_config config = zf_ports_device_config(topology, i, options->workers);

        if (topology->ports[i].node != node)
            continue;
        if (config.driver == ZF_DEVICE_PCI)
            addresses[needs.pci_count++] = config.name;
        usable = zf_device_check(&config, error);
        if (!usable)
            zf_error_prefix(error, "port %s", topology->ports[i].name);
    }

    unsigned workers = usable ? zf_eal_start(&options->eal, &needs, error) : 0;
    free(addresses);
    return workers;
}

struct zf_node *zf_node_start(const struct zf_topology *topology,
                              const struct zf_node_options *options, struct event_base *events,
                              struct zf_error *error)
{
    uint32_t index = zf_node_choose(topology, options->name, error);
    if (index == ZF_NONE || !zf_stored_regions_check(topology, index, options->discard, error))
        return NULL;

    unsigned workers = start_eal(topology, index, options, error);
    if (!workers)
        return NULL;

    struct zf_node *node = zf_alloc(1, sizeof(*node));
    node->config = (struct zf_fabric_config){topology,
                                             index,
                                             zf_engine_create(ZF_MIN(workers, ZF_WORKERS_MAX)),
                                             zf_clock_read(CLOCK_REALTIME),
                                             zf_now,
                                             options->retain};
    if (!bring_up(node, options, events, error)) {
        zf_node_stop(node);
        return NULL;
    }
    return node;
}

void zf_node_stop(struct zf_node *node)
{
    event_free(node->doorbell);
    event_free(node->timer);
    zf_engine_stop(node->config.engine);
    zf_ports_close(node->ports);
    if (node->fabric)
        zf_fabric_destroy(node->fabric);
    zf_engine_destroy(node->config.engine);
    zf_eal_stop();
    zf_topology_free(node->applied);
    free(node);
}

/* This node's index in the new topology, or ZF_NONE. */
static uint32_t check_change(const struct zf_node *node, const struct zf_topology_changes *changes,
                             struct zf_error *error)
{
    uint32_t index = zf_topology_check_live(changes, node->config.node, error);
    bool possible = index != ZF_NONE &&
                    zf_fabric_check_change(node->fabric, changes, index, error) &&
                    zf_ports_check_change(node->ports, changes, index, error);

    return possible ? index : ZF_NONE;
}

bool zf_node_check_change(const struct zf_node *node, const struct zf_topology_changes *changes,
                          struct zf_error *error)
{
    return check_change(node, changes, error) != ZF_NONE;
}

bool zf_node_change(struct zf_node *node, const struct zf_topology_changes *changes,
                    void (*end_uses)(void *context), void *context, struct zf_error *error)
{
    uint32_t index = check_change(node, changes, error);
    uint64_t epoch = zf_clock_read(CLOCK_REALTIME);

    zf_node_wake(node);
    if (index == ZF_NONE || !zf_fabric_prepare_change(node->fabric, changes, index, epoch, error))
        return false;
    if (!zf_ports_prepare_change(node->ports, changes, index, error)) {
        zf_fabric_abandon_change(node->fabric, changes);
        return false;
    }
    end_uses(context);
    zf_ports_begin_change(node->ports, changes);
    zf_fabric_commit_change(node->fabric, changes, index, epoch, zf_now());
    zf_ports_commit_change(node->ports, changes, index);
    zf_topology_free(node->applied);
    node->config.topology = node->applied = (struct zf_topology *)changes->to;
    node->config.node = index;
    return true;
}

uint32_t zf_node_retain(const struct zf_node *node)
{
    return node->config.retain;
}

const struct zf_topology *zf_node_topology(const struct zf_node *node)
{
    return node->config.topology;
}

struct zf_engine *zf_node_engine(const struct zf_node *node)
{
    return node->config.engine;
}

uint32_t zf_node_index(const struct zf_node *node)
{
    return node->config.node;
}

const struct zf_fabric *zf_node_fabric(const struct zf_node *node)
{
    return node->fabric;
}

struct zf_manager *zf_node_manager(const struct zf_node *node)
{
    return zf_fabric_manager(node->fabric);
}

const struct zf_hosted *zf_node_hosted(const struct zf_node *node, uint32_t component)
{
    return zf_fabric_hosted(node->fabric, component);
}

struct zf_port *zf_node_port(const struct zf_node *node, uint32_t port)
{
    return zf_ports_get(node->ports, port);
}

bool zf_node_link_up(const struct zf_node *node, uint32_t link)
{
    return zf_fabric_link_up(node->fabric, link);
}

const char *zf_node_failure(const struct zf_node *node)
{
    return zf_ports_usurped(node->ports);
}

const struct zf_ports *zf_node_ports(const struct zf_node *node)
{
    return node->ports;
}

const struct zf_link_settings *zf_node_link_settings(const struct zf_node *node, uint32_t link)
{
    return zf_fabric_near_end(node->fabric, link) ? zf_fabric_link_settings(node->fabric, link)
                                                  : NULL;
}

void zf_node_change_link(struct zf_node *node, uint32_t link, struct zf_link_settings settings)
{
    uint64_t wall_time = zf_clock_read(CLOCK_REALTIME);

    settings.stamp =
        zf_setting_after(zf_fabric_link_settings(node->fabric, link)->stamp, wall_time);
    zf_fabric_change_link(node->fabric, link, &settings, zf_now());
    turn(node);
}

struct zf_end_text zf_node_iface_name(const struct zf_node *node, uint32_t iface)
{
    const struct zf_topology *topology = node->config.topology;
    struct zf_end_text name = {"removed interfaces"};
    struct zf_link_end end;

    if (zf_fabric_locate(node->fabric, iface, &end))
        return zf_topology_end_text(topology, &end);
    for (uint32_t i = 0; i < topology->port_count; i++) {
        if (zf_node_port(node, i) && zf_port_iface(zf_node_port(node, i)) == iface)
            snprintf(name.text, sizeof(name.text), "port %s", topology->ports[i].name);
    }
    return name;
}

void zf_node_collect_drops(struct zf_node *node)
{
    for (uint32_t i = 0; i < node->config.topology->port_count; i++) {
        if (zf_node_port(node, i))
            zf_port_collect_drops(zf_node_port(node, i));
    }
}

void zf_node_after_grace(struct zf_node *node, void (*done)(void *context), void *context)
{
    zf_fabric_after_grace(node->fabric, done, context);
    zf_node_wake(node);
}
