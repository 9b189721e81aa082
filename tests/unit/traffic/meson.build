unit_tests += {
  'traffic': {
    'sources': files('test_checker.c', 'test_histogram.c', 'test_pacer.c'),
    'dependencies': [traffic_dep],
  },
}
