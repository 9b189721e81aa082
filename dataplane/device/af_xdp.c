/*
 * A kernel interface through AF_XDP: our steering program, and a socket on each receive queue.
 * DPDK's driver of this name will not do. It sees one queue of a veth, leaves its program behind
 * when killed, removes whichever program it finds when closed, and can block in both directions.
 */
#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "dataplane/device/driver.h"
#include "dataplane/xdp/program.h"
#include "dataplane/xdp/socket.h"
#include "dataplane/xdp/steer.h"

/* The kernel frees a queue some time after its socket has been closed. */
#define QUEUE_PATIENCE (2 * ZF_SECOND)
#define QUEUE_POLL (5 * ZF_MILLISECOND)

enum {
    RING_MAX = 4096,
    RING_MIN = 256,
    RINGS_IN_ALL = 16384,
};

struct af_xdp {
    struct zf_xdp_program *program;
    struct zf_xdp_socket *sockets[ZF_XDP_QUEUES_MAX];
    int fds[ZF_XDP_QUEUES_MAX];
    uint64_t early_strays; /* frames that came before the port was open */
};

static struct zf_xdp_socket *socket_of(struct zf_device *device, unsigned queue)
{
    return ((struct af_xdp *)zf_opened_of(device)->state)->sockets[queue];
}

static unsigned receive(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                        unsigned count)
{
    return zf_xdp_socket_receive(socket_of(device, queue), frames, count);
}

static unsigned transmit(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                         unsigned count)
{
    return zf_xdp_socket_transmit(socket_of(device, queue), frames, count);
}

static bool holds_unsent(struct zf_device *device, unsigned queue)
{
    return zf_xdp_socket_has_unsent(socket_of(device, queue));
}

/* NICs put what they cannot hash, such as raw Gen-Z frames, on the first queue. */
static uint32_t ring_size(unsigned queue, unsigned queues)
{
    uint32_t size = RING_MAX;

    while (queue && size > RING_MIN && size * queues > RINGS_IN_ALL)
        size /= 2;
    return size;
}

static struct zf_xdp_socket *open_when_free(const struct zf_xdp_socket_config *config)
{
    const struct timespec pause = zf_timespec(QUEUE_POLL);

    for (uint64_t end = zf_now() + QUEUE_PATIENCE;; nanosleep(&pause, NULL)) {
        struct zf_xdp_socket *socket = zf_xdp_socket_open(config);

        if (socket || errno != EBUSY || zf_now() >= end)
            return socket;
    }
}

static bool explain(int cause, const char *netdev, unsigned queue, struct zf_error *error)
{
    if (cause == EBUSY)
        return zf_fail(error, "queue %u of %s is in use by another AF_XDP socket; stop its program",
                       queue, netdev);
    if (cause == ENOBUFS)
        return zf_fail(error, "too little memory may be locked for AF_XDP; run as root, with "
                              "CAP_IPC_LOCK, or after `ulimit -l unlimited`");
    return zf_fail(error, "queue %u of %s takes no AF_XDP socket (%s)", queue, netdev,
                   strerror(cause));
}

static bool open_sockets(struct zf_opened *opened, const struct zf_device_config *config,
                         bool native, struct zf_error *error)
{
    const struct zf_netdev *netdev = &opened->netdev;
    struct zf_device *device = &opened->device;
    struct af_xdp *state = opened->state;
    unsigned queues = netdev->rx_queues ? netdev->rx_queues : ZF_XDP_QUEUES_MAX;
    unsigned senders = ZF_MAX(ZF_MIN(config->workers, netdev->tx_queues), 1);

    for (unsigned queue = 0; queue < queues; queue++) {
        /* In zero-copy mode a stopped zfab would starve the kernel too, so it must be asked for. */
        struct zf_xdp_socket *socket = open_when_free(&(struct zf_xdp_socket_config){
            netdev->name, queue, device->mtu, ring_size(queue, queues), queue < senders,
            native && config->driver == ZF_DEVICE_AF_XDP, device->pools[ZF_CLASS_DATA]});

        /* Where the driver does not say how many queues it has, this is the way to find out. */
        if (!socket && errno == EINVAL && queue && !netdev->rx_queues)
            break;
        if (!socket)
            return explain(errno, netdev->name, queue, error);
        state->sockets[device->rx_queues++] = socket;
        state->fds[queue] = zf_xdp_socket_fd(socket);

        int cause = zf_xdp_add_socket(state->program, queue, state->fds[queue]);
        if (cause)
            return explain(cause, netdev->name, queue, error);
    }
    device->tx_queues = ZF_MIN(senders, device->rx_queues);
    return true;
}

static bool open_af_xdp(struct zf_opened *opened, const struct zf_device_config *config,
                        struct zf_error *error)
{
    const struct zf_netdev *netdev = &opened->netdev;
    struct zf_device *device = &opened->device;
    struct af_xdp *state = opened->state = zf_alloc(1, sizeof(*state));

    state->program = zf_xdp_load(&config->framing, netdev->strips_vlan);
    if (!state->program)
        return zf_fail(error, "the kernel refuses the XDP program (%s)", strerror(errno));

    bool native = zf_xdp_attach(state->program, netdev->index, true) == 0;
    int cause = native ? 0 : zf_xdp_attach(state->program, netdev->index, false);
    if (cause)
        return zf_fail(error, "%s takes no XDP program (%s)", netdev->name, strerror(cause));
    if (!open_sockets(opened, config, native, error))
        return false;
    state->early_strays = zf_xdp_strays(state->program);
    device->driver = "af_xdp";
    device->receive = receive;
    device->transmit = transmit;
    device->holds_unsent = holds_unsent;
    device->wake_fds = state->fds;
    device->strips_vlan = netdev->strips_vlan;
    device->spreads_flows = config->framing.udp && device->rx_queues > 1;
    snprintf(opened->why, sizeof(opened->why), "XDP works on %s, in %s mode, with %u queue%s",
             netdev->name, native ? "native" : "generic", device->rx_queues,
             device->rx_queues == 1 ? "" : "s");
    return true;
}

static void close_af_xdp(struct zf_opened *opened)
{
    struct af_xdp *state = opened->state;

    zf_xdp_unload(state->program);
    for (unsigned queue = 0; queue < opened->device.rx_queues; queue++)
        zf_xdp_socket_close(state->sockets[queue]);
}

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    const struct af_xdp *state = opened->state;
    struct zf_device_drops drops = {.rx_errors =
                                        zf_xdp_strays(state->program) - state->early_strays};

    for (unsigned queue = 0; queue < opened->device.rx_queues; queue++) {
        drops.rx_overflows += zf_xdp_socket_rx_drops(state->sockets[queue]);
        drops.tx_errors += zf_xdp_socket_tx_drops(state->sockets[queue]);
    }
    return drops;
}

const struct zf_driver zf_af_xdp_driver = {open_af_xdp, close_af_xdp, zf_opened_netdev_carrier,
                                           count_drops};
