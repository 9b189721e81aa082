protocol_lib = static_library('protocol', 'protocol.c', 'socket.c',
  c_args: separable,
  dependencies: [base_dep, jansson])
protocol_dep = declare_dependency(link_with: protocol_lib, dependencies: [base_dep, jansson])
