# The server needs no DPDK, so that the tests of clients can use it.
server_lib = static_library('server',
  'acceptor.c', 'call.c', 'caller.c', 'place.c', 'server.c',
  dependencies: [protocol_dep, libevent])
server_dep = declare_dependency(link_with: server_lib, dependencies: [protocol_dep, libevent])

api_lib = static_library('api',
  'access.c', 'accounts.c', 'api.c', 'apply.c', 'attach.c', 'audit.c', 'banks.c', 'capture.c',
  'component.c', 'contexts.c', 'control_grants.c', 'directory.c', 'enclosure_readiness.c',
  'enclosures.c', 'guest_calls.c', 'guest_regions.c', 'guest_views.c', 'guests.c', 'handlers.c',
  'holdings.c', 'io_bridges.c', 'io_paths.c', 'leases.c', 'links.c', 'master_time.c',
  'memberships.c', 'multicast.c', 'orders.c', 'prune.c', 'readback.c', 'readiness.c', 'roll_call.c',
  'show.c', 'show_components.c', 'show_counters.c', 'show_discovery.c', 'show_events.c',
  'show_io.c', 'show_leases.c', 'show_links.c', 'show_managers.c', 'show_media.c', 'show_regions.c',
  'show_resources.c', 'show_routes.c', 'show_time.c', 'show_topology.c', 'show_workers.c',
  'time_samples.c', 'trace.c', 'trace_ends.c', 'trace_io.c', 'trace_path.c', 'trace_report.c',
  'trace_router.c', 'trace_start.c', 'view.c', 'wait.c',
  dependencies: [server_dep, audit_dep, node_dep])
api_dep = declare_dependency(link_with: api_lib, dependencies: [server_dep, audit_dep, node_dep])
