unit_tests += {'space': {
  'sources': files(
    'rig.c', 'test_agent.c', 'test_caccess.c', 'test_events.c', 'test_opcode_table.c',
    'test_links.c', 'test_registers.c', 'test_traffic.c'),
  'dependencies': [space_dep],
}}
