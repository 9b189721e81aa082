/* What the drivers behind device.h share. */
#pragma once

#include "dataplane/device/device.h"
#include "dataplane/device/netdev.h"

struct zf_opened;

struct zf_driver {
    bool (*open)(struct zf_opened *opened, const struct zf_device_config *config,
                 struct zf_error *error);
    void (*close)(struct zf_opened *opened); /* also after `open` has failed */
    bool (*carrier)(struct zf_opened *opened);
    struct zf_device_drops (*drops)(struct zf_opened *opened);
    /* Only for a driver whose bursts are DPDK's own; otherwise NULL. */
    bool (*has_failed)(struct zf_opened *opened);
    bool (*reset)(struct zf_opened *opened, uint64_t now);
};

struct zf_opened {
    struct zf_device device;
    const struct zf_driver *driver;
    void *state;                         /* the driver's own; freed after `close` */
    struct zf_netdev netdev;             /* for af_packet and af_xdp */
    struct zf_device_drops ethdev_drops; /* as DPDK last gave them */
    int promiscuous_fd;
    int claim_fd;
    char why[256];
};

extern const struct zf_driver zf_af_packet_driver;
extern const struct zf_driver zf_af_xdp_driver;
extern const struct zf_driver zf_ethdev_driver;
extern const struct zf_driver zf_memif_driver;
extern const struct zf_driver zf_pci_driver;

static inline struct zf_opened *zf_opened_of(struct zf_device *device)
{
    return ZF_CONTAINER(device, struct zf_opened, device);
}

/* The room for a frame in each buffer of a device with this MTU. */
unsigned zf_device_frame_room(unsigned mtu);

/* Whether the virtual device does no more with a buffer than copy frames to and from it. */
bool zf_vdev_only_copies(const char *devargs);

struct zf_pool_needs {
    unsigned buffers;            /* for data */
    unsigned kept_after_sending; /* the most that its transmit rings may hold on to while idle */
    unsigned workers;
    bool only_copies;
    int numa_node; /* or SOCKET_ID_ANY */
};

/* For `device->mtu`. */
bool zf_device_create_pools(struct zf_device *device, const struct zf_pool_needs *needs,
                            struct zf_error *error);

/* The `carrier` of af_packet and af_xdp. */
bool zf_opened_netdev_carrier(struct zf_opened *opened);
