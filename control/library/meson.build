# The command line links these objects; other programs get them as libzfab.so.
library_lib = static_library('library',
  'atomics.c', 'cache.c', 'conduit.c', 'contexts.c', 'copies.c', 'errors.c', 'host.c', 'inbox.c',
  'io.c', 'io_commands.c', 'io_line.c', 'io_list.c', 'io_misspelt.c', 'io_paths.c', 'io_route.c',
  'io_steps.c', 'io_target.c', 'leases.c', 'loans.c', 'mapping.c', 'ordered.c', 'outbox.c',
  'patterns.c', 'persistence.c', 'pieces.c', 'queue.c', 'read_write.c', 'region_backing.c',
  'regions.c', 'segments.c', 'sessions.c', 'transfer.c', 'translate.c',
  c_args: separable,
  dependencies: [client_dep, paging_dep, threads])
library_dep = declare_dependency(link_with: library_lib,
  dependencies: [client_dep, paging_dep, threads])

libzfab = shared_library('zfab',
  link_whole: library_lib,
  dependencies: [client_dep, paging_dep, threads],
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'zfab.map',
    '-Wl,-z,nodelete', '-Wl,--gc-sections'],
  link_depends: 'zfab.map',
  version: '1.0.0',
  install: true)
install_headers(meson.project_source_root() / 'include/zfab.h')
import('pkgconfig').generate(name: 'zfab',
  description: 'Memory semantics on a zfab Gen-Z fabric',
  libraries: ['-L${libdir}', '-lzfab'])
