unit_tests += {'base': {
  'sources': files('io_wire_test.c', 'printable_test.c', 'text_test.c'),
  'dependencies': [],
}}
