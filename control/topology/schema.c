#include "control/topology/schema.h"

#include <strings.h>

#include "base/clock.h"
#include "control/topology/link_limits.h"
#include "control/topology/topology.h"

#define FIELD(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define TOP(member) FIELD(struct zf_topology, member)
#define COMPONENT(member) FIELD(struct zf_component_spec, member)
#define PORT(member) FIELD(struct zf_port_spec, member)
#define LINK(member) FIELD(struct zf_link_spec, impairments.member)
#define REGION(member) FIELD(struct zf_region_spec, member)
#define PARTITION(member) FIELD(struct zf_partition_spec, member)
#define GROUP(member) FIELD(struct zf_group_spec, member)
#define CLOCK(member) FIELD(struct zf_clock_spec, member)
#define DOMAIN(member) FIELD(struct zf_time_domain_spec, member)

#define DAY (86400 * ZF_SECOND)

#define ALWAYS (~0U)
#define BRIDGE (1U << ZF_KIND_BRIDGE)
#define SWITCH (1U << ZF_KIND_SWITCH)
#define MEMORY (1U << ZF_KIND_MEMORY)
#define EXTERNAL (1U << ZF_KIND_EXTERNAL)
#define ROUTER (1U << ZF_KIND_ROUTER)
#define IO (1U << ZF_KIND_IO)
#define RAW (1U << ZF_PORT_KIND_RAW)
#define UDP (1U << ZF_PORT_KIND_UDP)

static const char *const kind_names[] = {"bridge", "switch", "memory", "external",
                                         "router", "io",     NULL};
static const char *const lprt_names[] = {"shared", "per-interface", NULL};
static const char *const role_names[] = {"", "primary", "secondary", "local", NULL};
static const char *const routing_names[] = {"shortest", "up-down", NULL};
static const char *const event_names[] = {"links", "errors", "access", "power", "mechanical", NULL};
static const char *const granularity_names[] = {"ns", "ps", NULL};
static const char *const driver_names[] = {"auto", "af_packet", "af_xdp", "pci", NULL};
static const char *const opclass_names[] = {"explicit", "p2p64", NULL};
static const char *const stamp_names[] = {"auto", "hardware", "kernel", "software", NULL};

static const struct zf_key file_keys[] = {
    {"fabric", ZF_KEY_NAME, TOP(fabric), .example = "rack"},
    {"keepalive", ZF_KEY_DURATION, TOP(keepalive), .min = ZF_KEEPALIVE_MIN, .max = ZF_KEEPALIVE_MAX,
     .initial = 100 * ZF_MILLISECOND, .example = "100ms"},
    {"routing", ZF_KEY_KEYWORD, TOP(routing), .keywords = routing_names, .example = "up-down"},
    {"sweep", ZF_KEY_DURATION, TOP(sweep), .max = DAY, .initial = 30 * ZF_SECOND, .example = "30s"},
    {"damping", ZF_KEY_DURATION, TOP(damping), .max = 3600 * ZF_SECOND, .initial = 5 * ZF_SECOND,
     .example = "5s"},
    {"seed", ZF_KEY_NUMBER, TOP(seed), .max = UINT64_MAX, .example = "1"},
    {"authority", ZF_KEY_PATH, TOP(authority), .example = "authority.key.pub"},
    {"identities", ZF_KEY_PATH, TOP(identities), .example = "identities"},
    {"vendor_key", ZF_KEY_PATH, TOP(vendor_key), .example = "vendor.key.pub"},
    {"key_file", ZF_KEY_PATH, TOP(key_file), .example = "lab.key"},
    {"audit", ZF_KEY_PATH, TOP(audit), .example = "/var/log/zfab/rack.jsonl"},
    {"ports", ZF_KEY_SECTION, .example = "{p0: {device: eth1}}"},
    {"components", ZF_KEY_SECTION, .required = ALWAYS, .example = "{host0: {kind: bridge}}"},
    {"links", ZF_KEY_SECTION, .example = "[[host0.0, sw0.0]]"},
    {"regions", ZF_KEY_SECTION, .example = "{scratch: {memory: mem0, size: 64MiB}}"},
    {"partitions", ZF_KEY_SECTION, .example = "{red: [host0, mem0]}"},
    {"multicast", ZF_KEY_SECTION, .example = "{news: [host0, host1]}"},
    {"time", ZF_KEY_SECTION, .example = "{lab: {grandmaster: host0}}"},
    {"control", ZF_KEY_SECTION, .example = "{admins: {components: [mem0], groups: [media]}}"},
    {"opcode_sets", ZF_KEY_SECTION, .example = "{readers: {components: [mem0], opcodes: [read]}}"},
    {"contexts", ZF_KEY_SECTION, .example = "{jobs: {receivers: [host1], senders: [host0]}}"},
    {"services", ZF_KEY_SECTION, .example = "{store: {components: [mem0], uuid: UUID}}"},
    {"vendor", ZF_KEY_SECTION, .example = "{board: {components: [mem0], data: 0x1234}}"},
};

