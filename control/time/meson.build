time_deps = [base_dep, wire_dep, device_dep, layout_dep, libm]
time_lib = static_library('time',
  'choice.c', 'delays.c', 'filter.c', 'host_clock.c', 'keeper.c', 'packets.c', 'requester.c',
  'responder.c', 'schedule.c', 'servo.c', 'settings.c', 'source.c',
  dependencies: time_deps)
time_dep = declare_dependency(link_with: time_lib, dependencies: time_deps)
