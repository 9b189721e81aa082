/* What a right file means. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "control/topology/schema.h"
#include "tests/unit/topology/samples.h"

ZF_TEST(rack_gets_its_defaults)
{
    struct zf_topology *rack = sample_load("config/rack.yaml");
    const struct zf_component_spec *components = rack->components;

    ck_assert_str_eq(rack->fabric, "rack");
    ck_assert_uint_eq(rack->keepalive, 100 * ZF_MILLISECOND);
    ck_assert(rack->primary == 0 && rack->component_count == 4 && rack->node_count == 1);
    ck_assert_str_eq(rack->nodes[0].name, "");
    ck_assert(components[1].interfaces == 1 && components[1].managed && !components[1].has_cid);
    ck_assert(components[2].interfaces == 8 && components[2].lprt == ZF_LPRT_SHARED);
    ck_assert(components[3].size == ZF_GIB && components[3].port == ZF_NONE);
    ck_assert(rack->links[2].kind == ZF_LINK_IN_NODE && rack->links[2].ends[1].port == ZF_NONE);
    ck_assert(rack->regions[0].memory == 3 && rack->regions[0].size == 64 * ZF_MIB);
    zf_topology_free(rack);
}

ZF_TEST(a_file_with_no_manager_suits_an_outside_one)
{
    struct zf_topology *topology = sample_parse("components: {s: {kind: switch}}");

    ck_assert_uint_eq(topology->primary, ZF_NONE);
    ck_assert_uint_eq(topology->components[0].lprt, ZF_LPRT_PER_INTERFACE);
    ck_assert_uint_eq(topology->components[0].interfaces, 1);
    zf_topology_free(topology);
}

ZF_TEST(partitions_are_read_in_both_forms)
{
    struct zf_topology *topology = sample_load("config/three-tenants.yaml");
    uint32_t pool = zf_topology_find_component(topology, "pool", NULL);

    ck_assert_uint_eq(topology->partition_count, 3);
    ck_assert(topology->partitions[0].akey == 0 && topology->partitions[2].akey == 9);
    ck_assert_uint_eq(zf_topology_partitions_of(topology, pool), 1 << 0 | 1 << 1);
    ck_assert(zf_topology_may_talk(topology, pool, topology->partitions[1].members.items[0]));
    ck_assert(!zf_topology_may_talk(topology, pool, topology->partitions[2].members.items[0]));
    zf_topology_free(topology);
}

ZF_TEST(ports_are_read)
{
    struct zf_topology *lab = sample_parse(sample_lab);
    const struct zf_port_spec *ports = lab->ports;

    ck_assert(ports[0].driver == ZF_DRIVER_AF_XDP && ports[0].vlan == 7 && ports[0].queues == 4);
    ck_assert(!ports[0].udp && ports[0].ethertype == 0x88b6 && !ports[0].has_peer_mac);
    ck_assert(ports[1].udp && ports[1].address.address == 0x0a000001);
    ck_assert(ports[1].address.length == 24 && ports[1].gateway == 0x0a0000fe);
    ck_assert_str_eq(ports[2].device, "0000:3b:00.1");
    ck_assert(ports[2].driver == ZF_DRIVER_PCI && ports[2].has_peer_mac);
    ck_assert_mem_eq(ports[2].peer_mac, "\x02\0\0\0\0\xaf", 6);
    ck_assert_str_eq(ports[3].vdev, "net_memif0,role=server");
    ck_assert(ports[3].mtu == 9000 && ports[3].ethertype == 0x88b5 && ports[3].udp_port == 28789);
    ck_assert_str_eq(lab->nodes[ports[4].node].name, "c");
    zf_topology_free(lab);
}

ZF_TEST(links_and_regions_are_read)
{
    struct zf_topology *lab = sample_parse(sample_lab);
    const struct zf_link_spec *links = lab->links;
    const struct zf_region_spec *big = &lab->regions[0];

    ck_assert(lab->components[0].has_cid && lab->components[0].cid == 0);
    ck_assert(lab->components[2].interfaces == 4 && lab->components[4].node == 1);
    ck_assert(links[1].kind == ZF_LINK_BETWEEN_NODES && links[1].id == 2 && links[2].id == 1);
    ck_assert(links[1].ends[0].port == 0 && links[1].ends[1].port == 2);
    ck_assert(links[1].impairments.loss == 0.02 && links[1].impairments.corrupt == 0.005);
    ck_assert(links[2].impairments.delay == 200000 && links[2].impairments.jitter == 5000);
    ck_assert(links[2].impairments.rate == 1000000000 && links[2].impairments.seed == 5);
    ck_assert(links[0].impairments.seed != links[1].impairments.seed);
    ck_assert(links[3].kind == ZF_LINK_TO_EXTERNAL && links[3].id == 0);
    ck_assert(links[3].ends[0].port == ZF_NONE && links[3].ends[1].port == 3);
    ck_assert(big->size == 4097 && big->grant_count == 2 && big->rw_rkey == 0x22 && !big->ro_rkey);
    ck_assert(big->grants[0].component == 0 && big->grants[0].writable);
    ck_assert(big->grants[1].component == 4 && !big->grants[1].writable);
    zf_topology_free(lab);
}

/* Servers on different releases must agree on these, so they may never change. */
ZF_TEST(identities_are_fixed)
{
    struct zf_topology *rack = sample_load("config/rack.yaml");

    ck_assert_uint_eq(rack->fabric_id, 48779);
    ck_assert_uint_eq(rack->components[3].serial, 0xf92676354dbb4c05);
    ck_assert_mem_eq(rack->mgr_uuid,
                     "\x38\x3e\xe2\x15\x26\x71\x53\x31\x8d\x28\xd8\x3d\xa9\x87\xaa\xb8", 16);
    zf_topology_free(rack);
}

