unit_tests += {
  'paging': {
    'sources': files('failure_test.c', 'pager_test.c', 'rig.c', 'twin_test.c'),
    'dependencies': [paging_dep],
  },
}
