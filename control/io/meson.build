io_needs = [endpoint_dep, topology_dep, threads]
io_lib = static_library('io',
  'agent.c', 'backing.c', 'block.c', 'connections.c', 'disks.c', 'lane.c', 'mail.c', 'unit.c',
  dependencies: io_needs)
io_dep = declare_dependency(link_with: io_lib, dependencies: io_needs)
