#include "tests/fuzz/wire/scenes.h"

#define PORT(name, node, vdev, more) \
    "  " name ": {node: " node ", vdev: net_cable" vdev ", timestamps: software" more "}\n"
#define CABLE "ports:\n" PORT("a0", "a", "0a", "") PORT("b0", "b", "0b", "")

/* Time passes in leaps, and only some scenes are about what that sets off. */
#define CALM "sweep: 0\nkeepalive: 60min\n"

/* No one may write it. */
#define VAULT(memory, readers) \
    "  vault: {memory: " memory ", size: 4KiB, read-only: [" readers "], rw_rkey: 0x5ec4e7aa}\n"

/* clang-format off */
#define SERVICES \
    "services: {store: {components: [mem0], uuid: 6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b46, class: 2}}\n" \
    "vendor: {board: {components: [mem0], uuid: 0d9a43c1-77e2-4b0f-8c55-1be6a0f4d392, data: 0x0203}}\n"

const char rack_topology[] =
    CALM CABLE PORT("x0", "b", "1x", "")
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  host1: {kind: bridge, node: a}\n"
    "  mem0:  {kind: memory, node: a, size: 48KiB}\n"
    "  sw0:   {kind: switch, node: b}\n"
    "  host2: {kind: bridge, node: b}\n"
    "  mem1:  {kind: memory, node: b, size: 32KiB, read_latency: 100us, write_latency: 200us}\n"
    "  ext:   {kind: external, port: x0, cid: 20}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [mem0.0, sw0.2], [host2.0, sw0.3],\n"
    "        [mem1.0, sw0.4], [ext.0, sw0.5]]\n"
    "regions:\n"
    "  data: {memory: mem0, size: 14000, read-write: [host1, host2, ext], read-only: [host0],\n"
    "         rw_rkey: 0x1234}\n"
    VAULT("mem0", "host1, ext")
    "  slow: {memory: mem1, size: 8KiB, read-write: [host1, host2]}\n"
    "  wide: {memory: [mem0, mem1], size: 16KiB, read-write: [host1]}\n"
    "multicast: {news: {members: [host0, host1, host2, ext], mgid: 1}}\n"
    "contexts: {peers: {receivers: [host0, host1], senders: [host1, host2], id: 7}}\n"
    "control: {watch: {components: [mem0], groups: [statistics], read-write: [host1]}}\n"
    SERVICES
    "opcode_sets: {frozen: {components: [mem0], peers: [host2], opcodes: [read, write]}}\n";

const char direct_topology[] =
    CALM CABLE
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  host1: {kind: bridge, node: a}\n"
    "  dimm0: {kind: memory, node: b, size: 16KiB}\n"
    "  dimm1: {kind: memory, node: a, size: 16KiB}\n"
    "  home:  {kind: memory, node: b, size: 16KiB}\n"
    "links:\n"
    "  - [host0.0, host1.0]\n"
    "  - {ends: [host1.1, dimm0.0], opclass: p2p64}\n"
    "  - {ends: [dimm0.1, dimm1.0], opclass: p2p64}\n"
    "  - {ends: [host0.1, home.0], opclass: p2p64}\n"
    "  - {ends: [host1.2, home.1], opclass: p2p64}\n"
    "regions:\n"
    "  near:  {memory: dimm0, size: 4KiB, read-write: [host1]}\n"
    "  fixed: {memory: dimm0, size: 4KiB, read-only: [host1]}\n"
    "  far:   {memory: dimm1, size: 4KiB, read-write: [host1]}\n"
    "  board: {memory: home, size: 4KiB, coherent: true, read-write: [host0, host1]}\n"
    "  notes: {memory: home, size: 4KiB, coherent: true, read-only: [host0, host1]}\n";

const char subnets_topology[] =
    CALM CABLE
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  west:  {kind: switch, node: a}\n"
    "  east:  {kind: switch, node: b, subnet: 1}\n"
    "  host1: {kind: bridge, node: a, subnet: 1}\n"
    "  mem1:  {kind: memory, node: b, subnet: 1, size: 16KiB}\n"
    "  gate:  {kind: router, node: a, subnet: 1, far_side: back}\n"
    "  back:  {kind: router, node: a, subnet: 2}\n"
    "  mem2:  {kind: memory, node: b, subnet: 2, size: 16KiB}\n"
    "links: [[host0.0, west.0], [west.1, east.0], [host1.0, east.1], [mem1.0, east.2],\n"
    "        [gate.0, east.3], [gate.1, back.1], [back.0, mem2.0]]\n"
    "regions:\n"
    "  data:   {memory: mem1, size: 8KiB, read-write: [host0, host1]}\n"
    VAULT("mem1", "host0")
    "  pool:   {memory: mem2, size: 8KiB, read-write: [back]}\n"
    "  window: {memory: gate, size: 8KiB, presents: pool, read-write: [host1]}\n"
    "multicast: {news: {members: [host0, host1], mgid: 1}}\n"
    "contexts: {peers: {receivers: [host0], senders: [host1], id: 7}}\n";

