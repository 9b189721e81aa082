unit_tests += {
  'http': {
    'sources': files('test_address.c', 'test_line.c', 'test_secrets.c'),
    'dependencies': [http_dep],
  },
}
