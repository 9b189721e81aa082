/* Opens a node's ports, follows their carriers, and keeps the links to externals. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/node/ports_private.h"
#include "control/space/space.h"

#define CARRIER_PERIOD (50 * ZF_MILLISECOND)

const uint8_t zf_broadcast_mac[ZF_MAC_SIZE] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

static bool shares_its_device(const struct zf_topology *topology, const struct zf_port_spec *spec)
{
    for (const struct zf_port_spec *other = topology->ports;
         other < topology->ports + topology->port_count; other++) {
        if (other != spec && other->node == spec->node && other->device && spec->device &&
            strcmp(other->device, spec->device) == 0)
            return true;
    }
    return false;
}

struct zf_device_config zf_ports_device_config(const struct zf_topology *topology, uint32_t port,
                                               unsigned workers)
{
    static const enum zf_device_driver drivers[] = {
        [ZF_DRIVER_AUTO] = ZF_DEVICE_BEST,
        [ZF_DRIVER_AF_PACKET] = ZF_DEVICE_AF_PACKET,
        [ZF_DRIVER_AF_XDP] = ZF_DEVICE_AF_XDP,
        [ZF_DRIVER_PCI] = ZF_DEVICE_PCI,
    };
    static const enum zf_stamp_kind stamps[] = {
        [ZF_STAMPS_HARDWARE] = ZF_STAMP_HARDWARE,
        [ZF_STAMPS_KERNEL] = ZF_STAMP_KERNEL,
        [ZF_STAMPS_SOFTWARE] = ZF_STAMP_SOFTWARE,
    };
    const struct zf_port_spec *spec = &topology->ports[port];
    bool has_siblings = shares_its_device(topology, spec);

    return (struct zf_device_config){
        .name = spec->vdev ? spec->vdev : spec->device,
        .driver = spec->vdev ? ZF_DEVICE_VDEV : drivers[spec->driver],
        .framing = {.ethertype = spec->ethertype,
                    .vlan = spec->vlan,
                    .any_vlan = !spec->vlan && !has_siblings,
                    .udp = spec->udp,
                    .udp_port = spec->udp_port,
                    .address = spec->address.address},
        .mtu = spec->mtu,
        .queues = spec->queues,
        .workers = workers,
        .has_siblings = has_siblings,
        .keeps_time = topology->time_domain_count > 0,
        .stamps = stamps[spec->timestamps],
    };
}

/* How many of its node's ports before `end` are like this one in whether they ever receive. */
static unsigned count_alike(const struct zf_topology *topology, uint32_t port, uint32_t end)
{
    const struct zf_port_spec *specs = topology->ports;
    unsigned count = 0;

    for (uint32_t i = 0; i < end; i++)
        count += specs[i].node == specs[port].node &&
                 zf_vdev_is_sink(specs[i].vdev) == zf_vdev_is_sink(specs[port].vdev);
    return count;
}

void zf_outlet_close(struct zf_outlet *outlet, void (*close_port)(struct zf_port *port))
{
    if (!outlet)
        return;
    zf_outlet_close_ip(outlet);
    if (outlet->port)
        close_port(outlet->port);
    for (uint32_t i = 0; i < outlet->neighbour_count; i++) {
        zf_peer_release(&outlet->neighbours[i]->peer);
        free(outlet->neighbours[i]);
    }
    free(outlet->neighbours);
    free(outlet);
}

