/* The `pci` driver, against a stand-in. */
#include "dataplane/device/burst.h"
#include "dataplane/device/eal.h"
#include "tests/support/unit.h"
#include "tests/unit/device/nic.h"
#include "tests/unit/device/sysfs.h"

static struct zf_error error;

static struct zf_device *try_to_open(struct zf_device_config config)
{
    config.name = nic.address;
    config.driver = ZF_DEVICE_PCI;
    return zf_device_open(&config, &error);
}

static struct zf_device *open_nic(struct zf_device_config config)
{
    nic_plug_in();

    struct zf_device *device = try_to_open(config);
    ck_assert_msg(device, "%s", error.text);
    return device;
}

static void finish(struct zf_device *device)
{
    zf_device_close(device);
    zf_device_free(device);
    zf_eal_stop();
}

ZF_TEST(the_eal_gets_hugepages_and_only_our_nic)
{
    char allowed[32];

    nic_plug_in();
    snprintf(allowed, sizeof(allowed), "--allow=%s ", nic.address);
    ck_assert_ptr_nonnull(strstr(nic.eal_arguments, allowed));
    ck_assert_ptr_nonnull(strstr(nic.eal_arguments, "--in-memory"));
    ck_assert_ptr_null(strstr(nic.eal_arguments, "--no-huge"));
    ck_assert_ptr_null(strstr(nic.eal_arguments, "--no-pci"));
    zf_eal_stop();
}

ZF_TEST(without_hugepages_the_eal_is_not_started)
{
    nic.address = sysfs_create("vfio-pci", "42");
    sysfs_set_hugepages(100, 28);
    ck_assert(!zf_eal_start(&(struct zf_eal_options){0},
                            &(struct zf_eal_needs){1, 1, &nic.address, 1}, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "56 MiB of hugepages are free"));
    ck_assert_ptr_nonnull(strstr(error.text, "`echo 200 | "));
    ck_assert_str_eq(nic.eal_arguments, "");
}

ZF_TEST(frames_cross_in_buffers_from_the_numa_node_of_the_nic)
{
    struct zf_device *device = open_nic((struct zf_device_config){.workers = 1});
    struct rte_mbuf *frames[ZF_FULL_BURST];

    ck_assert_str_eq(device->driver, "pci");
    ck_assert_ptr_nonnull(strstr(device->why, "net_stand_in"));
    ck_assert(nic.promiscuous && nic.all_multicast && zf_device_carrier(device));
    for (unsigned kind = 0; kind < ZF_CLASSES; kind++)
        ck_assert_int_eq(device->pools[kind]->socket_id, NIC_NUMA_NODE);
    nic.frame_size = ZF_FRAME_MIN;
    nic.arriving = 1;
    ck_assert_uint_eq(zf_device_receive(device, 0, frames, ZF_FULL_BURST), 1);
    ck_assert_ptr_eq(frames[0]->pool, device->pools[ZF_CLASS_DATA]);
    ck_assert_uint_eq(zf_device_transmit(device, 0, frames, 1), 1);
    ck_assert_uint_eq(nic.sent, 1);
    finish(device);
}

ZF_TEST(memory_from_another_numa_node_is_better_than_none)
{
    nic.its_node_has_no_memory = true;

    struct zf_device *device = open_nic((struct zf_device_config){.workers = 1});
    ck_assert_int_eq(device->pools[ZF_CLASS_DATA]->socket_id, SOCKET_ID_ANY);
    finish(device);
}

ZF_TEST(udp_is_spread_by_rss_over_as_many_queues_as_there_are)
{
    struct zf_device *device =
        open_nic((struct zf_device_config){.framing.udp = true, .workers = NIC_QUEUES + 2});

    ck_assert(device->spreads_flows);
    ck_assert_uint_eq(device->rx_queues, NIC_QUEUES);
    ck_assert_uint_eq(device->tx_queues, NIC_QUEUES);
    ck_assert_int_eq(nic.settings.rxmode.mq_mode, RTE_ETH_MQ_RX_RSS);
    ck_assert(nic.settings.rx_adv_conf.rss_conf.rss_hf & RTE_ETH_RSS_NONFRAG_IPV4_UDP);
    finish(device);
}

