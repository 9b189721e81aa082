#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "dataplane/engine/delay_line.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/crc.h"
#include "tests/unit/dataplane/rig.h"

enum {
    MANY = 4000,
    BURST = 50,
};

#define STEP (10 * ZF_MICROSECOND)

static struct rig *rig;
static uint32_t near, far;
static size_t data_size;

static void set_up(unsigned workers, struct zf_impairments settings)
{
    rig = rig_create(workers);
    /* Packets start on worker 0. With two workers, the other impairs an interface of odd ID. */
    near = zf_engine_add_ifaces(rig->engine, NULL, NULL, 2, ZF_ANY_WORKER) | 1;
    far = rig_probe(rig, near);
    zf_engine_impair(rig->engine, near, ZF_OUTBOUND, &settings);
}

/* Each packet has its number as its tag. */
static size_t build_data(uint8_t *packet, unsigned number)
{
    static const uint8_t payload[ZF_PAYLOAD_MAX];
    struct zf_request request = {
        .header =
            {.dcid = 2, .scid = 1, .tag = number, .ocl = ZF_OCL_CORE64, .opcode = ZF_OP_WRITE},
        .size = sizeof(payload),
        .payload = payload,
    };

    return zf_core64_build_request(packet, &request);
}

static void send_data(unsigned first, unsigned count)
{
    uint8_t packet[ZF_PACKET_MAX];

    for (unsigned i = 0; i < count; i++) {
        data_size = build_data(packet, first + i);
        zf_engine_transmit(rig->engine, near, packet, data_size);
        if (i % BURST == 0)
            rig_settle(rig);
    }
    rig_settle(rig);
}

static void send_control(void)
{
    struct zf_control_request request = {
        .header = {.dcid = 2, .scid = 1, .ocl = ZF_OCL_CONTROL, .opcode = ZF_OP_READ},
        .size = 4,
    };
    uint8_t packet[ZF_PACKET_MAX];

    zf_engine_transmit(rig->engine, near, packet, zf_control_build_request(packet, &request));
    rig_settle(rig);
}

static void pass(uint64_t duration)
{
    rig->now += duration;
    rig_settle(rig);
}

static unsigned number_of(size_t arrival)
{
    return zf_packet_tag(rig->captured[arrival].bytes);
}

/* Five standard deviations either side of a tenth of MANY. */
static void assert_a_tenth(uint64_t count)
{
    ck_assert_uint_ge(count, 305);
    ck_assert_uint_le(count, 495);
}

static void assert_in_order(void)
{
    for (size_t i = 1; i < rig->captured_count; i++)
        ck_assert_uint_lt(number_of(i - 1), number_of(i));
}

/* These loops run with one worker and with two. */

ZF_TEST_LOOP(loss_has_its_rate_and_its_counter, 2)
{
    set_up(_i + 1, (struct zf_impairments){.loss = 0.1});
    send_data(0, MANY);
    assert_a_tenth(MANY - rig->captured_count);
    ck_assert_uint_eq(rig_drops(rig, near, ZF_DROP_IMPAIRED_LOSS), MANY - rig->captured_count);
    assert_in_order();
    rig_destroy(rig);
}

ZF_TEST_LOOP(corruption_has_its_rate_and_is_always_caught, 2)
{
    uint8_t sent[ZF_PACKET_MAX];

    set_up(_i + 1, (struct zf_impairments){.corrupt = 0.1});
    send_data(0, MANY);
    assert_a_tenth(MANY - rig->captured_count);
    ck_assert_uint_eq(rig_drops(rig, far, ZF_DROP_BAD_PCRC) +
                          rig_drops(rig, far, ZF_DROP_BAD_ECRC) +
                          rig_drops(rig, far, ZF_DROP_BAD_LENGTH),
                      MANY - rig->captured_count);
    for (size_t i = 0; i < rig->captured_count; i++)
        ck_assert(memcmp(rig->captured[i].bytes, sent, build_data(sent, number_of(i))) == 0);
    rig_destroy(rig);
}

ZF_TEST_LOOP(duplicates_have_their_rate_and_count_as_originated, 2)
{
    unsigned repeats = 0;

    set_up(_i + 1, (struct zf_impairments){.duplicate = 0.1});
    send_data(0, MANY);
    for (size_t i = 1; i < rig->captured_count; i++)
        repeats += number_of(i) == number_of(i - 1);
    assert_a_tenth(repeats);
    ck_assert_uint_eq(rig->captured_count, MANY + repeats);
    ck_assert_uint_eq(zf_engine_totals(rig->engine).originated, MANY + repeats);
    rig_destroy(rig);
}

/* A digest of which data arrived, and in what order. */
static uint64_t fates(unsigned workers, uint64_t seed, bool with_control)
{
    uint64_t digest = 0;

    set_up(workers, (struct zf_impairments){0.1, 0.1, 0.1, .jitter = STEP, .seed = seed});
    for (unsigned first = 0; first < 500; first += 100) {
        send_data(first, 100);
        if (with_control)
            send_control();
    }
    pass(STEP);
    for (size_t i = 0; i < rig->captured_count; i++)
        if (!zf_packet_is_control(rig->captured[i].bytes))
            digest = zf_mix64(digest + number_of(i));
    rig_destroy(rig);
    return digest;
}

ZF_TEST(the_seed_alone_decides_the_fates)
{
    uint64_t first = fates(1, 7, false);

    ck_assert_uint_eq(fates(1, 7, false), first);
    ck_assert_uint_eq(fates(2, 7, false), first);
    ck_assert_uint_eq(fates(1, 7, true), first);
    ck_assert_uint_ne(fates(1, 8, false), first);
}

