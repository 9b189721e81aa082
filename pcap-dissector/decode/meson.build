decode_needs = [base_dep, wire_dep, jansson, dependency('libpcap')]
decode_lib = static_library('decode',
  'frames.c', 'hex.c', 'input.c', 'json.c', 'layers.c', 'output.c', 'pcapng.c', 'sources.c',
  'merge.c', 'text.c',
  'io.c', 'io_reading.c',
  dependencies: decode_needs)
decode_dep = declare_dependency(link_with: decode_lib, dependencies: decode_needs)
