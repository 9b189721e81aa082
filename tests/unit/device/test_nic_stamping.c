/* The switch for stamps, on a NIC whose driver widens any filter and reports it as "some". */
#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "dataplane/device/nic_stamping.h"
#include "tests/support/unit.h"
#include "tests/unit/device/wrap.h"

WRAP(ioctl);

enum {
    FD = -2
};

static struct hwtstamp_config setting;

int wrap_ioctl(int fd, unsigned long request, ...)
{
    va_list more;

    va_start(more, request);
    struct ifreq *about = va_arg(more, struct ifreq *);
    va_end(more);
    if (fd != FD)
        return real_ioctl(fd, request, about);

    struct hwtstamp_config *config = (void *)about->ifr_data;
    if (request == SIOCSHWTSTAMP) {
        /* It is only ever an answer. */
        if (config->rx_filter == HWTSTAMP_FILTER_SOME) {
            errno = ERANGE;
            return -1;
        }
        setting = *config;
        setting.rx_filter = config->rx_filter ? HWTSTAMP_FILTER_SOME : HWTSTAMP_FILTER_NONE;
    }
    *config = setting;
    return 0;
}

ZF_TEST_LOOP(stamps_are_left_off_as_they_were_found, 2)
{
    struct zf_nic_stamping stamping;
    struct zf_error error;

    ck_assert(zf_nic_stamping_start(&stamping, FD, "stand-in", false, &error));
    if (_i)
        setting = (struct hwtstamp_config){0};
    zf_nic_stamping_resume(&stamping, FD, "stand-in", false);
    ck_assert(setting.tx_type == HWTSTAMP_TX_ON && setting.rx_filter);
    zf_nic_stamping_restore(&stamping, FD, "stand-in");
    ck_assert(setting.tx_type == HWTSTAMP_TX_OFF && !setting.rx_filter);
}
