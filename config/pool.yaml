# A region interleaved over two memories, and memory that two hosts lease in turn: docs/pools.md.
fabric: pool
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}
  mem1:  {kind: memory, size: 1GiB}
  mem2:  {kind: memory, size: 4GiB, lease: [host0, host1]}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [mem0.0, sw0.2], [mem1.0, sw0.3], [mem2.0, sw0.4]]
regions:
  wide:  {memory: [mem0, mem1], size: 64MiB, read-write: [host0], read-only: [host1]}
  spare: {memory: [mem0, mem1], size: 256MiB, lease: [host0, host1]}
