/*
 * PTP hardware clocks for a program that has this in LD_PRELOAD. Any file that holds a struct
 * device is one, and is read again at each call, so a test can break it or set it. With
 * ZFAB_TEST_PHC naming such a file, the interface "nic7" has the clock /dev/ptp7, which is that
 * file.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/ptp_clock.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

enum {
    HAS_BASIC = 1,
    HAS_EXTENDED = 2,
    HAS_PRECISE = 4,
    NIC_CLOCK = 7,
};

struct device {
    char magic[8];
    int64_t methods;
    int64_t lead; /* on CLOCK_REALTIME at `epoch`, in nanoseconds */
    int64_t epoch;
    int64_t drift; /* parts per million */
};

static struct ptp_clock_time ptp_time(int64_t time)
{
    return (struct ptp_clock_time){time / SECOND, time % SECOND};
}

static int64_t host_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static struct ptp_clock_time device_time(const struct device *device, int64_t host)
{
    return ptp_time(host + device->lead + (host - device->epoch) * device->drift / 1000000);
}

/* Only the third try is quick. The others are held up for 2 ms before the device is read. */
static void take_tries(const struct device *device, struct ptp_clock_time *times, size_t count,
                       size_t stride)
{
    int64_t host = host_time() - (int64_t)count * SECOND / 500;

    for (size_t i = 0; i < count; i++, times += stride) {
        times[0] = ptp_time(host);
        host += 300 + (i == 2 ? 0 : SECOND / 500);
        times[1] = device_time(device, host);
        host += 300;
        times[2] = ptp_time(host);
    }
}

static int answer(const struct device *device, unsigned long request, void *data)
{
    struct ptp_sys_offset_precise *precise = data;
    struct ptp_sys_offset_extended *extended = data;
    struct ptp_sys_offset *basic = data;
    int64_t host = host_time();

    if (request == PTP_SYS_OFFSET_PRECISE && device->methods & HAS_PRECISE) {
        *precise = (struct ptp_sys_offset_precise){device_time(device, host), ptp_time(host)};
    } else if (request == PTP_SYS_OFFSET_EXTENDED && device->methods & HAS_EXTENDED) {
        take_tries(device, (struct ptp_clock_time *)extended->ts, extended->n_samples, 3);
    } else if (request == PTP_SYS_OFFSET && device->methods & HAS_BASIC) {
        take_tries(device, basic->ts, basic->n_samples, 2);
    } else if (request != PTP_CLOCK_GETCAPS) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int ioctl(int fd, unsigned long request, ...)
{
    struct device device;
    va_list arguments;

    va_start(arguments, request);
    struct ifreq *data = va_arg(arguments, void *);
    va_end(arguments);
    if (request == SIOCETHTOOL && strcmp(data->ifr_name, "nic7") == 0) {
        ((struct ethtool_ts_info *)data->ifr_data)->phc_index = NIC_CLOCK;
        return 0;
    }
    if (_IOC_TYPE(request) == PTP_CLK_MAGIC &&
        pread(fd, &device, sizeof(device), 0) == sizeof(device) &&
        memcmp(device.magic, "stand-in", sizeof(device.magic)) == 0)
        return answer(&device, request, data);
    return (int)syscall(SYS_ioctl, fd, request, data);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int open64(const char *path, int flags, ...)
{
    const char *stand_in = getenv("ZFAB_TEST_PHC");
    va_list arguments;

    va_start(arguments, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (stand_in && strcmp(path, "/dev/ptp7") == 0)
        path = stand_in;
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
