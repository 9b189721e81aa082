/* Opening, describing and closing a port. */
#include <stdlib.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/engine/eal.h"
#include "dataplane/engine/netdev.h"
#include "dataplane/engine/port_private.h"

enum {
    DESCRIPTORS = 1024,
    DATA_BUFFERS = 16383,
    CONTROL_BUFFERS = 2047,
    POOL_CACHE = 256,
};

/* The drivers have no receive interrupts, so an idle port is polled ever less often. */
#define NAP_MIN (20 * ZF_MICROSECOND)
#define NAP_MAX (2 * ZF_MILLISECOND)

static unsigned run_lane(struct zf_task *task, struct zf_worker *worker)
{
    struct zf_lane *lane = ZF_CONTAINER(task, struct zf_lane, task);
    unsigned work = zf_lane_has_backlog(lane) ? zf_lane_flush(lane, worker) : 0;

    return work + (lane->rx_queue == ZF_NO_QUEUE ? 0 : zf_lane_receive(lane, worker));
}

static uint64_t rest_lane(struct zf_task *task ZF_UNUSED, struct zf_worker *worker)
{
    uint64_t nap = (worker->now - worker->idle_since) / 8;

    return worker->now + ZF_MIN(ZF_MAX(nap, NAP_MIN), NAP_MAX);
}

/* Drivers do not all name their ethdev after the device, so look for the one that is new. */
static bool probe(struct zf_port *port, const char *devargs, struct zf_error *error)
{
    bool existed[RTE_MAX_ETHPORTS];

    for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
        existed[id] = rte_eth_dev_is_valid_port(id);
    zf_eal_take_error(NULL);
    int status = rte_dev_probe(devargs);
    for (uint16_t id = 0; status == 0 && id < RTE_MAX_ETHPORTS; id++) {
        struct rte_eth_dev_info info;

        if (!existed[id] && rte_eth_dev_is_valid_port(id) && !rte_eth_dev_info_get(id, &info)) {
            port->ethdev = id;
            port->device = info.device;
            return true;
        }
    }
    return zf_fail(error, "DPDK cannot open \"%s\" (%s); check the driver's name and arguments",
                   devargs, zf_eal_take_error(status ? rte_strerror(-status) : "no new port"));
}

static bool open_device(struct zf_port *port, const struct zf_port_config *config,
                        struct zf_error *error)
{
    if (config->vdev)
        return probe(port, config->vdev, error);
    port->netdev = zf_strdup(config->device);
    port->netdev_fd = zf_netdev_open(config->device, error);
    port->shared = true;
    if (port->netdev_fd < 0)
        return false;

    char *devargs =
        zf_format("net_af_packet_zf%u,iface=%s,framecnt=2048", port->iface, port->netdev);
    bool opened = probe(port, devargs, error);
    free(devargs);
    return opened;
}

