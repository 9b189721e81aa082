unit_tests += {
  'http': {
    'sources': files('test_address.c', 'test_line.c', 'test_redfish_id.c', 'test_secrets.c'),
    'dependencies': [http_dep],
  },
}
