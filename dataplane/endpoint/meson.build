endpoint_lib = static_library('endpoint',
  'bridge.c', 'endpoint.c', 'memory.c', 'operations.c', 'requests.c', 'responder.c', 'responses.c',
  'stream.c', 'zmmu.c',
  dependencies: engine_dep)
endpoint_dep = declare_dependency(link_with: endpoint_lib, dependencies: engine_dep)
