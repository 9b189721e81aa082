endpoint_variants = []
if host_machine.cpu_family() == 'x86_64'
  endpoint_variants += static_library('endpoint_avx2', 'series.c',
    c_args: avx2_args, dependencies: [engine_dep, dpdk])
endif
endpoint_lib = static_library('endpoint',
  'bridge.c', 'endpoint.c', 'memory.c', 'operations.c', 'requests.c', 'responder.c', 'responses.c',
  'groups.c', 'series.c', 'stream.c', 'zmmu.c',
  'atomics.c', 'encapsulation.c', 'patterns.c', 'stretch.c',
  'lanes.c', 'large_reads.c', 'move_kind.c', 'move_requests.c', 'mover.c', 'moves.c', 'order.c',
  'address_map.c', 'banks.c', 'p2p_core.c',
  'cache_access.c', 'cache_lines.c', 'home.c',
  'persistence.c', 'waiting_room.c',
  'request_kinds.c', 'service.c', 'services.c',
  'contexts.c', 'interrupts.c', 'messages.c', 'offers.c', 'watchers.c', 'watches.c',
  'pins.c', 'windows.c',
  'atp_agent.c', 'atp_cache.c', 'sod_requests.c', 'sod_service.c',
  'crossings.c', 'router.c', 'router_stage.c', 'translation.c',
  link_whole: endpoint_variants, dependencies: [engine_dep, media_dep, dpdk])
endpoint_dep = declare_dependency(link_with: endpoint_lib, dependencies: [engine_dep, media_dep])
