audit_lib = static_library('audit',
  'file.c', 'fold.c', 'grants.c', 'log.c', 'reader.c',
  dependencies: [topology_dep, threads])
audit_dep = declare_dependency(link_with: audit_lib, dependencies: [topology_dep, threads])
