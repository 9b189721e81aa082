# The server needs no DPDK, so that the tests of clients can use it.
server_lib = static_library('server', 'acceptor.c', 'call.c', 'caller.c', 'place.c', 'server.c',
  dependencies: [protocol_dep, libevent])
server_dep = declare_dependency(link_with: server_lib, dependencies: [protocol_dep, libevent])

api_lib = static_library('api',
  'directory.c', 'holdings.c', 'io_bridges.c',
  'accounts.c', 'audit.c', 'guest_calls.c', 'guest_regions.c', 'guest_views.c', 'guests.c',
  'apply.c', 'orders.c',
  'leases.c', 'show_leases.c',
  'enclosure_readiness.c', 'enclosures.c', 'io_paths.c',
  'capture.c', 'control_grants.c',
  'component.c', 'show_events.c',
  'access.c', 'api.c', 'attach.c', 'banks.c', 'links.c', 'readiness.c', 'roll_call.c', 'show.c', 'show_components.c', 'show_counters.c', 'show_regions.c', 'view.c',
  'contexts.c', 'memberships.c', 'multicast.c',
  'show_io.c', 'show_managers.c', 'show_media.c', 'show_resources.c', 'show_time.c',
  'show_workers.c',
  'master_time.c', 'time_samples.c',
  'readback.c', 'show_topology.c',
  'show_links.c', 'show_routes.c', 'wait.c',
  'show_discovery.c', 'trace.c', 'trace_ends.c', 'trace_path.c', 'trace_report.c', 'trace_router.c',
  'trace_io.c', 'trace_start.c',
  dependencies: [server_dep, audit_dep, node_dep])
api_dep = declare_dependency(link_with: api_lib, dependencies: [server_dep, audit_dep, node_dep])
