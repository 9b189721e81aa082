# Two subnets, joined by two links. Each counts its CIDs from 1. See docs/subnets.md.
fabric: subnets

components:
  host0: {kind: bridge, manager: primary}
  west0: {kind: switch}
  west1: {kind: switch}
  mem0:  {kind: memory, size: 64MiB}

  host1: {kind: bridge, subnet: 1}
  east0: {kind: switch, subnet: 1}
  east1: {kind: switch, subnet: 1}
  mem1:  {kind: memory, subnet: 1, size: 64MiB}

links:
  - [host0.0, west0.0]
  - [mem0.0, west1.0]
  - [west0.1, west1.1]

  - [host1.0, east1.3]
  - [mem1.0, east1.0]
  - [east0.1, east1.1]

  - [west0.2, east0.0]
  - [west1.2, east1.2]

regions:
  near: {memory: mem0, size: 16MiB, read-write: [host0], read-only: [host1]}
  far:  {memory: mem1, size: 16MiB, read-write: [host0, host1]}
