unit_tests += {
  'capture': {
    'sources': files('test_source.c'),
    'dependencies': [capture_dep],
  },
}
