/* Opening, describing and closing a port. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/sparse.h"
#include "dataplane/engine/timing.h"

#define IFACES_SIZE (ZF_LINK_IDS * sizeof(uint32_t))
#define PATHS_SIZE (ZF_LINK_IDS * sizeof(void *))

/* An idle port that cannot wake its worker is polled ever less often. */
#define NAP_MIN (20 * ZF_MICROSECOND)
#define NAP_MAX (2 * ZF_MILLISECOND)

/* One that can is still polled now and then, since drivers refill their rings only when asked. */
#define NAP_WITH_WAKE_UP (20 * ZF_MILLISECOND)

static unsigned run_lane(struct zf_task *task, struct zf_worker *worker)
{
    struct zf_lane *lane = ZF_CONTAINER(task, struct zf_lane, task);
    struct zf_port *port = lane->port;
    struct zf_timing *timing = atomic_load_explicit(&port->timing, memory_order_acquire);
    unsigned work = ZF_UNLIKELY(timing) ? zf_timing_run(timing, lane, worker) : 0;

    work += zf_lane_receive(lane, worker);
    if (worker->index == port->home && ZF_UNLIKELY(worker->now >= port->paths_due))
        zf_paths_run(port, worker);
    if (zf_lane_has_backlog(lane))
        work += zf_lane_flush(lane, worker);
    return work;
}

static bool has_frames_to_send(const struct zf_lane *lane)
{
    struct zf_device *device = lane->port->device;

    return zf_lane_has_backlog(lane) || (device->holds_unsent && lane->tx_queue != ZF_NO_QUEUE &&
                                         device->holds_unsent(device, lane->tx_queue));
}

static uint64_t next_poll(const struct zf_lane *lane, const struct zf_worker *worker)
{
    const struct zf_port *port = lane->port;
    uint64_t nap = (worker->now - worker->idle_since) / 8;
    bool sending = has_frames_to_send(lane);

    nap = ZF_MIN(ZF_MAX(nap, NAP_MIN), NAP_MAX);
    if (!sending && lane->first_rx_queue >= port->rx_queues)
        return ZF_NEVER;
    /* Silence counts only while every lane polls, so with paths the other lanes nap briefly. */
    if (!sending && port->device->wake_fds)
        nap = worker->index == port->home || !port->path_count ? NAP_WITH_WAKE_UP : 4 * NAP_MAX;
    return ZF_MIN(worker->now + nap, worker->index == port->home ? port->paths_due : ZF_NEVER);
}

static uint64_t rest_lane(struct zf_task *task, struct zf_worker *worker)
{
    const struct zf_lane *lane = ZF_CONTAINER(task, struct zf_lane, task);
    struct zf_timing *timing = atomic_load_explicit(&lane->port->timing, memory_order_acquire);
    uint64_t timing_due = timing ? zf_timing_rest(timing, lane, worker) : ZF_NEVER;
    uint64_t due = next_poll(lane, worker);

    return ZF_MIN(due, timing_due);
}

static void start_lanes(struct zf_port *port)
{
    const struct zf_device *device = port->device;

    port->lanes = zf_alloc_aligned(port->worker_count * sizeof(struct zf_lane));
    for (unsigned place = 0; place < port->worker_count; place++) {
        unsigned worker = (port->home + place) % port->worker_count;
        struct zf_lane *lane = &port->lanes[worker];

        lane->task = (struct zf_task){run_lane, rest_lane};
        lane->port = port;
        lane->first_rx_queue = place;
        lane->tx_queue = place < device->tx_queues ? place : ZF_NO_QUEUE;
        for (unsigned queue = place; device->wake_fds && queue < device->rx_queues;
             queue += port->worker_count)
            zf_engine_watch(port->engine, worker, device->wake_fds[queue]);
    }
    /* Only now, since the home worker looks at every lane. */
    for (unsigned worker = 0; worker < port->worker_count; worker++) {
        struct zf_lane *lane = &port->lanes[worker];

        if (lane->first_rx_queue < device->rx_queues || lane->tx_queue != ZF_NO_QUEUE)
            zf_engine_add_task(port->engine, worker, &lane->task);
    }
}

