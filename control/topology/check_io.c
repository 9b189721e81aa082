/* Each IO unit has GUIDs of its own, and a context with the bridges that may use it. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/disjoint_sets.h"
#include "base/host_io.h"
#include "control/topology/io.h"

/* A bridge that could use some unit. Each unit looks at them all, so they are kept small. */
struct host {
    uint32_t component;
    uint32_t part;
    uint64_t partitions;
};

struct check {
    struct zf_reader *reader;
    struct zf_index ports;
    struct zf_index controllers;
    uint32_t *parts; /* as data passes */
    struct host *hosts;
    uint32_t host_count;
    uint32_t unit_count;
    uint32_t *grants; /* by component: the rows that its Contexts structure needs */
};

#define refuse(check, index, key, ...) \
    zf_refuse((check)->reader, zf_item_place((check)->reader->components, index, key), __VA_ARGS__)

/* Marked as locally administered, and so not 0. */
static uint64_t local_eui(uint64_t hash)
{
    return (hash & ~(UINT64_C(1) << 56)) | UINT64_C(1) << 57;
}

static void derive_ports(struct zf_component_spec *spec)
{
    struct zf_port_guid *ports = zf_alloc(spec->interfaces, sizeof(*ports));

    for (uint32_t i = 0; i < spec->interfaces; i++) {
        uint64_t eui = __builtin_bswap64(local_eui(spec->serial << 8) | (i + 1));

        ports[i] = (struct zf_port_guid){{0xfe, 0x80}};
        memcpy(ports[i].bytes + sizeof(eui), &eui, sizeof(eui));
    }
    spec->io.ports = ports;
    spec->io.port_count = spec->interfaces;
}

static bool claim_guids(struct check *check, uint32_t index)
{
    struct zf_component_spec *all = check->reader->store->components, *spec = &all[index];

    if (!spec->io.has_ports)
        derive_ports(spec);
    for (uint32_t i = 0; i < spec->io.port_count; i++) {
        const struct zf_port_guid *port = &spec->io.ports[i];
        uint32_t other = zf_index_add(&check->ports, port, sizeof(*port), index);

        if (other != ZF_NONE)
            return refuse(check, index, "port_guids",
                          "'%s' has the port GUID %s already; give each port its own",
                          all[other].name, zf_port_guid_text(port).text);
    }
    for (uint32_t i = 0; i < spec->io.controller_count; i++) {
        struct zf_controller_spec *controller = (void *)&spec->io.controllers[i];

        if (!controller->guid)
            controller->guid = local_eui(zf_hash_text(spec->serial, controller->name));

        uint32_t other =
            zf_index_add(&check->controllers, &controller->guid, sizeof(controller->guid), index);
        if (other != ZF_NONE)
            return refuse(check, index, "controllers",
                          "a controller of '%s' has the GUID %s already; give '%s' its own",
                          all[other].name, zf_controller_guid_text(controller->guid).text,
                          controller->name);
    }
    return true;
}

static struct host as_host(const struct check *check, uint32_t component)
{
    const struct zf_topology *topology = check->reader->topology;

    return (struct host){component, zf_set_root(check->parts, component),
                         topology->partition_count ? zf_topology_partitions_of(topology, component)
                                                   : 1};
}

/* A router passes no messages. */
static bool may_use(const struct host *bridge, const struct host *unit)
{
    return bridge->part == unit->part && (bridge->partitions & unit->partitions);
}

static struct zf_component_list copy_of(const uint32_t *items, uint32_t count)
{
    return (struct zf_component_list){count ? zf_copy(items, count * sizeof(*items)) : NULL, count};
}

static void count_grants(const struct check *check, const struct zf_rule *context)
{
    for (uint32_t i = 0; i < context->components.count; i++)
        check->grants[context->components.items[i]] += 1 + context->peers.count;
    for (uint32_t i = 0; i < context->peers.count; i++)
        check->grants[context->peers.items[i]] += context->components.count;
}

