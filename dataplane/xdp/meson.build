# The BPF target has no system headers of its own, and borrows the host's <asm/types.h>.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
steer_object = custom_target('steer.bpf.o',
  input: 'steer.bpf.c',
  output: 'steer.bpf.o',
  depend_files: 'steer.h',
  command: [find_program('clang'), '-target', 'bpf', '-O2', '-g', '-Wall',
            '-I', meson.project_source_root(), '-idirafter', '/usr/include' / multiarch,
            '-c', '@INPUT@', '-o', '@OUTPUT@'])
steer_bytes = custom_target('steer_object.c',
  input: steer_object,
  output: 'steer_object.c',
  capture: true,
  command: [find_program('embed.sh'), '@INPUT@'])

xdp_needs = [base_dep, wire_dep, dependency('libbpf', version: '>=1.0'), dependency('libxdp')]
xdp_lib = static_library('xdp', 'program.c', 'socket.c', steer_bytes,
  dependencies: [xdp_needs, dpdk])
xdp_dep = declare_dependency(link_with: xdp_lib, dependencies: xdp_needs)
