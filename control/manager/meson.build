manager_lib = static_library('manager',
  'growth.c', 'update.c',
  'listing.c', 'media.c', 'placement.c',
  'agenda.c',
  'optional.c',
  'chains.c', 'paths.c', 'rows.c',
  'access.c', 'channel.c', 'cids.c', 'claim.c', 'graph.c', 'inspect.c', 'manager.c', 'mapping.c',
  'member.c', 'probe.c', 'regions.c', 'registers.c', 'routing.c', 'shadow.c', 'status.c',
  'survey.c', 'tables.c',
  'events.c', 'holds.c', 'journal.c', 'power.c', 'watch.c',
  'canvass.c', 'heartbeat.c', 'ownership.c', 'seat.c',
  dependencies: [base_dep, wire_dep, layout_dep, libm])
manager_dep = declare_dependency(link_with: manager_lib,
  dependencies: [base_dep, wire_dep, layout_dep, libm])
