paging_lib = static_library('paging',
  'faults.c', 'frames.c', 'pager.c', 'service.c', 'twin.c', 'window.c', 'write_back.c',
  dependencies: [base_dep, threads])
paging_dep = declare_dependency(link_with: paging_lib, dependencies: [base_dep, threads])