static const struct zf_key component_keys[] = {
    {"kind", ZF_KEY_KEYWORD, COMPONENT(kind), .keywords = kind_names, .required = ALWAYS,
     .example = "switch"},
    {"interfaces", ZF_KEY_NUMBER, COMPONENT(interfaces), .min = 1,
     .max = ZF_TOPOLOGY_MAX_SWITCH_INTERFACES, .example = "8"},
    {"lprt", ZF_KEY_KEYWORD, COMPONENT(lprt), .keywords = lprt_names, .kinds = SWITCH,
     .example = "shared"},
    {"cid", ZF_KEY_NUMBER, COMPONENT(cid), .max = ZF_TOPOLOGY_CIDS - 1,
     .given_offset = offsetof(struct zf_component_spec, has_cid), .example = "100"},
    {"subnet", ZF_KEY_NUMBER, COMPONENT(subnet), .max = UINT16_MAX, .tacit = true, .example = "1"},
    {"manager", ZF_KEY_KEYWORD, COMPONENT(manager), .keywords = role_names, .kinds = BRIDGE,
     .example = "primary"},
    {"users", ZF_KEY_ACCOUNTS, COMPONENT(users), .kinds = BRIDGE, .example = "[alice, 1001]"},
    {"group", ZF_KEY_ACCOUNT, COMPONENT(group), .kinds = BRIDGE, .example = "staff"},
    {"visible", ZF_KEY_COMPONENTS, COMPONENT(enclosure.visible), .kinds = BRIDGE,
     .given_offset = offsetof(struct zf_component_spec, enclosure.has_visible),
     .example = "[sw1, mem1]"},
    {"hidden", ZF_KEY_COMPONENTS, COMPONENT(enclosure.hidden), .kinds = BRIDGE,
     .given_offset = offsetof(struct zf_component_spec, enclosure.has_hidden), .example = "[dram]"},
    {"admit", ZF_KEY_BOOLEAN, COMPONENT(enclosure.admit), .kinds = BRIDGE,
     .given_offset = offsetof(struct zf_component_spec, enclosure.has_admit), .example = "false"},
    {"joins", ZF_KEY_NAME, COMPONENT(enclosure.joins), .kinds = BRIDGE,
     .example = "6b1f5c0e-9347-4d2a-b861-7ed420c9a53f"},
    {"events", ZF_KEY_KEYWORDS, COMPONENT(events), .keywords = event_names, .kinds = BRIDGE,
     .given_offset = offsetof(struct zf_component_spec, has_events), .example = "[errors, access]"},
    {"size", ZF_KEY_SIZE, COMPONENT(size), .min = 1, .max = ZF_TOPOLOGY_MAX_MEMORY,
     .kinds = MEMORY | EXTERNAL, .required = MEMORY, .example = "1GiB"},
    {"lease", ZF_KEY_COMPONENTS, COMPONENT(lessees), .kinds = MEMORY,
     .given_offset = offsetof(struct zf_component_spec, leased), .example = "[host0, host1]"},
    {"file", ZF_KEY_PATH, COMPONENT(file), .kinds = MEMORY, .example = "mem0.media"},
    {"read_latency", ZF_KEY_DURATION, COMPONENT(read_latency), .max = ZF_SECOND, .kinds = MEMORY,
     .tacit = true, .example = "300ns"},
    {"write_latency", ZF_KEY_DURATION, COMPONENT(write_latency), .max = ZF_SECOND, .kinds = MEMORY,
     .tacit = true, .example = "1us"},
    {"port", ZF_KEY_PORT, COMPONENT(port), .initial = ZF_NONE, .kinds = EXTERNAL,
     .required = EXTERNAL, .example = "p0"},
    {"managed", ZF_KEY_BOOLEAN, COMPONENT(managed), .kinds = EXTERNAL, .example = "true"},
    {"far_side", ZF_KEY_NAME, COMPONENT(far_side), .kinds = ROUTER, .example = "gate-far"},
    {"port_guids", ZF_KEY_PORT_GUIDS, COMPONENT(io), .kinds = IO,
     .given_offset = offsetof(struct zf_component_spec, io.has_ports),
     .example = "[\"fe80::2:c903:0:1\"]"},
    {"controllers", ZF_KEY_CONTROLLERS, COMPONENT(io), .kinds = IO, .required = IO,
     .example = "{disks: {guid: 0x2c90300000001, services: [block], units: [disk0.img]}}"},
    {"identity", ZF_KEY_PATH, COMPONENT(credentials.identity), .example = "mem0.id"},
    {"public_key", ZF_KEY_PATH, COMPONENT(credentials.public_key), .example = "mem0.id.pub"},
    {"authenticate", ZF_KEY_BOOLEAN, COMPONENT(credentials.authenticate),
     .given_offset = offsetof(struct zf_component_spec, credentials.has_authenticate),
     .example = "false"},
    {"vendor_key", ZF_KEY_PATH, COMPONENT(credentials.vendor_key),
     .kinds = BRIDGE | SWITCH | MEMORY | ROUTER, .example = "vendor.key.pub"},
    {"clock", ZF_KEY_SETTINGS, COMPONENT(clock), .inner = &zf_clock_schema,
     .kinds = BRIDGE | SWITCH | MEMORY | ROUTER | IO, .example = "{offset: 5ms, drift: 40ppm}"},
    {"node", ZF_KEY_NODE, COMPONENT(node), .initial = ZF_NONE, .example = "server1"},
};