ZF_TEST(look_ups_find_or_suggest)
{
    struct zf_topology *lab = sample_parse(sample_lab);
    struct zf_error error;
    uint32_t component;
    uint32_t interface;

    ck_assert_uint_eq(zf_topology_find_serial(lab, lab->components[3].serial), 3);
    ck_assert_uint_eq(zf_topology_find_serial(lab, 0), ZF_NONE);
    ck_assert_uint_eq(zf_topology_find_node(lab, "c", NULL), 2);
    ck_assert_uint_eq(zf_topology_find_region(lab, "cart", &error), ZF_NONE);
    ck_assert_str_eq(error.text, "there is no region 'cart'; did you mean 'card'?");
    ck_assert_uint_eq(zf_topology_find_region(lab, "\x1b[2J\xff", &error), ZF_NONE);
    ck_assert_str_eq(error.text, "there is no region '?[2J?'; use 'big' or 'card'");
    ck_assert(zf_topology_find_interface(lab, "sw.a.15", &component, &interface, &error));
    ck_assert(component == 1 && interface == 15);
    ck_assert(!zf_topology_find_interface(lab, "sw.a.16", &component, &interface, &error));
    ck_assert_str_eq(error.text, "there is no interface sw.a.16: the last one is sw.a.15");
    ck_assert_uint_eq(zf_topology_link_at(lab, 1, 2), 2);
    ck_assert_uint_eq(zf_topology_link_at(lab, 1, 15), ZF_NONE);
    zf_topology_free(lab);
}

ZF_TEST(printed_files_parse_back)
{
    struct zf_topology *topologies[] = {
        sample_load("config/rack.yaml"),
        sample_load("config/switch.yaml"),
        sample_load("config/leaf-spine.yaml"),
        sample_parse(sample_lab),
        sample_parse(
            "fabric: 'null'\n"
            "components: {'a,b': {kind: switch, node: '~'}, 記憶𠀋: {kind: switch, node: "
            "'~'}, '\\ud83d\\ude00\"#': {kind: bridge, node: '~'}, 1: {kind: bridge, node: "
            "'~'}}\n"
            "links: [[1.0, 記憶𠀋.10], ['a,b.0', 'a,b.1']]"),
    };

    for (size_t i = 0; i < ZF_COUNT(topologies); i++) {
        assert_round_trips(topologies[i]);
        zf_topology_free(topologies[i]);
    }
}

