device_lib = static_library('device',
  'device.c', 'eal.c', 'netdev.c',
  dependencies: [base_dep, wire_dep, dpdk, threads])
device_dep = declare_dependency(link_with: device_lib, dependencies: [base_dep, wire_dep])
