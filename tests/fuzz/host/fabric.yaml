# What the socket and HTTP are fuzzed on: a little of everything that needs no file or device.
fabric: fuzz
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge, users: [4242]}
  sw0: {kind: switch, interfaces: 7}
  mem0: {kind: memory, size: 4MiB, clock: {offset: 5ms, drift: 40ppm}}
  mem1: {kind: memory, size: 4MiB}
  dimm: {kind: memory, size: 1MiB}
  io0: {kind: io, port_guids: ["fe80::1"], controllers: {box: {guid: 0x10, services: [block]}}}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [mem0.0, sw0.2]
  - [mem1.0, sw0.3]
  - [io0.0, sw0.4]
  - {ends: [host1.1, dimm.0], opclass: p2p64}
partitions:
  red: [host0, host1, mem0, mem1, dimm, io0]
regions:
  secret: {memory: mem0, size: 64KiB, read-write: [host0], rw_rkey: 0x5ec2e7a1}
  wide: {memory: [mem0, mem1], size: 1MiB, read-write: [host0], read-only: [host1]}
  spare: {memory: mem1, size: 64KiB, lease: [host0, host1]}
  near: {memory: dimm, size: 64KiB, read-write: [host1]}
multicast:
  news: [host0, host1]
contexts:
  jobs: {receivers: [host1], senders: [host0, host1]}
control:
  counters: {components: [sw0], groups: [statistics], read-write: [host1]}
time:
  board: {grandmaster: host0, members: [sw0, mem0]}
