cli_needs = [
  api_dep, bench_dep, capture_dep, decode_dep, generate_dep, http_dep, library_dep, mount_dep,
  verify_dep, libm, threads,
  dependency('ncursesw', include_type: 'system'),
]

# Apart, since only these need DPDK's headers and the compiler flags that come with them.
telemetry_lib = static_library('telemetry', 'telemetry.c', 'telemetry_commands.c',
  dependencies: [cli_needs, dpdk])
cli_lib = static_library('cli',
  'apply.c', 'atomic.c', 'audit.c', 'bench.c', 'bench_csv.c', 'bench_one_way.c', 'bench_options.c',
  'bench_output.c', 'bench_plot.c', 'bench_report.c', 'bench_rfc2544.c', 'bench_rfc2544_forms.c',
  'bench_rfc2544_options.c', 'bench_rfc2544_ports.c', 'bench_rfc2544_report.c', 'capture.c',
  'capture_thread.c', 'cells.c', 'child.c', 'cli.c', 'commands.c', 'complete.c',
  'complete_values.c', 'component.c', 'connect.c', 'control.c', 'copy.c', 'data.c', 'decode.c',
  'demo.c', 'doctor.c', 'doctor_peers.c', 'drawing.c', 'drawing_dot.c', 'events.c', 'fetch_rows.c',
  'fetch_topology.c', 'firmware.c', 'generate.c', 'graph.c', 'help.c', 'identity.c',
  'image_file.c', 'io.c', 'key_link.c', 'lease.c', 'link.c', 'manual.c', 'messages.c', 'mount.c',
  'multicast.c', 'orders.c', 'output.c', 'parse.c', 'patterns.c', 'payload.c', 'poison.c',
  'progress.c', 'run.c', 'schema.c', 'segments.c', 'serve.c', 'show.c', 'signals.c', 'spool.c',
  'stop.c', 'streams.c', 'table.c', 'time_chrony.c', 'time_follow.c', 'time_plot.c', 'time_run.c',
  'top.c', 'top_page.c', 'top_report.c', 'top_screen.c', 'top_select.c', 'top_tables.c', 'trace.c',
  'translate.c', 'verify.c', 'verify_output.c', 'wait.c',
  dependencies: cli_needs)
cli_dep = declare_dependency(link_with: [cli_lib, telemetry_lib], dependencies: cli_needs)