struct zf_port *zf_port_open(struct zf_engine *engine, const struct zf_port_config *config,
                             struct zf_error *error)
{
    struct zf_device *device = zf_device_open(&config->device, error);
    if (!device)
        return NULL;

    struct zf_port *port = zf_alloc_aligned(sizeof(*port));
    port->engine = engine;
    port->device = device;
    port->rx_queues = device->rx_queues;
    port->worker_count = zf_engine_worker_count(engine);
    port->home = config->home;
    if (config->spread_flows && !device->spreads_flows && port->worker_count > 1)
        port->spread_over = port->worker_count;
    port->framing = config->device.framing;
    port->framing.any_vlan |= device->strips_vlan;
    memcpy(port->framing.mac, device->mac, ZF_MAC_SIZE);
    port->fabric_id = config->fabric_id;
    port->sealed = config->greeting_key;
    if (port->sealed)
        memcpy(port->greeting_key, config->greeting_key, ZF_SEAL_KEY_SIZE);
    port->iface = zf_engine_add_ifaces(engine, NULL, port, 1, ZF_ANY_WORKER);
    port->ifaces = zf_sparse_alloc(IFACES_SIZE);
    port->paths = zf_sparse_alloc(PATHS_SIZE);

    struct zf_station everyone = {
        {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, port->framing.udp_port, UINT32_MAX};
    memcpy((void *)port->external, &everyone, sizeof(everyone));
    port->name = zf_strdup(config->device.name);
    port->stamps = config->device.stamps;
    start_lanes(port);
    /* Only trying shows whether a NIC will stamp, and the user who insists should hear now. */
    if (port->stamps == ZF_STAMP_HARDWARE && !zf_port_start_timing(port, error)) {
        zf_port_retire(port);
        return NULL;
    }
    return port;
}

static void stop_lanes(struct zf_port *port)
{
    for (unsigned worker = 0; worker < port->worker_count; worker++)
        zf_engine_remove_task(port->engine, worker, &port->lanes[worker].task);
}

static bool has_all_buffers(const struct zf_device *device)
{
    return rte_mempool_full(device->pools[ZF_CLASS_CONTROL]) &&
           rte_mempool_full(device->pools[ZF_CLASS_DATA]);
}

struct unused_device {
    struct zf_engine *engine;
    struct zf_device *device;
};

/* A pool's count is too high while a worker empties its cache into it, so it is taken twice. */
static void free_if_still_unused(void *retired)
{
    struct unused_device *unused = retired;
    struct zf_engine *engine = unused->engine;

    if (has_all_buffers(unused->device))
        zf_device_free(unused->device);
    else
        *ZF_APPEND(engine->closed_devices, engine->closed_device_count) = unused->device;
    free(unused);
}

/* A frame leaves in the buffer that it came in, so another port may still hold some of these. */
static void close_device(struct zf_engine *engine, struct zf_device *device)
{
    zf_device_close(device);
    *ZF_APPEND(engine->closed_devices, engine->closed_device_count) = device;
    for (size_t i = engine->closed_device_count; i-- > 0;) {
        struct unused_device unused = {engine, engine->closed_devices[i]};

        if (!has_all_buffers(unused.device))
            continue;
        zf_engine_retire(engine, zf_copy(&unused, sizeof(unused)), free_if_still_unused);
        engine->closed_devices[i] = engine->closed_devices[--engine->closed_device_count];
    }
}

void zf_closed_devices_release(struct zf_engine *engine)
{
    for (size_t i = 0; i < engine->closed_device_count; i++)
        zf_device_free(engine->closed_devices[i]);
    free(engine->closed_devices);
}

static void dismantle(void *stopped)
{
    struct zf_port *port = stopped;

    for (unsigned worker = 0; worker < port->worker_count; worker++)
        zf_lane_discard(&port->lanes[worker], zf_engine_control_counters(port->engine));
    zf_port_stop_timing(port);
    close_device(port->engine, port->device);
    for (uint32_t i = 0; i < port->path_count; i++) {
        zf_path_configure(port->paths[i], NULL);
        zf_path_set_keys(port->paths[i], NULL);
        free(port->paths[i]);
    }
    zf_sparse_free(port->paths, PATHS_SIZE);
    zf_sparse_free((void *)port->ifaces, IFACES_SIZE);
    free(port->name);
    free(port->lanes);
    free(port);
}

void zf_port_close(struct zf_port *port)
{
    stop_lanes(port);
    dismantle(port);
}

void zf_port_retire(struct zf_port *port)
{
    stop_lanes(port);
    zf_engine_remove_ifaces(port->engine, port->iface, port, dismantle);
}

uint32_t zf_port_iface(const struct zf_port *port)
{
    return port->iface;
}

const struct zf_device *zf_port_device(const struct zf_port *port)
{
    return port->device;
}

const struct zf_framing *zf_port_framing(const struct zf_port *port)
{
    return &port->framing;
}

void zf_port_bind(struct zf_port *port, uint16_t link_id, uint32_t iface)
{
    atomic_store(&port->ifaces[link_id], iface + 1);
}

void zf_port_unbind(struct zf_port *port, uint16_t link_id)
{
    atomic_store(&port->ifaces[link_id], 0);
}

struct zf_link zf_port_link(struct zf_port *port, const struct zf_station *to,
                            const struct zf_link_header *header)
{
    struct zf_link link = {.port = port, .udp = port->framing.udp};

    link.header_size = zf_frame_store_header(link.header, &port->framing, to, header);
    return link;
}

void zf_port_connect_external(struct zf_port *port, uint32_t iface)
{
    struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_PACKETS, .count = 1};
    struct zf_link link = zf_port_link(port, &(struct zf_station){0}, &header);

