#include "dataplane/relay/switch.h"
#include "dataplane/wire/control.h"
#include "tests/unit/dataplane/rig.h"

enum {
    IFACES = 4,
    SWITCH_CID = 2,
    TARGET = 0x321,
    NOWHERE = -1,
    THE_SWITCH = -2
};

static struct rig *rig;
static struct zf_switch *sw;
static struct zf_routes *lprt;
static struct zf_switch_iface settings[IFACES];
static uint32_t probes[IFACES];
static const struct captured *seen;

static void apply(void)
{
    for (unsigned i = 0; i < IFACES; i++)
        zf_switch_set_iface(sw, i, &settings[i]);
}

static void route(struct zf_route first, struct zf_route second, struct zf_route third)
{
    zf_routes_set(lprt, TARGET, (struct zf_route[ZF_ROUTES_MAX]){first, second, third});
}

static struct zf_route via(unsigned egress, unsigned hops)
{
    return (struct zf_route){.valid = true, .hops = hops, .egress = egress};
}

static const struct zf_route none;

static void set_up(void)
{
    rig = rig_create(1);
    sw = zf_switch_create(rig->engine, IFACES);
    lprt = zf_routes_create();
    for (unsigned i = 0; i < IFACES; i++) {
        probes[i] = rig_probe(rig, zf_switch_first_iface(sw) + i);
        settings[i] = (struct zf_switch_iface){
            .lprt = lprt,
            .ingress_akeys = UINT64_MAX,
            .egress_akeys = UINT64_MAX,
            .cid = SWITCH_CID,
            .peer_cid = 100 + i,
            .component_up = true,
            .up = true,
            .relay = true,
            .directed_relay = true,
            .vc_masks = {{1}, {2}, {4}, {8}},
        };
    }
    apply();
    route(via(1, 0), none, none);
}

static void tear_down(void)
{
    zf_switch_destroy(sw);
    zf_routes_destroy(lprt);
    rig_destroy(rig);
}

static int exit_of(const struct captured *packet)
{
    seen = packet;
    if (!packet)
        return NOWHERE;
    return packet->iface < probes[0] ? THE_SWITCH : (int)(packet->iface - probes[0]);
}

/* Sends a read into interface 0, and returns the interface by which it left. */
static int send_read(struct zf_header header)
{
    header.dcid = header.dcid ? header.dcid : TARGET;
    header.opcode = ZF_OP_READ;
    return exit_of(rig_request(rig, probes[0], &(struct zf_request){header, .size = 8}));
}

static int send_control(unsigned dcid, bool directed, unsigned dr_iface)
{
    struct zf_control_request request = {
        .header = {.dcid = dcid, .ocl = ZF_OCL_CONTROL, .opcode = ZF_OP_READ},
        .size = 4,
        .dr = directed,
        .dr_iface = dr_iface,
    };
    uint8_t packet[ZF_PACKET_MAX];

    return exit_of(rig_send(rig, probes[0], packet, zf_control_build_request(packet, &request)));
}

static void expect_drop(struct zf_header header, enum zf_drop reason)
{
    uint64_t before = rig_drops(rig, zf_switch_first_iface(sw), reason);

    apply();
    ck_assert_int_eq(send_read(header), NOWHERE);
    ck_assert_msg(rig_drops(rig, zf_switch_first_iface(sw), reason) == before + 1, "not as %s",
                  zf_drop_name(reason));
}

static const struct zf_header plain;

ZF_TEST(each_ingress_interface_follows_its_own_lprt)
{
    struct zf_routes *other = zf_routes_create();

    set_up();
    ck_assert_int_eq(send_read(plain), 1);
    zf_routes_set(other, TARGET, (struct zf_route[ZF_ROUTES_MAX]){via(3, 0)});
    settings[0].lprt = other;
    apply();
    ck_assert_int_eq(send_read(plain), 3);
    settings[0].lprt = NULL;
    expect_drop(plain, ZF_DROP_NO_ROUTE);
    zf_routes_destroy(other);
    tear_down();
}

