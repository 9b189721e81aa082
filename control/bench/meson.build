bench_lib = static_library('bench',
  'bench.c', 'device.c', 'measure.c', 'one_way.c', 'relay.c', 'rfc2544.c', 'rig.c', 'search.c',
  'setting.c', 'transfer.c', 'trial.c',
  c_args: '-DALLOW_EXPERIMENTAL_API', # for rte_lcore_cpuset()
  dependencies: [node_dep, client_dep, layout_dep, traffic_dep, dpdk, libm])
bench_dep = declare_dependency(link_with: bench_lib,
  dependencies: [node_dep, client_dep, layout_dep, traffic_dep, libm])
