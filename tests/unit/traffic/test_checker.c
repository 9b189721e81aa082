#include <stdlib.h>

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

static void begin(unsigned frame_size, uint64_t sent)
{
    zf_flow_init(&flow, &(struct zf_flow_config){.frame_size = frame_size,
                                                 .seed = 1,
                                                 .scid = 100,
                                                 .dcid = 200,
                                                 .deadline = DEADLINE,
                                                 .hops = 1,
                                                 .ethertype = ZF_ETHERTYPE});
    free(checker);
    checker = zf_checker_create(&flow);
    checker->tally.sent = sent;
}

/* Leaves in `frame` what a switch would send on. */
static void relay(const struct zf_flow *from, uint64_t sequence)
{
    length = zf_flow_write_frame(from, sequence, frame);
    for (unsigned i = 0; i < from->packets_per_frame; i++)
        zf_packet_relay_update(packet + i * from->packet_size, from->packet_size, 0, DEADLINE - 1,
                               false);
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
        checker->tally.sent = 2 * flow.packets_per_frame;
        deliver(0);
        deliver(flow.packets_per_frame);
        ck_assert_uint_eq(length + ZF_FCS_SIZE, size);
        expect((struct zf_tally){.verified = 2 * flow.packets_per_frame}, 0);
    }
}

ZF_TEST(any_flipped_bit_is_wrong)
{
    begin(ZF_FLOW_SINGLE_MAX, 1);
    for (unsigned bit = 0; bit < flow.packet_size * 8; bit++) {
        relay(&flow, 0);
        packet[bit / 8] ^= 1 << bit % 8;
        check();
        expect((struct zf_tally){.wrong = bit + 1}, 0);
    }
}

ZF_TEST(a_change_under_a_good_ecrc_is_wrong)
{
    begin(ZF_FLOW_SINGLE_MAX, 1);
    for (unsigned at = 0; at < flow.packet_size - ZF_ECRC_SIZE; at++) {
        relay(&flow, 0);
        packet[at] ^= 2;
        zf_packet_seal(packet, flow.packet_size);
        check();
    }
    /* With another signature it is another flow's packet. */
    expect((struct zf_tally){.wrong = flow.packet_size - ZF_ECRC_SIZE - 4, .foreign = 4}, 0);
}

ZF_TEST(the_deadline_must_be_exactly_one_lower)
{
    begin(64, 3);
    for (unsigned i = 0; i < 3; i++) {
        relay(&flow, i);
        zf_packet_relay_update(packet, flow.packet_size, 0, DEADLINE - i, false);
        check();
        ck_assert_uint_eq(checker->tally.verified, i > 0);
    }
    expect((struct zf_tally){.verified = 1, .wrong = 2}, 0);
}

ZF_TEST(a_switch_may_change_the_vc_and_mark_congestion)
{
    begin(64, 1);
    relay(&flow, 0);
    zf_packet_relay_update(packet, flow.packet_size, 31, DEADLINE - 1, true);
    check();
    expect((struct zf_tally){.verified = 1}, 0);
}

ZF_TEST(duplicates_and_other_traffic_do_not_hide_loss)
{
    struct zf_flow other;

    begin(64, 4);
    deliver(0);
    deliver(2);
    deliver(2);
    deliver(0);

    struct zf_flow_config config = flow.config;
    config.seed++;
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
    expect((struct zf_tally){.wrong = flow.packet_size, .foreign = ZF_FLOW_PACKETS_AT - 1}, 0);
}
