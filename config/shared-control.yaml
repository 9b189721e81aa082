# Others than the fabric manager get parts of Control Space: see docs/c-access.md.
#
#   zfab run config/shared-control.yaml --detach
#   zfab show control
#   zfab control dump mem0 --as keeper
fabric: shared-control
components:
  fm:     {kind: bridge, manager: primary}
  keeper: {kind: bridge}  # a memory manager
  os:     {kind: bridge}  # a host that uses the memory, and watches the fabric
  sw0:    {kind: switch}
  mem0:   {kind: memory, size: 1GiB}
links: [[fm.0, sw0.0], [keeper.0, sw0.1], [os.0, sw0.2], [mem0.0, sw0.3]]
regions:
  data: {memory: mem0, size: 64MiB, read-write: [keeper], read-only: [os]}
control:
  media:    {components: [mem0], groups: [media], read-write: [keeper]}
  counters: {components: [sw0, mem0], groups: [statistics], read-write: [os]}
  catalog:  {components: [mem0], groups: [services, vendor], read-only: [keeper, os]}
opcode_sets:
  # Whatever keys os has or learns, mem0 executes no write of its to the media.
  frozen: {components: [mem0], peers: [os], opcodes: [read, control-read, control-write]}
services:
  store: {components: [mem0], uuid: 6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b46, class: 2}
vendor:
  board: {components: [sw0, mem0], uuid: 0d9a43c1-77e2-4b0f-8c55-1be6a0f4d392, data: 0x0203}