ZF_TEST(raw_ethernet_is_left_for_the_workers_to_spread)
{
    struct zf_device *device = open_nic((struct zf_device_config){.workers = 3});

    ck_assert(!device->spreads_flows);
    ck_assert_uint_eq(device->rx_queues, 1);
    ck_assert_uint_eq(device->tx_queues, 3);
    ck_assert_int_eq(nic.settings.rxmode.mq_mode, RTE_ETH_MQ_RX_NONE);
    finish(device);
}

ZF_TEST(a_jumbo_frame_fits_one_buffer)
{
    struct zf_device *device = open_nic((struct zf_device_config){.mtu = NIC_MTU_MAX});

    ck_assert_uint_eq(nic.settings.rxmode.mtu, NIC_MTU_MAX);
    ck_assert_uint_eq(nic.mtu, NIC_MTU_MAX);
    ck_assert_uint_ge(rte_pktmbuf_data_room_size(device->pools[ZF_CLASS_DATA]),
                      RTE_PKTMBUF_HEADROOM + NIC_MTU_MAX + 64);
    finish(device);
}

ZF_TEST(a_nic_whose_mtu_is_below_the_usual_sets_the_default)
{
    nic.max_mtu = 1460;

    struct zf_device *device = open_nic((struct zf_device_config){0});
    ck_assert_uint_eq(device->mtu, 1460);
    finish(device);
}

ZF_TEST_LOOP(queues_follow_the_rules_of_the_driver, 3)
{
    static const struct {
        const char *driver;
        bool udp;
        unsigned rx_queues, tx_queues;
    } cases[] = {
        {"net_virtio", false, 1, 1}, {"net_virtio", true, 3, 3}, {"net_vmxnet3", true, 2, 3}};

    nic.driver = cases[_i].driver;

    struct zf_device *device =
        open_nic((struct zf_device_config){.framing.udp = cases[_i].udp, .workers = 3});
    ck_assert_uint_eq(device->rx_queues, cases[_i].rx_queues);
    ck_assert_uint_eq(device->tx_queues, cases[_i].tx_queues);
    finish(device);
}

ZF_TEST_LOOP(a_driver_that_strips_tags_unasked_is_known, 2)
{
    if (_i)
        nic.driver = "net_af_packet";

    struct zf_device *device = open_nic((struct zf_device_config){.framing.vlan = 7});
    ck_assert_int_eq(device->strips_vlan, _i);
    finish(device);
}

ZF_TEST_LOOP(idle_transmit_rings_cannot_use_up_a_pool, ZF_CLASSES)
{
    struct zf_device *device = open_nic((struct zf_device_config){.workers = NIC_QUEUES});

    for (unsigned i = 0; i < NIC_QUEUES * 2000; i++) {
        struct rte_mbuf *frame = rte_pktmbuf_alloc(device->pools[_i]);

        if (!frame || !rte_pktmbuf_append(frame, ZF_FRAME_MIN) ||
            !zf_device_transmit(device, i % NIC_QUEUES, &frame, 1))
            ck_abort_msg("frame %u was not sent", i);
    }
    ck_assert_uint_ge(rte_mempool_avail_count(device->pools[_i]), 1024);
    finish(device);
}

ZF_TEST(what_the_nic_lost_is_reported)
{
    struct zf_device *device = open_nic((struct zf_device_config){0});

    nic.stats = (struct rte_eth_stats){.imissed = 3, .ierrors = 5, .oerrors = 7};
    struct zf_device_drops drops = zf_device_drops(device);
    ck_assert_uint_eq(drops.rx_overflows, 3);
    ck_assert_uint_eq(drops.rx_errors, 5);
    ck_assert_uint_eq(drops.tx_errors, 7);

    /* Were they 0 for a moment, all of them would afterwards be counted again. */
    nic.withholds_stats = true;
    ck_assert_uint_eq(zf_device_drops(device).rx_overflows, 3);
    finish(device);
}

ZF_TEST_LOOP(more_than_the_nic_has_is_refused, 2)
{
    const struct zf_device_config configs[] = {{.mtu = NIC_MTU_MAX + 1},
                                               {.queues = NIC_QUEUES + 1}};
    const char *const messages[] = {"the device's is at most 9000", "the device has 4"};

    nic_plug_in();
    ck_assert_ptr_null(try_to_open(configs[_i]));
    ck_assert_msg(strstr(error.text, messages[_i]), "%s", error.text);
    zf_eal_stop();
}