ZF_TEST_LOOP(delay_is_exact_and_keeps_order, 2)
{
    set_up(_i + 1, (struct zf_impairments){.delay = ZF_MILLISECOND});
    send_data(0, 500);
    pass(STEP);
    send_data(500, 500);
    pass(ZF_MILLISECOND - STEP - 1);
    ck_assert_uint_eq(rig->captured_count, 0);
    pass(1);
    ck_assert_uint_eq(rig->captured_count, 500);
    pass(STEP);
    ck_assert_uint_eq(rig->captured_count, 1000);
    assert_in_order();
    rig_destroy(rig);
}

ZF_TEST_LOOP(jitter_reorders_within_its_bounds, 2)
{
    unsigned overtaken = 0;

    set_up(_i + 1, (struct zf_impairments){.delay = 3 * STEP, .jitter = STEP});
    send_data(0, MANY);
    pass(2 * STEP - 1);
    ck_assert_uint_eq(rig->captured_count, 0);
    pass(STEP / 5);
    assert_a_tenth(rig->captured_count);
    pass(2 * STEP - STEP / 5 + 1);
    ck_assert_uint_eq(rig->captured_count, MANY);
    for (size_t i = 1; i < MANY; i++)
        overtaken += number_of(i) < number_of(i - 1);
    ck_assert_uint_gt(overtaken, MANY / 4);
    rig_destroy(rig);
}

/* No packet takes a whole number of nanoseconds at this rate. */
#define ODD_RATE UINT64_C(70000000001)

ZF_TEST_LOOP(the_rate_holds_and_idle_time_earns_nothing, 2)
{
    set_up(_i + 1, (struct zf_impairments){.rate = ODD_RATE});
    pass(ZF_SECOND);
    send_data(0, 1500);
    for (uint64_t elapsed = STEP; elapsed <= 4 * STEP; elapsed += STEP) {
        pass(STEP);
        ck_assert_uint_eq(rig->captured_count, elapsed * ODD_RATE / ZF_SECOND / (8 * data_size));
    }
    pass(ZF_SECOND);
    ck_assert_uint_eq(rig->captured_count, 1500);
    assert_in_order();
    rig_destroy(rig);
}

ZF_TEST_LOOP(control_passes_a_full_queue_unmarked, 2)
{
    set_up(_i + 1, (struct zf_impairments){.rate = 1000000});
    zf_engine_set_ecn_threshold(rig->engine, near, 1);
    send_data(0, MANY);
    send_control();
    pass(ZF_MILLISECOND);
    ck_assert_uint_eq(rig->captured_count, 1);
    ck_assert(zf_packet_is_control(rig->captured->bytes));
    ck_assert(!zf_packet_ecn(rig->captured->bytes));
    pass(10 * ZF_SECOND);
    rig_destroy(rig);
}

/* A mark with a wrong ECRC would be dropped on arrival. */
ZF_TEST_LOOP(a_growing_queue_is_marked_and_then_dropped, 2)
{
    set_up(_i + 1, (struct zf_impairments){.rate = 8000000});
    zf_engine_set_ecn_threshold(rig->engine, near, 32 * ZF_KIB);
    send_data(0, MANY);
    pass(ZF_SECOND);

    size_t unmarked = (32 * ZF_KIB - 1) / data_size + 1;
    size_t queued = (512 * ZF_KIB - 1) / data_size + 1;
    ck_assert_uint_eq(rig->captured_count, queued);
    for (size_t i = 0; i < queued; i++) {
        ck_assert_uint_eq(zf_packet_ecn(rig->captured[i].bytes), i >= unmarked);
        ck_assert(zf_ecrc_ok(rig->captured[i].bytes, data_size));
    }
    ck_assert_uint_eq(zf_engine_drops(rig->engine, near).ecn_marks, queued - unmarked);
    ck_assert_uint_eq(rig_drops(rig, near, ZF_DROP_EGRESS_QUEUE_FULL), MANY - queued);
    rig_destroy(rig);
}

ZF_TEST(what_is_on_its_way_outlives_a_change_but_not_the_link)
{
    const struct zf_impairments slow = {.delay = STEP};

    set_up(1, slow);
    send_data(0, 10);
    zf_engine_impair(rig->engine, near, ZF_OUTBOUND, &(struct zf_impairments){0});
    send_data(10, 1);
    ck_assert_uint_eq(rig->captured_count, 1);
    pass(STEP);
    ck_assert_uint_eq(rig->captured_count, 11);

    zf_engine_impair(rig->engine, near, ZF_OUTBOUND, &slow);
    send_data(0, 10);
    zf_engine_disconnect(rig->engine, near);
    zf_engine_connect(rig->engine, near, far);
    pass(STEP);
    ck_assert_uint_eq(rig->captured_count, 11);
    ck_assert_uint_eq(rig_drops(rig, near, ZF_DROP_LINK_DOWN), 10);
    rig_destroy(rig);
}

ZF_TEST(a_full_delay_line_refuses_and_empties_in_order)
{
    struct zf_delay_line *line = zf_alloc(1, sizeof(*line));
    uint64_t random = 1, last = 0;
    unsigned added = 0, in_order = 0;

    while (zf_delay_line_add(line, zf_random_below(&random, 1000)))
        added++;
    ck_assert_uint_eq(added, ZF_DELAY_LINE_PACKETS);
    while (zf_delay_line_due(line) != ZF_NEVER) {
        in_order += zf_delay_line_due(line) >= last;
        last = zf_delay_line_due(line);
        zf_delay_line_free(line, zf_delay_line_take(line));
    }
    ck_assert_uint_eq(in_order, added);
    ck_assert_ptr_nonnull(zf_delay_line_add(line, 0));
    free(line);
}
