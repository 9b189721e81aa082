link_lib = static_library('link',
  'arp.c', 'host_ip.c', 'key.c', 'peer.c', 'peer_files.c', 'peer_links.c', 'peer_mtu.c',
  dependencies: [keys_dep, wire_dep, libmnl])
link_dep = declare_dependency(link_with: link_lib, dependencies: [keys_dep, wire_dep])
