#include <stdlib.h>

#include "base/random.h"
#include "dataplane/traffic/checker.h"
#include "dataplane/wire/core64.h"
#include "dataplane/wire/link.h"
#include "tests/support/unit.h"

enum {
    DEADLINE = 100
};

static struct zf_flow flow;
static struct zf_checker *checker;
static uint8_t frame[ZF_FLOW_FRAME_MAX];
static uint8_t *const packet = frame + ZF_FLOW_PACKETS_AT;
static size_t length;

static const struct zf_flow_config usual = {
    .seed = 1,
    .signature = 0x5eed,
    .scid = 100,
    .dcid = 200,
    .deadline = DEADLINE,
    .hops = 1,
    .framing.ethertype = ZF_ETHERTYPE,
};

static void note_sent(uint64_t packets, uint64_t now)
{
    zf_checker_note_sent(checker, &(struct zf_flow_cursor){packets}, now);
}

static void begin_with(const struct zf_flow_config *config, uint64_t sent)
{
    struct zf_framing arrivals = config->framing;

    arrivals.address = config->to.address;
    zf_flow_init(&flow, config);
    free(checker);
    checker = zf_checker_create(&flow, &arrivals);
    note_sent(sent, 0);
}

static void begin(unsigned frame_size, uint64_t sent)
{
    struct zf_flow_config config = usual;

    config.mix = zf_mix_of_one(frame_size);
    begin_with(&config, sent);
}

/* Leaves in `frame` what a switch would send on. */
static void relay_next(const struct zf_flow *from, struct zf_flow_cursor *cursor)
{
    uint8_t *at = frame + from->header_size;
    uint64_t sequence = cursor->sequence;

    length = zf_flow_write_frame(from, cursor, frame);
    for (; sequence < cursor->sequence; sequence++, at += zf_packet_size(at)) {
        ck_assert(zf_pcrc_ok(at) && zf_ecrc_ok(at, zf_packet_size(at)));
        zf_packet_relay_update(at, zf_packet_size(at), 0, DEADLINE - 1, false);
    }
}

static void relay(const struct zf_flow *from, uint64_t sequence)
{
    relay_next(from, &(struct zf_flow_cursor){sequence});
}

static void check(void)
{
    zf_checker_take_frame(checker, frame, length);
}

static void deliver(uint64_t sequence)
{
    relay(&flow, sequence);
    check();
}

static void expect(struct zf_tally expected, uint64_t missing)
{
    ck_assert_uint_eq(checker->tally.verified, expected.verified);
    ck_assert_uint_eq(checker->tally.wrong, expected.wrong);
    ck_assert_uint_eq(checker->tally.duplicated, expected.duplicated);
    ck_assert_uint_eq(checker->tally.reordered, expected.reordered);
    ck_assert_uint_eq(checker->tally.foreign, expected.foreign);
    ck_assert_uint_eq(zf_tally_missing(&checker->tally), missing);
}

ZF_TEST(frames_hold_writes_with_the_expected_payloads)
{
    static const unsigned shapes[][3] = {{64, 12, 1},   {67, 12, 1},  {128, 76, 1},
                                         {308, 256, 1}, {309, 12, 7}, {1518, 12, 37}};

    for (size_t i = 0; i < ZF_COUNT(shapes); i++) {
        struct zf_request write;

        begin(shapes[i][0], 0);
        relay(&flow, 0);
        ck_assert(zf_core64_parse_request(packet, zf_packet_size(packet), &write));
        ck_assert_uint_eq(write.header.opcode, ZF_OP_WRITE);
        ck_assert_uint_eq(write.header.dcid, 200);
        ck_assert_uint_eq(write.size, shapes[i][1]);
        ck_assert_uint_eq(zf_link_header_load(packet - ZF_LINK_HEADER_SIZE).count, shapes[i][2]);
    }
}

ZF_TEST(frames_of_every_size_are_that_size_and_verify)
{
    for (unsigned size = ZF_FLOW_FRAME_MIN; size <= ZF_FLOW_FRAME_MAX; size++) {
        begin(size, 0);
        note_sent(2 * flow.shapes[0].packets, 0);
        deliver(0);
        deliver(flow.shapes[0].packets);
        ck_assert_uint_eq(length + ZF_FCS_SIZE, size);
        expect((struct zf_tally){.verified = 2 * flow.shapes[0].packets}, 0);
    }
}

