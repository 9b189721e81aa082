unit_tests += {
  'client': {
    'sources': files('io_target_test.c',
      'queue_test.c', 'server_test.c', 'stand_in.c', 'transfer_test.c'),
    'dependencies': [library_dep, server_dep, threads],
  },
}
