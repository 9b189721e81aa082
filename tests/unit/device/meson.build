stand_in_link_args = []
foreach call : [
  'rte_dev_name', 'rte_eal_init', 'rte_eth_allmulticast_enable', 'rte_eth_dev_callback_register',
  'rte_eth_dev_configure', 'rte_eth_dev_default_mac_addr_set', 'rte_eth_dev_info_get',
  'rte_eth_dev_reset', 'rte_eth_dev_set_mtu', 'rte_eth_dev_socket_id', 'rte_eth_dev_start',
  'rte_eth_dev_stop', 'rte_eth_macaddr_get', 'rte_eth_promiscuous_enable', 'rte_eth_rx_queue_setup',
  'rte_eth_stats_get', 'rte_eth_tx_queue_setup', 'rte_pktmbuf_pool_create',
  'ioctl', 'sendto', 'xsk_socket__create', 'xsk_socket__fd', 'xsk_umem__create',
]
  stand_in_link_args += '-Wl,--wrap=' + call
endforeach

unit_tests += {
  'device': {
    'sources': files('../dataplane/rig.c', 'nic.c', 'nic_queues.c', 'sysfs.c', 'test_inspect.c',
      'test_nic_clock.c', 'test_nic_port.c', 'test_nic_stamping.c', 'test_pci.c',
      'test_xdp_sending.c'),
    'dependencies': [device_dep, dpdk, endpoint_dep, relay_dep],
    'link_args': stand_in_link_args,
  },
}
