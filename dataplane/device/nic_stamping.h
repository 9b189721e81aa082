/* What a kernel interface can stamp, and the switch for its NIC's stamps, which programs share. */
#pragma once

#include <linux/net_tstamp.h>

#include "dataplane/device/netdev.h"
#include "dataplane/device/phc.h"

struct zf_stamp_offer {
    enum zf_stamp_kind best;
    bool kernel_stamps_sent; /* its driver does; what is received, the kernel stamps anyway */
    int clock;               /* the N of /dev/ptpN */
    uint32_t filters;        /* a bit for each HWTSTAMP_FILTER that the NIC has */
};

/* Needs no privileges. */
struct zf_stamp_offer zf_netdev_stamp_offer(const char *name, bool udp);

struct zf_phc *zf_netdev_open_clock(const char *name, struct zf_error *error);

struct zf_nic_stamping {
    bool changed;
    struct hwtstamp_config before;
    struct hwtstamp_config ours;
};

/* Has the NIC stamp our frames, and all that it stamped before. `fd` is any socket. */
bool zf_nic_stamping_start(struct zf_nic_stamping *stamping, int fd, const char *name, bool udp,
                           struct zf_error *error);

/* Puts back what was there, unless another program has changed it since. */
void zf_nic_stamping_restore(const struct zf_nic_stamping *stamping, int fd, const char *name);

/* Starts again if need be. The switch is the whole NIC's, so a program that ends may turn it off.
 */
void zf_nic_stamping_resume(struct zf_nic_stamping *stamping, int fd, const char *name, bool udp);
