#include "tests/unit/topology/samples.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

const char sample_lab[] =
    "fabric: lab\n"
    "keepalive: 250ms\n"
    "seed: 0xfedcba9876543210\n"
    "ports:\n"
    "  a0: {device: eth1, driver: af_xdp, node: a, vlan: 7, ethertype: 0x88b6, queues: 4}\n"
    "  a1: {device: eth1, node: a, address: 10.0.0.1/24, gateway: 10.0.0.254, udp_port: 99}\n"
    "  b0: {device: '3B:00.1', node: b, ethertype: 0x88b6, peer_mac: 02-00-00-00-00-Af}\n"
    "  b1: {vdev: 'net_memif0,role=server', node: b, mtu: 9000}\n"
    "  c0: {device: eth1, node: c, address: 10.0.1.1/24, udp_port: 99}\n"
    "components:\n"
    "  host: {kind: bridge, manager: primary, cid: 0, node: a}\n"
    "  sw.a: {kind: switch, lprt: per-interface, interfaces: 16, node: a}\n"
    "  sw.b: {kind: switch, node: b}\n"
    "  mem: {kind: memory, size: 32TiB, node: c}\n"
    "  fpga: {kind: external, port: b1, managed: true, size: 1MiB}\n"
    "links:\n"
    "  - [host.0, sw.a.0]\n"
    "  - {ends: [sw.a.1, sw.b.0], via: [a0, b0], loss: 2%, corrupt: 0.5%, duplicate: 1%}\n"
    "  - {ends: [sw.a.2, mem.0], via: [a1, c0], delay: 200us, jitter: 5us, rate: 1Gbps, seed: 5}\n"
    "  - [fpga.0, sw.b.3]\n"
    "regions:\n"
    "  big: {memory: mem, size: 4097, read-only: [fpga], read-write: [host], rw_rkey: 0x22}\n"
    "  card: {memory: fpga, size: 1MiB, read-only: [host], ro_rkey: 17}\n";

struct zf_topology *sample_parse(const char *text)
{
    struct zf_error error;
    struct zf_topology *topology = zf_topology_parse(text, strlen(text), "f", &error);

    ck_assert_msg(topology, "%s", error.text);
    return topology;
}

struct zf_topology *sample_load(const char *source_path)
{
    struct zf_error error;
    struct zf_topology *topology = zf_topology_load(zf_test_source_path(source_path), &error);

    ck_assert_msg(topology, "%s", error.text);
    return topology;
}

struct zf_error assert_refused(const char *text, const char *cause)
{
    struct zf_error error;

    ck_assert_msg(!zf_topology_parse(text, strlen(text), "f", &error), "no error: %s", cause);
    ck_assert_msg(strstr(error.text, cause), "wanted \"%s\" in \"%s\"", cause, error.text);
    return error;
}

static struct zf_error difference(const struct zf_topology *a, const struct zf_topology *b)
{
    size_t a_count;
    size_t b_count;
    struct zf_topology_digest *a_items = zf_topology_digests(a, &a_count);
    struct zf_topology_digest *b_items = zf_topology_digests(b, &b_count);
    struct zf_error names = {""};

    ck_assert_uint_eq(a_count, b_count);
    for (size_t i = 0; i < a_count; i++) {
        struct zf_error before = names;

        if (strcmp(a_items[i].name, b_items[i].name) != 0 || a_items[i].digest != b_items[i].digest)
            zf_error_set(&names, "%s%s;", before.text, a_items[i].name);
    }
    free(a_items);
    free(b_items);
    return names;
}

struct zf_error sample_difference(struct zf_topology *a, struct zf_topology *b)
{
    struct zf_error names = difference(a, b);

    zf_topology_free(a);
    zf_topology_free(b);
    return names;
}

void assert_same_fabric(struct zf_topology *a, struct zf_topology *b)
{
    struct zf_error names = sample_difference(a, b);

    ck_assert_str_eq(names.text, "");
}

void assert_round_trips(const struct zf_topology *topology)
{
    json_t *json = zf_topology_to_json(topology);
    char *texts[3] = {json_dumps(json, JSON_COMPACT), json_dumps(json, JSON_ENSURE_ASCII | 2)};
    size_t length;
    FILE *out = open_memstream(&texts[2], &length);

    zf_topology_print(topology, out);
    fclose(out);
    json_decref(json);
    for (size_t i = 0; i < ZF_COUNT(texts); i++) {
        struct zf_topology *again = sample_parse(texts[i]);
        struct zf_error names = difference(topology, again);

        ck_assert_str_eq(names.text, "");
        zf_topology_free(again);
        free(texts[i]);
    }
}
