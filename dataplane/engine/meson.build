engine_lib = static_library('engine',
  'refusals.c', 'parcel.c', 'port_stamps.c', 'port_time.c',
  'fan_out.c', 'ifaces.c', 'purge.c',
  'batch.c', 'control_path.c', 'counters.c', 'delay_line.c', 'drop.c', 'engine.c', 'impair.c',
  'lcores.c', 'path.c', 'port.c', 'port_backlog.c', 'port_rx.c', 'port_tx.c', 'publish.c',
  'routes.c', 'seals.c', 'tap.c', 'worker.c',
  dependencies: [device_dep, dpdk, sodium, threads])
engine_dep = declare_dependency(link_with: engine_lib, dependencies: device_dep)

# For the stages' loops: see variant.h.
avx2_args = ['-DZF_FOR_AVX2', '-mavx2', '-mbmi', '-mbmi2', '-mpclmul', '-mtune=haswell']
