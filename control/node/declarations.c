/*
 * Gives a node's components the Service UUID and Vendor-Defined structures, and the latencies, that
 * the file names.
 */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/io/unit.h"
#include "control/node/fabric_private.h"
#include "control/space/declared.h"
#include "control/space/io_unit.h"
#include "control/space/media.h"

_Static_assert((int)ZF_RULE_SERVICES_MAX <= (int)ZF_SERVICES_MAX &&
                   (int)ZF_RULE_VENDORS_MAX <= (int)ZF_VENDOR_STRUCTURES_MAX,
               "a component has room for all that the file may give it");

static void declare(struct zf_declarations *all, enum zf_rule_kind kind, const struct zf_rule *rule)
{
    if (kind == ZF_RULE_SERVICE) {
        memcpy(all->services[all->service_count].uuid, rule->uuid, ZF_UUID_BYTES);
        all->services[all->service_count++].class = rule->class;
    } else {
        memcpy(all->vendors[all->vendor_count].uuid, rule->uuid, ZF_UUID_BYTES);
        all->vendors[all->vendor_count].has_uuid = rule->has_uuid;
        all->vendors[all->vendor_count++].data = rule->data;
    }
}

static void collect(const struct zf_topology *topology, enum zf_rule_kind kind,
                    struct zf_declarations **by_component)
{
    for (uint32_t i = 0; i < topology->rules[kind].count; i++) {
        const struct zf_rule *rule = &topology->rules[kind].items[i];

        for (uint32_t j = 0; j < rule->components.count; j++) {
            struct zf_declarations **all = &by_component[rule->components.items[j]];

            if (!*all)
                *all = zf_alloc(1, sizeof(**all));
            declare(*all, kind, rule);
        }
    }
}

static void declare_io_ports(struct zf_space *space, const struct zf_component_spec *spec)
{
    struct zf_io_port_declaration ports[ZF_IO_PORTS_MAX];

    for (unsigned i = 0; i < spec->io.port_count; i++) {
        memcpy(ports[i].guid, spec->io.ports[i].bytes, sizeof(ports[i].guid));
        ports[i].iface = i % ZF_MAX(spec->interfaces, 1U);
    }
    zf_space_declare_io_ports(space, ports, spec->io.port_count);
}

void zf_fabric_declare(const struct zf_fabric *fabric)
{
    const struct zf_topology *topology = fabric->topology;
    struct zf_declarations **by_component =
        zf_alloc(topology->component_count, sizeof(struct zf_declarations *));

    collect(topology, ZF_RULE_SERVICE, by_component);
    collect(topology, ZF_RULE_VENDOR, by_component);
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];
        struct zf_space *space = fabric->residents[i].hosted.space;
        struct zf_io_unit *io = fabric->residents[i].hosted.io;

        if (space) {
            zf_space_declare(space, by_component[i]);
            zf_space_set_latencies(space, spec->read_latency, spec->write_latency);
        }
        if (io) {
            zf_io_unit_set_incarnation(io, zf_space_describe(space, 0).incarnation);
            zf_io_unit_serve(io, spec);
        }
        if (space && spec->kind == ZF_KIND_IO)
            declare_io_ports(space, spec);
        free(by_component[i]);
    }
    free(by_component);
}
