unit_tests += {
  'link': {
    'sources': files('test_framing.c', 'test_peer.c'),
    'dependencies': [link_dep],
  },
}
