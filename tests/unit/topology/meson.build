unit_tests += {'topology': {
  'sources': files('errors_test.c', 'limits_test.c', 'reading_test.c', 'pools_test.c', 'rules_test.c',
    'io_test.c', 'chains_test.c', 'released_test.c', 'samples.c', 'spelling_test.c', 'time_test.c'),
  'dependencies': [topology_dep],
}}
