/*
 * Each of the switch's loops against a model that takes one packet at a time, with the portable
 * CRC and no memory, on random frames and while the tables change.
 */
#include <stdlib.h>

#include "base/random.h"
#include "dataplane/device/eal.h"
#include "dataplane/relay/decision.h"
#include "dataplane/relay/loops.h"
#include "tests/unit/dataplane/mock_port.h"

enum {
    PORTS = 3, /* on the switch's first interfaces; frames come in by the first */
    IFACES = PORTS + 1,
    SWITCH_CID = 2,
    DESTINATIONS = 6,
    BURST = 48,
    BUNDLE_MAX = 5,
    ROUNDS = 600,
};

static struct rig *rig;
static struct zf_switch *sw;
static struct zf_routes *lprt;
static struct zf_mprt *mprt;
static struct mock_port ports[PORTS];
static uint32_t first_iface;
static uint64_t seed;

static struct record probed, expected[IFACES];
static struct zf_drops expected_drops;
static struct zf_traffic expected_traffic[IFACES];

static unsigned below(unsigned limit)
{
    return zf_random_below(&seed, limit);
}

static void change_iface(unsigned number)
{
    struct zf_switch_iface settings = {
        .lprt = lprt,
        .mprt = mprt,
        .ingress_akeys = below(4) ? UINT64_MAX : 1,
        .egress_akeys = below(4) ? UINT64_MAX : 1,
        .cid = SWITCH_CID,
        .component_up = true,
        .up = below(20),
        .relay = true,
        .global_relay = below(8),
        .control_only = !below(20),
        .directed_relay = below(2),
        .guard = {!below(3), below(2), true, below(4)},
    };

    for (unsigned i = 0; i < ZF_VCS * ZF_VC_ACTIONS; i++)
        settings.vc_masks[i / ZF_VC_ACTIONS][i % ZF_VC_ACTIONS] = below(16);
    zf_switch_set_iface(sw, number, &settings);
}

static unsigned any_destination(void)
{
    return (SWITCH_CID + 0x2f1 * below(DESTINATIONS)) % ZF_CID_COUNT;
}

static void change_something(void)
{
    struct zf_route routes[ZF_ROUTES_MAX];

    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++)
        routes[i] = (struct zf_route){below(2), below(2), below(ZF_VC_ACTIONS), below(IFACES + 1)};
    if (!below(4))
        zf_row_store(&mprt->rows[1 + below(2)], zf_routes_compile(routes));
    else if (below(2))
        zf_routes_set(lprt, any_destination(), routes);
    else if (below(2))
        change_iface(below(IFACES));
    else if (below(2))
        zf_port_connect_external(ports[1].port, first_iface + 1);
    else
        zf_engine_disconnect(rig->engine, first_iface + 1);
}

/* Few kinds of header, so that shortcuts are used again. The length is never damaged. */
static size_t make_packet(uint8_t *packet, size_t size_max)
{
    static const uint16_t deadlines[] = {0, 1, 2, 512, 1023, 1023, 1023, 1023};
    size_t size = below(2) ? 40 : ZF_PACKET_MIN + 4 * below((size_max - ZF_PACKET_MIN) / 4 + 1);
    struct zf_header header = {
        .dcid = any_destination(),
        .scid = below(4),
        .tag = below(ZF_TAG_COUNT),
        .deadline = deadlines[below(ZF_COUNT(deadlines))],
        .vc = below(4) ? 1 : below(ZF_VCS + 1),
        .ocl = below(16) ? ZF_OCL_CORE64 : ZF_OCL_MULTICAST,
        .opcode = below(2) ? ZF_OP_WRITE : ZF_OP_ACK,
        .akey = !below(8),
        .ecn = !below(8),
        .gc = size > ZF_PACKET_MIN && !below(8),
        .dsid = below(3),
    };
    static struct zf_header last;

    /* Packets with SIDs share a decision only in a row, within one flow. */
    if (last.gc && below(4)) {
        last.tag = (last.tag + below(32)) % ZF_TAG_COUNT;
        last.dsid = below(8) ? last.dsid : header.dsid;
        header = last;
        size = 40;
    }
    last = header;
    zf_random_fill(&seed, packet, size);
    zf_header_store(packet, size, &header, below(header.gc ? 2 : 1 << 14) << 18);
    zf_store32(packet + size - 4,
               zf_ecrc_portable(packet, size - ZF_ECRC_SIZE) << 8 | packet[size - 4]);
    if (!below(8))
        packet[2 + below(below(2) ? 10 : size - 2)] ^= 1U << below(8);
    return size;
}

static void count(struct zf_volume volumes[2], const uint8_t *packet, size_t size)
{
    zf_count_packet(&volumes[zf_packet_is_request(packet)], size);
}

/* The switch has no MCPRT. */
static enum zf_drop refuse_multicast(const struct zf_relay_table *ingress, const uint8_t *packet)
{
    enum zf_drop refusal = zf_relay_admit(ingress, packet);

    if (!ingress->settings.up)
        return ZF_DROP_INTERFACE_DISABLED;
    if (ingress->settings.control_only)
        return ZF_DROP_OPCLASS_FILTERED;
    return refusal ? refusal : ZF_DROP_NOT_IN_GROUP;
}