static const struct zf_key port_keys[] = {
    {"device", ZF_KEY_DEVICE, PORT(device), .example = "eth1"},
    {"vdev", ZF_KEY_VDEV, PORT(vdev), .example = "\"net_memif0,role=server\""},
    {"driver", ZF_KEY_KEYWORD, PORT(driver), .keywords = driver_names, .example = "af_xdp"},
    {"node", ZF_KEY_NODE, PORT(node), .initial = ZF_NONE, .example = "server1"},
    {"address", ZF_KEY_IPV4_PREFIX, PORT(address),
     .given_offset = offsetof(struct zf_port_spec, udp), .example = "10.0.0.1/24"},
    {"gateway", ZF_KEY_IPV4, PORT(gateway), .min = 1, .kinds = UDP, .example = "10.0.0.254"},
    {"udp_port", ZF_KEY_NUMBER, PORT(udp_port), .min = 1, .max = UINT16_MAX, .initial = 28789,
     .kinds = UDP, .example = "28789"},
    {"ethertype", ZF_KEY_HEX, PORT(ethertype), .min = 0x600, .max = UINT16_MAX, .initial = 0x88b5,
     .kinds = RAW, .example = "0x88b5"},
    {"vlan", ZF_KEY_NUMBER, PORT(vlan), .min = 1, .max = 4094, .example = "100"},
    {"mtu", ZF_KEY_NUMBER, PORT(mtu), .min = 576, .max = UINT16_MAX, .example = "1500"},
    {"queues", ZF_KEY_NUMBER, PORT(queues), .min = 1, .max = 256, .example = "4"},
    {"timestamps", ZF_KEY_KEYWORD, PORT(timestamps), .keywords = stamp_names, .tacit = true,
     .example = "kernel"},
    {"peer_mac", ZF_KEY_MAC, PORT(peer_mac),
     .given_offset = offsetof(struct zf_port_spec, has_peer_mac), .example = "02:00:00:00:00:01"},
};