ZF_TEST(the_deadline_falls_by_one_unless_it_is_none)
{
    set_up();
    for (unsigned deadline = 2; deadline <= ZF_DEADLINE_MAX; deadline++) {
        ck_assert_int_eq(send_read((struct zf_header){.deadline = deadline}), 1);
        ck_assert_uint_eq(zf_packet_deadline(seen->bytes), deadline - 1);
    }
    ck_assert_int_eq(send_read(plain), 1);
    ck_assert_uint_eq(zf_packet_deadline(seen->bytes), 0);
    expect_drop((struct zf_header){.deadline = 1}, ZF_DROP_DEADLINE_EXPIRED);
    tear_down();
}

ZF_TEST(flows_spread_over_the_shortest_routes_and_each_keeps_to_one)
{
    unsigned taken[IFACES] = {0};

    set_up();
    route(via(3, 5), via(1, 2), via(2, 2));
    for (unsigned scid = 0; scid < 400; scid++) {
        int egress = send_read((struct zf_header){.scid = scid});

        ck_assert_int_ge(egress, 0);
        ck_assert_int_eq(send_read((struct zf_header){.scid = scid, .tag = 7}), egress);
        taken[egress]++;
    }
    ck_assert_uint_gt(taken[1], 150);
    ck_assert_uint_gt(taken[2], 150);
    ck_assert_uint_eq(taken[3], 0);
    tear_down();
}

ZF_TEST(a_longer_route_serves_when_the_shorter_are_down)
{
    set_up();
    route(via(3, 5), via(1, 2), via(2, 2));
    zf_engine_disconnect(rig->engine, zf_switch_first_iface(sw) + 1);
    ck_assert_int_eq(send_read(plain), 2);
    settings[2].up = false;
    apply();
    ck_assert_int_eq(send_read(plain), 3);
    route(via(IFACES, 0), via(1, 0), none);
    expect_drop(plain, ZF_DROP_EGRESS_DOWN);
    tear_down();
}

ZF_TEST(the_vcat_remaps_the_vc_by_the_routes_action)
{
    set_up();
    settings[0].vc_masks[1][2] = 0xc;
    apply();
    route((struct zf_route){.valid = true, .vc_action = 2, .egress = 1}, none, none);
    ck_assert_int_eq(send_read((struct zf_header){.vc = 1, .deadline = 9}), 1);
    ck_assert_uint_eq(zf_packet_vc(seen->bytes), 2);
    expect_drop((struct zf_header){.vc = 0}, ZF_DROP_NO_VC);
    expect_drop((struct zf_header){.vc = ZF_VCS}, ZF_DROP_NO_VC);
    tear_down();
}

ZF_TEST(access_keys_are_checked_on_the_way_in_and_out)
{
    set_up();
    settings[0].ingress_akeys = 1ULL << 5 | 1ULL << 63;
    settings[1].egress_akeys = 1ULL << 63 | 1ULL << 6;
    expect_drop((struct zf_header){.akey = 5}, ZF_DROP_BAD_AKEY);
    expect_drop((struct zf_header){.akey = 6}, ZF_DROP_BAD_AKEY);
    ck_assert_int_eq(send_read((struct zf_header){.akey = 63}), 1);
    tear_down();
}

ZF_TEST_LOOP(a_filtering_interface_passes_only_control, 2)
{
    set_up();
    settings[_i].control_only = true;
    expect_drop(plain, ZF_DROP_OPCLASS_FILTERED);
    ck_assert_int_eq(send_control(TARGET, false, 0), 1);
    tear_down();
}

