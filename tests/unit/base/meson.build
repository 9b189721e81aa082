unit_tests += {'base': {'sources': files('text_test.c'), 'dependencies': []}}
