#include "control/link/host_ip.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <string.h>
#include <unistd.h>

#include "control/topology/address.h"

/* Without a listener, the kernel would answer each datagram that it sees with an ICMP error. */
static bool open_sink(struct zf_host_ip *host, uint32_t address, uint16_t udp_port,
                      struct zf_error *error)
{
    struct sock_filter discard = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &discard};
    struct sockaddr_in local = {AF_INET, htons(udp_port), {htonl(address)}};

    host->sink_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(host->sink_fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
    if (bind(host->sink_fd, (struct sockaddr *)&local, sizeof(local)) == 0)
        return true;

    int cause = errno;
    close(host->sink_fd);
    host->sink_fd = -1;
    if (cause == EADDRNOTAVAIL)
        return true;
    return zf_fail(error, "cannot use UDP port %u of %s: %s; stop what uses it, or set `udp_port`",
                   udp_port, zf_ipv4_text(address).text, strerror(cause));
}

bool zf_host_ip_open(struct zf_host_ip *host, const char *netdev, uint32_t address,
                     uint16_t udp_port, struct zf_error *error)
{
    struct sockaddr_ll arp = {AF_PACKET, htons(ETHERTYPE_ARP), (int)if_nametoindex(netdev)};

    if (!open_sink(host, address, udp_port, error))
        return false;
    host->arp_fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (host->arp_fd >= 0 && bind(host->arp_fd, (struct sockaddr *)&arp, sizeof(arp)) == 0)
        return true;
    zf_error_set(error, "cannot listen for ARP on %s: %s; run as root, or with CAP_NET_RAW", netdev,
                 strerror(errno));
    zf_host_ip_close(host);
    return false;
}

void zf_host_ip_close(const struct zf_host_ip *host)
{
    if (host->arp_fd >= 0)
        close(host->arp_fd);
    if (host->sink_fd >= 0)
        close(host->sink_fd);
}

static int take_gateway(const struct nlattr *attribute, void *gateway)
{
    if (mnl_attr_get_type(attribute) == RTA_GATEWAY &&
        mnl_attr_validate(attribute, MNL_TYPE_U32) == 0)
        *(uint32_t *)gateway = ntohl(mnl_attr_get_u32(attribute));
    return MNL_CB_OK;
}

static int take_route(const struct nlmsghdr *message, void *gateway)
{
    return mnl_attr_parse(message, sizeof(struct rtmsg), take_gateway, gateway);
}

uint32_t zf_host_ip_gateway(const char *netdev, uint32_t destination)
{
    _Alignas(struct nlmsghdr) char buffer[4096] = {0};
    struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
    uint32_t gateway = 0;

    if (!netlink)
        return 0;

    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    request->nlmsg_type = RTM_GETROUTE;
    request->nlmsg_flags = NLM_F_REQUEST;
    *(struct rtmsg *)mnl_nlmsg_put_extra_header(request, sizeof(struct rtmsg)) =
        (struct rtmsg){.rtm_family = AF_INET, .rtm_dst_len = 32};
    mnl_attr_put_u32(request, RTA_DST, htonl(destination));
    mnl_attr_put_u32(request, RTA_OIF, if_nametoindex(netdev));
    /* The kernel has answered by the time that sending returns. */
    if (mnl_socket_sendto(netlink, request, request->nlmsg_len) > 0) {
        ssize_t size = mnl_socket_recvfrom(netlink, buffer, sizeof(buffer));

        if (size > 0)
            mnl_cb_run(buffer, size, 0, 0, take_route, &gateway);
    }
    mnl_socket_close(netlink);
    return gateway;
}
