unit_tests += {
  'wire': {
    'sources': files(
      'samples.c', 'test_atomic.c',
      'test_codec.c', 'test_crc.c', 'test_crc_wide.c', 'test_link.c', 'test_multicast.c',
      'test_parsers.c', 'test_reference.c', 'test_signal.c'),
    'dependencies': [wire_dep, jansson],
  },
}
