device_lib = static_library('device',
  'af_packet.c', 'af_xdp.c', 'claim.c', 'device.c', 'eal.c', 'ethdev.c', 'ethdev_plan.c',
  'filter.c', 'findings.c', 'inspect_netdev.c', 'inspect_pci.c', 'inspect_stamps.c', 'memif.c',
  'netdev.c', 'nic_clock.c', 'nic_stamping.c', 'pci.c', 'phc.c', 'pools.c', 'stamp_socket.c',
  'timesync.c',
  dependencies: [base_dep, wire_dep, xdp_dep, dpdk, libm, threads])
device_dep = declare_dependency(link_with: device_lib, dependencies: [base_dep, wire_dep, xdp_dep])
