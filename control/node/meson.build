node_needs = [
  endpoint_dep, relay_dep, topology_dep, space_dep,
  manager_dep, link_dep, io_dep, time_dep, libevent, libm,
]
node_lib = static_library('node',
  'board.c', 'clock_packets.c', 'clocks.c', 'credentials.c', 'declarations.c', 'dispatch.c',
  'enclosure_policy.c', 'enclosures.c', 'fabric.c', 'fabric_changes.c', 'far_links.c',
  'greetings.c', 'io_changes.c', 'managers.c', 'neighbours.c', 'next_hop.c', 'node.c',
  'path_queries.c', 'policy.c', 'port_changes.c', 'ports.c', 'residents.c', 'stored_regions.c',
  'wiring.c', 'witness.c', 'witness_regions.c',
  dependencies: node_needs)
node_dep = declare_dependency(link_with: node_lib, dependencies: node_needs)
