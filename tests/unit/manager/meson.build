unit_tests += {'manager': {
  'sources': files(
    'test_verify.c', 'verified.c',
    'test_hot_plug.c', 'test_placement.c', 'test_remnants.c',
    'keyring.c', 'test_admission.c', 'test_admission_mixed.c', 'test_image.c',
    'talkers.c', 'test_multicast.c', 'test_multicast_tenants.c',
    'enclosures.c', 'test_merging.c', 'test_merging_chaos.c', 'test_merging_refusals.c',
    'test_chains.c', 'test_routers.c',
    'test_interleave.c', 'test_leases.c', 'test_path_records.c',
    'clocks.c', 'test_time_domains.c',
    'tenants.c', 'test_isolation.c', 'test_orders.c', 'test_permits.c',
    'pair.c',
    'initiator.c', 'test_io_unit.c',
    'test_opcode_sets.c', 'test_sharing.c',
    'subnets.c', 'test_subnets.c',
    'checks.c', 'rig.c', 'shapes.c', 'test_access.c', 'test_channel.c', 'test_chaos.c', 'test_discovery.c',
    'test_events.c',
    'test_healing.c', 'test_regions.c', 'test_routing.c', 'test_shadow.c', 'test_standby.c',
    'test_strangers.c', 'test_limits.c'),
  'dependencies': [node_dep, generate_dep, verify_dep],
  # The rig stands between the node and these, to lose packets and make components misbehave.
  'link_args': [
    '-Wl,--wrap=zf_engine_transmit', '-Wl,--wrap=zf_space_execute', '-Wl,--wrap=zf_space_describe',
    '-Wl,--wrap=zf_manager_create', '-Wl,--wrap=zf_manager_update',
    '-Wl,--wrap=fdatasync',
  ],
}}