    zf_engine_set_link(port->engine, iface, &link);
}

bool zf_port_follow_device(struct zf_port *port, uint64_t now)
{
    struct zf_device *device = port->device;

    if (!device->paused && zf_device_pause_if_failed(device))
        port->pause_token = zf_engine_grace_start(port->engine);
    else if (device->paused && zf_engine_grace_over(port->engine, port->pause_token))
        zf_device_reset(device, now);
    return zf_device_carrier(device);
}

/* A frame that was lost on its way out was counted as sent, so it comes in as one more. */
static void count_device_drops(struct zf_port *port, enum zf_drop reason, uint64_t total,
                               uint64_t seen)
{
    struct zf_counters *counters = zf_engine_control_counters(port->engine);
    uint64_t fresh = total > seen ? total - seen : 0;

    zf_count(&counters->totals.received, fresh);
    zf_count_drops(counters, port->iface, reason, fresh);
}

void zf_port_collect_drops(struct zf_port *port)
{
    struct zf_device_drops drops = zf_device_drops(port->device);
    const struct zf_device_drops *seen = &port->drops_seen;

    count_device_drops(port, ZF_DROP_NIC_OVERFLOW, drops.rx_overflows, seen->rx_overflows);
    count_device_drops(port, ZF_DROP_NIC_ERROR, drops.rx_errors, seen->rx_errors);
    count_device_drops(port, ZF_DROP_NIC_TX_ERROR, drops.tx_errors, seen->tx_errors);
    port->drops_seen = drops;
}

struct zf_port_status zf_port_status(const struct zf_port *port)
{
    const struct zf_device *device = port->device;
    struct zf_port_status status = {
        .driver = device->driver, .carrier = zf_device_carrier(device), .mtu = device->mtu};

    memcpy(status.mac, device->mac, ZF_MAC_SIZE);
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        status.buffers_in_use += rte_mempool_in_use_count(device->pools[kind]);
    for (unsigned i = 0; i < port->worker_count; i++) {
        status.rx_frames += zf_counter_read(&port->lanes[i].rx_frames);
        status.tx_frames += zf_counter_read(&port->lanes[i].tx_frames);
        status.other_frames += zf_counter_read(&port->lanes[i].other_frames);
    }
    return status;
}
