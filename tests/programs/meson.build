# Programs that know zfab only by libzfab. The tests build library_user.c against an installed one.
public_include = include_directories('../../include')
test_helpers += executable('library_speed', 'library_speed.c',
  include_directories: public_include, link_with: libzfab)
test_helpers += executable('soak_stream', 'soak_stream.c',
  include_directories: public_include, link_with: libzfab, dependencies: base_dep)
executable('library_user', 'library_user.c',
  include_directories: public_include, link_with: libzfab, dependencies: threads,
  build_by_default: false)
executable('map_probe', 'map_probe.c',
  include_directories: public_include, link_with: libzfab, build_by_default: false)
executable('copy_user', 'copy_user.c',
  include_directories: public_include, link_with: libzfab, build_by_default: false)
executable('signal_user', 'signal_user.c',
  include_directories: public_include, link_with: libzfab, dependencies: threads,
  build_by_default: false)
executable('io_user', 'io_user.c',
  include_directories: public_include, link_with: libzfab, dependencies: threads,
  build_by_default: false)
executable('pattern_user', 'pattern_user.c',
  include_directories: public_include, link_with: libzfab, dependencies: threads,
  build_by_default: false)
executable('contender', 'contender.c',
  include_directories: public_include, link_with: libzfab, dependencies: threads,
  build_by_default: false)
executable('starved', 'starved.c',
  include_directories: public_include, link_with: libzfab, build_by_default: false)
