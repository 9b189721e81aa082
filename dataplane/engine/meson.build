engine_lib = static_library('engine',
  'batch.c', 'control_path.c', 'counters.c', 'drop.c', 'eal.c', 'engine.c', 'lcores.c', 'netdev.c',
  'port.c', 'port_rx.c', 'port_tx.c', 'publish.c', 'routes.c', 'worker.c',
  dependencies: [base_dep, wire_dep, dpdk, threads])
engine_dep = declare_dependency(link_with: engine_lib, dependencies: [base_dep, wire_dep])
