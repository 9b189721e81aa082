cli_needs = [api_dep, library_dep]
cli_needs += [bench_dep, libm]
cli_needs += [capture_dep, threads]
cli_needs += [decode_dep]
cli_needs += [http_dep]
cli_needs += [mount_dep]
cli_needs += [generate_dep, verify_dep]
cli_lib = static_library('cli',
  'atomic.c', 'audit.c',
  'apply.c', 'copy.c', 'mount.c',
  'key_link.c',
  'complete.c', 'complete_values.c', 'manual.c',
  'capture.c', 'capture_thread.c',
  'bench.c', 'bench_options.c', 'bench_output.c', 'bench_plot.c', 'bench_rfc2544.c',
  'bench_rfc2544_forms.c', 'bench_rfc2544_options.c', 'bench_rfc2544_ports.c',
  'bench_rfc2544_report.c',
  'bench_one_way.c', 'time_chrony.c', 'time_follow.c', 'time_plot.c', 'time_run.c',
  'messages.c', 'payload.c', 'signals.c', 'multicast.c',
  'decode.c', 'trace.c',
  'fetch_topology.c', 'generate.c', 'verify.c', 'verify_output.c',
  'component.c', 'lease.c', 'orders.c', 'events.c',
  'firmware.c', 'identity.c', 'image_file.c',
  'doctor.c', 'doctor_peers.c',
  'cli.c', 'commands.c', 'connect.c', 'control.c', 'data.c', 'poison.c', 'demo.c', 'help.c', 'link.c',
  'output.c',
  'parse.c', 'progress.c', 'run.c', 'serve.c', 'show.c', 'stop.c', 'table.c', 'wait.c',
  dependencies: cli_needs)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_needs)