static void imply_context(const struct check *check, uint32_t unit,
                          struct zf_component_list receivers, struct zf_component_list senders)
{
    struct zf_rules *contexts = &check->reader->topology->rules[ZF_RULE_CONTEXT];
    struct zf_rule *items = zf_or_exit(
        reallocarray((void *)contexts->items, contexts->count + 1, sizeof(*contexts->items)));
    char *name = zf_format("IO of %s", check->reader->topology->components[unit].name);

    items[contexts->count] = (struct zf_rule){zf_store_string(check->reader->store, name),
                                              receivers, .peers = senders, .id = ZF_IO_CONTEXT};
    count_grants(check, &items[contexts->count]);
    *contexts = (struct zf_rules){items, contexts->count + 1, contexts->implied + 1};
    free(name);
}

static bool join_hosts(const struct check *check, uint32_t unit)
{
    const struct zf_topology *topology = check->reader->topology;
    uint32_t *hosts = NULL, count = 0, crowded = unit;
    struct host place = as_host(check, unit);

    for (uint32_t i = 0; i < check->host_count; i++)
        if (may_use(&check->hosts[i], &place))
            *ZF_APPEND(hosts, count) = check->hosts[i].component;
    imply_context(check, unit, copy_of(&unit, 1), copy_of(hosts, count));
    if (count)
        imply_context(check, unit, copy_of(hosts, count), copy_of(&unit, 1));
    for (uint32_t i = 0; i < count; i++)
        if (check->grants[hosts[i]] > check->grants[crowded])
            crowded = hosts[i];
    free(hosts);
    return check->grants[crowded] <= ZF_RULE_CONTEXT_PEERS_MAX ||
           refuse(check, unit, NULL,
                  "with the IO unit '%s', '%s' passes the limit of %d rows for contexts, where a "
                  "unit needs 2 for each bridge and a bridge 3 for each unit; use 'partitions' to "
                  "keep some apart",
                  topology->components[unit].name, topology->components[crowded].name,
                  ZF_RULE_CONTEXT_PEERS_MAX);
}

static void prepare(struct check *check)
{
    const struct zf_topology *topology = check->reader->topology;

    check->parts = zf_find_parts(topology, ZF_FOR_DATA);
    check->grants = zf_alloc(topology->component_count, sizeof(*check->grants));
    for (uint32_t i = 0; i < topology->component_count; i++)
        if (topology->components[i].kind == ZF_KIND_BRIDGE && !topology->components[i].hidden)
            *ZF_APPEND(check->hosts, check->host_count) = as_host(check, i);
    for (uint32_t i = 0; i < topology->rules[ZF_RULE_CONTEXT].count; i++)
        count_grants(check, &topology->rules[ZF_RULE_CONTEXT].items[i]);
}

static bool check_unit(struct check *check, uint32_t index)
{
    const struct zf_topology *topology = check->reader->topology;

    if (!check->parts)
        prepare(check);
    if (++check->unit_count > ZF_TOPOLOGY_MAX_IO_UNITS)
        return refuse(check, index, NULL, "the file passes the limit of %d IO units",
                      ZF_TOPOLOGY_MAX_IO_UNITS);
    if (topology->components[index].hidden)
        return refuse(check, index, NULL,
                      "the IO unit '%s' is 'hidden', so no host could get a path to it; make it "
                      "'visible'",
                      topology->components[index].name);
    return claim_guids(check, index) && (topology->primary == ZF_NONE || join_hosts(check, index));
}

bool zf_check_io(struct zf_reader *reader)
{
    struct check check = {reader};
    bool valid = true;

    for (uint32_t i = 0; valid && i < reader->topology->component_count; i++)
        if (reader->topology->components[i].kind == ZF_KIND_IO)
            valid = check_unit(&check, i);
    zf_index_clear(&check.ports);
    zf_index_clear(&check.controllers);
    free(check.hosts);
    free(check.parts);
    free(check.grants);
    return valid;
}
