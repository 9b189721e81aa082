#include "dataplane/engine/tap.h"
#include "tests/unit/dataplane/rig.h"

static struct rig *rig;
static struct zf_tap *tap;
static struct zf_ring_end rings[ZF_TAP_RINGS_MAX];
static uint32_t near;

/* Packets start on worker 0. With two workers, the other impairs an interface of odd ID. */
static void open_tap(unsigned workers)
{
    struct zf_error error;

    rig = rig_create(workers);
    near = zf_engine_add_ifaces(rig->engine, NULL, NULL, 2, ZF_ANY_WORKER) | 1;
    rig_probe(rig, near);
    tap = zf_tap_open(rig->engine, &(struct zf_tap_config){&near, 1, {true, true}}, &error);
    ck_assert_ptr_nonnull(tap);
    for (unsigned i = 0; i <= workers; i++)
        rings[i] = zf_tap_ring(tap->memory, i);
}

static void send_reads(unsigned count)
{
    struct zf_request request = {.header = {.dcid = 2, .opcode = ZF_OP_READ}, .size = 4};
    uint8_t packet[ZF_PACKET_MAX];
    size_t size = zf_core64_build_request(packet, &request);

    for (unsigned i = 0; i < count; i++) {
        zf_engine_transmit(rig->engine, near, packet, size);
        rig_settle(rig);
    }
}

/* Empties the rings, and returns how many records they had. Each must be like `expected`. */
static unsigned take_records(struct zf_tap_record expected)
{
    unsigned count = 0;

    for (unsigned i = 0; i < tap->memory->ring_count; i++) {
        for (const struct zf_tap_record *record; (record = zf_ring_peek(&rings[i])); count++) {
            ck_assert_uint_eq(record->drop, expected.drop);
            ck_assert_uint_eq(record->missed, expected.missed);
            zf_ring_advance(&rings[i], sizeof(*record) + record->size);
        }
        zf_ring_release(&rings[i]);
        ck_assert_uint_eq(tap->memory->recording[i].since, 0);
    }
    return count;
}

ZF_TEST(a_full_ring_misses_packets_that_are_still_delivered)
{
    open_tap(1);
    send_reads(2000);
    ck_assert_uint_eq(rig->captured_count, 2000);

    unsigned missed = 2000 - take_records((struct zf_tap_record){0});
    ck_assert_uint_gt(missed, 0);
    ck_assert_uint_eq(zf_tap_missed(tap->memory)[near], missed);
    send_reads(1);
    ck_assert_uint_eq(take_records((struct zf_tap_record){.missed = missed}), 1);
    rig_destroy(rig);
}

ZF_TEST_LOOP(a_lost_packet_is_recorded_once_whichever_worker_loses_it, 2)
{
    open_tap(1 + _i);
    zf_engine_impair(rig->engine, near, ZF_OUTBOUND, &(struct zf_impairments){.loss = 1});
    send_reads(10);
    ck_assert_uint_eq(take_records((struct zf_tap_record){.drop = ZF_DROP_IMPAIRED_LOSS}), 10);
    zf_tap_close(rig->engine, tap);
    rig_destroy(rig);
}
