# Three tenants on one fabric. Each has a host and a memory of its own, and red and blue also use
# one memory together. See docs/isolation.md.
fabric: tenants
components:
  manager:    {kind: bridge, manager: primary}
  spine:      {kind: switch}
  leaf0:      {kind: switch}
  leaf1:      {kind: switch}
  red-host:   {kind: bridge}
  red-mem:    {kind: memory, size: 64MiB}
  blue-host:  {kind: bridge}
  blue-mem:   {kind: memory, size: 64MiB}
  green-host: {kind: bridge}
  green-mem:  {kind: memory, size: 64MiB}
  pool:       {kind: memory, size: 64MiB}
links:
  - [manager.0, spine.0]
  - [spine.1, leaf0.0]
  - [spine.2, leaf1.0]
  - [leaf0.1, red-host.0]
  - [leaf0.2, blue-host.0]
  - [leaf0.3, green-host.0]
  - [leaf1.1, red-mem.0]
  - [leaf1.2, blue-mem.0]
  - [leaf1.3, green-mem.0]
  - [leaf1.4, pool.0]
partitions:
  red:   [red-host, red-mem, pool]
  blue:  [blue-host, blue-mem, pool]
  green: {members: [green-host, green-mem], akey: 9}
regions:
  red-data:   {memory: red-mem, size: 16MiB, read-write: [red-host]}
  blue-data:  {memory: blue-mem, size: 16MiB, read-write: [blue-host]}
  green-data: {memory: green-mem, size: 16MiB, read-write: [green-host]}
  red-spill:  {memory: pool, size: 8MiB, read-write: [red-host]}
  bulletin:   {memory: pool, size: 1MiB, read-write: [blue-host], read-only: [red-host]}
