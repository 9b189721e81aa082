unit_tests += {
  'media': {
    'sources': files('test_disk.c', 'test_poison.c'),
    'dependencies': [media_dep, base_dep],
  },
}
