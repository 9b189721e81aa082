# What `./dev races` adds to a program that starts DPDK. Other builds only lint it.
dpdk_order = static_library('dpdk_order', 'dpdk_order.c', dependencies: dpdk,
  build_by_default: false)

races_dep = []
if get_option('b_sanitize') == 'thread'
  races_dep = declare_dependency(link_whole: dpdk_order, dependencies: dpdk, link_args: [
    '-Wl,--wrap=rte_eal_init', '-Wl,--wrap=rte_eal_remote_launch',
    '-Wl,--wrap=rte_eal_mp_wait_lcore'])
endif
