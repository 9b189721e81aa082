unistring = cc.find_library('unistring', has_headers: 'uninorm.h')
topology_lib = static_library('topology',
  'accounts.c', 'address.c', 'banks.c', 'chains.c', 'changes.c', 'check_changes.c',
  'check_components.c', 'check_contexts.c', 'check_enclosures.c', 'check_groups.c', 'check_io.c',
  'check_links.c', 'check_partitions.c', 'check_ports.c', 'check_regions.c', 'check_routers.c',
  'check_security.c', 'check_subnets.c', 'check_time.c', 'digest.c', 'document.c', 'export.c',
  'export_io.c', 'identity.c', 'index.c', 'json_schema.c', 'load.c', 'meanings.c', 'pools.c',
  'print.c', 'read.c', 'read_io.c', 'rules.c', 'schema.c', 'sections.c', 'source.c', 'spelling.c',
  'store.c', 'syntax.c', 'unicode.c', 'value.c', 'warnings.c',
  dependencies: [base_dep, jansson, unistring, uuid, yaml])
topology_dep = declare_dependency(link_with: topology_lib, dependencies: [base_dep, jansson])
