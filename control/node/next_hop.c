/* For UDP ports: which address a neighbour's frames go to first, and what its MAC is. */
#include <event2/event.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "control/link/arp.h"
#include "control/node/ports_private.h"

#define ASKING_PERIOD (100 * ZF_MILLISECOND)
#define RECLAIMING_DELAY (5 * ZF_MILLISECOND)
#define DOUBTING_PERIOD ZF_SECOND
#define REFRESH_PERIOD (30 * ZF_SECOND)

enum {
    ARP_BUDGET = 64
};

static struct zf_station own_station(const struct zf_outlet *outlet)
{
    struct zf_station station = {.address = outlet->spec->address.address};

    memcpy(station.mac, zf_port_framing(outlet->port)->mac, ZF_MAC_SIZE);
    return station;
}

static void send_arp(const struct zf_outlet *outlet, const uint8_t *to, const struct zf_arp *arp)
{
    uint8_t packet[ZF_ARP_SIZE];

    zf_arp_build(packet, arp);
    zf_port_send_arp(outlet->port, to, packet, sizeof(packet));
}

/* A second process of this node has just drawn our frames to itself. Asking draws them back. */
static void reclaim_address(struct zf_outlet *outlet, const struct zf_station *rival)
{
    if (!zf_outlet_refuse_rival(outlet, rival))
        return;
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        struct zf_neighbour *neighbour = outlet->neighbours[i];

        neighbour->arp_due = ZF_MIN(neighbour->arp_due, zf_now() + RECLAIMING_DELAY);
    }
}

void zf_outlet_take_arp(struct zf_outlet *outlet, const uint8_t *packet, size_t size)
{
    struct zf_arp arp;

    if (!zf_arp_parse(packet, size, &arp))
        return;
    if (arp.is_request && arp.sender.address == outlet->spec->address.address &&
        memcmp(arp.sender.mac, own_station(outlet).mac, ZF_MAC_SIZE) != 0) {
        reclaim_address(outlet, &arp.sender);
        return;
    }
    /* The kernel may gain or lose the address at any time, and a second answer does no harm. */
    if (arp.is_request && arp.target.address == outlet->spec->address.address)
        send_arp(outlet, arp.sender.mac, &(struct zf_arp){false, own_station(outlet), arp.sender});
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        struct zf_neighbour *neighbour = outlet->neighbours[i];

        if (neighbour->next_hop && neighbour->next_hop == arp.sender.address)
            zf_neighbour_set_mac(neighbour, arp.sender.mac);
    }
}

static void on_kernel_arp(evutil_socket_t fd, short what ZF_UNUSED, void *context)
{
    struct zf_outlet *outlet = context;
    uint8_t packet[ZF_ARP_SIZE];
    ssize_t size;

    for (int n = 0; n < ARP_BUDGET && (size = recv(fd, packet, sizeof(packet), 0)) >= 0; n++)
        zf_outlet_take_arp(outlet, packet, size);
    event_active(outlet->ports->wake, EV_TIMEOUT, 0);
}

bool zf_outlet_open_ip(struct zf_outlet *outlet, struct zf_error *error)
{
    const char *netdev = zf_port_device(outlet->port)->netdev;
    const struct zf_port_spec *spec = outlet->spec;

    if (!spec->udp || !netdev)
        return true;
    if (!zf_host_ip_open(&outlet->host, netdev, spec->address.address, spec->udp_port, error))
        return false;
    outlet->arp_event = event_new(event_get_base(outlet->ports->wake), outlet->host.arp_fd,
                                  EV_READ | EV_PERSIST, on_kernel_arp, outlet);
    event_add(outlet->arp_event, NULL);
    return true;
}

void zf_outlet_close_ip(struct zf_outlet *outlet)
{
    if (outlet->arp_event) {
        event_free(outlet->arp_event);
        zf_host_ip_close(&outlet->host);
    }
}

static uint32_t choose_next_hop(const struct zf_neighbour *neighbour)
{
    const struct zf_port_spec *ours = neighbour->outlet->spec;
    const char *netdev = zf_port_device(neighbour->outlet->port)->netdev;
    uint32_t destination = neighbour->station.address;

    if ((uint64_t)(destination ^ ours->address.address) >> (32 - ours->address.length) == 0)
        return destination;
    if (ours->gateway)
        return ours->gateway;
    return netdev ? zf_host_ip_gateway(netdev, destination) : 0;
}

uint64_t zf_neighbour_resolve(struct zf_neighbour *neighbour)
{
    const struct zf_outlet *outlet = neighbour->outlet;
    uint64_t now = outlet->ports->now;

    if (!outlet->spec->udp || outlet->spec->has_peer_mac || !outlet->carrier)
        return ZF_NEVER;
    if (!neighbour->peer.established)
        neighbour->arp_due = ZF_MIN(neighbour->arp_due, now + DOUBTING_PERIOD);
    if (now < neighbour->arp_due)
        return neighbour->arp_due;
    neighbour->next_hop = choose_next_hop(neighbour);
    if (neighbour->next_hop)
        send_arp(outlet, zf_broadcast_mac,
                 &(struct zf_arp){true, own_station(outlet), {.address = neighbour->next_hop}});
    if (neighbour->peer.established)
        neighbour->arp_due = now + REFRESH_PERIOD;
    else
        neighbour->arp_due = now + (neighbour->mac_known ? DOUBTING_PERIOD : ASKING_PERIOD);
    return neighbour->arp_due;
}
