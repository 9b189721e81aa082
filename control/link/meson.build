link_lib = static_library('link',
  'arp.c', 'host_ip.c', 'peer.c', 'peer_files.c', 'peer_links.c', 'peer_mtu.c',
  dependencies: [base_dep, wire_dep, libmnl])
link_dep = declare_dependency(link_with: link_lib, dependencies: [base_dep, wire_dep])
