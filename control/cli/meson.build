cli_needs = [api_dep, library_dep]
cli_needs += [bench_dep, libm]
cli_needs += [capture_dep, threads]
cli_needs += [decode_dep]
cli_needs += [http_dep]
cli_needs += [mount_dep]
cli_needs += [generate_dep, verify_dep]
cli_needs += [dependency('ncursesw', include_type: 'system')]
# Apart, since only these need DPDK's headers and the compiler flags that come with them.
telemetry_lib = static_library('telemetry', 'telemetry.c', 'telemetry_commands.c',
  dependencies: [cli_needs, dpdk])
cli_lib = static_library('cli',
  'drawing.c', 'drawing_dot.c', 'fetch_rows.c', 'graph.c', 'schema.c',
  'top.c', 'top_page.c', 'top_select.c', 'top_tables.c', 'cells.c', 'top_report.c', 'top_screen.c',
  'atomic.c', 'audit.c',
  'apply.c', 'copy.c', 'translate.c', 'mount.c',
  'io.c', 'key_link.c', 'spool.c', 'streams.c',
  'complete.c', 'complete_values.c', 'manual.c',
  'capture.c', 'capture_thread.c',
  'bench.c', 'bench_options.c', 'bench_output.c', 'bench_csv.c', 'bench_report.c', 'bench_plot.c', 'bench_rfc2544.c',
  'bench_rfc2544_forms.c', 'bench_rfc2544_options.c', 'bench_rfc2544_ports.c',
  'bench_rfc2544_report.c',
  'bench_one_way.c', 'time_chrony.c', 'time_follow.c', 'time_plot.c', 'time_run.c',
  'messages.c', 'payload.c', 'signals.c', 'multicast.c',
  'decode.c', 'trace.c',
  'patterns.c', 'segments.c',
  'fetch_topology.c', 'generate.c', 'verify.c', 'verify_output.c',
  'component.c', 'lease.c', 'orders.c', 'events.c',
  'firmware.c', 'identity.c', 'image_file.c',
  'doctor.c', 'doctor_peers.c',
  'child.c', 'cli.c', 'commands.c', 'connect.c', 'control.c', 'data.c', 'poison.c', 'demo.c', 'help.c', 'link.c',
  'output.c',
  'parse.c', 'progress.c', 'run.c', 'serve.c', 'show.c', 'stop.c', 'table.c', 'wait.c',
  dependencies: cli_needs)
cli_dep = declare_dependency(link_with: [cli_lib, telemetry_lib], dependencies: cli_needs)
