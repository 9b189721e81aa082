# A daisy chain of three memories on host0's own point-to-point link, beside a switched fabric.
# host0's address map picks P2P-Core for `near` and `far`, and Core 64 for `pool`.
fabric: p2p
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}
  dimm0: {kind: memory, size: 256MiB}
  dimm1: {kind: memory, size: 256MiB}
  dimm2: {kind: memory, size: 256MiB}
links:
  - [host0.0, sw0.0]
  - [sw0.1, mem0.0]
  - {ends: [host0.1, dimm0.0], opclass: p2p64}
  - {ends: [dimm0.1, dimm1.0], opclass: p2p64}
  - {ends: [dimm1.1, dimm2.0], opclass: p2p64}
regions:
  pool: {memory: mem0, size: 64MiB, read-write: [host0]}
  near: {memory: dimm0, size: 64MiB, read-write: [host0]}
  far:  {memory: dimm2, size: 64MiB, read-write: [host0]}
