# host1 knows only subnet 1, and uses memory of subnet 2 through a transparent router.
#
#   zfab run config/router.yaml --detach && zfab wait
#   echo hello | zfab write window 0 --as host1
#   zfab read pool 0 6 --as host2
#   zfab trace host1 window
fabric: router
components:
  host0:    {kind: bridge, subnet: 1, manager: primary}
  host1:    {kind: bridge, subnet: 1}
  sw1:      {kind: switch, subnet: 1}
  gate:     {kind: router, subnet: 1, far_side: gate-far}
  gate-far: {kind: router, subnet: 2}
  sw2:      {kind: switch, subnet: 2}
  host2:    {kind: bridge, subnet: 2}
  mem2:     {kind: memory, subnet: 2, size: 1GiB}
links:
  - [host0.0, sw1.0]
  - [host1.0, sw1.1]
  - [sw1.2, gate.0]
  - [gate.1, gate-far.1]    # inside the router, for the manager's packets alone
  - [gate-far.0, sw2.0]
  - [sw2.1, host2.0]
  - [sw2.2, mem2.0]
regions:
  pool:   {memory: mem2, size: 64MiB, read-write: [host2, gate-far]}
  window: {memory: gate, size: 16MiB, presents: pool, read-write: [host1], read-only: [host0]}
