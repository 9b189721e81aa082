traffic_needs = [base_dep, wire_dep, device_dep]
traffic_lib = static_library('traffic',
  'checker.c', 'flow.c', 'histogram.c', 'pacer.c', 'tester.c',
  dependencies: traffic_needs + [dpdk])
traffic_dep = declare_dependency(link_with: traffic_lib, dependencies: traffic_needs)
