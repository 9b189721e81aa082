mount_needs = [library_dep, dependency('fuse3', version: '>=3.12', include_type: 'system')]
mount_lib = static_library('mount',
  'failures.c', 'forest.c', 'handles.c', 'mount.c', 'names.c', 'operations.c', 'regions.c',
  'sys_control.c', 'sys_names.c', 'sys_node.c', 'sys_reach.c', 'sys_roster.c', 'sys_tree.c',
  'trees.c', 'units.c',
  dependencies: mount_needs)
mount_dep = declare_dependency(link_with: mount_lib, dependencies: mount_needs)
