/* The options of `zfab bench rfc2544` that say how a device is reached. */
#include <net/ethernet.h>
#include <net/if.h>

#include "control/cli/bench.h"
#include "control/topology/address.h"

enum {
    VLAN_MAX = 4094
};

/* Those that mean nothing to the fabric in memory. */
static const char *const device_options[] = {
    "scid",        "dcid",       "driver",     "destinations", "akey",    "hops",
    "ethertype",   "vlan",       "udp-port",   "tx-mac",       "rx-mac",  "tx-peer-mac",
    "rx-peer-mac", "tx-address", "rx-address", "tx-peer",      "rx-peer",
};

static bool parse_driver(const char *name, enum zf_device_driver *driver, struct zf_error *error)
{
    static const char *const names[] = {[ZF_DEVICE_BEST] = "auto",
                                        [ZF_DEVICE_AF_PACKET] = "af_packet",
                                        [ZF_DEVICE_AF_XDP] = "af_xdp",
                                        [ZF_DEVICE_PCI] = "pci"};

    for (*driver = ZF_DEVICE_BEST; *driver < ZF_COUNT(names); (*driver)++) {
        if (!name || strcmp(name, names[*driver]) == 0)
            return true;
    }
    return zf_fail(error, "--driver must be auto, af_packet, af_xdp or pci, not '%s'", name);
}

/* DPDK's virtual devices are named net_... or eth_..., as a kernel interface hardly ever is. */
static bool is_vdev(const char *name)
{
    return (strchr(name, ',') || strncmp(name, "net_", 4) == 0 || strncmp(name, "eth_", 4) == 0) &&
           !if_nametoindex(name);
}

/* --driver is for the kernel's interfaces, so it lets the other port be a virtual device. */
static bool choose_driver(struct zf_bench_port *port, enum zf_device_driver asked,
                          struct zf_text *pci_address, struct zf_error *error)
{
    if (zf_parse_pci_address(port->name, pci_address)) {
        port->name = pci_address->text;
        port->driver = ZF_DEVICE_PCI;
        return asked == ZF_DEVICE_BEST || asked == ZF_DEVICE_PCI ||
               zf_fail(error, "%s is a PCI address, which only --driver pci can open", port->name);
    }
    port->driver = is_vdev(port->name) ? ZF_DEVICE_VDEV : asked;
    return port->driver != ZF_DEVICE_PCI ||
           zf_fail(error,
                   "--driver pci needs a PCI address, not '%s'; 'ethtool -i' shows it as bus-info",
                   port->name);
}

static bool read_station(const struct zf_invocation *invocation, const char *mac_option,
                         const char *address_option, struct zf_station *station,
                         struct zf_error *error)
{
    const char *mac = zf_option_value(invocation, mac_option);
    const char *address = zf_option_value(invocation, address_option);

    if (mac && !zf_parse_mac(mac, station->mac, error))
        zf_error_prefix(error, "--%s", mac_option);
    else if (address && !zf_parse_ipv4(address, &station->address, error))
        zf_error_prefix(error, "--%s", address_option);
    else
        return true;
    return false;
}

static bool read_ports(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                       struct zf_error *error)
{
    struct zf_bench_port *tx = &call->cabling.tx;
    struct zf_bench_port *rx = &call->cabling.rx;
    enum zf_device_driver driver;

    if (!parse_driver(zf_option_value(invocation, "driver"), &driver, error) ||
        !choose_driver(tx, driver, &call->pci_addresses[0], error) ||
        !choose_driver(rx, driver, &call->pci_addresses[1], error) ||
        !read_station(invocation, "tx-mac", "tx-address", &tx->own, error) ||
        !read_station(invocation, "rx-mac", "rx-address", &rx->own, error) ||
        !read_station(invocation, "tx-peer-mac", "tx-peer", &tx->peer, error) ||
        !read_station(invocation, "rx-peer-mac", "rx-peer", &rx->peer, error))
        return false;
    if (strcmp(tx->name, rx->name) == 0 && !rx->own.address)
        rx->own.address = tx->own.address;
    return true;
}

