/* A switch with the stand-in NIC on one interface and a virtual device on another. */
#include <rte_rcu_qsbr.h>
#include <rte_timer.h>

#include "base/clock.h"
#include "dataplane/device/eal.h"
#include "dataplane/engine/port.h"
#include "dataplane/engine/private.h"
#include "dataplane/relay/switch.h"
#include "tests/unit/dataplane/rig.h"
#include "tests/unit/device/nic.h"

enum side {
    NIC,
    VDEV,
    SIDES
};

enum {
    FIRST_CID = 10, /* of the external on the NIC; the other has the next */
    FLOOD = 20000,  /* more frames than a pool has buffers */
};

static struct rig *rig;
static struct zf_switch *sw;
static struct zf_routes *lprt;
static struct zf_port *ports[SIDES];

/* The virtual device. It never frees another port's buffer, like any number of idle NICs. */
static struct {
    unsigned arriving;
    unsigned sent;
    unsigned kept_count;
    struct rte_mbuf *kept[FLOOD];
    bool holds_unsent;
} vdev;

static unsigned vdev_receive(struct zf_device *device, unsigned queue ZF_UNUSED,
                             struct rte_mbuf **frames, unsigned room)
{
    unsigned count = ZF_MIN(vdev.arriving, room);

    for (unsigned i = 0; i < count; i++) {
        frames[i] = rte_pktmbuf_alloc(device->pools[ZF_CLASS_DATA]);
        memcpy(rte_pktmbuf_append(frames[i], nic.frame_size), nic.frame, nic.frame_size);
    }
    vdev.arriving -= count;
    return count;
}

static unsigned vdev_transmit(struct zf_device *device, unsigned queue ZF_UNUSED,
                              struct rte_mbuf **frames, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (frames[i]->pool == device->pools[ZF_CLASS_DATA])
            rte_pktmbuf_free(frames[i]);
        else
            vdev.kept[vdev.kept_count++] = frames[i];
    }
    vdev.sent += count;
    return count;
}

static bool vdev_holds_unsent(struct zf_device *device ZF_UNUSED, unsigned queue ZF_UNUSED)
{
    return vdev.holds_unsent;
}

static struct zf_device *device_of(enum side side)
{
    return (struct zf_device *)zf_port_device(ports[side]);
}

static void open_port(enum side side, const char *name, enum zf_device_driver driver)
{
    struct zf_port_config config = {
        .device = {name, driver, .framing.ethertype = ZF_ETHERTYPE, .workers = 1}};
    struct zf_switch_iface settings = {lprt,
                                       .ingress_akeys = UINT64_MAX,
                                       .egress_akeys = UINT64_MAX,
                                       .component_up = true,
                                       .up = true,
                                       .relay = true,
                                       .vc_masks = {{1}}};
    uint32_t iface = zf_switch_first_iface(sw) + side;
    struct zf_error error;

    ports[side] = zf_port_open(rig->engine, &config, &error);
    ck_assert_msg(ports[side], "%s", error.text);
    zf_port_bind(ports[side], 0, iface);
    zf_port_connect_external(ports[side], iface);
    zf_switch_set_iface(sw, side, &settings);
    zf_routes_set(lprt, FIRST_CID + side,
                  (struct zf_route[ZF_ROUTES_MAX]){{.valid = true, .egress = side}});
}

static void set_up(void)
{
    nic_plug_in();
    rig = rig_create(1);
    sw = zf_switch_create(rig->engine, SIDES);
    lprt = zf_routes_create();
    open_port(NIC, nic.address, ZF_DEVICE_PCI);
    open_port(VDEV, "net_null0", ZF_DEVICE_VDEV);
    device_of(VDEV)->receive = vdev_receive;
    device_of(VDEV)->transmit = vdev_transmit;
}

static void tear_down(void)
{
    rte_pktmbuf_free_bulk(vdev.kept, vdev.kept_count);
    for (enum side side = 0; side < SIDES; side++)
        zf_port_close(ports[side]);
    zf_switch_destroy(sw);
    zf_routes_destroy(lprt);
    rig_destroy(rig);
    zf_eal_stop();
}

