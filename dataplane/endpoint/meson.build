endpoint_variants = []
if host_machine.cpu_family() == 'x86_64'
  endpoint_variants += static_library('endpoint_avx2', 'series.c',
    c_args: avx2_args, dependencies: [engine_dep, dpdk])
endif
endpoint_lib = static_library('endpoint',
  'address_map.c', 'atomics.c', 'atp_agent.c', 'atp_cache.c', 'banks.c', 'bridge.c',
  'cache_access.c', 'cache_lines.c', 'contexts.c', 'crossings.c', 'encapsulation.c', 'endpoint.c',
  'groups.c', 'home.c', 'interrupts.c', 'lanes.c', 'large_reads.c', 'memory.c', 'messages.c',
  'move_kind.c', 'move_requests.c', 'mover.c', 'moves.c', 'offers.c', 'operations.c', 'order.c',
  'p2p_core.c', 'patterns.c', 'persistence.c', 'pins.c', 'request_kinds.c', 'requests.c',
  'responder.c', 'responses.c', 'router.c', 'router_stage.c', 'series.c', 'service.c',
  'services.c', 'sod_requests.c', 'sod_service.c', 'stream.c', 'stretch.c', 'translation.c',
  'waiting_room.c', 'watchers.c', 'watches.c', 'windows.c', 'zmmu.c',
  link_whole: endpoint_variants, dependencies: [engine_dep, media_dep, dpdk])
endpoint_dep = declare_dependency(link_with: endpoint_lib, dependencies: [engine_dep, media_dep])
