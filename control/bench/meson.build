bench_lib = static_library('bench',
  'bench.c', 'measure.c', 'relay.c', 'rig.c', 'transfer.c',
  c_args: '-DALLOW_EXPERIMENTAL_API', # for rte_lcore_cpuset()
  dependencies: [node_dep, layout_dep, traffic_dep, dpdk])
bench_dep = declare_dependency(link_with: bench_lib,
  dependencies: [node_dep, layout_dep, traffic_dep])
