#include "dataplane/device/phc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/ptp_clock.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/instant.h"

enum {
    TRIES = 5, /* of which the quickest counts, since the others may have been interrupted */
    LEAP_SECONDS_SINCE_2017 = 37,
};

#define NIC_PREFIX "nic:"

/* Between two looks at CLOCK_REALTIME, more than this is a step and not the noise of reading. */
#define STEP_MIN (2 * ZF_MICROSECOND)

/* Each gives `host` by CLOCK_REALTIME, which is the one clock that every kernel offers here. */
typedef bool read_method(int fd, struct zf_phc_reading *reading);

struct zf_phc {
    int fd;
    char *path;
    read_method *read;
};

static uint64_t nanoseconds(struct ptp_clock_time time)
{
    return (uint64_t)time.sec * ZF_SECOND + time.nsec;
}

/* `times` is the host's, the device's, and the host's again. */
static void keep_if_quicker(const struct ptp_clock_time times[3], struct zf_phc_reading *best)
{
    uint64_t before = nanoseconds(times[0]);
    uint64_t half = (nanoseconds(times[2]) - before) / 2;

    if (half < best->uncertainty)
        *best = (struct zf_phc_reading){before + half, nanoseconds(times[1]), half};
}

static bool read_precise(int fd, struct zf_phc_reading *reading)
{
    struct ptp_sys_offset_precise both = {0};

    if (ioctl(fd, PTP_SYS_OFFSET_PRECISE, &both) != 0)
        return false;
    *reading = (struct zf_phc_reading){nanoseconds(both.sys_realtime), nanoseconds(both.device)};
    return true;
}

static bool read_extended(int fd, struct zf_phc_reading *reading)
{
    struct ptp_sys_offset_extended tries = {.n_samples = TRIES};

    if (ioctl(fd, PTP_SYS_OFFSET_EXTENDED, &tries) != 0)
        return false;
    *reading = (struct zf_phc_reading){.uncertainty = UINT64_MAX};
    for (size_t i = 0; i < TRIES; i++)
        keep_if_quicker(tries.ts[i], reading);
    return true;
}

static bool read_basic(int fd, struct zf_phc_reading *reading)
{
    struct ptp_sys_offset tries = {.n_samples = TRIES};

    if (ioctl(fd, PTP_SYS_OFFSET, &tries) != 0)
        return false;
    *reading = (struct zf_phc_reading){.uncertainty = UINT64_MAX};
    for (size_t i = 0; i < TRIES; i++)
        keep_if_quicker(&tries.ts[2 * i], reading);
    return true;
}

/* The best first. */
static read_method *const methods[] = {read_precise, read_extended, read_basic};

bool zf_phc_read(const struct zf_phc *phc, struct zf_phc_reading *reading, struct zf_error *error)
{
    uint64_t lead = zf_realtime_lead();

    if (!phc->read(phc->fd, reading))
        return zf_fail(error, "cannot read %s: %s", phc->path, strerror(errno));
    if (llabs((int64_t)(zf_realtime_lead() - lead)) > (int64_t)STEP_MIN)
        return zf_fail(error, "the host's clock was stepped while %s was read", phc->path);
    reading->host -= lead;
    return true;
}

static char *path_of_interface(const char *name, struct zf_error *error)
{
    struct ethtool_ts_info info = {.cmd = ETHTOOL_GET_TS_INFO};
    struct ifreq request = {.ifr_data = (void *)&info};
    bool fits = snprintf(request.ifr_name, IFNAMSIZ, "%s", name) < IFNAMSIZ;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int cause = !fits ? ENODEV : fd < 0 || ioctl(fd, SIOCETHTOOL, &request) != 0 ? errno : 0;

    if (fd >= 0)
        close(fd);
    if (cause == ENODEV)
        zf_error_set(error, "there is no network interface '%s'; 'ip link' lists them", name);
    else if (cause)
        zf_error_set(error, "cannot ask %s for its hardware clock: %s", name, strerror(cause));
    else if (info.phc_index < 0)
        zf_error_set(error, "%s has no PTP hardware clock (see 'ethtool -T %s')", name, name);
    else
        return zf_format("/dev/ptp%d", info.phc_index);
    return NULL;
}

static bool open_device(struct zf_phc *phc, struct zf_error *error)
{
    struct ptp_clock_caps abilities = {0};
    struct zf_phc_reading reading;

    phc->fd = open(phc->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (phc->fd < 0)
        return zf_fail(error, "cannot open %s: %s; %s", phc->path, strerror(errno),
                       errno == EACCES ? "give this account the right to read it"
                                       : "'ls /dev/ptp*' lists the hardware clocks");
    if (ioctl(phc->fd, PTP_CLOCK_GETCAPS, &abilities) != 0)
        return zf_fail(error, "%s is not a PTP hardware clock; 'ls /dev/ptp*' lists those",
                       phc->path);
    for (size_t i = 0; i < ZF_COUNT(methods); i++) {
        phc->read = methods[i];
        if (phc->read(phc->fd, &reading))
            return true;
    }
    return zf_fail(error, "cannot read %s: %s; is its interface up?", phc->path, strerror(errno));
}

struct zf_phc *zf_phc_open(const char *name, struct zf_error *error)
{
    struct zf_phc *phc = zf_alloc(1, sizeof(*phc));

    phc->fd = -1;
    phc->path = strncmp(name, NIC_PREFIX, strlen(NIC_PREFIX)) == 0
                    ? path_of_interface(name + strlen(NIC_PREFIX), error)
                    : zf_strdup(name);
    if (phc->path && open_device(phc, error))
        return phc;
    zf_phc_close(phc);
    return NULL;
}

void zf_phc_close(struct zf_phc *phc)
{
    if (!phc)
        return;
    if (phc->fd >= 0)
        close(phc->fd);
    free(phc->path);
    free(phc);
}

int64_t zf_tai_to_utc(void)
{
    uint64_t utc = zf_clock_read(CLOCK_REALTIME);
    uint64_t seconds = (zf_clock_read(CLOCK_TAI) - utc + ZF_SECOND / 2) / ZF_SECOND;

    return -(int64_t)((seconds ? seconds : LEAP_SECONDS_SINCE_2017) * ZF_SECOND);
}