/* After a good packet, from which the checker has learnt the switch's change. */
ZF_TEST_LOOP(any_flipped_bit_is_wrong, 4)
{
    static const unsigned sizes[] = {64, 68, 72, ZF_FLOW_SINGLE_MAX};

    begin(sizes[_i], 1);
    deliver(0);
    for (unsigned bit = 0; bit < flow.shapes[0].packet_size * 8U; bit++) {
        relay(&flow, 0);
        packet[bit / 8] ^= 1 << bit % 8;
        check();
        expect((struct zf_tally){.verified = 1, .wrong = bit + 1}, 0);
    }
}

ZF_TEST(a_change_under_a_good_ecrc_is_wrong)
{
    begin(ZF_FLOW_SINGLE_MAX, 1);
    for (unsigned at = 0; at + ZF_ECRC_SIZE < flow.shapes[0].packet_size; at++) {
        relay(&flow, 0);
        packet[at] ^= 2;
        zf_packet_seal(packet, flow.shapes[0].packet_size);
        check();
    }
    /* With another signature it is another flow's packet. */
    expect((struct zf_tally){.wrong = flow.shapes[0].packet_size - ZF_ECRC_SIZE - 4, .foreign = 4},
           0);
}

ZF_TEST(the_deadline_must_be_exactly_one_lower)
{
    begin(64, 3);
    for (unsigned i = 0; i < 3; i++) {
        relay(&flow, i);
        zf_packet_relay_update(packet, flow.shapes[0].packet_size, 0, DEADLINE - i, false);
        check();
        ck_assert_uint_eq(checker->tally.verified, i > 0);
    }
    expect((struct zf_tally){.verified = 1, .wrong = 2}, 0);
}

ZF_TEST(a_switch_may_change_the_vc_and_mark_congestion)
{
    begin(64, 1);
    relay(&flow, 0);
    zf_packet_relay_update(packet, flow.shapes[0].packet_size, 31, DEADLINE - 1, true);
    check();
    expect((struct zf_tally){.verified = 1}, 0);
}

ZF_TEST(duplicates_and_other_traffic_do_not_hide_loss)
{
    static struct zf_flow other;

    begin(64, 4);
    deliver(0);
    deliver(2);
    deliver(2);
    deliver(0);

    struct zf_flow_config config = flow.config;
    config.signature++;
    zf_flow_init(&other, &config);
    relay(&other, 1);
    check();
    relay(&flow, 3);
    frame[12] = 0x08;
    check();
    expect((struct zf_tally){.verified = 2, .duplicated = 2, .foreign = 2}, 2);
}

ZF_TEST(a_late_packet_counts_once_even_after_the_memory_wraps)
{
    begin(64, 2 * ZF_CHECKER_MEMORY);
    deliver(5);
    deliver(ZF_CHECKER_MEMORY + 6);
    deliver(ZF_CHECKER_MEMORY + 5);
    deliver(ZF_CHECKER_MEMORY + 5);
    deliver(5);
    expect((struct zf_tally){.verified = 3, .reordered = 1, .duplicated = 2},
           2 * ZF_CHECKER_MEMORY - 3);
}

ZF_TEST(a_frame_cut_short_is_never_read_past_its_end)
{
    begin(64, 1);
    relay(&flow, 0);
    for (size_t cut = 1; cut < length; cut++) {
        uint8_t *copy = malloc(cut);

        ck_assert_ptr_nonnull(copy);
        zf_checker_take_frame(checker, memcpy(copy, frame, cut), cut);
        free(copy);
    }
    expect(
        (struct zf_tally){.wrong = flow.shapes[0].packet_size, .foreign = ZF_FLOW_PACKETS_AT - 1},
        0);
}

ZF_TEST(the_patched_ecrc_is_right_for_any_sequence_number_and_pair)
{
    struct zf_flow_config config = usual;
    uint64_t random = 1;

    config.mix = (struct zf_mix){3, {{64, 1}, {308, 1}, {400, 1}}};
    config.more_scids = 4095;
    config.more_dcids = 999;
    begin_with(&config, UINT64_C(1) << ZF_FLOW_SEQUENCE_BITS);
    for (unsigned i = 0; i < 300; i++) {
        uint64_t sequence = zf_random_below(&random, checker->cursor.sequence - 100);

        relay_next(&flow, &(struct zf_flow_cursor){sequence, i, .place = i % 3});
        checker->next = sequence;
        check();
    }
    ck_assert_uint_eq(checker->tally.verified, 100 * (1 + 1 + 9));
}

