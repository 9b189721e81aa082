/* Chooses a device's driver, and does what is the same for all of them. */
#include <stdlib.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "dataplane/device/claim.h"
#include "dataplane/device/driver.h"
#include "dataplane/device/inspect.h"
#include "dataplane/device/stamper.h"
#include "dataplane/xdp/program.h"

#define HOLDER_PATIENCE ZF_SECOND
#define HOLDER_POLL (5 * ZF_MILLISECOND)

enum {
    /* Kernel interfaces keep no mbufs in their rings, so these are for the workers' backlogs. */
    NETDEV_BUFFERS = 4095,
    NETDEV_BUFFERS_PER_WORKER = 2048,
};

bool zf_opened_netdev_carrier(struct zf_opened *opened)
{
    return zf_netdev_carrier(opened->promiscuous_fd, opened->netdev.index);
}

/* A process that was killed lets go of its claim and its XDP program in no fixed order. */
static bool is_still_held(const struct zf_device_config *config)
{
    struct zf_netdev netdev;

    if (zf_claim_is_taken(config))
        return true;
    return config->driver != ZF_DEVICE_AF_PACKET && zf_netdev_find(config->name, &netdev) &&
           !zf_claim_any_on(netdev.index) && zf_xdp_occupant(netdev.index).is_zfab;
}

bool zf_device_check(const struct zf_device_config *config, struct zf_error *error)
{
    const struct timespec pause = zf_timespec(HOLDER_POLL);
    struct zf_inspection findings = {0};

    for (uint64_t end = zf_now() + HOLDER_PATIENCE; is_still_held(config) && zf_now() < end;)
        nanosleep(&pause, NULL);
    zf_inspect_device(&findings, config, false);
    return zf_inspection_conclude(&findings, error);
}

static void close_driver(struct zf_opened *opened)
{
    if (opened->driver)
        opened->driver->close(opened);
    free(opened->state);
    opened->state = NULL;
    opened->driver = NULL;
}

static bool open_driver(struct zf_opened *opened, const struct zf_driver *driver,
                        const struct zf_device_config *config, struct zf_error *error)
{
    opened->driver = driver;
    if (driver->open(opened, config, error))
        return true;
    close_driver(opened);
    return false;
}

static bool open_best(struct zf_opened *opened, const struct zf_device_config *config,
                      struct zf_error *error)
{
    struct zf_inspection findings = {0};
    struct zf_error obstacle;
    bool suits = zf_inspect_xdp(&findings, config, &opened->netdev, &obstacle);

    zf_inspection_free(&findings);
    if (suits && open_driver(opened, &zf_af_xdp_driver, config, &obstacle))
        return true;
    snprintf(opened->why, sizeof(opened->why), "not af_xdp, because %.200s", obstacle.text);
    return open_driver(opened, &zf_af_packet_driver, config, error);
}

static bool open_netdev(struct zf_opened *opened, const struct zf_device_config *config,
                        struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    struct zf_pool_needs needs = {
        .buffers = NETDEV_BUFFERS + NETDEV_BUFFERS_PER_WORKER * config->workers,
        .workers = config->workers,
        .only_copies = true,
        .numa_node = SOCKET_ID_ANY,
    };

    if (!zf_netdev_find(config->name, &opened->netdev))
        return zf_fail(error, "the interface %s has just gone", config->name);
    device->netdev = opened->netdev.name;
    device->shared = true;
    device->mtu = zf_netdev_usable_mtu(&opened->netdev, config);
    memcpy(device->mac, opened->netdev.mac, ZF_MAC_SIZE);
    opened->promiscuous_fd = zf_netdev_hold_promiscuous(&opened->netdev, error);
    if (opened->promiscuous_fd < 0 || !zf_device_create_pools(device, &needs, error))
        return false;
    if (config->driver == ZF_DEVICE_BEST)
        return open_best(opened, config, error);
    return open_driver(
        opened, config->driver == ZF_DEVICE_AF_XDP ? &zf_af_xdp_driver : &zf_af_packet_driver,
        config, error);
}

static bool open_checked(struct zf_opened *opened, const struct zf_device_config *config,
                         struct zf_error *error)
{
    if (config->driver == ZF_DEVICE_VDEV) {
        bool memif = strncmp(config->name, "net_memif", strlen("net_memif")) == 0;

        return open_driver(opened, memif ? &zf_memif_driver : &zf_ethdev_driver, config, error);
    }
    opened->claim_fd = zf_claim_take(config, error);
    if (opened->claim_fd < 0)
        return false;
    return config->driver == ZF_DEVICE_PCI ? open_driver(opened, &zf_pci_driver, config, error)
                                           : open_netdev(opened, config, error);
}

struct zf_device *zf_device_open(const struct zf_device_config *config, struct zf_error *error)
{
    if (!zf_device_check(config, error))
        return NULL;

    struct zf_opened *opened = zf_alloc_aligned(sizeof(*opened));
    opened->device.why = opened->why;
    opened->device.ethdev = RTE_MAX_ETHPORTS;
    opened->promiscuous_fd = opened->claim_fd = -1;
    if (open_checked(opened, config, error))
        return &opened->device;
    zf_device_close(&opened->device);
    zf_device_free(&opened->device);
    return NULL;
}

void zf_device_close(struct zf_device *device)
{
    struct zf_opened *opened = zf_opened_of(device);

    close_driver(opened);
    if (opened->promiscuous_fd >= 0)
        close(opened->promiscuous_fd);
    if (opened->claim_fd >= 0)
        close(opened->claim_fd);
}

void zf_device_free(struct zf_device *device)
{
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        rte_mempool_free(device->pools[kind]);
    free(zf_opened_of(device));
}

bool zf_device_carrier(const struct zf_device *device)
{
    struct zf_opened *opened = zf_opened_of((struct zf_device *)device);

    return opened->driver->carrier(opened);
}

static unsigned move_nothing(struct zf_device *device ZF_UNUSED, unsigned queue ZF_UNUSED,
                             struct rte_mbuf **frames ZF_UNUSED, unsigned count ZF_UNUSED)
{
    return 0;
}

bool zf_device_pause_if_failed(struct zf_device *device)
{
    struct zf_opened *opened = zf_opened_of(device);

    if (!opened->driver->has_failed || !opened->driver->has_failed(opened))
        return false;
    device->paused = true;
    device->receive = device->transmit = move_nothing;
    return true;
}

bool zf_device_reset(struct zf_device *device, uint64_t now)
{
    struct zf_opened *opened = zf_opened_of(device);

    if (!opened->driver->reset(opened, now))
        return false;
    device->receive = device->transmit = NULL;
    device->paused = false;
    return true;
}

struct zf_device_drops zf_device_drops(struct zf_device *device)
{
    return zf_opened_of(device)->driver->drops(zf_opened_of(device));
}

struct zf_stamper *zf_stamper_open(struct zf_device *device, const struct zf_framing *framing,
                                   enum zf_stamp_kind most, struct zf_error *error)
{
    return device->netdev ? zf_stamp_socket_open(device, framing, most, error)
                          : zf_timesync_open(device, most);
}
