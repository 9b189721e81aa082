# What reaches a node from the fabric.

# Each has a WRAP in the sources.
wrapped = [
  'malloc', 'calloc', 'aligned_alloc', 'reallocarray', 'free', 'strdup', 'vasprintf', 'close',
  'zf_recycle', 'zf_sparse_alloc', 'zf_sparse_try_alloc', 'zf_sparse_free',
  'zf_shared_memory_create', 'zf_shared_memory_destroy',
  'tfind', 'tsearch', 'tdelete', 'twalk_r', 'tdestroy',
  'clock_gettime', 'zf_random_secret', 'pthread_create', 'pthread_join', 'zf_servant_start',
  'eventfd_write', 'fdatasync',
  'zf_device_open', 'rte_mempool_free', 'zf_engine_transmit', 'zf_space_execute',
]

fuzz_groups += {'wire': {
  'targets': ['frames', 'control', 'manager', 'links', 'io'],
  'sources': files(
    'frames.c', 'control.c', 'manager.c', 'links.c', 'io.c',
    'scenes.c', 'operations.c', 'seeds.c', 'mutations.c', 'play.c', 'snapshot.c', 'trees.c',
    'lab.c', 'files.c', 'surroundings.c', 'cables.c', 'buffers.c', 'checks.c',
    'edits.c', 'tampers.c', 'programs.c', 'registers.c', 'upsets.c', 'initiators.c'),
  'dependencies': [node_dep, dpdk],
  # libFuzzer is to follow zfab's branches, and not the lab's.
  'c_args': get_option('fuzz') ? ['-fno-sanitize=fuzzer-no-link'] : [],
  'link_args': ['-Wl,--wrap=' + ',--wrap='.join(wrapped)],
}}
