capture_needs = [client_dep, libpcap]
capture_lib = static_library('capture',
  'capture.c', 'output.c', 'pcapng.c', 'remote.c', 'source.c', 'writer.c',
  dependencies: capture_needs)
capture_dep = declare_dependency(link_with: capture_lib, dependencies: capture_needs)
