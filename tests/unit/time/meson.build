unit_tests += {
  'time': {
    'sources': files('net.c', 'test_failover.c', 'test_packets.c', 'test_servo.c', 'test_timers.c'),
    'dependencies': [time_dep],
  },
}