static bool create_pools(struct zf_port *port, struct zf_error *error)
{
    static const unsigned sizes[ZF_CLASSES] = {CONTROL_BUFFERS, DATA_BUFFERS};

    for (unsigned kind = 0; kind < ZF_CLASSES; kind++) {
        char name[RTE_MEMPOOL_NAMESIZE];

        snprintf(name, sizeof(name), "zf_%u_%u", port->ethdev, kind);
        port->pools[kind] =
            rte_pktmbuf_pool_create(name, sizes[kind], kind == ZF_CLASS_DATA ? POOL_CACHE : 0, 0,
                                    RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
        if (!port->pools[kind])
            return zf_fail(error,
                           "no memory for its buffers (%s); give DPDK more, as by -- -m 1024",
                           rte_strerror(rte_errno));
    }
    return true;
}

static bool start_device(struct zf_port *port, struct zf_error *error)
{
    int status = rte_eth_dev_configure(port->ethdev, 1, 1, &(struct rte_eth_conf){0});
    uint16_t rx_size = DESCRIPTORS;
    uint16_t tx_size = DESCRIPTORS;

    if (!status)
        status = rte_eth_dev_adjust_nb_rx_tx_desc(port->ethdev, &rx_size, &tx_size);
    if (!status)
        status = rte_eth_rx_queue_setup(port->ethdev, 0, rx_size, SOCKET_ID_ANY, NULL,
                                        port->pools[ZF_CLASS_DATA]);
    if (!status)
        status = rte_eth_tx_queue_setup(port->ethdev, 0, tx_size, SOCKET_ID_ANY, NULL);
    if (!status)
        status = rte_eth_dev_start(port->ethdev);
    if (status)
        return zf_fail(error, "the device does not start (%s)",
                       zf_eal_take_error(rte_strerror(-status)));
    port->started = true;
    return true;
}

static void start_lanes(struct zf_port *port)
{
    unsigned workers = zf_engine_worker_count(port->engine);

    port->home = port->ethdev % workers;
    port->lanes = zf_alloc_aligned(workers * sizeof(struct zf_lane));
    for (unsigned i = 0; i < workers; i++) {
        struct zf_lane *lane = &port->lanes[i];

        lane->task = (struct zf_task){run_lane, rest_lane};
        lane->port = port;
        lane->rx_queue = lane->tx_queue = i == port->home ? 0 : ZF_NO_QUEUE;
    }
    zf_engine_add_task(port->engine, port->home, &port->lanes[port->home].task);
}

struct zf_port *zf_port_open(struct zf_engine *engine, const struct zf_port_config *config,
                             struct zf_error *error)
{
    struct zf_port *port = zf_alloc_aligned(sizeof(*port));

    port->engine = engine;
    port->iface = zf_engine_add_ifaces(engine, NULL, port, 1, ZF_ANY_WORKER);
    port->external_iface = ZF_NO_IFACE;
    port->external_mac = UINT64_MAX; /* broadcast, until it is heard from */
    port->ethertype = rte_cpu_to_be_16(config->ethertype);
    port->fabric_id = config->fabric_id;
    port->netdev_fd = -1;
    if (!open_device(port, config, error) || !create_pools(port, error) ||
        !start_device(port, error)) {
        zf_port_close(port);
        return NULL;
    }
    start_lanes(port);
    return port;
}

static void free_pool(void *pool)
{
    rte_mempool_free(pool);
}

void zf_port_close(struct zf_port *port)
{
    if (port->lanes) {
        zf_engine_remove_task(port->engine, port->home, &port->lanes[port->home].task);
        zf_lane_discard(&port->lanes[port->home], zf_engine_control_counters(port->engine));
    }
    if (port->started)
        rte_eth_dev_stop(port->ethdev);
    if (port->device) {
        rte_eth_dev_close(port->ethdev);
        rte_dev_remove(port->device);
    }
    /* Another port may still hold frames that came in by this one, until it too is closed. */
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        zf_engine_retire(port->engine, port->pools[kind], free_pool);
    if (port->netdev_fd >= 0)
        close(port->netdev_fd);
    free(port->netdev);
    free(port->lanes);
    free(port);
}

uint32_t zf_port_iface(const struct zf_port *port)
{
    return port->iface;
}

uint16_t zf_port_ethdev(const struct zf_port *port)
{
    return port->ethdev;
}

bool zf_port_carrier(const struct zf_port *port)
{
    struct rte_eth_link link;

    if (port->netdev)
        return zf_netdev_carrier(port->netdev_fd, port->netdev);
    return rte_eth_link_get_nowait(port->ethdev, &link) == 0 && link.link_status;
}

void zf_port_bind_external(struct zf_port *port, uint32_t iface)
{
    atomic_store(&port->external_iface, iface);
}

void zf_port_connect_external(struct zf_port *port, uint32_t iface)
{
    struct zf_link link = {
        .port = port, .header_size = RTE_ETHER_HDR_LEN + ZF_LINK_HEADER_SIZE, .external = true};
    struct rte_ether_hdr ethernet = {.ether_type = port->ethertype};
    struct zf_link_header header = {
        .version = ZF_LINK_VERSION, .kind = ZF_LINK_PACKETS, .count = 1};

    rte_eth_macaddr_get(port->ethdev, &ethernet.src_addr);
    memcpy(link.header, &ethernet, sizeof(ethernet));
    zf_link_header_store(link.header + sizeof(ethernet), &header);
    zf_engine_set_link(port->engine, iface, &link);
}

static void count_device_drops(struct zf_port *port, enum zf_drop reason, uint64_t total,
                               uint64_t *seen)
{
    struct zf_counters *counters = zf_engine_control_counters(port->engine);
    uint64_t fresh = total > *seen ? total - *seen : 0;

    *seen = total;
    zf_count(&counters->totals.received, fresh);
    zf_count_drops(counters, port->iface, reason, fresh);
}

void zf_port_collect_drops(struct zf_port *port)
{
    struct rte_eth_stats stats;

    if (rte_eth_stats_get(port->ethdev, &stats) != 0)
        return;
    count_device_drops(port, ZF_DROP_NIC_OVERFLOW, stats.imissed, &port->overflows_seen);
    count_device_drops(port, ZF_DROP_NIC_ERROR, stats.ierrors, &port->errors_seen);
}

struct zf_port_status zf_port_status(const struct zf_port *port)
{
    struct zf_port_status status = {.driver = "af_packet", .carrier = zf_port_carrier(port)};
    struct rte_ether_addr mac = {0};
    uint16_t mtu = 0;

    if (!port->netdev)
        status.driver = rte_driver_name(rte_dev_driver(port->device));
    rte_eth_macaddr_get(port->ethdev, &mac);
    memcpy(status.mac, &mac, ZF_MAC_SIZE);
    rte_eth_dev_get_mtu(port->ethdev, &mtu);
    status.mtu = port->netdev ? zf_netdev_mtu(port->netdev_fd, port->netdev) : mtu;
    for (unsigned i = 0; i < zf_engine_worker_count(port->engine); i++) {
        status.rx_frames += zf_counter_read(&port->lanes[i].rx_frames);
        status.tx_frames += zf_counter_read(&port->lanes[i].tx_frames);
        status.other_frames += zf_counter_read(&port->lanes[i].other_frames);
    }
    return status;
}
