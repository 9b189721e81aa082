/* A NIC, a kernel interface or a virtual device, opened and started. burst.h moves its frames. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "dataplane/device/stamp.h"
#include "dataplane/wire/frame.h"

enum zf_device_driver {
    ZF_DEVICE_BEST, /* for a kernel interface: the best that works */
    ZF_DEVICE_AF_PACKET,
    ZF_DEVICE_AF_XDP,
    ZF_DEVICE_PCI,
    ZF_DEVICE_VDEV,
};

struct zf_device_config {
    const char *name; /* a kernel interface, a PCI address, or a virtual device string */
    enum zf_device_driver driver;
    struct zf_framing framing; /* which frames are ours; its `mac` is not yet known */
    unsigned mtu;              /* 0: the device's own */
    unsigned queues;           /* 0: as many as suit the device and the workers */
    unsigned workers;
    bool has_siblings;         /* other ports of this node use the same kernel interface */
    bool keeps_time;           /* it is likely to carry Precision Time packets */
    enum zf_stamp_kind stamps; /* ZF_STAMP_NONE: the best that works */
};

/* Control frames have buffers of their own, so that data cannot starve them. */
enum zf_frame_class {
    ZF_CLASS_CONTROL,
    ZF_CLASS_DATA,
    ZF_CLASSES
};

struct rte_mbuf;
struct rte_ring;
struct zf_device;

typedef unsigned zf_device_burst(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                                 unsigned count);

/* For reading. Receive and transmit queues of the same number may be used by one thread only. */
struct zf_device {
    zf_device_burst *_Atomic receive; /* both NULL where DPDK's own calls on `ethdev` do the work */
    zf_device_burst *_Atomic transmit;
    uint16_t ethdev;
    uint16_t rx_queues; /* every one must be polled */
    uint16_t tx_queues;
    bool spreads_flows;     /* it puts different flows of ours on different receive queues */
    bool shared;            /* the kernel gets the frames that are not ours, so they are not lost */
    bool strips_vlan;       /* tagged frames may arrive with their tag removed */
    bool stamps_in_buffers; /* its NIC fills DPDK's receive timestamp field */
    const int *wake_fds;    /* by receive queue, each signalled when frames arrive; or NULL */
    struct rte_mempool *pools[ZF_CLASSES]; /* one buffer holds a frame of `mtu` and 64 bytes more */
    const struct rte_ring *spare; /* the data pool's free buffers, unless hardware keeps those */
    unsigned reserve;             /* of them, for the device's own use */
    bool outside_heap;            /* its buffers have no address that hardware could use */
    _Atomic bool paused;          /* for a reset; nothing may call its DPDK driver meanwhile */
    /* Whether frames that it took wait for the queue's next poll. NULL if they never do. */
    bool (*holds_unsent)(struct zf_device *device, unsigned queue);
    unsigned mtu;
    uint8_t mac[ZF_MAC_SIZE];
    const char *netdev; /* the kernel's interface while the kernel keeps it, else NULL */
    const char *driver; /* "af_packet", "af_xdp", "pci", or a vdev's driver such as "net_ring" */
    const char *why;    /* why that driver, in a few words */
};

/* Fails with the first problem that inspect.h finds, once a killed holder has had time to go. */
bool zf_device_check(const struct zf_device_config *config, struct zf_error *error);

/* Needs the EAL. */
struct zf_device *zf_device_open(const struct zf_device_config *config, struct zf_error *error);

/* Stops the device, and leaves a kernel interface as it was found. */
void zf_device_close(struct zf_device *device);

/* Frees a closed device and its pools. Other devices may hold its buffers until they are closed. */
void zf_device_free(struct zf_device *device);

bool zf_device_carrier(const struct zf_device *device);

/* Call it often. If the NIC needs a reset, this has its bursts move nothing, and returns true. */
bool zf_device_pause_if_failed(struct zf_device *device);

/* Once no burst from before the pause is under way. Call it again until it returns true. */
bool zf_device_reset(struct zf_device *device, uint64_t now);

/* Frames that were lost outside zfab, since the device was opened. */
struct zf_device_drops {
    uint64_t rx_overflows; /* the NIC or the kernel had no room */
    uint64_t rx_errors;
    uint64_t tx_errors; /* the driver took the frame, and then did not send it */
};

struct zf_device_drops zf_device_drops(struct zf_device *device);

/* True for a virtual device that only transmits. `devargs` may be NULL. */
bool zf_vdev_is_sink(const char *devargs);
