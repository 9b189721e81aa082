#include "dataplane/device/netdev.h"

#include <errno.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static struct ifreq query(int fd, const char *name, unsigned long what)
{
    struct ifreq request = {0};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    return ioctl(fd, what, &request) == 0 ? request : (struct ifreq){0};
}

static bool claim(int fd, const char *name, int index, struct zf_error *error)
{
    struct packet_mreq promiscuous = {.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};

    if (!(query(fd, name, SIOCGIFFLAGS).ifr_flags & IFF_UP))
        return zf_fail(error, "%s is down; run `ip link set %s up`", name, name);
    if (setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &promiscuous, sizeof(promiscuous)))
        return zf_fail(error, "cannot make %s promiscuous: %s", name, strerror(errno));
    return true;
}

int zf_netdev_open(const char *name, struct zf_error *error)
{
    int index = (int)if_nametoindex(name);
    if (!index) {
        zf_error_set(error, "there is no network interface %s; `ip link` lists them", name);
        return -1;
    }

    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        zf_error_set(error, "cannot open %s: %s; run as root, or with CAP_NET_RAW", name,
                     strerror(errno));
        return -1;
    }
    if (!claim(fd, name, index, error)) {
        close(fd);
        return -1;
    }
    return fd;
}

bool zf_netdev_carrier(int fd, const char *name)
{
    return query(fd, name, SIOCGIFFLAGS).ifr_flags & IFF_RUNNING;
}

unsigned zf_netdev_mtu(int fd, const char *name)
{
    return query(fd, name, SIOCGIFMTU).ifr_mtu;
}
