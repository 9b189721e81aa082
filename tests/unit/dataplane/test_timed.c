/* Precision Time packets on a port towards an external, which knows no envelopes. */
#include "dataplane/device/eal.h"
#include "dataplane/engine/timed.h"
#include "dataplane/relay/switch.h"
#include "tests/unit/dataplane/mock_port.h"

static const uint8_t ptreq[] = {0xa0, 0, 0, 0xd7, 0x2f, [17] = 0xd6, 0xe2, 0x96};
static struct zf_stamp arrival, departure;

static enum zf_drop arrived(void *context ZF_UNUSED, uint32_t iface ZF_UNUSED,
                            const uint8_t *packet, size_t size, struct zf_stamp stamp)
{
    ck_assert_uint_eq(size, sizeof(ptreq));
    ck_assert_mem_eq(packet, ptreq, size);
    arrival = stamp;
    return ZF_DROP_NONE;
}

static void departed(void *context ZF_UNUSED, uint32_t iface ZF_UNUSED, uint64_t cookie,
                     struct zf_stamp stamp)
{
    ck_assert_uint_eq(cookie, 42);
    departure = stamp;
}

static struct rte_mbuf *plain_frame(const struct mock_port *mock)
{
    static const uint8_t header[] = {[12] = 0x88, 0xb5, 0x10, 1, 0, 0, 0, 0};
    struct rte_mbuf *frame = rte_pktmbuf_alloc(zf_port_device(mock->port)->pools[ZF_CLASS_DATA]);

    memcpy(rte_pktmbuf_append(frame, sizeof(header)), header, sizeof(header));
    memcpy(rte_pktmbuf_append(frame, sizeof(ptreq)), ptreq, sizeof(ptreq));
    return frame;
}

ZF_TEST(an_externals_timed_packets_are_stamped_in_plain_frames)
{
    static struct mock_port mock;
    struct zf_error error;

    ck_assert(zf_eal_start(&(struct zf_eal_options){0}, &(struct zf_eal_needs){1, 1}, &error));

    struct rig *rig = rig_create(1);
    struct zf_switch *sw = zf_switch_create(rig->engine, 2);
    uint32_t iface = zf_switch_first_iface(sw);
    mock_port_open(&mock, rig, 0, iface);
    zf_engine_listen_timed(rig->engine, &(struct zf_timed_listener){arrived, departed});

    uint64_t before = zf_now();
    zf_engine_transmit_timed(rig->engine, iface, ptreq, sizeof(ptreq), 42);
    rig_settle(rig);
    rig->now = zf_now() + ZF_STAMP_PATIENCE;
    mock_port_feed(&mock, plain_frame(&mock));
    rig_settle(rig);

    ck_assert_uint_eq(mock.sent.size, sizeof(ptreq));
    ck_assert_mem_eq(mock.sent.bytes, ptreq, sizeof(ptreq));
    ck_assert(departure.kind == ZF_STAMP_SOFTWARE && arrival.kind == ZF_STAMP_SOFTWARE);
    ck_assert(before <= departure.time && departure.time <= arrival.time);
    ck_assert_uint_le(arrival.time, zf_now());
    mock_port_close(&mock);
    zf_switch_destroy(sw);
    rig_destroy(rig);
    zf_eal_stop();
}
