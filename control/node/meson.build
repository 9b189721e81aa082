node_needs = [
  endpoint_dep, relay_dep, topology_dep, space_dep,
  manager_dep, link_dep, io_dep, time_dep, libevent, libm,
]
node_lib = static_library('node',
  'board.c', 'declarations.c',
  'witness.c', 'witness_regions.c',
  'fabric_changes.c', 'io_changes.c', 'port_changes.c', 'residents.c', 'stored_regions.c',
  'dispatch.c', 'fabric.c', 'far_links.c', 'greetings.c', 'neighbours.c', 'next_hop.c', 'node.c',
  'policy.c', 'ports.c', 'wiring.c',
  'credentials.c',
  'clock_packets.c', 'clocks.c',
  'managers.c', 'path_queries.c',
  'enclosure_policy.c', 'enclosures.c',
  dependencies: node_needs)
node_dep = declare_dependency(link_with: node_lib, dependencies: node_needs)
