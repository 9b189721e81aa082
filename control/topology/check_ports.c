/* Each port has one device and one node, and frames that no other port would take. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"

#define refuse_port(reader, index, key, ...) \
    zf_refuse(reader, zf_item_place((reader)->ports, index, key), __VA_ARGS__)

static bool check_device(struct zf_reader *reader, uint32_t index)
{
    struct zf_port_spec *port = &reader->store->ports[index];
    struct zf_text full;
    bool pci = port->device && zf_parse_pci_address(port->device, &full);

    if (port->device && port->vdev)
        return refuse_port(reader, index, "vdev",
                           "port '%s' has both 'device' and 'vdev'; keep one", port->name);
    if (!port->device && !port->vdev)
        return refuse_port(reader, index, NULL,
                           "port '%s' has no 'device' or 'vdev'; add one, as in 'device: eth1'",
                           port->name);
    if (port->vdev && port->driver != ZF_DRIVER_AUTO)
        return refuse_port(reader, index, "driver",
                           "the 'vdev' of port '%s' names its own driver; remove 'driver'",
                           port->name);
    if (!pci && port->driver == ZF_DRIVER_PCI)
        return refuse_port(reader, index, "device",
                           "the driver 'pci' needs a PCI address, not '%s'; 'ethtool -i' shows it "
                           "as bus-info",
                           port->device);
    if (pci && port->driver != ZF_DRIVER_AUTO && port->driver != ZF_DRIVER_PCI)
        return refuse_port(reader, index, "driver",
                           "the driver '%s' needs an interface name, and %s is a PCI address; use "
                           "'driver: pci'",
                           zf_port_driver_name(port->driver), port->device);
    if (pci)
        port->driver = ZF_DRIVER_PCI;
    return true;
}

static bool check_addressing(struct zf_reader *reader, uint32_t index)
{
    const struct zf_port_spec *port = &reader->topology->ports[index];
    unsigned host_bits = 32 - port->address.length;

    if (zf_host_needs_ethertype(port->ethertype))
        return refuse_port(reader, index, "ethertype",
                           "the EtherType 0x%04x belongs to IP, ARP or VLAN tags; use another, "
                           "such as 0x88b5",
                           port->ethertype);
    if (!port->gateway)
        return true;
    if (port->gateway == port->address.address ||
        (host_bits && (port->gateway ^ port->address.address) >> host_bits))
        return refuse_port(reader, index, "gateway",
                           "the gateway %s is not another host in the subnet of %s/%u; correct "
                           "one of them",
                           zf_ipv4_text(port->gateway).text,
                           zf_ipv4_text(port->address.address).text, port->address.length);
    return true;
}

static bool place_port(struct zf_reader *reader, uint32_t index)
{
    struct zf_port_spec *port = &reader->store->ports[index];

    if (port->node != ZF_NONE)
        return true;
    if (reader->topology->node_count > 1)
        return refuse_port(reader, index, NULL,
                           "port '%s' has no 'node', and the file has several; add one, as in "
                           "'node: %s'",
                           port->name, reader->topology->nodes[0].name);
    port->node = 0;
    return true;
}

static bool claim_frames(struct zf_reader *reader, uint32_t index, struct zf_index *claims)
{
    const struct zf_port_spec *port = &reader->topology->ports[index];
    const char *device = port->device ? port->device : port->vdev;
    int length = (int)strcspn(device, port->device ? "" : ",");
    char *frames = zf_format("%u %d %.*s %u %d %u", port->node, !port->device, length, device,
                             port->vlan, port->udp, port->udp ? port->udp_port : port->ethertype);
    uint32_t other = zf_index_add_name(claims, frames, index);

    free(frames);
    if (other != ZF_NONE)
        return refuse_port(reader, index, port->device ? "device" : "vdev",
                           "ports '%s' and '%s' would take the same frames from the device "
                           "'%.*s'; use one port, or give each its own 'vlan' or '%s'",
                           reader->topology->ports[other].name, port->name, ZF_MIN(length, 80),
                           device, port->udp ? "udp_port" : "ethertype");
    return true;
}

bool zf_check_ports(struct zf_reader *reader)
{
    struct zf_index claims = {0};
    bool valid = true;

    if (reader->topology->node_count == 0)
        zf_store_node(reader->store, "");
    for (uint32_t i = 0; valid && i < reader->topology->port_count; i++)
        valid = check_device(reader, i) && check_addressing(reader, i) && place_port(reader, i) &&
                claim_frames(reader, i, &claims);
    zf_index_clear(&claims);
    return valid;
}
