# Two hosts cache the lines of one accelerator's memory, over P2P-Coherency links.
# The switch only lets the manager reach host1.
fabric: coherent
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  acc:   {kind: memory, size: 256MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - {ends: [host0.1, acc.0], opclass: p2p64}
  - {ends: [host1.1, acc.1], opclass: p2p64}
regions:
  board: {memory: acc, size: 16MiB, coherent: true, read-write: [host0, host1]}