const char tenants_topology[] =
    CALM CABLE
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  sw0:   {kind: switch, node: b, lprt: per-interface}\n"
    "  host1: {kind: bridge, node: a}\n"
    "  host2: {kind: bridge, node: a}\n"
    "  mem0:  {kind: memory, node: a, size: 32KiB}\n"
    "  mem1:  {kind: memory, node: b, size: 16KiB}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [host2.0, sw0.2], [mem0.0, sw0.3], [mem0.1, mem1.0]]\n"
    "partitions: {red: [host1, mem0, mem1], blue: [host2, mem0]}\n"
    "regions:\n"
    "  data:   {memory: mem0, size: 8KiB, read-write: [host1], read-only: [host2]}\n"
    "  blues:  {memory: mem0, size: 4KiB, read-write: [host2]}\n"
    VAULT("mem0", "host1")
    "  beyond: {memory: mem1, size: 8KiB, read-write: [host1]}\n";

const char storage_topology[] =
    CALM CABLE
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  host1: {kind: bridge, node: a}\n"
    "  sw0:   {kind: switch, node: a}\n"
    "  io0:\n"
    "    kind: io\n"
    "    node: b\n"
    "    controllers:\n"
    "      disks: {guid: 16, services: [block],\n"
    "              units: [{file: disk.img, size: 1MiB}, {file: read-only.img, read_only: true}]}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [io0.0, sw0.2], [io0.1, sw0.3]]\n";

#define TWO_SERVERS \
    "sweep: 0\n" \
    "components:\n" \
    "  host0: {kind: bridge, node: a, manager: primary}\n" \
    "  mem0:  {kind: memory, node: b, size: 16KiB}\n" \
    "links: [[host0.0, mem0.0], [host0.1, mem0.1]]\n" \
    "regions:\n" \
    "  data: {memory: mem0, size: 4KiB, read-write: [host0]}\n"

const char raw_link_topology[] = CABLE TWO_SERVERS;
const char sealed_link_topology[] = "key_file: link.key\n" CABLE TWO_SERVERS;
const char udp_link_topology[] =
    "ports:\n"
    PORT("a0", "a", "0a", ", address: 10.0.0.1/24, vlan: 5")
    PORT("b0", "b", "0b", ", address: 10.0.0.2/24, vlan: 5")
    TWO_SERVERS;

const char time_topology[] =
    CALM CABLE PORT("x0", "b", "1x", "")
    "components:\n"
    "  host0: {kind: bridge, node: a, manager: primary}\n"
    "  sw0:   {kind: switch, node: b, clock: {offset: 5ms, drift: 40ppm}}\n"
    "  host1: {kind: bridge, node: a, clock: {offset: -1s, drift: -100ppm}}\n"
    "  host2: {kind: bridge, node: a, clock: {drift: 7ppm}}\n"
    "  ext:   {kind: external, port: x0, cid: 20}\n"
    "links: [[host0.0, sw0.0], {ends: [host1.0, sw0.1], delay: 10us, duplicate: 10%},\n"
    "        [host2.0, sw0.2], [ext.0, sw0.3]]\n"
    "time: {site: {grandmaster: host0, alternate: host2, interval: 20ms}}\n";

#define SMALL \
    "components:\n" \
    "  host0: {kind: bridge, manager: primary}\n" \
    "  sw0:   {kind: switch}\n" \
    "  mem0:  {kind: memory, size: 16KiB}\n" \
    "links: [[host0.0, sw0.0], [mem0.0, sw0.1]]\n" \
    "regions: {data: {memory: mem0, size: 4KiB, read-write: [host0]}}\n"

const char small_topology[] = SMALL;
const char secure_topology[] =
    "authority: authority.pub\nidentities: .\nvendor_key: vendor.pub\n" SMALL;

const char standby_topology[] =
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  host1: {kind: bridge, manager: secondary}\n"
    "  host2: {kind: bridge}\n"
    "  sw0:   {kind: switch}\n"
    "  mem0:  {kind: memory, size: 32KiB}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [host2.0, sw0.2], [mem0.0, sw0.3], [mem0.1, sw0.4]]\n"
    "partitions: {red: [host1, host2, mem0]}\n"
    "regions:\n"
    "  data:  {memory: mem0, size: 4KiB, read-write: [host2]}\n"
    "  spare: {memory: mem0, size: 4KiB, lease: [host1, host2]}\n"
    "multicast: {news: {members: [host1, host2], mgid: 1, partition: red}}\n"
    "contexts: {peers: {receivers: [host1], senders: [host2], id: 7}}\n"
    "control: {watch: {components: [mem0], groups: [statistics], read-write: [host2]}}\n"
    SERVICES
    "time: {site: {grandmaster: host0, members: [host2], interval: 1s}}\n";

const char enclosure_topology[] =
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  cpu:   {kind: bridge, manager: local, visible: [esw, pool], hidden: [dram]}\n"
    "  esw:   {kind: switch}\n"
    "  pool:  {kind: memory, size: 16KiB}\n"
    "  dram:  {kind: memory, size: 16KiB}\n"
    "links: [[host0.0, esw.3], [cpu.0, esw.0], [esw.1, pool.0], [esw.2, dram.0]]\n"
    "regions:\n"
    "  data:    {memory: pool, size: 4KiB, read-write: [cpu, host0]}\n"
    "  private: {memory: dram, size: 4KiB, read-write: [cpu]}\n";
/* clang-format on */