static const struct zf_key link_keys[] = {
    {"ends", ZF_KEY_ENDS, .required = ALWAYS, .example = "[host0.0, sw0.0]"},
    {"via", ZF_KEY_VIA, .example = "[p0, p1]"},
    {"opclass", ZF_KEY_KEYWORD, FIELD(struct zf_link_spec, opclass), .keywords = opclass_names,
     .tacit = true, .example = "p2p64"},
    {"loss", ZF_KEY_PERCENT, LINK(loss), .example = "1%"},
    {"corrupt", ZF_KEY_PERCENT, LINK(corrupt), .example = "0.1%"},
    {"duplicate", ZF_KEY_PERCENT, LINK(duplicate), .example = "0.1%"},
    {"delay", ZF_KEY_DURATION, LINK(delay), .max = ZF_LINK_DELAY_MAX, .example = "200us"},
    {"jitter", ZF_KEY_DURATION, LINK(jitter), .max = ZF_LINK_DELAY_MAX, .example = "50us"},
    {"rate", ZF_KEY_RATE, LINK(rate), .min = ZF_LINK_RATE_MIN, .max = ZF_LINK_RATE_MAX,
     .example = "10Gbps"},
    {"seed", ZF_KEY_NUMBER, LINK(seed), .max = UINT64_MAX, .example = "1"},
};

static const struct zf_key region_keys[] = {
    {"memory", ZF_KEY_COMPONENT, REGION(memory), .required = ALWAYS,
     .list_offset = offsetof(struct zf_region_spec, memories), .example = "mem0"},
    {"size", ZF_KEY_SIZE, REGION(size), .min = 1, .max = ZF_TOPOLOGY_MAX_MEMORY, .required = ALWAYS,
     .example = "64MiB"},
    {"interleave", ZF_KEY_SIZE, REGION(stripes.size), .min = ZF_REGION_UNIT, .max = 32 * ZF_MIB,
     .example = "64KiB"},
    {"lease", ZF_KEY_COMPONENTS, REGION(lessees),
     .given_offset = offsetof(struct zf_region_spec, leased), .example = "[host0, host1]"},
    {"presents", ZF_KEY_NAME, REGION(presents), .example = "pool"},
    {"coherent", ZF_KEY_BOOLEAN, REGION(coherent), .tacit = true, .example = "true"},
    {"read-write", ZF_KEY_WRITERS, .example = "[host0]"},
    {"read-only", ZF_KEY_READERS, .example = "[host1]"},
    {"ro_rkey", ZF_KEY_HEX, REGION(ro_rkey), .min = 1, .max = UINT32_MAX, .example = "0x1234"},
    {"rw_rkey", ZF_KEY_HEX, REGION(rw_rkey), .min = 1, .max = UINT32_MAX, .example = "0x5678"},
};

static const struct zf_key group_keys[] = {
    {"members", ZF_KEY_COMPONENTS, GROUP(members), .required = ALWAYS, .example = "[host0, host1]"},
    {"mgid", ZF_KEY_NUMBER, GROUP(mgid), .min = 1, .max = ZF_TOPOLOGY_MAX_GROUPS, .example = "7"},
    {"partition", ZF_KEY_NAME, GROUP(partition), .example = "red"},
};

static const struct zf_key partition_keys[] = {
    {"members", ZF_KEY_COMPONENTS, PARTITION(members), .required = ALWAYS,
     .example = "[host0, mem0]"},
    {"akey", ZF_KEY_NUMBER, PARTITION(akey), .min = 1, .max = ZF_TOPOLOGY_MAX_PARTITIONS,
     .example = "5"},
};

static const struct zf_key clock_keys[] = {
    {"offset", ZF_KEY_OFFSET, CLOCK(offset), .max = DAY, .example = "-5ms"},
    {"drift", ZF_KEY_DRIFT, CLOCK(drift), .max = 500000, .example = "40ppm"},
    {"source", ZF_KEY_PATH, CLOCK(source), .example = "/dev/ptp0"},
    {"source_offset", ZF_KEY_OFFSET, CLOCK(source_offset), .max = DAY,
     .given_offset = offsetof(struct zf_clock_spec, has_source_offset), .example = "-37s"},
};

