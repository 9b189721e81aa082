# A server with a local manager, plugged into a rack. Its switch and `pool` join the rack's fabric,
# and `dram` stays hidden. See docs/merging.md.
#
#   zfab run config/enclosure.yaml --detach && zfab wait
#   zfab link down esw.3 && zfab wait && zfab show managers
fabric: enclosure
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 256MiB}

  cpu:   {kind: bridge, manager: local, visible: [esw, pool], hidden: [dram]}
  esw:   {kind: switch}
  pool:  {kind: memory, size: 256MiB}
  dram:  {kind: memory, size: 64MiB}
links:
  - [host0.0, sw0.0]
  - [sw0.1, mem0.0]
  - [sw0.2, esw.3]
  - [cpu.0, esw.0]
  - [esw.1, pool.0]
  - [esw.2, dram.0]
regions:
  shared:  {memory: pool, size: 64MiB, read-write: [cpu, host0]}
  private: {memory: dram, size: 16MiB, read-write: [cpu]}
  central: {memory: mem0, size: 16MiB, read-write: [host0], read-only: [cpu]}
