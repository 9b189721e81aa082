/*
 * The model `socket`: a NIC behind SO_TIMESTAMPING, on top of a veth. It turns the kernel's stamps
 * of PTP events into its own clock's, while its switch is on, and misses some. After a while
 * another program seems to turn that switch off. Each setting of the switch is printed.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <linux/errqueue.h>
#include <linux/ethtool.h>
#include <linux/net_tstamp.h>
#include <linux/ptp_clock.h>
#include <linux/sockios.h>

#include "base/instant.h"
#include "tests/stand_in/stand_in.h"

#define CLOCK_PATH "/dev/ptp777"

enum {
    CLOCK_INDEX = 777,
    MISS = 11,
    TURNED_OFF_AFTER = 40, /* stamps */
};

static _Atomic int sending, filter;

static int open_file(const char *path, int flags, va_list more)
{
    unsigned mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, unsigned) : 0;

    return openat(AT_FDCWD, strcmp(path, CLOCK_PATH) == 0 ? "/dev/null" : path, flags, mode);
}

int open64(const char *file, int oflag, ...)
{
    va_list more;

    va_start(more, oflag);
    int fd = open_file(file, oflag, more);
    va_end(more);
    return fd;
}

static struct ptp_clock_time clock_time(uint64_t time)
{
    return (struct ptp_clock_time){(int64_t)(time / ZF_SECOND), time % ZF_SECOND};
}

static int read_clock(struct ptp_sys_offset_extended *tries)
{
    for (unsigned i = 0; i < tries->n_samples; i++) {
        tries->ts[i][0] = clock_time(zf_clock_read(CLOCK_REALTIME));
        tries->ts[i][1] = clock_time(nic_time(zf_now()));
        tries->ts[i][2] = clock_time(zf_clock_read(CLOCK_REALTIME));
    }
    return 0;
}

static int describe(struct ethtool_ts_info *info)
{
    info->so_timestamping = SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE |
                            SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_TX_HARDWARE |
                            SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    info->phc_index = CLOCK_INDEX;
    info->tx_types = 1 << HWTSTAMP_TX_OFF | 1 << HWTSTAMP_TX_ON;
    info->rx_filters = 1 << HWTSTAMP_FILTER_NONE | 1 << HWTSTAMP_FILTER_PTP_V2_EVENT;
    return 0;
}

static int use_switch(struct hwtstamp_config *config, bool sets)
{
    if (!sets) {
        *config = (struct hwtstamp_config){0, sending, filter};
        return 0;
    }
    if (config->rx_filter && config->rx_filter != HWTSTAMP_FILTER_PTP_V2_EVENT) {
        errno = ERANGE;
        return -1;
    }
    sending = config->tx_type;
    filter = config->rx_filter;
    fprintf(stderr, "stand-in: stamps %s\n", sending && filter ? "on" : "off");
    return 0;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list more;

    va_start(more, request);
    void *data = va_arg(more, void *);
    va_end(more);
    if (!model_is("socket"))
        return REAL(ioctl)(fd, request, data);
    if (request == PTP_CLOCK_GETCAPS)
        return 0;
    if (request == PTP_SYS_OFFSET_EXTENDED)
        return read_clock(data);

    const struct ifreq *about = data;
    if (request == SIOCGHWTSTAMP || request == SIOCSHWTSTAMP)
        return use_switch((void *)about->ifr_data, request == SIOCSHWTSTAMP);
    if (request == SIOCETHTOOL && *(uint32_t *)about->ifr_data == ETHTOOL_GET_TS_INFO)
        return describe((void *)about->ifr_data);
    return REAL(ioctl)(fd, request, data);
}

static void *stamp_note(const struct msghdr *message)
{
    struct cmsghdr *note = CMSG_FIRSTHDR(message);

    while (note && (note->cmsg_level != SOL_SOCKET || note->cmsg_type != SO_TIMESTAMPING))
        note = CMSG_NXTHDR((struct msghdr *)message, note);
    return note ? CMSG_DATA(note) : NULL;
}

/* Whether the last frame that asked for a stamp asked for the NIC's. One worker sends them all. */
static bool asked_for_hardware;

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    uint32_t *wanted = stamp_note(message);

    if (wanted && *wanted) {
        asked_for_hardware = *wanted == SOF_TIMESTAMPING_TX_HARDWARE;
        *wanted = SOF_TIMESTAMPING_TX_SOFTWARE;
    }
    return REAL(sendmsg)(fd, message, flags);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    static unsigned count;
    ssize_t size = REAL(recvmsg)(fd, message, flags);
    struct scm_timestamping *stamps = size > 0 ? stamp_note(message) : NULL;
    bool sent = flags & MSG_ERRQUEUE;

    if (!stamps || (sent && !asked_for_hardware))
        return size;

    uint64_t real = (uint64_t)stamps->ts[0].tv_sec * ZF_SECOND + (uint64_t)stamps->ts[0].tv_nsec;
    if (sent)
        stamps->ts[0] = (struct timespec){0};
    if ((sent ? sending : filter) && is_ptp_event(message->msg_iov->iov_base, size) &&
        !now_and_then(&count, MISS)) {
        stamps->ts[2] = zf_timespec(nic_time(real - zf_realtime_lead()));
        if (count == TURNED_OFF_AFTER)
            sending = filter = 0;
    } else if (sent) {
        errno = EAGAIN;
        return -1;
    }
    return size;
}
