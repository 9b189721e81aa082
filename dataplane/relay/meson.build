relay_loops = files('frame_loop.c', 'packet_loop.c')
relay_variants = []
if host_machine.cpu_family() == 'x86_64'
  relay_variants += static_library('relay_avx2', relay_loops,
    c_args: avx2_args, dependencies: [engine_dep, dpdk])
endif
relay_lib = static_library('relay',
  'decision.c', 'guard.c', 'replicate.c', 'shortcut.c', 'switch.c', relay_loops,
  link_whole: relay_variants, dependencies: [engine_dep, dpdk])
relay_dep = declare_dependency(link_with: relay_lib, dependencies: engine_dep)
