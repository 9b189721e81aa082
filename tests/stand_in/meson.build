# NICs that stamp, which tests/scenario/test_stamps.py preloads into the real binary.
test_helpers += shared_module('stand_in_nic', 'nic_clock.c', 'socket_nic.c', 'timesync_nic.c',
  name_prefix: '',
  include_directories: root_include,
  dependencies: [dpdk, threads, cc.find_library('dl', required: false)],
  override_options: ['b_sanitize=none'])
