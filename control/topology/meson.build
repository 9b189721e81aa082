unistring = cc.find_library('unistring', has_headers: 'uninorm.h')
topology_lib = static_library('topology',
  'accounts.c', 'rules.c', 'check_contexts.c',
  'check_routers.c',
  'pools.c',
  'banks.c', 'chains.c',
  'check_io.c', 'export_io.c', 'read_io.c',
  'json_schema.c', 'meanings.c',
  'check_subnets.c',
  'check_enclosures.c',
  'changes.c', 'check_changes.c', 'check_groups.c', 'check_partitions.c',
  'check_security.c', 'check_time.c',
  'address.c', 'check_components.c', 'check_links.c', 'check_ports.c', 'check_regions.c',
  'digest.c', 'document.c', 'export.c', 'identity.c', 'index.c', 'load.c', 'print.c', 'read.c',
  'schema.c', 'source.c', 'spelling.c', 'store.c', 'syntax.c', 'unicode.c', 'value.c',
  dependencies: [base_dep, jansson, unistring, uuid, yaml])
topology_dep = declare_dependency(link_with: topology_lib, dependencies: [base_dep, jansson])
