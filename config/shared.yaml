# Two hosts and the regions that the programs in examples/ use. See docs/mapping.md.
fabric: shared
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0]]
regions:
  table:  {memory: mem0, size: 4MiB, read-write: [host0], read-only: [host1]}
  shared: {memory: mem0, size: 1MiB, read-write: [host0, host1]}
