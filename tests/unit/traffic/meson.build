unit_tests += {
  'traffic': {
    'sources': files('test_checker.c', 'test_histogram.c'),
    'dependencies': [traffic_dep],
  },
}
