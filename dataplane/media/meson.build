media_lib = static_library('media',
  'disk.c', 'faults.c', 'file.c', 'format.c', 'keeper.c', 'pager.c', 'poison.c', 'servant.c',
  dependencies: [wire_dep, sodium, threads])
media_dep = declare_dependency(link_with: media_lib, dependencies: [wire_dep, sodium, threads])
