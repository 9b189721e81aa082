#include "control/node/ports.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "control/space/space.h"

#define CARRIER_PERIOD (50 * ZF_MILLISECOND)

struct zf_ports {
    const struct zf_topology *topology;
    struct zf_fabric *fabric;
    struct zf_port **ports; /* by index in the topology */
    uint32_t *external_links;
    uint32_t external_count;
    uint64_t due;
};

static struct zf_port *open_port(const struct zf_fabric_config *config,
                                 const struct zf_port_spec *spec, struct zf_error *error)
{
    struct zf_port_config settings = {
        .device = spec->device,
        .vdev = spec->vdev,
        .ethertype = spec->ethertype,
        .fabric_id = config->topology->fabric_id,
    };
    struct zf_port *port = zf_port_open(config->engine, &settings, error);

    if (!port)
        zf_error_prefix(error, "port %s", spec->name);
    return port;
}

static void bind_externals(struct zf_ports *ports)
{
    for (uint32_t link = 0; link < ports->topology->link_count; link++) {
        const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);

        if (near && ports->topology->links[link].kind == ZF_LINK_TO_EXTERNAL) {
            *ZF_APPEND(ports->external_links, ports->external_count) = link;
            zf_port_bind_external(ports->ports[near->port], zf_fabric_iface(ports->fabric, near));
        }
    }
}

struct zf_ports *zf_ports_open(const struct zf_fabric_config *config, struct zf_fabric *fabric,
                               struct zf_error *error)
{
    const struct zf_topology *topology = config->topology;
    struct zf_ports *ports = zf_alloc(1, sizeof(*ports));

    ports->topology = topology;
    ports->fabric = fabric;
    ports->ports = zf_alloc(topology->port_count, sizeof(void *));
    for (uint32_t i = 0; i < topology->port_count; i++) {
        if (topology->ports[i].node != config->node)
            continue;
        ports->ports[i] = open_port(config, &topology->ports[i], error);
        if (!ports->ports[i]) {
            zf_ports_close(ports);
            return NULL;
        }
    }
    bind_externals(ports);
    return ports;
}

void zf_ports_close(struct zf_ports *ports)
{
    if (!ports)
        return;
    for (uint32_t i = 0; i < ports->topology->port_count; i++) {
        if (ports->ports[i])
            zf_port_close(ports->ports[i]);
    }
    free(ports->ports);
    free(ports->external_links);
    free(ports);
}

struct zf_port *zf_ports_get(const struct zf_ports *ports, uint32_t port)
{
    return ports->ports[port];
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

static void follow_carrier(struct zf_ports *ports, uint32_t link, uint64_t now)
{
    const struct zf_link_end *ends = ports->topology->links[link].ends;
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);
    const struct zf_component_spec *external =
        &ports->topology->components[ends[near == &ends[0]].component];
    struct zf_port *port = ports->ports[near->port];
    struct zf_peer_attributes attributes = describe_external(external);
    bool up = zf_port_carrier(port);

    if (up == zf_fabric_link_up(ports->fabric, link))
        return;
    zf_log(ZF_LOG_INFO, "the link to %s is %s", external->name, up ? "up" : "down");
    if (up)
        zf_port_connect_external(port, zf_fabric_iface(ports->fabric, near));
    zf_fabric_set_far_end(ports->fabric, link, up ? &attributes : NULL, now);
}

uint64_t zf_ports_run(struct zf_ports *ports, uint64_t now)
{
    if (now >= ports->due) {
        for (uint32_t i = 0; i < ports->external_count; i++)
            follow_carrier(ports, ports->external_links[i], now);
        ports->due = ports->external_count ? now + CARRIER_PERIOD : ZF_NEVER;
    }
    return ports->due;
}