struct zf_outlet *zf_outlet_open(struct zf_ports *ports, const struct zf_topology *topology,
                                 uint32_t index, struct zf_error *error)
{
    struct zf_outlet *outlet = zf_alloc(1, sizeof(*outlet));
    unsigned workers = zf_engine_worker_count(ports->engine);
    uint8_t greeting_key[ZF_SEAL_KEY_SIZE];
    struct zf_port_config config = {
        .device = zf_ports_device_config(topology, index, workers),
        .fabric_id = topology->fabric_id,
        .home = count_alike(topology, index, index) % workers,
        /* With a port for every worker, dealing packets out would only add a copy. */
        .spread_flows = workers > count_alike(topology, index, topology->port_count),
        .greeting_key = ports->sealed ? greeting_key : NULL,
    };

    if (ports->sealed)
        zf_link_key_for_greetings(&ports->key, greeting_key);
    *outlet = (struct zf_outlet){ports, &topology->ports[index], .external_link = ZF_NONE};
    outlet->port = zf_port_open(ports->engine, &config, error);
    if (!outlet->port || !zf_outlet_open_ip(outlet, error)) {
        zf_error_prefix(error, "port %s", outlet->spec->name);
        zf_outlet_close(outlet, zf_port_retire);
        return NULL;
    }
    zf_port_listen(outlet->port, zf_outlet_listen, outlet);
    return outlet;
}

void zf_outlet_log_driver(const struct zf_outlet *outlet)
{
    const struct zf_device *device = outlet ? zf_port_device(outlet->port) : NULL;

    if (device)
        zf_log(ZF_LOG_INFO, "port %s uses %s%s%s", outlet->spec->name, device->driver,
               device->why[0] ? ": " : "", device->why);
}

/* An external sends no link messages, so the file has to speak for it. */
static struct zf_peer_attributes describe_external(const struct zf_component_spec *external)
{
    if (external->managed)
        return (struct zf_peer_attributes){.state = ZF_CSTATE_CFG, .state_valid = true};
    if (!external->has_cid)
        return (struct zf_peer_attributes){0};
    return (struct zf_peer_attributes){
        .state = ZF_CSTATE_UP,
        .state_valid = true,
        .in_band_disabled = true,
        .cid = external->cid,
        .cid_valid = true,
    };
}

static void follow_external(struct zf_outlet *outlet)
{
    struct zf_ports *ports = outlet->ports;
    uint32_t link = outlet->external_link;
    bool up = outlet->carrier && !zf_fabric_link_settings(ports->fabric, link)->disabled &&
              !zf_fabric_is_off(ports->fabric, zf_fabric_near_end(ports->fabric, link));

    if (up == zf_fabric_link_up(ports->fabric, link))
        return;

    const struct zf_link_end *ends = ports->topology->links[link].ends;
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);
    const struct zf_component_spec *external =
        &ports->topology->components[ends[near == &ends[0]].component];
    struct zf_peer_attributes attributes = describe_external(external);

    zf_log(ZF_LOG_INFO, "the link to %s is %s", external->name, up ? "up" : "down");
    if (up)
        zf_port_connect_external(outlet->port, zf_fabric_iface(ports->fabric, near));
    zf_fabric_set_far_end(ports->fabric, link, up ? &attributes : NULL, ports->now);
    ports->touched_fabric = true;
}

static void on_link_news(void *context, uint32_t link)
{
    struct zf_ports *ports = context;

    if (ports->places[link].neighbour)
        zf_far_link_describe(ports, link);
    else
        ports->carriers_due = 0;
}

bool zf_ports_carry(const struct zf_ports *ports, uint32_t link)
{
    return ports->topology->links[link].kind != ZF_LINK_IN_NODE &&
           zf_fabric_near_end(ports->fabric, link);
}

void zf_ports_bind(struct zf_ports *ports, uint32_t link, uint16_t id)
{
    const struct zf_link_spec *spec = &ports->topology->links[link];
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);
    const struct zf_link_end *far = &spec->ends[near == &spec->ends[0]];
    struct zf_outlet *outlet = ports->outlets[near->port];

    ports->places[link] = (struct zf_link_place){outlet, .id = id};
    zf_port_bind(outlet->port, id, zf_fabric_iface(ports->fabric, near));
    if (spec->kind == ZF_LINK_TO_EXTERNAL)
        outlet->external_link = link;
    else
        zf_far_link_add(zf_neighbour_at(outlet, &ports->topology->ports[far->port]), link);
}

