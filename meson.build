project('zfab', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DZF_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla', '-Wwrite-strings',
    '-Wformat=2', '-Wno-missing-field-initializers'),
  language: 'c')
if get_option('fuzz')
  # Clang's check of pointers also refuses NULL + 0, the end of every empty array. GCC's, which the
  # tests have, allows it.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize=pointer-overflow',
    language: 'c')
endif

root_include = include_directories('.')

# For what libzfab shares with the commands, so that it can leave out the functions that exit.
separable = ['-ffunction-sections', '-fdata-sections']

dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')
jansson = dependency('jansson')
libevent = dependency('libevent_core')
libmnl = dependency('libmnl')
libpcap = dependency('libpcap')
libm = cc.find_library('m')
sodium = dependency('libsodium')
threads = dependency('threads')
uuid = dependency('uuid')
yaml = dependency('yaml-0.1')

# In dependency order. docs/architecture.md says which folders each may use.
subdir('base')
subdir('dataplane/wire')
subdir('dataplane/xdp')
subdir('dataplane/device')
subdir('dataplane/engine')
subdir('dataplane/relay')
subdir('dataplane/media')
subdir('dataplane/endpoint')
subdir('dataplane/traffic')
subdir('control/keys')
subdir('control/topology')
subdir('control/audit')
subdir('control/generate')
subdir('control/layout')
subdir('control/space')
subdir('control/time')
subdir('control/manager')
subdir('control/verify')
subdir('control/link')
subdir('control/io')
subdir('control/node')
subdir('control/protocol')
subdir('control/api')
subdir('control/client')
subdir('control/paging')
subdir('control/library')
subdir('control/mount')
subdir('control/capture')
subdir('control/http')
subdir('control/bench')
subdir('pcap-dissector')
subdir('control/cli')
subdir('examples')

# The tests start thousands of processes, and these take a third off each sanitised start and exit.
quick_start = []
if get_option('b_sanitize') == 'address,undefined' and cc.get_id() == 'gcc'
  quick_start = ['-no-pie', '-static-libasan', '-static-libubsan']
endif

subdir('tests/races')

zfab = executable('zfab', 'control/cli/main.c', dependencies: [cli_dep, races_dep],
  link_args: quick_start, install: true)

subdir('packaging')

test_helpers = []
subdir('tests/programs')
check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('tests')
endif

alias_target('programs', zfab, libzfab, capture_programs, descriptions, test_helpers)
