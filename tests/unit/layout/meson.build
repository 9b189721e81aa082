unit_tests += {'layout': {
  'sources': files('test_dump.c', 'test_fields.c', 'test_reference.c'),
  'dependencies': [layout_dep],
}}