static const char *port_name(void *context, uint32_t iface)
{
    const struct zf_ports *ports = context;

    for (uint32_t i = 0; i < ports->topology->port_count; i++)
        if (zf_ports_get(ports, i) && zf_port_iface(zf_ports_get(ports, i)) == iface)
            return ports->topology->ports[i].name;
    return NULL;
}

void zf_ports_watch_links(struct zf_ports *ports)
{
    zf_fabric_watch_far_links(
        ports->fabric,
        (struct zf_far_link_watcher){on_link_news, zf_far_link_reset_peer, port_name, ports});
}

struct zf_ports *zf_ports_open(const struct zf_fabric_config *config, struct zf_fabric *fabric,
                               struct event *wake, struct zf_error *error)
{
    const struct zf_topology *topology = config->topology;
    struct zf_ports *ports = zf_alloc(1, sizeof(*ports));

    *ports =
        (struct zf_ports){topology,
                          config->engine,
                          fabric,
                          wake,
                          {topology->nodes[config->node].name, config->epoch, topology->keepalive}};
    ports->outlets = zf_alloc(topology->port_count, sizeof(struct zf_outlet *));
    ports->places = zf_alloc(topology->link_count, sizeof(*ports->places));
    ports->sealed = topology->key_file;
    if (ports->sealed && !zf_link_key_load(topology, &ports->key, error)) {
        zf_ports_close(ports);
        return NULL;
    }
    for (uint32_t i = 0; i < topology->port_count; i++) {
        if (topology->ports[i].node != config->node)
            continue;
        ports->outlets[i] = zf_outlet_open(ports, topology, i, error);
        if (!ports->outlets[i]) {
            zf_ports_close(ports);
            return NULL;
        }
    }
    for (uint32_t i = 0; i < topology->port_count; i++)
        zf_outlet_log_driver(ports->outlets[i]);
    for (uint32_t link = 0; link < topology->link_count; link++) {
        if (zf_ports_carry(ports, link))
            zf_ports_bind(ports, link, topology->links[link].id);
        ports->last_link_id = ZF_MAX(ports->last_link_id, topology->links[link].id);
    }
    zf_neighbours_read_file(ports);
    zf_ports_watch_links(ports);
    return ports;
}

void zf_ports_close(struct zf_ports *ports)
{
    if (!ports)
        return;
    zf_fabric_watch_far_links(ports->fabric, (struct zf_far_link_watcher){0});
    for (uint32_t i = 0; i < ports->topology->port_count; i++)
        zf_outlet_close(ports->outlets[i], zf_port_close);
    free(ports->outlets);
    free(ports->neighbours);
    free(ports->places);
    free((void *)ports->self.items);
    explicit_bzero(&ports->key, sizeof(ports->key));
    free(ports);
}

struct zf_port *zf_ports_get(const struct zf_ports *ports, uint32_t port)
{
    return ports->outlets[port] ? ports->outlets[port]->port : NULL;
}

const char *zf_ports_usurped(const struct zf_ports *ports)
{
    return ports->usurped.text[0] ? ports->usurped.text : NULL;
}

static void follow_carriers(struct zf_ports *ports)
{
    ports->carriers_due = ZF_NEVER;
    for (uint32_t i = 0; i < ports->topology->port_count; i++) {
        struct zf_outlet *outlet = ports->outlets[i];

        if (!outlet)
            continue;
        outlet->carrier = zf_port_follow_device(outlet->port, ports->now);
        if (outlet->external_link != ZF_NONE)
            follow_external(outlet);
        ports->carriers_due = ports->now + CARRIER_PERIOD;
    }
}

uint64_t zf_ports_run(struct zf_ports *ports, uint64_t now)
{
    ports->now = now;
    ports->touched_fabric = false;
    if (now >= ports->carriers_due)
        follow_carriers(ports);

    uint64_t due = ports->carriers_due;
    for (uint32_t i = 0; i < ports->neighbour_count; i++) {
        uint64_t neighbour_due = zf_neighbour_run(ports->neighbours[i]);

        due = ZF_MIN(due, neighbour_due);
    }
    zf_engine_flush(ports->engine);
    return ports->touched_fabric ? now : due;
}
