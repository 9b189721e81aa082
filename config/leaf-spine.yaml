# Two leaves, each joined to two spines by a pair of parallel links, so there are many equal
# routes between the hosts on one leaf and the memory on the other. It runs in one process.
fabric: leaf-spine
seed: 1 # the same seed repeats the same impairments

# Top-level keys that start with x- are ignored, so they can hold anchors.
x-module: &module {kind: memory, size: 64GiB}

components:
  host0:  {kind: bridge, manager: primary, cid: 1}
  host1:  {kind: bridge}
  host2:  {kind: bridge}
  leaf0:  {kind: switch}
  leaf1:  {kind: switch}
  spine0: {kind: switch}
  spine1: {kind: switch, lprt: per-interface} # a routing table for each interface, as in hardware
  mem0:   *module
  mem1:   {<<: *module, size: 1TiB}

links:
  - [leaf0.0, spine0.0]
  - [leaf0.1, spine0.1]
  - [leaf0.2, spine1.0]
  - [leaf0.3, spine1.1]
  - [leaf1.0, spine0.2]
  - [leaf1.1, spine0.3]
  - [leaf1.2, spine1.2]
  - [leaf1.3, spine1.3]

  - [host0.0, leaf0.4]
  - [host1.0, leaf0.5]
  - {ends: [host2.0, leaf1.4], loss: 0.1%, delay: 200us, rate: 10Gbps} # a long, poor cable
  - [mem0.0, leaf1.5]
  - [mem1.0, leaf0.6] # mem1 has an interface on each leaf
  - [mem1.1, leaf1.6]

regions:
  shared:  {memory: mem0, size: 1GiB, read-write: [host0, host1, host2]}
  dataset: {memory: mem1, size: 512GiB, read-write: [host0], read-only: [host1, host2]}
  # Pinned keys stay the same from run to run, so captured traffic can be replayed.
  replay:  {memory: mem0, size: 4MiB, read-write: [host1], ro_rkey: 0x1001, rw_rkey: 0x1002}
