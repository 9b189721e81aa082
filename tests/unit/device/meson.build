stand_in_link_args = []
foreach call : [
  'rte_eal_init', 'rte_eth_dev_configure', 'rte_eth_dev_get_port_by_name', 'rte_eth_dev_info_get',
  'rte_eth_dev_socket_id', 'rte_eth_promiscuous_enable', 'rte_eth_stats_get',
  'rte_pktmbuf_pool_create',
]
  stand_in_link_args += '-Wl,--wrap=' + call
endforeach

unit_tests += {
  'device': {
    'sources': files('nic.c', 'sysfs.c', 'test_inspect.c', 'test_nic_clock.c', 'test_pci.c'),
    'dependencies': [device_dep, dpdk],
    'link_args': stand_in_link_args,
  },
}