ZF_TEST(what_is_not_enabled_relays_nothing)
{
    set_up();
    expect_drop((struct zf_header){.gc = true, .dsid = 9}, ZF_DROP_FOREIGN_SUBNET);
    ck_assert_int_eq(send_read((struct zf_header){.gc = true}), 1);
    expect_drop((struct zf_header){.dcid = SWITCH_CID}, ZF_DROP_UNSUPPORTED_OPCODE);
    settings[0].relay = false;
    expect_drop(plain, ZF_DROP_RELAY_DISABLED);
    settings[0].up = false;
    expect_drop(plain, ZF_DROP_INTERFACE_DISABLED);
    settings[0].component_up = false;
    expect_drop(plain, ZF_DROP_COMPONENT_DISABLED);
    ck_assert_int_eq(send_control(TARGET, true, 1), THE_SWITCH);
    tear_down();
}

ZF_TEST(every_flipped_bit_is_dropped_for_a_crc)
{
    struct zf_request request = {{.dcid = TARGET, .opcode = ZF_OP_READ}, .size = 8};
    uint8_t packet[ZF_PACKET_MAX];
    size_t size = zf_core64_build_request(packet, &request);

    set_up();
    for (size_t bit = 0; bit < size * 8; bit++) {
        packet[bit / 8] ^= 1 << bit % 8;
        ck_assert_ptr_null(rig_send(rig, probes[0], packet, size));
        packet[bit / 8] ^= 1 << bit % 8;
    }
    /* The PCRC covers the VC, the length and itself. */
    ck_assert_uint_eq(rig_drops(rig, zf_switch_first_iface(sw), ZF_DROP_BAD_PCRC), 5 + 7 + 6);
    ck_assert_uint_eq(rig_drops(rig, zf_switch_first_iface(sw), ZF_DROP_BAD_ECRC), size * 8 - 18);
    tear_down();
}

ZF_TEST(directed_relay_skips_the_lprt_of_the_addressed_switch_only)
{
    set_up();
    settings[3].up = false;
    apply();
    ck_assert_int_eq(send_control(SWITCH_CID, true, 3), 3);
    ck_assert_int_eq(send_control(TARGET, true, 3), 1);
    ck_assert_int_eq(send_control(SWITCH_CID, false, 3), THE_SWITCH);
    ck_assert_int_eq(send_control(settings[0].peer_cid, true, 3), THE_SWITCH);
    ck_assert_int_eq(send_control(SWITCH_CID, true, IFACES), NOWHERE);
    settings[0].directed_relay = false;
    apply();
    ck_assert_int_eq(send_control(SWITCH_CID, true, 3), NOWHERE);
    ck_assert_uint_eq(rig_drops(rig, zf_switch_first_iface(sw), ZF_DROP_NO_DIRECTED_RELAY), 2);
    tear_down();
}

ZF_TEST(a_routing_loop_ends_even_without_a_deadline)
{
    set_up();
    uint32_t first = zf_switch_first_iface(sw);
    zf_engine_connect(rig->engine, first + 1, first + 2);
    ck_assert_int_eq(send_read(plain), NOWHERE);
    ck_assert_uint_eq(rig_drops(rig, first + 2, ZF_DROP_FORWARDING_LOOP), 1);
    ck_assert_int_eq(send_read((struct zf_header){.deadline = 50}), NOWHERE);
    ck_assert_uint_eq(rig_drops(rig, first + 2, ZF_DROP_DEADLINE_EXPIRED), 1);
    tear_down();
}

ZF_TEST(a_queued_packet_does_not_survive_its_link_going_down)
{
    struct zf_request request = {{.dcid = TARGET, .opcode = ZF_OP_READ}, .size = 8};
    uint8_t packet[ZF_PACKET_MAX];

    set_up();
    zf_engine_transmit(rig->engine, probes[0], packet, zf_core64_build_request(packet, &request));
    zf_engine_disconnect(rig->engine, probes[0]);
    zf_engine_connect(rig->engine, probes[0], zf_switch_first_iface(sw));
    rig_settle(rig);
    ck_assert_uint_eq(rig->captured_count, 0);
    ck_assert_uint_eq(rig_drops(rig, probes[0], ZF_DROP_LINK_DOWN), 1);
    tear_down();
}
