client_needs = [keys_dep, protocol_dep, layout_dep, wire_dep]
client_lib = static_library('client',
  'attachment.c', 'client.c', 'control.c', 'control_pages.c', 'find.c', 'firmware.c', 'io_paths.c',
  'master_time.c', 'messages.c', 'region.c',
  c_args: separable,
  dependencies: client_needs)
client_dep = declare_dependency(link_with: client_lib, dependencies: client_needs)
