/* The generator's ports, when they lead to a device under test. */
#include <net/ethernet.h>

#include "base/sleep.h"
#include "control/bench/private.h"

#define CARRIER_POLL (10 * ZF_MILLISECOND)

static const uint8_t no_mac[ZF_MAC_SIZE];

static bool is_given(const uint8_t *mac)
{
    return memcmp(mac, no_mac, ZF_MAC_SIZE) != 0;
}

static unsigned count_ports(const struct zf_bench_cabling *cabling)
{
    return strcmp(cabling->tx.name, cabling->rx.name) == 0 ? 1 : 2;
}

static struct zf_device_config configure(const struct zf_bench_cabling *cabling,
                                         const struct zf_bench_port *port)
{
    struct zf_device_config config = {port->name, port->driver, cabling->flow.framing,
                                      cabling->mtu > ETH_DATA_LEN ? cabling->mtu : 0, .workers = 1};

    config.framing.address = port->own.address;
    config.framing.any_vlan = true;
    return config;
}

static bool start_eal(const struct zf_bench_options *options,
                      const struct zf_bench_cabling *cabling, struct zf_error *error)
{
    const char *addresses[2];
    struct zf_eal_needs needs = {
        .ports = count_ports(cabling), .pci_devices = addresses, .no_workers = true};

    for (unsigned i = 0; i < needs.ports; i++) {
        struct zf_device_config config = configure(cabling, i ? &cabling->rx : &cabling->tx);

        if (config.driver == ZF_DEVICE_PCI)
            addresses[needs.pci_count++] = config.name;
        if (!zf_device_check(&config, error)) {
            zf_error_prefix(error, i ? "--rx" : "--tx");
            return false;
        }
    }
    return zf_eal_start(&options->eal, &needs, error);
}

static bool open_ports(struct zf_bench *bench, const struct zf_bench_cabling *cabling,
                       struct zf_error *error)
{
    struct zf_device_config tx = configure(cabling, &cabling->tx);
    struct zf_device_config rx = configure(cabling, &cabling->rx);

    bench->arrivals = count_ports(cabling) == 1 ? tx.framing : rx.framing;
    bench->tx = zf_device_open(&tx, error);
    if (bench->tx)
        bench->rx = count_ports(cabling) == 1 ? bench->tx : zf_device_open(&rx, error);
    if (!bench->tx || !bench->rx) {
        zf_error_prefix(error, bench->tx ? "--rx" : "--tx");
        return false;
    }

    unsigned mtu = ZF_MIN(bench->tx->mtu, bench->rx->mtu);
    return mtu >= cabling->mtu ||
           zf_fail(error,
                   "the largest frame needs an MTU of %u, but %s has %u; raise that, or "
                   "give smaller sizes",
                   cabling->mtu, (mtu == bench->tx->mtu ? tx : rx).name, mtu);
}

static bool await_carrier(struct zf_bench *bench, const struct zf_bench_cabling *cabling,
                          struct zf_error *error)
{
    for (uint64_t end = zf_now() + cabling->patience;; zf_sleep(CARRIER_POLL)) {
        bool tx_is_up = zf_device_carrier(bench->tx);

        if (zf_device_carrier(bench->rx) && tx_is_up)
            return true;
        if (zf_now() > end || !zf_bench_turn(bench, zf_now()))
            return zf_fail(error, "%s has no link; check its cable, and that the far end is up",
                           tx_is_up ? cabling->rx.name : cabling->tx.name);
    }
}

static struct zf_station station_of(const struct zf_bench_port *port,
                                    const struct zf_device *device)
{
    struct zf_station station = port->own;

    if (!is_given(station.mac))
        memcpy(station.mac, device->mac, ZF_MAC_SIZE);
    return station;
}

/* Unless the user names a next hop, frames go straight to the other port, as through a switch. */
static void address(struct zf_flow_config *flow, struct zf_station from, struct zf_station peer,
                    struct zf_station other)
{
    memcpy(flow->framing.mac, from.mac, ZF_MAC_SIZE);
    flow->framing.address = from.address;
    memcpy(flow->to.mac, is_given(peer.mac) ? peer.mac : other.mac, ZF_MAC_SIZE);
    flow->to.address = peer.address ? peer.address : other.address;
    flow->to.udp_port = flow->framing.udp_port;
}

void zf_bench_address_flows(struct zf_bench *bench, const struct zf_bench_cabling *cabling)
{
    struct zf_station tx = station_of(&cabling->tx, bench->tx);
    struct zf_station rx = station_of(&cabling->rx, bench->rx);

    if (bench->tx == bench->rx)
        memset(rx.mac, 0xff, ZF_MAC_SIZE);
    bench->forward = bench->backward = cabling->flow;
    address(&bench->forward, tx, cabling->tx.peer, rx);
    address(&bench->backward, rx, cabling->rx.peer, tx);
    /* With one port, frames come back to where they came from, and only one UDP port is ours. */
    bench->forward.spread_udp =
        cabling->flow.framing.udp && cabling->flow.more_scids && bench->tx != bench->rx;
    bench->backward.scid = cabling->flow.dcid;
    bench->backward.dcid = cabling->flow.scid;
    bench->backward.more_scids = bench->backward.more_dcids = 0;
}

struct zf_bench *zf_bench_attach(const struct zf_bench_options *options,
                                 const struct zf_bench_cabling *cabling, struct zf_error *error)
{
    if (!start_eal(options, cabling, error))
        return NULL;

    struct zf_bench *bench = zf_bench_create(options);
    bench->owns_eal = true;
    if (!open_ports(bench, cabling, error) || !await_carrier(bench, cabling, error)) {
        zf_bench_stop(bench);
        return NULL;
    }
    zf_bench_address_flows(bench, cabling);
    zf_bench_note_setting(bench, 0);
    return bench;
}