static bool check_ethertype(uint64_t ethertype, struct zf_error *error)
{
    return !zf_host_needs_ethertype(ethertype) ||
           zf_fail(error, "--ethertype 0x%04x belongs to IP, ARP or VLAN tags; use another",
                   (unsigned)ethertype);
}

static bool read_framing(const struct zf_invocation *invocation, struct zf_bench_cabling *cabling,
                         struct zf_error *error)
{
    uint64_t ethertype = ZF_ETHERTYPE;
    uint64_t vlan = 0;
    uint64_t udp_port = ZF_UDP_PORT;
    bool udp = cabling->tx.own.address || cabling->rx.own.address || cabling->tx.peer.address ||
               cabling->rx.peer.address || zf_option_value(invocation, "udp-port");

    if (!zf_option_number(invocation, "ethertype", ETH_P_802_3_MIN, UINT16_MAX, &ethertype,
                          error) ||
        !check_ethertype(ethertype, error) ||
        !zf_option_number(invocation, "vlan", 1, VLAN_MAX, &vlan, error) ||
        !zf_option_number(invocation, "udp-port", 1, UINT16_MAX, &udp_port, error))
        return false;
    if (udp && !(cabling->tx.own.address && cabling->rx.own.address))
        return zf_fail(error, "UDP needs the addresses of both ports: --tx-address, --rx-address");
    if (udp && zf_option_value(invocation, "ethertype"))
        return zf_fail(error, "--ethertype is for raw Ethernet, and an address selects UDP");
    cabling->flow.framing =
        (struct zf_framing){.ethertype = ethertype, .vlan = vlan, .udp = udp, .udp_port = udp_port};
    return true;
}

static bool read_packets(const struct zf_invocation *invocation, struct zf_flow_config *flow,
                         struct zf_error *error)
{
    uint64_t scid = 0;
    uint64_t dcid = 0;
    uint64_t destinations = 1;
    uint64_t akey = 0;
    uint64_t hops = 0;

    if (!zf_option_value(invocation, "scid") || !zf_option_value(invocation, "dcid"))
        return zf_fail(error, "give --scid and --dcid: the component IDs that the device knows at "
                              "the two ports, or any two if it forwards by Ethernet alone");
    if (!zf_option_number(invocation, "scid", 0, ZF_CID_COUNT - 1, &scid, error) ||
        !zf_option_number(invocation, "dcid", 0, ZF_CID_COUNT - 1, &dcid, error) ||
        !zf_option_number(invocation, "destinations", 1, ZF_CID_COUNT - dcid, &destinations,
                          error) ||
        !zf_option_number(invocation, "akey", 0, ZF_AKEY_COUNT - 1, &akey, error) ||
        !zf_option_number(invocation, "hops", 0, ZF_DEADLINE_MAX - 1, &hops, error))
        return false;
    *flow = (struct zf_flow_config){
        .scid = scid,
        .dcid = dcid,
        .more_dcids = destinations - 1,
        .deadline = ZF_DEADLINE_MAX,
        .hops = hops,
        .any_hops = !zf_option_value(invocation, "hops"),
        .akey = akey,
    };
    return true;
}

bool zf_rfc2544_read_cabling(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                             struct zf_error *error)
{
    struct zf_bench_cabling *cabling = &call->cabling;

    cabling->tx.name = zf_option_value(invocation, "tx");
    cabling->rx.name = zf_option_value(invocation, "rx");
    if (!cabling->tx.name != !cabling->rx.name)
        return zf_fail(error, "give both --tx and --rx; they may name the same port");
    if (cabling->tx.name && call->options.workers)
        return zf_fail(error, "--workers is for the fabric in memory, not for --tx and --rx");
    if (cabling->tx.name)
        return read_ports(invocation, call, error) &&
               read_packets(invocation, &cabling->flow, error) &&
               read_framing(invocation, cabling, error);
    for (size_t i = 0; i < ZF_COUNT(device_options); i++) {
        if (zf_option_value(invocation, device_options[i]))
            return zf_fail(error, "--%s is for a device under test; give --tx and --rx too",
                           device_options[i]);
    }
    return true;
}
