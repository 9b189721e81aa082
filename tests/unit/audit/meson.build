unit_tests += {
  'audit': {
    'sources': files('test_file.c', 'test_fold.c', 'test_log.c', 'test_refusals.c'),
    'dependencies': [audit_dep, engine_dep, dpdk],
  },
}
