traffic_lib = static_library('traffic',
  'checker.c', 'flow.c', 'histogram.c', 'tester.c',
  dependencies: [base_dep, wire_dep, dpdk])
traffic_dep = declare_dependency(link_with: traffic_lib, dependencies: [base_dep, wire_dep])
