# What reaches a node from its own host: files, the socket, queues and HTTP.
host_group = {
  'targets': ['decode', 'http', 'queue', 'socket', 'stored', 'topology'],
  'sources': files('captures.c', 'rig.c', 'words.c', '../../unit/wire/samples.c',
    'decode.c', 'http.c', 'queue.c', 'socket.c', 'stored.c', 'topology.c'),
  'dependencies': [api_dep, capture_dep, decode_dep, http_dep],
  # The rig stands in for the EAL and the workers' threads, and keeps a node within its process.
  'link_args': [
    '-Wl,--wrap=zf_eal_start', '-Wl,--wrap=zf_eal_stop', '-Wl,--wrap=zf_engine_start',
    '-Wl,--wrap=zf_fabric_await_lines', '-Wl,--wrap=zf_socket_peer', '-Wl,--wrap=zf_topology_parse',
    '-Wl,--wrap=fdatasync',
  ],
}

if wireshark.found()
  # The tests make do with the plugin's own objects, which are not sanitised.
  if get_option('fuzz')
    dissector_lib = static_library('fuzz_plugin', dissector_sources,
      dependencies: [base_dep, wireshark])
  else
    dissector_lib = static_library('fuzz_plugin', objects: plugin.extract_objects(dissector_sources))
  endif
  dissector_dep = declare_dependency(link_with: dissector_lib, dependencies: [wireshark, wiretap])
  host_group += {
    'targets': host_group['targets'] + ['dissector'],
    'sources': host_group['sources'] + files('dissector.c'),
    'dependencies': [dissector_dep] + host_group['dependencies'],
  }
endif

fuzz_groups += {'host': host_group}