/* The frame that either side gets: one short packet, unpadded, as a virtual link may deliver it. */
static void address_frame(enum side to)
{
    struct zf_link_header link = {ZF_LINK_VERSION, .count = 1};
    struct zf_framing sender = {{2, 0, 0, 0, 0, 9}, ZF_ETHERTYPE};
    struct zf_header header = {.dcid = FIRST_CID + to, .ocl = ZF_OCL_CORE64, .opcode = ZF_OP_ACK};
    size_t at = zf_frame_store_header(nic.frame, &sender, &(struct zf_station){0}, &link);
    uint8_t *packet = nic.frame + at;

    zf_header_store(packet, ZF_PACKET_MIN, &header, 0);
    zf_store32(packet + ZF_PACKET_MIN - 4, zf_ecrc_portable(packet, ZF_PACKET_MIN - ZF_ECRC_SIZE)
                                               << 8);
    nic.frame_size = at + ZF_PACKET_MIN;
}

static void send_across(enum side to, unsigned count)
{
    address_frame(to);
    *(to == NIC ? &vdev.arriving : &nic.arriving) = count;
    rig_settle(rig);
}

static bool follow_nic(void)
{
    bool carrier = zf_port_follow_device(ports[NIC], rig->now);

    rig_settle(rig);
    return carrier;
}

ZF_TEST_LOOP(other_ports_cannot_keep_all_of_a_ports_buffers, 2)
{
    set_up();
    address_frame(VDEV);
    /* The switch forwards padded frames by a loop of their own. */
    nic.frame_size = _i ? ZF_FRAME_MIN : nic.frame_size;
    nic.arriving = FLOOD;
    rig_settle(rig);
    ck_assert_uint_eq(vdev.sent, FLOOD);
    ck_assert_uint_gt(vdev.kept_count, FLOOD / 2);

    /* What is left lets it send through a whole ring as well. */
    send_across(NIC, 3000);
    ck_assert_uint_eq(nic.sent, 3000);
    tear_down();
}

/* With --no-huge the virtual device's buffers are outside DPDK's memory. The NIC would object. */
ZF_TEST(a_nic_gets_only_buffers_that_it_can_reach)
{
    set_up();
    ck_assert(device_of(VDEV)->outside_heap);
    send_across(NIC, 1000);
    ck_assert_uint_eq(nic.sent, 1000);
    tear_down();
}

ZF_TEST(a_chained_frame_is_dropped_and_freed_whole)
{
    set_up();
    nic.chains_frames = true;
    send_across(VDEV, 100);
    ck_assert_uint_eq(vdev.sent, 0);
    ck_assert_uint_eq(rig_drops(rig, zf_port_iface(ports[NIC]), ZF_DROP_LONG_FRAME), 100);
    ck_assert_uint_eq(zf_port_status(ports[NIC]).buffers_in_use, 0);
    tear_down();
}

static void poll_for_a_second(void)
{
    for (unsigned i = 0; i < 100; i++) {
        rig->now += 10 * ZF_MILLISECOND;
        zf_worker_poll(zf_engine_worker(rig->engine, 0), rig->now);
    }
}

/* The peer's keep-alives may be among the frames that wait, though no burst is ever full. */
ZF_TEST(a_peer_is_not_silent_while_the_nic_has_frames_waiting)
{
    const uint64_t patience = 100 * ZF_MILLISECOND;
    struct zf_path_settings settings = {
        .peer_path_id = 1, .session = {1, 2}, .patience = patience, .peer_patience = patience};

    set_up();

    struct zf_path *path = zf_port_add_path(ports[NIC]);
    zf_path_configure(path, &settings);
    nic.frame_size = ZF_FRAME_MIN;
    nic.arriving = FLOOD;
    poll_for_a_second();
    ck_assert(nic.arriving && !zf_path_is_silent(path, 1));
    nic.arriving = 0;
    poll_for_a_second();
    ck_assert(zf_path_is_silent(path, 1));
    tear_down();
}

