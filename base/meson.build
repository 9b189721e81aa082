base_lib = static_library('base',
  'alloc.c', 'audit.c', 'durable.c', 'error.c', 'log.c', 'random.c', 'recycle.c', 'shared_memory.c',
  'printable.c', 'sparse.c', 'text.c',
  'io_names.c', 'io_wire.c',
  c_args: separable,
  include_directories: root_include)
base_dep = declare_dependency(link_with: base_lib, include_directories: root_include)
