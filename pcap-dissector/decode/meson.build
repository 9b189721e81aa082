decode_needs = [base_dep, wire_dep, dependency('libpcap')]
decode_lib = static_library('decode',
  'frames.c', 'hex.c', 'input.c', 'io.c', 'io_reading.c', 'json.c', 'layers.c', 'merge.c',
  'output.c', 'pcapng.c', 'sources.c', 'text.c',
  dependencies: decode_needs)
decode_dep = declare_dependency(link_with: decode_lib, dependencies: decode_needs)
