base_lib = static_library('base',
  'alloc.c', 'audit.c', 'durable.c', 'error.c', 'io_names.c', 'io_wire.c', 'log.c', 'nearest.c',
  'printable.c', 'random.c', 'recycle.c', 'shared_memory.c', 'sparse.c', 'text.c',
  c_args: separable,
  include_directories: root_include)
base_dep = declare_dependency(link_with: base_lib, include_directories: root_include)
