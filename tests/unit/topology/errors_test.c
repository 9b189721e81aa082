/* Each wrong file gets its cause, at the place that a '^' marks. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/unit/topology/samples.h"

#define ONE(settings) "components:\n  a: {" settings "}\n"
#define RACK                                                  \
    "ports: {p: {device: eth0}, q: {device: eth1}}\n"         \
    "components:\n  host: {kind: bridge, manager: primary}\n" \
    "  sw: {kind: switch, interfaces: 4}\n  mem: {kind: memory, size: 8KiB}\n"
#define EXTERNAL RACK "  x: {kind: external, port: p}\n"
#define REGION(settings) EXTERNAL "links: [[x.0, sw.0]]\nregions:\n  r: {" settings "}\n"
#define KEYED(settings) REGION("memory: mem, size: 1, " settings)
#define PORT(settings) ONE("kind: switch") "ports:\n  p: {" settings "}\n"
#define NODES "components: {s: {kind: switch, node: a}, t: {kind: switch, node: b}}\n"
#define PAIR(p, q) NODES "ports: {p: {device: e, node: a, " p "}, q: {device: e, node: b, " q "}}\n"
#define UDP "address: 10.0.0.1/24"

static const struct {
    const char *text;
    const char *cause;
} cases[] = {
    /* YAML */
    {"^", "empty"},
    {"^# only a comment\n---\n", "empty"},
    {"^hello", "a file is written like"},
    {"components:\n^\ta: {kind: bridge}", "tab"},
    {"components:\n  a:\n    kind: bridge\n  ^\tcid: 1", "tab"},
    {"components:\n  a: {kind: bridge\n  b^: {kind: bridge}", "starts on line 2"},
    {"fabric: caf^\xa9", "UTF-8"},
    {"fabric: h^\xf4te", "0xF4 is not UTF-8, so the file may be in Latin-1"},
    {"fabric: a\n^\x1a", "U+001A"},
    {"fabric: a\n^seed:1\nsweep: 0", "space after the colon"},
    {"fabric: a\n^seed\uff1a1\nsweep: 0", "U+FF1A FULLWIDTH COLON at 2:5"},
    {"links:\n  - [a.0, b.0]\n  ^\u2013 [a.1, b.1]\nseed: 1", "EN DASH"},
    {"{\n  ^// racks\n  \"fabric\": \"a\"}", "start it with '#'"},
    {"fabric: a\n^<<<<<<< HEAD\nseed: 1", "merge conflict"},
    {"fabric: {^{ name }}", "template"},
    {"audit: \"C:^\\logs\"", "single quotes"},
    {"x-a: &a^.b {}", "an anchor's name"},
    {"x-a: &a {}\nx-b:\n  <<: *a\n  ^<<: *a", "[*first, *second]"},
    {"^defaults: &a {kind: switch}", "starts with 'x-'"},
    {"components:\n^\u00a0\u00a0a: {kind: bridge}", "U+00A0"},
    {ONE("kind: switch") "---\n^fabric: b", "second YAML document"},
    {"# a:\u00a0b\nfabric:^\u00a0a\nseed: 1", "no-break space"},
    {"^```yaml\nfabric: a\n```", "Markdown"},
    {"fabric: ^*x", "no anchor"},
    {"links: &x [^*x]", "inside"},
    {"components: ^{<<: 1}", "merges a mapping"},
    {"components: ^!include more.yaml", "tag"},
    {"^[a]: b", "key must be a name"},
    {"fabric: ^\"a\\0b\"", "NUL"},
    /* Keys and values */
    {"^component: {}", "did you mean 'components'?"},
    {"^fabric: a", "no 'components'"},
    {"components: ^{}", "no components"},
    {"components: ^[a]", "needs a mapping"},
    {ONE("kind: switch") "^partition: {}", "did you mean 'partitions'?"},
    {ONE("kind: switch") "  ^a: {kind: bridge}", "repeated (first on line 2)"},
    {ONE("kind: switch, ^Kind: bridge"), "repeated"},
    {ONE("^knid: switch"), "did you mean 'kind'?"},
    {ONE("^kind:switch"), "space after the colon"},
    {ONE("kind: ^swich"), "did you mean 'switch'?"},
    {ONE("kind: ^accelerator"), "use 'bridge', 'switch', 'memory', 'external', 'router' or 'io'"},
    {ONE("kind: bridge, manager: ^third"), "'secondary' or 'local'"},
    {ONE("kind: bridge, manager: ^secondary"), "there is no primary"},
    {ONE("kind: ^[switch]"), "a single value"},
    {ONE("kind: switch, cid: ^~"), "needs a value"},
    {ONE("kind: switch, ^size: 1G"), "only to a memory or an external"},
    {ONE("kind: switch, ^manager: primary"), "only to a bridge"},
    {ONE("kind: memory, size: ^0"), "out of range"},
    {ONE("kind: memory, size: ^33TiB"), "32TiB"},
    {ONE("kind: memory, size: ^1,5GiB"), "'1,5GiB' is ambiguous"},
    {ONE("kind: memory, size: ^1,000,000"), "'1,000,000' is ambiguous"},
    {ONE("kind: memory, size: ^1GB"), "write 1GiB"},
    {ONE("kind: switch, cid: ^4096"), "0 to 4095"},
    {ONE("kind: switch, interfaces: ^4097"), "1 to 4096"},
    {ONE("kind: bridge, interfaces: ^33"), "1 to 32"},
    {ONE("kind: memory, size: 1, ^5GiB"), "a comma ends a value"},
    {ONE("kind: memory, size: ^1GiB\u200b"), "ZERO WIDTH SPACE"},
    {ONE("kind: ^swit\u0441h"), "CYRILLIC SMALL LETTER ES"},
    {ONE("kind: ^\u201cswitch\u201d"), "LEFT DOUBLE QUOTATION MARK"},
    {ONE("kind: io, controllers: {c: {units: {file: a, ^FILE: b}}}"), "repeated"},
    {"components:\n  a: {kind: switch, node: \u00f4}\n  b: {kind: switch, node: o\u0302}\n"
     "links: [[^a.0, b.0]]",
     "lines 2 and 3 name two nodes"},
    {"keepalive: ^100\n" ONE("kind: switch"), "needs a unit"},
    /* Components */
    {"components: {^a: }", "no 'kind'"},
    {"components: {a: ^bridge}", "sw0: {kind: switch}"},
    {"components: {^a: {kind: memory}}", "no 'size'"},
    {"components: {^a: {kind: external}}", "no 'port'"},
    {"components: {^a b: {kind: switch}}", "space"},
    {"components: {^-a: {kind: switch}}", "starts with '-'"},
    {"components: {^'': {kind: switch}}", "empty"},
    {"components: {^\"a\\e[0m\": {kind: switch}}", "'a?[0m' has a control character"},
    {"fabric: ^記憶記憶記憶記憶記憶記憶記憶記憶記憶記憶記憶", "66 bytes"},
    {ONE("kind: switch, cid: 0") "  b: {kind: switch, cid: ^0}", "both have CID 0"},
    {RACK "  b: {kind: bridge, manager: ^primary}", "both the primary"},
    {RACK "  b: {kind: bridge, manager: secondary}\n  c: {kind: bridge, manager: ^secondary}",
     "both the secondary"},
    {ONE("kind: switch, node: n") "  ^b: {kind: switch}", "no 'node'"},
    {EXTERNAL "  y: {kind: external, port: ^p}", "both behind port 'p'"},
    {RACK "  x: {kind: external, port: ^p0}", "did you mean 'p'?"},
    {RACK "  x: {kind: external, port: p, managed: ^maybe}", "true nor false"},
    {RACK "  ^x: {kind: external, port: p}", "has no link"},
    {"ports: {p: {device: e, node: a}}\n" ONE("kind: external, port: p, node: ^b"), "port's node"},
    /* Links */
    {RACK "links: ^{a: b}", "needs a list"},
    {RACK "links: [^[host.0]]", "two ends"},
    {RACK "links: [^[host.0\uff0csw.0]]", "FULLWIDTH COMMA"},
    {RACK "links: [^host.0, sw.0]", "two ends"},
    {RACK "links: [^{loss: 1%}]", "no 'ends'"},
    {RACK "links: [[^host, sw.0]]", "as in host.0"},
    {RACK "links: [[^hots.0, sw.0]]", "did you mean 'host'?"},
    {RACK "links: [[host.0, ^sw.4]]", "'interfaces: 4'"},
    {RACK "links: [[^host.4294967296, sw.0]]", "at most 32"},
    {RACK "links: [[sw.0, ^sw.0]]", "to itself"},
    {RACK "links:\n- [host.0, sw.0]\n- {ends: [mem.0, ^sw.0]}", "used twice (first on line 7)"},
    {RACK "links: [{ends: [host.0, sw.0], loss: ^1,5%}]", "comma"},
    {RACK "links: [{ends: [host.0, sw.0], via: ^[p, q]}]", "one node"},
    {EXTERNAL "links: [[x.0, sw.0], [^x.1, sw.1]]", "second link"},
    {EXTERNAL "  y: {kind: external, port: q}\nlinks: [^[x.0, y.0]]", "both external"},
    {"ports: {p: {device: e, node: a}}\nlinks: [^[x.0, s.0]]\n"
     "components: {x: {kind: external, port: p}, s: {kind: switch, node: b}}",
     "its own node"},
    {NODES "links: [[^s.0, t.0]]", "has no port"},
    {NODES "ports: {p: {device: e, node: a}, q: {device: f, node: a}}\nlinks: [[^s.0, t.0]]",
     "several ports"},
    {PAIR("", "") "links: [{ends: [s.0, t.0], via: [p, ^p]}]", "a port of node 'b'"},
    {PAIR(UDP, "") "links: [^[s.0, t.0]]", "raw Ethernet"},
    {PAIR("ethertype: 0x88b6", "") "links: [^[s.0, t.0]]", "EtherTypes differ"},
    {PAIR(UDP, UDP ", udp_port: 9") "links: [^[s.0, t.0]]", "UDP ports differ"},
    {PAIR(UDP, UDP) "links: [^[s.0, t.0]]", "same 'address'"},
    /* Ports */
    {ONE("kind: switch") "ports: {^p: {}}", "no 'device' or 'vdev'"},
    {NODES "ports: {^p: {device: e}}", "no 'node'"},
    {PORT("device: e, vdev: ^net_null0"), "both 'device' and 'vdev'"},
    {PORT("vdev: net_memif0,^role=server"), "in quotes"},
    {PORT("vdev: ^''"), "not a DPDK device"},
    {PORT("vdev: net_null0, driver: ^pci"), "remove 'driver'"},
    {PORT("device: ^e, driver: pci"), "needs a PCI address"},
    {PORT("device: 0000:3b:00.0, driver: ^af_xdp"), "needs an interface name"},
    {PORT("device: ^/dev/eth0"), "neither an interface name"},
    {PORT("device: e, driver: ^af-xdp"), "did you mean 'af_xdp'?"},
    {PORT("device: e, ethertype: ^0x800"), "belongs to IP"},
    {PORT("device: e, ^udp_port: 9"), "only to a UDP port"},
    {PORT("device: e, " UDP ", ^ethertype: 0x88b5"), "only to a raw Ethernet port"},
    {PORT("device: e, address: ^10.0.0.1"), "as in 10.0.0.1/24"},
    {PORT("device: e, address: ^10.0.0.256/24"), "not an IPv4 address"},
    {PORT("device: e, address: ^224.0.0.1/24"), "unicast"},
    {PORT("device: e, " UDP ", gateway: ^10.0.1.1"), "subnet"},
    {PORT("device: e, peer_mac: ^02:00:00:00:00"), "not a MAC address"},
    {PORT("device: e") "  q: {device: ^e}", "same frames"},
    {PORT("vdev: 'net_tap0,a=1'") "  q: {vdev: ^net_tap0}", "same frames"},
    /* Partitions */
    {ONE("kind: switch") "partitions: {^p: [a]}", "need a manager"},
    {RACK "partitions: {p: ^host}", "written like 'red: [host0, mem0]'"},
    {RACK "partitions: {^p: {akey: 1}}", "no 'members'"},
    {RACK "partitions: {p: [host, ^men]}", "did you mean 'mem'?"},
    {RACK "partitions: {p: [host, mem, ^host]}", "listed twice"},
    {RACK "partitions: {p: {members: [], akey: ^0}}", "use 1 to 63"},
    {RACK "partitions: {p: {members: [], akey: 5}, q: {members: [], akey: ^5}}", "both have"},
    {EXTERNAL "links: [[x.0, sw.0]]\npartitions: {p: [^x]}", "no 'cid'"},
    {KEYED("read-only: [^host]") "partitions: {p: [host], q: [mem]}", "shares no partition"},
    /* Regions */
    {ONE("kind: memory, size: 1G") "regions: {^r: {memory: a, size: 1K}}", "need a manager"},
    {REGION("memory: ^men, size: 1"), "did you mean 'mem'?"},
    {REGION("memory: ^sw, size: 1"), "a switch, so it cannot hold"},
    {REGION("memory: ^x, size: 1"), "no 'cid'"},
    {REGION("memory: mem, size: ^0"), "out of range"},
    {KEYED("") "  s: {memory: mem, size: ^4097}", "takes 8KiB (in whole 4KiB pages), and 4KiB of"},
    {KEYED("^read_write: [host]"), "did you mean 'read-write'?"},
    {KEYED("read-write: [host, ^mem]"), "a memory, so it cannot be granted"},
    {KEYED("read-only: ^x"), "no 'cid'"},
    {KEYED("read-only: ^{host: }"), "list of names"},
    {KEYED("read-only: [host, ^host]"), "twice"},
    {KEYED("read-only: [^host], read-write: [host]"), "in both"},
    {KEYED("ro_rkey: 5, rw_rkey: ^0x5"), "equal"},
    {KEYED("ro_rkey: ^0"), "out of range"},
    {KEYED("rw_rkey: ^0xffffa15e"), "no access"},
};

ZF_TEST_LOOP(says_where_and_why, ZF_COUNT(cases))
{
    const char *marked = cases[_i].text;
    int before = (int)strcspn(marked, "^");
    char *text = zf_format("%.*s%s", before, marked, marked + before + 1);
    struct zf_error error = assert_refused(text, cases[_i].cause);
    unsigned line = 1;
    unsigned column = 1;
    char place[32];

    for (int i = 0; i < before; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + 1;
    }
    snprintf(place, sizeof(place), "f:%u:%u: ", line, column);
    ck_assert_msg(strncmp(error.text, place, strlen(place)) == 0, "wanted %s in %s", place,
                  error.text);
    free(text);
}
