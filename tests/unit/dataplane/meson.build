unit_tests += {
  'dataplane': {
    'sources': files('mock_port.c', 'rig.c', 'test_atomics.c', 'test_patterns.c', 'test_sod.c', 'test_translation.c',
      'test_bridge.c', 'test_coherency.c', 'test_impair.c', 'test_loops.c',
      'test_memory.c', 'test_moves.c', 'test_replay.c', 'test_router.c', 'test_series.c', 'test_switch.c',
      'test_tap.c', 'test_timed.c'),
    'dependencies': [dpdk, endpoint_dep, relay_dep],
  },
  # A program of its own, so that `./dev races` need not compile the others.
  'threads': {
    'sources': files('rig.c', 'test_threads.c'),
    'dependencies': [dpdk, endpoint_dep, relay_dep, races_dep],
  },
}