static enum zf_drop model(const uint8_t *original, size_t size)
{
    uint8_t packet[ZF_PACKET_MAX];
    struct zf_header header;

    memcpy(packet, original, size);
    if (!zf_pcrc_ok(packet))
        return ZF_DROP_BAD_PCRC;
    if (zf_ecrc_portable(packet, size - ZF_ECRC_SIZE) != zf_packet_ecrc(packet, size))
        return ZF_DROP_BAD_ECRC;
    count(expected_traffic[0].rx, packet, size);

    const struct zf_iface *ifaces = zf_engine_worker(rig->engine, 0)->ifaces;
    struct zf_verdict verdict = zf_relay_decide(ifaces, first_iface, packet, size);
    if (verdict.action == ZF_RELAY_REPLICATE)
        return refuse_multicast(zf_iface_table(&ifaces[first_iface]), packet);
    if (verdict.action != ZF_RELAY_FORWARD)
        return verdict.drop;
    zf_header_parse(packet, &header);
    header.vc = verdict.vc;
    header.deadline -= header.deadline > 0;
    zf_header_store(packet, size, &header, zf_packet_flags(packet) >> 18 << 18);
    zf_store32(packet + size - 4,
               zf_ecrc_portable(packet, size - ZF_ECRC_SIZE) << 8 | packet[size - 4]);
    record_append(&expected[verdict.egress - first_iface], packet, size);
    count(expected_traffic[verdict.egress - first_iface].tx, packet, size);
    return ZF_DROP_NONE;
}

/* `variety` is how often, in 16, a frame is a bundle, has another sender, or is cut short. */
static struct rte_mbuf *make_frame(unsigned variety)
{
    const struct zf_device *device = zf_port_device(ports[0].port);
    struct rte_mbuf *frame = rte_pktmbuf_alloc(device->pools[ZF_CLASS_DATA]);
    struct zf_link_header link = {ZF_LINK_VERSION, .count = 1};
    struct zf_framing sender = {{2, 0, 0, 0, 0, below(16) < variety}, ZF_ETHERTYPE};
    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);

    if (below(16) < variety)
        link.count += below(BUNDLE_MAX);
    memset(start, 0, ZF_FRAME_MIN);

    size_t size = zf_frame_store_header(start, &sender, &(struct zf_station){0}, &link);
    bool is_cut = link.count == 1 && below(16) < variety;
    for (unsigned i = 0; i < link.count; i++) {
        size_t packet_size = make_packet(start + size, link.count == 1 ? ZF_PACKET_MAX : 300);

        expected_drops.count[is_cut ? ZF_DROP_BAD_LENGTH : model(start + size, packet_size)]++;
        size += packet_size;
    }
    if (is_cut)
        size -= 1 + below(4);
    else if (below(8))
        size = ZF_MAX(size, ZF_FRAME_MIN);
    frame->pkt_len = frame->data_len = size;
    return frame;
}

static void run_round(void)
{
    unsigned variety = below(2) ? 0 : below(8);

    for (unsigned i = 0; i < BURST; i++)
        mock_port_feed(&ports[0], make_frame(variety));
    rig->captured_count = 0;
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count; i++)
        record_append(&probed, rig->captured[i].bytes, rig->captured[i].size);
    for (unsigned i = 0; i < IFACES; i++)
        record_expect_same(i < PORTS ? &ports[i].sent : &probed, &expected[i]);
}

static void check_counters(void)
{
    for (unsigned reason = ZF_DROP_NONE + 1; reason < ZF_DROP_COUNT; reason++)
        ck_assert_uint_eq(rig_drops(rig, first_iface, reason), expected_drops.count[reason]);
    for (unsigned i = 0; i < IFACES; i++) {
        struct zf_traffic traffic = zf_engine_traffic(rig->engine, first_iface + i);

        ck_assert_mem_eq(&traffic, &expected_traffic[i], sizeof(traffic));
        ck_assert_uint_gt(traffic.tx[ZF_REQUESTS].packets, 100);
    }
}

ZF_TEST_LOOP(every_loop_agrees_with_the_model, 2)
{
    struct zf_error error;

    if (!zf_switch_stage_at(_i)) {
        puts("skipped: this CPU has no vector loop");
        return;
    }
    ck_assert(zf_eal_start(&(struct zf_eal_options){0}, &(struct zf_eal_needs){1, PORTS}, &error));
    rig = rig_create(1);
    sw = zf_switch_create_on(rig->engine, IFACES, zf_switch_stage_at(_i));
    first_iface = zf_switch_first_iface(sw);
    lprt = zf_routes_create();
    mprt = zf_mprt_create();
    rig_probe(rig, first_iface + PORTS);
    for (unsigned i = 0; i < PORTS; i++)
        mock_port_open(&ports[i], rig, i, first_iface + i);
    for (unsigned i = 0; i < IFACES; i++)
        change_iface(i);
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (round < 20 || below(2))
            change_something();
        run_round();
    }
    check_counters();
    for (unsigned i = 0; i < PORTS; i++)
        mock_port_close(&ports[i]);
    zf_switch_destroy(sw);
    zf_routes_destroy(lprt);
    zf_mprt_destroy(mprt);
    rig_destroy(rig);
    zf_eal_stop();
}
