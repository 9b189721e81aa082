#include "dataplane/device/nic_stamping.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define FILTER(name) (1U << HWTSTAMP_FILTER_##name)

/* Those that take nothing but PTPv2 events. */
#define V2_FILTERS ((FILTER(PTP_V2_DELAY_REQ) << 1) - FILTER(PTP_V2_L4_EVENT))

/* Returns 0 or an errno value. */
static int ask(int fd, const char *name, unsigned long what, void *data)
{
    struct ifreq request = {.ifr_data = data};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    return ioctl(fd, what, &request) ? errno : 0;
}

static uint32_t filters_that_take_ours(bool udp)
{
    return FILTER(ALL) | FILTER(PTP_V2_EVENT) | FILTER(PTP_V2_SYNC) |
           (udp ? FILTER(PTP_V2_L4_EVENT) | FILTER(PTP_V2_L4_SYNC)
                : FILTER(PTP_V2_L2_EVENT) | FILTER(PTP_V2_L2_SYNC));
}

struct zf_stamp_offer zf_netdev_stamp_offer(const char *name, bool udp)
{
    const uint32_t hardware =
        SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    struct ethtool_ts_info info = {.cmd = ETHTOOL_GET_TS_INFO, .phc_index = -1};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd >= 0) {
        ask(fd, name, SIOCETHTOOL, &info);
        close(fd);
    }

    struct zf_stamp_offer offer = {ZF_STAMP_SOFTWARE,
                                   info.so_timestamping & SOF_TIMESTAMPING_TX_SOFTWARE,
                                   info.phc_index, info.rx_filters};
    if ((info.so_timestamping & hardware) == hardware && info.phc_index >= 0 &&
        info.tx_types >> HWTSTAMP_TX_ON & 1 && info.rx_filters & filters_that_take_ours(udp))
        offer.best = ZF_STAMP_HARDWARE;
    else if (offer.kernel_stamps_sent)
        offer.best = ZF_STAMP_KERNEL;
    return offer;
}

struct zf_phc *zf_netdev_open_clock(const char *name, struct zf_error *error)
{
    char source[sizeof("nic:") + IFNAMSIZ];

    snprintf(source, sizeof(source), "nic:%s", name);
    return zf_phc_open(source, error);
}

static uint32_t bit_of(int filter)
{
    return (unsigned)filter < 32 ? 1U << filter : 0;
}

/* The narrowest that takes both. Stamping every frame slows some NICs. */
static int choose_filter(int before, uint32_t offered, bool udp)
{
    uint32_t usable = offered & filters_that_take_ours(udp);

    if (bit_of(before) & filters_that_take_ours(udp))
        return before;
    if (bit_of(before) & (FILTER(NONE) | V2_FILTERS) && usable & FILTER(PTP_V2_EVENT))
        return HWTSTAMP_FILTER_PTP_V2_EVENT;
    if (before == HWTSTAMP_FILTER_NONE && usable & V2_FILTERS)
        return __builtin_ctz(usable & V2_FILTERS);
    return HWTSTAMP_FILTER_ALL;
}

bool zf_nic_stamping_start(struct zf_nic_stamping *stamping, int fd, const char *name, bool udp,
                           struct zf_error *error)
{
    const struct hwtstamp_config *before = &stamping->before;

    /* A driver that cannot say has them off, as far as anyone can know. */
    *stamping = (struct zf_nic_stamping){0};
    ask(fd, name, SIOCGHWTSTAMP, &stamping->before);
    if (before->tx_type > HWTSTAMP_TX_ON)
        return zf_fail(error, "another program has set %s to one-step stamps", name);
    stamping->ours = (struct hwtstamp_config){
        before->flags, HWTSTAMP_TX_ON,
        choose_filter(before->rx_filter, zf_netdev_stamp_offer(name, udp).filters, udp)};
    if (memcmp(before, &stamping->ours, sizeof(*before)) == 0)
        return true;

    int cause = ask(fd, name, SIOCSHWTSTAMP, &stamping->ours);
    stamping->changed = !cause;
    if (cause == EPERM)
        return zf_fail(error, "turning the stamps of %s on needs root, or CAP_NET_ADMIN", name);
    return !cause || zf_fail(error, "%s refuses to stamp PTP events (%s)", name, strerror(cause));
}

/* A driver may report our filter as "some", which would pass for another program's. */
void zf_nic_stamping_resume(struct zf_nic_stamping *stamping, int fd, const char *name, bool udp)
{
    struct hwtstamp_config now = {0};
    struct zf_nic_stamping again;
    struct zf_error ignored;

    if (!ask(fd, name, SIOCGHWTSTAMP, &now) && memcmp(&now, &stamping->ours, sizeof(now)) == 0)
        return;
    if (zf_nic_stamping_start(&again, fd, name, udp, &ignored) && again.changed)
        *stamping = again;
}

void zf_nic_stamping_restore(const struct zf_nic_stamping *stamping, int fd, const char *name)
{
    struct hwtstamp_config now = stamping->ours;
    struct hwtstamp_config before = stamping->before;

    if (!stamping->changed)
        return;
    ask(fd, name, SIOCGHWTSTAMP, &now);
    if (memcmp(&now, &stamping->ours, sizeof(now)) == 0)
        ask(fd, name, SIOCSHWTSTAMP, &before);
}
