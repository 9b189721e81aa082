space_deps = [keys_dep, layout_dep, relay_dep, endpoint_dep]
space_lib = static_library('space',
  'access.c', 'agent.c', 'authority.c', 'banks.c', 'caccess.c', 'contexts.c', 'courier.c',
  'declared.c', 'defaults.c', 'desk.c', 'domains.c', 'egress.c', 'events.c', 'feature.c', 'guard.c',
  'image.c', 'inquiry.c', 'io_unit.c', 'link.c', 'map.c', 'media.c', 'multicast.c', 'opcode_sets.c',
  'ordering.c', 'power.c', 'precision_time.c', 'records.c', 'router.c', 'security.c', 'settings.c',
  'signals.c', 'space.c', 'statistics.c', 'sticky.c', 'store.c', 'subnets.c', 'tables.c',
  'tenancy.c', 'translation.c',
  dependencies: space_deps)
space_dep = declare_dependency(link_with: space_lib, dependencies: space_deps)
