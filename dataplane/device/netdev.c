#include "dataplane/device/netdev.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dataplane/xdp/socket.h"

/* All zero if the kernel does not answer. */
static struct ifreq query(int fd, const char *name, unsigned long what, void *data)
{
    struct ifreq request = {.ifr_data = data};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    return ioctl(fd, what, &request) == 0 ? request : (struct ifreq){0};
}

static void describe(int fd, struct zf_netdev *netdev)
{
    struct sockaddr address = query(fd, netdev->name, SIOCGIFHWADDR, NULL).ifr_hwaddr;
    struct ethtool_channels channels = {ETHTOOL_GCHANNELS};
    struct ethtool_value offloads = {ETHTOOL_GFLAGS};
    struct ethtool_drvinfo driver = {ETHTOOL_GDRVINFO};
    struct ethtool_cmd link = {ETHTOOL_GSET};

    query(fd, netdev->name, SIOCETHTOOL, &driver);
    query(fd, netdev->name, SIOCETHTOOL, &link);
    memcpy(netdev->module, driver.driver, sizeof(netdev->module) - 1);
    memcpy(netdev->firmware, driver.fw_version, sizeof(netdev->firmware) - 1);
    if (link.speed_hi != UINT16_MAX)
        netdev->speed = ethtool_cmd_speed(&link) * UINT64_C(1000000);
    query(fd, netdev->name, SIOCETHTOOL, &channels);
    query(fd, netdev->name, SIOCETHTOOL, &offloads);
    netdev->is_ethernet = address.sa_family == ARPHRD_ETHER;
    memcpy(netdev->mac, address.sa_data, ZF_MAC_SIZE);
    netdev->up = query(fd, netdev->name, SIOCGIFFLAGS, NULL).ifr_flags & IFF_UP;
    netdev->carrier = zf_netdev_carrier(fd, netdev->index);
    netdev->strips_vlan = offloads.data & ETH_FLAG_RXVLAN;
    netdev->mtu = query(fd, netdev->name, SIOCGIFMTU, NULL).ifr_mtu;
    netdev->rx_queues = channels.combined_count + channels.rx_count;
    netdev->tx_queues = channels.combined_count + channels.tx_count;
}

bool zf_netdev_find(const char *name, struct zf_netdev *netdev)
{
    *netdev = (struct zf_netdev){.index = (int)if_nametoindex(name)};
    if (!netdev->index || !if_indextoname(netdev->index, netdev->name))
        return false;

    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    describe(fd, netdev);
    close(fd);
    return true;
}

unsigned zf_netdev_usable_mtu(const struct zf_netdev *netdev, const struct zf_device_config *config)
{
    unsigned most = config->driver == ZF_DEVICE_AF_XDP ? ZF_XDP_MTU_MAX : ZF_MTU_MAX;

    return ZF_MIN(config->mtu ? config->mtu : netdev->mtu, most);
}

int zf_netdev_hold_promiscuous(const struct zf_netdev *netdev, struct zf_error *error)
{
    struct packet_mreq promiscuous = {.mr_ifindex = netdev->index, .mr_type = PACKET_MR_PROMISC};
    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

    if (fd >= 0 &&
        !setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &promiscuous, sizeof(promiscuous)))
        return fd;
    zf_error_set(error, "cannot make %s promiscuous: %s", netdev->name, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool zf_netdev_carrier(int fd, int index)
{
    struct ifreq named = {.ifr_ifindex = index};

    if (ioctl(fd, SIOCGIFNAME, &named))
        return false;

    short flags = query(fd, named.ifr_name, SIOCGIFFLAGS, NULL).ifr_flags;
    /* The flag may lag a second behind a carrier that has come back, unless the driver is asked. */
    if (flags & IFF_UP && !(flags & IFF_RUNNING)) {
        query(fd, named.ifr_name, SIOCETHTOOL, &(struct ethtool_value){ETHTOOL_GLINK});
        flags = query(fd, named.ifr_name, SIOCGIFFLAGS, NULL).ifr_flags;
    }
    return flags & IFF_RUNNING;
}

/* Only a socket for all protocols learns which VLAN a frame was on. */
bool zf_netdev_bind(int fd, const struct zf_netdev *netdev, bool receive)
{
    struct sockaddr_ll address = {AF_PACKET, receive ? htobe16(ETH_P_ALL) : 0, netdev->index};

    return bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}
