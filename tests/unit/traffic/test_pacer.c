#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "dataplane/traffic/pacer.h"
#include "tests/support/unit.h"

#define START (1000 * ZF_SECOND)

static uint64_t send_due(struct zf_pacer *pacer, uint64_t elapsed)
{
    unsigned due = zf_pacer_due(pacer, START + elapsed);

    zf_pacer_note_sent(pacer, due);
    return due;
}

ZF_TEST_LOOP(a_generator_with_an_uneven_pace_sends_the_rate_and_is_never_early, 3)
{
    static const uint64_t rates[] = {7, 100000, 14880952};
    struct zf_pacer pacer = {rates[_i], START};
    uint64_t end = 1000000 * ZF_SECOND / pacer.rate / 100;
    uint64_t random = 1;
    uint64_t sent = 0;

    for (uint64_t at = 0; at < end; at += zf_random_below(&random, 50 * ZF_SECOND / pacer.rate)) {
        sent += send_due(&pacer, at);
        ck_assert_uint_le(sent * ZF_SECOND, at * pacer.rate);
    }
    ck_assert_uint_eq(sent + send_due(&pacer, end + 1), 10000);
}

ZF_TEST(a_stall_is_made_up_for_by_one_bounded_burst)
{
    struct zf_pacer pacer = {1000000, START};

    ck_assert_uint_eq(send_due(&pacer, 10 * ZF_MICROSECOND), 10);
    ck_assert_uint_eq(send_due(&pacer, ZF_SECOND), ZF_PACER_BURST);
    ck_assert_uint_eq(send_due(&pacer, ZF_SECOND), 0);
    ck_assert_uint_eq(send_due(&pacer, ZF_SECOND + 5 * ZF_MICROSECOND), 5);
}

ZF_TEST(frames_that_the_port_refused_stay_due)
{
    struct zf_pacer pacer = {1000000, START};

    ck_assert_uint_eq(zf_pacer_due(&pacer, START + 20 * ZF_MICROSECOND), 20);
    zf_pacer_note_sent(&pacer, 5);
    ck_assert_uint_eq(send_due(&pacer, 21 * ZF_MICROSECOND), 16);
}

ZF_TEST(a_ramp_rises_evenly_to_the_rate)
{
    static const uint64_t expected[] = {1000, 3000, 5000, 7000, 8000, 8000};
    struct zf_pacer pacer = {8000, START, 4 * ZF_SECOND};

    for (unsigned second = 0; second < ZF_COUNT(expected); second++) {
        uint64_t sent = 0;

        for (unsigned tick = 1; tick <= 1000; tick++)
            sent += send_due(&pacer, second * ZF_SECOND + tick * ZF_MILLISECOND);
        ck_assert_uint_eq(sent, expected[second]);
    }
}
