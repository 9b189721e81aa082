space_deps = [keys_dep, layout_dep, relay_dep, endpoint_dep]
space_lib = static_library('space',
  'access.c', 'agent.c', 'defaults.c', 'egress.c', 'events.c', 'link.c', 'map.c', 'media.c', 'ordering.c', 'translation.c', 'settings.c',
  'space.c', 'statistics.c', 'store.c', 'tables.c',
  'authority.c', 'contexts.c',
  'feature.c', 'desk.c', 'tenancy.c', 'caccess.c', 'declared.c', 'opcode_sets.c',
  'banks.c',
  'router.c', 'subnets.c',
  'multicast.c', 'precision_time.c',
  'image.c', 'security.c',
  'courier.c', 'sticky.c',
  'inquiry.c', 'io_unit.c',
  'power.c', 'records.c', 'signals.c',
  dependencies: space_deps)
space_dep = declare_dependency(link_with: space_lib, dependencies: space_deps)