ZF_TEST(a_mix_keeps_its_proportions_and_all_pairs_are_used_evenly)
{
    struct zf_flow_config config = usual;
    struct zf_flow_cursor cursor = {0};
    struct zf_flow_cursor skipped = {0};
    unsigned by_length[ZF_FLOW_FRAME_MAX] = {0};
    unsigned by_source[10] = {0};

    config.mix = (struct zf_mix){3, {{64, 7}, {594, 4}, {1518, 1}}};
    config.more_scids = 9;
    config.more_dcids = 1;
    begin_with(&config, 0);
    while (cursor.frames < 1200) {
        relay_next(&flow, &cursor);
        zf_checker_note_sent(checker, &cursor, 0);
        check();
        by_length[length]++;
        ck_assert_uint_lt(zf_packet_scid(packet) - 100, 10);
        ck_assert_uint_eq(zf_packet_dcid(packet), 200 + zf_packet_scid(packet) % 2);
        by_source[zf_packet_scid(packet) - 100]++;
    }
    ck_assert(by_length[60] == 700 && by_length[590] == 400 && by_length[1514] == 100);
    for (unsigned i = 0; i < ZF_COUNT(by_source); i++)
        ck_assert(by_source[i] > 115 && by_source[i] < 125);
    expect((struct zf_tally){.verified = 700 + 400 * 14 + 100 * 37}, 0);
    zf_flow_skip(&flow, &skipped, 1200);
    ck_assert_uint_eq(skipped.sequence, cursor.sequence);
    ck_assert_uint_eq(skipped.bytes, 700 * 64 + 400 * 594 + 100 * 1518);
}

ZF_TEST_LOOP(tagged_frames_and_datagrams_verify_from_their_least_size, 3)
{
    static const unsigned least[] = {64, 88, 92};
    struct zf_flow_config config = usual;

    config.framing.vlan = _i == 1 ? 0 : 7;
    config.framing.udp = config.spread_udp = _i > 0;
    config.framing.udp_port = config.to.udp_port = ZF_UDP_PORT;
    config.to.address = 0x0a000002;
    ck_assert_uint_eq(zf_flow_frame_min(&config.framing), least[_i]);
    for (unsigned size = least[_i]; size < 400; size += 7) {
        config.mix = zf_mix_of_one(size);
        begin_with(&config, 100);
        deliver(0);
        ck_assert_uint_eq(length + ZF_FCS_SIZE, size);
        ck_assert_double_eq(checker->tally.verified,
                            zf_flow_packets_per_frame(&config.framing, &config.mix));
    }
}

ZF_TEST(with_any_hops_the_deadline_may_stay_or_fall_but_not_rise_or_go)
{
    static const unsigned deadlines[] = {DEADLINE, 1, DEADLINE - 5, DEADLINE + 1, 0};
    struct zf_flow_config config = usual;

    config.mix = zf_mix_of_one(64);
    config.any_hops = true;
    begin_with(&config, ZF_COUNT(deadlines));
    for (unsigned i = 0; i < ZF_COUNT(deadlines); i++) {
        relay(&flow, i);
        zf_packet_relay_update(packet, flow.shapes[0].packet_size, 0, deadlines[i], false);
        check();
        ck_assert_uint_eq(checker->tally.verified, ZF_MIN(i + 1, 3));
    }
}

ZF_TEST(a_ramp_is_left_out_of_the_tally_and_the_times)
{
    static struct zf_stopwatch stopwatch;

    begin(64, 0);
    checker->stopwatch = &stopwatch;
    note_sent(2, 1000);
    zf_checker_start_over(checker);
    note_sent(3, 2000);
    note_sent(5, 2050);
    stopwatch.now = 2100;
    for (unsigned i = 0; i < 4; i++)
        deliver(i);
    deliver(2);
    expect((struct zf_tally){.verified = 2, .duplicated = 1}, 1);
    ck_assert_uint_eq(stopwatch.latencies.count, 2);
    ck_assert_uint_eq(zf_histogram_quantile(&stopwatch.latencies, 0), 50);
    ck_assert_uint_eq(stopwatch.latencies.max, 100);
}
