verify_needs = [base_dep, wire_dep, layout_dep, topology_dep]
verify_lib = static_library('verify',
  'absence.c', 'caccess.c', 'chains.c', 'contexts.c', 'cycle.c', 'dependencies.c', 'findings.c',
  'gather.c', 'gather_groups.c', 'gather_isolation.c', 'groups.c', 'guards.c', 'isolation.c',
  'loops.c', 'lprts.c', 'pairs.c', 'permits.c', 'regions.c', 'rounds.c', 'routers.c', 'subnets.c',
  'time.c', 'verify.c', 'walk.c', 'wiring.c', 'zmmu.c',
  dependencies: verify_needs)
verify_dep = declare_dependency(link_with: verify_lib, dependencies: verify_needs)
