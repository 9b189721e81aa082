unit_tests += {
  'bench': {
    'sources': files('test_rfc2544.c'),
    'dependencies': [bench_dep],
  },
}