ZF_TEST(a_nic_that_loses_its_settings_is_reset)
{
    set_up();
    nic.stats.imissed = 5;
    zf_port_collect_drops(ports[NIC]);
    nic.failing_resets = 1;
    nic_lose_settings();
    for (unsigned i = 0; i < 5; i++)
        ck_assert(!follow_nic());
    ck_assert_uint_eq(nic.resets, 1);

    rig->now += ZF_SECOND;
    ck_assert(follow_nic() && follow_nic());
    ck_assert_uint_eq(nic.resets, 2);
    ck_assert(nic.promiscuous && nic.all_multicast);
    ck_assert_mem_eq(&nic.mac, device_of(NIC)->mac, ZF_MAC_SIZE);
    send_across(NIC, 10);
    send_across(VDEV, 10);
    ck_assert(nic.sent == 10 && vdev.sent == 10);

    nic.stats.imissed = 2;
    zf_port_collect_drops(ports[NIC]);
    ck_assert_uint_eq(rig_drops(rig, zf_port_iface(ports[NIC]), ZF_DROP_NIC_OVERFLOW), 7);
    tear_down();
}

ZF_TEST(a_nic_whose_driver_has_no_reset_is_stopped_and_started)
{
    set_up();
    nic.lacks_reset = true;
    nic_lose_settings();
    ck_assert(!follow_nic());
    ck_assert(follow_nic());
    send_across(NIC, 10);
    send_across(VDEV, 10);
    ck_assert(nic.sent == 10 && vdev.sent == 10);
    tear_down();
}

/* The stand-in's statistics are every ethdev's. */
ZF_TEST_LOOP(losses_are_counted_once_though_a_reading_fails, SIDES)
{
    set_up();
    nic.stats.imissed = 5;
    for (unsigned reading = 0; reading < 3; reading++) {
        nic.withholds_stats = reading == 1;
        zf_port_collect_drops(ports[_i]);
    }
    ck_assert_uint_eq(rig_drops(rig, zf_port_iface(ports[_i]), ZF_DROP_NIC_OVERFLOW), 5);
    tear_down();
}

ZF_TEST(a_reset_waits_for_a_worker_that_may_be_in_a_burst)
{
    set_up();
    rte_rcu_qsbr_thread_online(rig->engine->rcu, 0);
    nic_lose_settings();
    for (unsigned i = 0; i < 5; i++)
        ck_assert(!follow_nic());
    ck_assert_uint_eq(nic.resets, 0);
    rte_rcu_qsbr_thread_offline(rig->engine->rcu, 0);
    ck_assert(follow_nic());
    tear_down();
}

static void bark(struct rte_timer *timer ZF_UNUSED, void *context ZF_UNUSED)
{
    nic_lose_settings();
}

ZF_TEST(a_drivers_watchdog_is_run)
{
    struct rte_timer watchdog;

    set_up();
    ck_assert_int_eq(rte_timer_subsystem_init(), 0);
    rte_timer_init(&watchdog);
    ck_assert_int_eq(rte_timer_reset(&watchdog, 0, SINGLE, rte_lcore_id(), bark, NULL), 0);
    ck_assert(!follow_nic());
    ck_assert(follow_nic());
    ck_assert_uint_eq(nic.resets, 1);
    tear_down();
}

/* As AF_XDP does when the NIC is slower than the burst. */
ZF_TEST(a_worker_naps_only_briefly_while_the_device_holds_frames)
{
    static const int never_signalled[] = {-1};

    set_up();
    device_of(NIC)->wake_fds = device_of(VDEV)->wake_fds = never_signalled;
    device_of(VDEV)->holds_unsent = vdev_holds_unsent;
    send_across(VDEV, 1);
    ck_assert_uint_gt(rig_due(rig), rig->now + 5 * ZF_MILLISECOND);
    vdev.holds_unsent = true;
    ck_assert_uint_lt(rig_due(rig), rig->now + ZF_MILLISECOND);
    tear_down();
}