static const struct zf_key time_domain_keys[] = {
    {"grandmaster", ZF_KEY_COMPONENT, DOMAIN(grandmaster), .required = ALWAYS, .example = "host0"},
    {"alternate", ZF_KEY_COMPONENT, DOMAIN(alternate), .initial = ZF_NONE, .example = "host1"},
    {"members", ZF_KEY_COMPONENTS, DOMAIN(members),
     .given_offset = offsetof(struct zf_time_domain_spec, has_members), .example = "[host1, mem0]"},
    {"granularity", ZF_KEY_KEYWORD, DOMAIN(granularity), .keywords = granularity_names,
     .example = "ps"},
    {"interval", ZF_KEY_DURATION, DOMAIN(interval), .min = ZF_MILLISECOND, .max = 10 * ZF_SECOND,
     .initial = 125 * ZF_MILLISECOND, .example = "50ms"},
};

const struct zf_schema zf_file_schema = {
    "file",
    file_keys,
    ZF_COUNT(file_keys),
    .example = "components: {host0: {kind: bridge}}",
};

const struct zf_schema zf_component_schema = {
    "component",
    component_keys,
    ZF_COUNT(component_keys),
    (const char *const[]){"a bridge", "a switch", "a memory", "an external", "a router",
                          "an IO unit", NULL},
    "sw0: {kind: switch}",
};

const struct zf_schema zf_port_schema = {
    "port",
    port_keys,
    ZF_COUNT(port_keys),
    (const char *const[]){"a raw Ethernet port (with no 'address')",
                          "a UDP port (with an 'address')", NULL},
    "p0: {device: eth1}",
};

const struct zf_schema zf_link_schema = {
    "link",
    link_keys,
    ZF_COUNT(link_keys),
    .example = "[host0.0, sw0.0]",
};

const struct zf_schema zf_region_schema = {
    "region",
    region_keys,
    ZF_COUNT(region_keys),
    .example = "scratch: {memory: mem0, size: 64MiB}",
};

const struct zf_schema zf_group_schema = {
    "group",
    group_keys,
    ZF_COUNT(group_keys),
    .example = "news: [host0, host1]",
    .may_be_list = true,
};

const struct zf_schema zf_partition_schema = {
    "partition",         partition_keys, ZF_COUNT(partition_keys), .example = "red: [host0, mem0]",
    .may_be_list = true,
};

const struct zf_schema zf_clock_schema = {
    "clock",
    clock_keys,
    ZF_COUNT(clock_keys),
    .example = "clock: {offset: 5ms, drift: 40ppm}",
};

const struct zf_schema zf_time_domain_schema = {
    "time domain",
    time_domain_keys,
    ZF_COUNT(time_domain_keys),
    .example = "lab: {grandmaster: host0}",
};

const char *zf_component_kind_name(enum zf_component_kind kind)
{
    return kind_names[kind];
}

const char *zf_port_driver_name(enum zf_port_driver driver)
{
    return driver_names[driver];
}

const struct zf_key *zf_schema_find(const struct zf_schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        if (strcasecmp(schema->keys[i].name, name) == 0)
            return &schema->keys[i];
    }
    return NULL;
}

unsigned zf_schema_kind(const struct zf_schema *schema, const void *item)
{
    if (schema == &zf_component_schema)
        return ((const struct zf_component_spec *)item)->kind;
    if (schema == &zf_port_schema)
        return ((const struct zf_port_spec *)item)->udp ? ZF_PORT_KIND_UDP : ZF_PORT_KIND_RAW;
    return 0;
}

bool zf_key_applies(const struct zf_key *key, unsigned kind)
{
    return !key->kinds || (key->kinds >> kind & 1);
}

uint64_t zf_key_load(const struct zf_key *key, const void *item)
{
    const void *field = (const char *)item + key->offset;

    switch (key->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)field;
    case sizeof(uint16_t):
        return *(const uint16_t *)field;
    case sizeof(uint32_t):
        return *(const uint32_t *)field;
    default:
        return *(const uint64_t *)field;
    }
}

void zf_key_store(const struct zf_key *key, void *item, uint64_t value)
{
    void *field = (char *)item + key->offset;

    if (key->size == sizeof(uint8_t))
        *(uint8_t *)field = (uint8_t)value;
    else if (key->size == sizeof(uint16_t))
        *(uint16_t *)field = (uint16_t)value;
    else if (key->size == sizeof(uint32_t))
        *(uint32_t *)field = (uint32_t)value;
    else
        *(uint64_t *)field = value;
}