static const struct {
    const char *old;
    const char *new;
    const char *items;
} changes[] = {
    {"250ms", "251ms", "file settings;"},
    {"cid: 0", "cid: 1", "component host;"},
    {"cid: 0, ", "", "component host;"},
    {"managed: true", "cid: 9", "component fpga;"},
    {"-Af", "-Ae", "port b0;"},
    {"0.254", "0.253", "port a1;"},
    {"loss: 2%, corrupt: 0.5%", "loss: 0.5%, corrupt: 2%", "link sw.a.1-sw.b.0;"},
    {"seed: 5", "seed: 6", "link mem.0-sw.a.2;"},
    {"read-only: [host]", "read-write: [host]", "region card;"},
    {"[sw.a.1, sw.b.0], via: [a0, b0]", "[sw.b.0, sw.a.1], via: [b0, a0]", ""},
    {"via: [a0, b0]", "via: [b0, a0]", ""},
};

ZF_TEST_LOOP(digests_name_what_changed, ZF_COUNT(changes))
{
    const char *old = strstr(sample_lab, changes[_i].old);
    char *text = zf_format("%.*s%s%s", (int)(old - sample_lab), sample_lab, changes[_i].new,
                           old + strlen(changes[_i].old));
    struct zf_error names = sample_difference(sample_parse(sample_lab), sample_parse(text));

    ck_assert_str_eq(names.text, changes[_i].items);
    free(text);
}

/* Nodes of different releases compare these, so a new key must be left out while it is unused. */
ZF_TEST(digests_are_those_of_earlier_releases)
{
    struct zf_topology *topology = sample_parse(sample_lab);
    size_t count;
    struct zf_topology_digest *items = zf_topology_digests(topology, &count);
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += items[i].digest;
    ck_assert_uint_eq(sum, 0xf06e22ad5cc10163);
    free(items);
    zf_topology_free(topology);
}

ZF_TEST(a_link_between_nodes_prefers_the_port_with_no_external)
{
    struct zf_topology *topology =
        sample_parse("ports: {x: {device: e0, node: a}, p: {device: e1, node: a},\n"
                     "        q: {device: e0, node: b}}\n"
                     "components: {s: {kind: switch, node: a}, t: {kind: switch, node: b},\n"
                     "             e: {kind: external, port: x}, f: {kind: external, port: q}}\n"
                     "links: [[s.0, t.0], [s.1, e.0], [t.1, f.0]]");

    ck_assert(topology->links[0].ends[0].port == 1 && topology->links[0].ends[1].port == 2);
    zf_topology_free(topology);
}

ZF_TEST(loads_a_pipe_and_explains_a_bad_path)
{
    struct zf_error error;
    char path[32];
    int ends[2];

    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], sample_lab, strlen(sample_lab)), strlen(sample_lab));
    close(ends[1]);
    snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
    assert_same_fabric(zf_topology_load(path, &error), sample_parse(sample_lab));
    close(ends[0]);

    ck_assert_ptr_null(zf_topology_load("/", &error));
    ck_assert_str_eq(error.text, "/: cannot read the topology file: Is a directory");
    ck_assert_ptr_null(zf_topology_load("-", &error));
    ck_assert_str_eq(error.text, "-: cannot read the topology file: No such file or directory");
}

ZF_TEST(the_manual_has_a_row_for_every_key)
{
    const struct zf_schema *schemas[] = {
        &zf_file_schema,   &zf_component_schema, &zf_port_schema,       &zf_link_schema,
        &zf_region_schema, &zf_clock_schema,     &zf_time_domain_schema};
    static char manual[64 * ZF_KIB];
    FILE *file = fopen(zf_test_source_path("docs/topology.md"), "r");

    ck_assert(file && fread(manual, 1, sizeof(manual) - 1, file) > 0);
    fclose(file);
    for (size_t i = 0; i < ZF_COUNT(schemas); i++) {
        for (size_t k = 0; k < schemas[i]->key_count; k++) {
            char row[64];

            snprintf(row, sizeof(row), "\n| `%s` |", schemas[i]->keys[k].name);
            ck_assert_msg(strstr(manual, row), "no row for %s", row);
        }
    }
}
