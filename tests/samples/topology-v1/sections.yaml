# Every section that has names, and the keys that the other samples lack.
routing: up-down
damping: 0
authority: authority.key.pub
identities: ids
vendor_key: vendor.key.pub
components:
  h0: {kind: bridge, manager: primary, group: staff}
  h1: {kind: bridge, manager: secondary, events: [errors], authenticate: false}
  h2: {kind: bridge}
  sw: {kind: switch, identity: sw.id, public_key: sw.id.pub}
  m: {kind: memory, size: 1G}
  near: {kind: router, far_side: far}
  far: {kind: router, subnet: 1}
  beyond: {kind: memory, size: 1G, subnet: 1}
links: [[h0.0, sw.0], [h1.0, sw.1], [m.0, sw.2], [near.0, sw.3], [near.1, far.1], [far.0, beyond.0]]
regions:
  own: {memory: m, size: 1M, read-write: h0, read-only: h1}
  pool: {memory: beyond, size: 1M, read-write: far}
  window: {memory: near, size: 1M, presents: pool, read-write: h0}
partitions:
  red: {members: [h0, h1, h2, m, near], akey: 5}
  blue: [far, beyond]
multicast: {news: {members: [h0, h1], mgid: 7, partition: red}}
control: {admins: {components: [m], groups: [media], read-only: [h1]}}
opcode_sets: {readers: {components: [m], peers: [h2], opcodes: [read, control-write]}}
services: {store: {components: [m], uuid: 6B1F5C0E-9347-4D2A-B861-7ED420C9A53F}}
vendor: {board: {components: [m], data: 0x1234}}
