/* Whom a clock follows. The net fails any test in which a clock jumps or runs backwards. */
#include "base/random.h"
#include "tests/support/unit.h"
#include "tests/unit/time/net.h"

static const struct net_link noisy = {.delay = 700, .jitter = 60};

ZF_TEST_LOOP(a_clock_that_loses_its_source_holds_its_frequency, 3)
{
    net_start(1, noisy);
    net_add_chain(3);
    net_run(20 * ZF_SECOND);
    net_link(0, 1)->down = _i == 0;
    net_link(0, 1)->mute = _i == 1;
    net.clocks[0].source_fails = _i == 2;
    net_run(2 * ZF_SECOND);
    for (int i = 1; i <= 3; i++)
        ck_assert_int_eq(net_status(i).state, ZF_TIME_HOLDOVER);
    /* Its oscillator alone would be 3 ms out. */
    ck_assert_double_lt(net_worst_error(0, 0, 30 * ZF_SECOND), 1000);

    *net_link(0, 1) = noisy;
    net.clocks[0].source_fails = false;
    net_await_lock(2 * ZF_SECOND);
    net_run(ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, ZF_SECOND), 250);
    ck_assert_uint_eq(net.clocks[3].news[ZF_TIME_NEWS_HOLDOVER], 1);
    ck_assert_uint_eq(net.clocks[3].news[ZF_TIME_NEWS_LOCKED], 2);
    net_stop();
}

ZF_TEST(a_clock_with_no_source_stays_unlocked)
{
    net_start(1, noisy);
    net_link(0, 1)->mute = true;
    net_add_chain(2);
    net_run(10 * ZF_SECOND);
    ck_assert_int_eq(net_status(2).state, ZF_TIME_UNLOCKED);
    ck_assert_double_eq_tol(net_error(2), -1e9 - 1e6, 1);
    net_stop();
}

static void add_diamond(void)
{
    net_start(1, noisy);
    net_add_chain(1);
    net_add(0, NOBODY, false);
    net_add(1, 2, false);
    net_run(5 * ZF_SECOND);
    ck_assert_uint_eq(net_status(3).iface, 1);
}

ZF_TEST(the_alternate_responder_stands_in_while_the_first_is_cut_off)
{
    add_diamond();
    unsigned failovers = net.clocks[3].news[ZF_TIME_NEWS_FAILOVER];

    net_link(1, 3)->down = true;
    ck_assert_double_lt(net_worst_error(0, 0, 2 * ZF_SECOND), 250);
    ck_assert_uint_eq(net_status(3).iface, 2);
    ck_assert_uint_eq(net.clocks[3].news[ZF_TIME_NEWS_FAILOVER], failovers + 1);

    net_link(1, 3)->down = false;
    ck_assert_double_lt(net_worst_error(0, 0, 2 * ZF_SECOND), 250);
    ck_assert_uint_eq(net_status(3).iface, 1);
    ck_assert_uint_eq(net.clocks[3].news[ZF_TIME_NEWS_RESTORED], failovers + 1);
    ck_assert_uint_eq(net.clocks[3].news[ZF_TIME_NEWS_HOLDOVER], 0);
    net_stop();
}

ZF_TEST(a_manager_can_migrate_a_clock_to_its_alternate_responder)
{
    add_diamond();
    net.clocks[3].settings.preferred = ZF_FEED_ALTERNATE;
    net_configure(3);
    ck_assert_double_lt(net_worst_error(0, 0, ZF_SECOND), 250);
    ck_assert_uint_eq(net_status(3).iface, 2);
    ck_assert_int_eq(net_status(3).state, ZF_TIME_LOCKED);
    net_stop();
}

/* Clocks 0 to 4 in a row, of which the last is the alternate grandmaster. */
static void add_row(uint64_t seed, int64_t alternate_ahead)
{
    net_start(seed, noisy);
    net_add(NOBODY, NOBODY, true);
    for (int i = 1; i < 4; i++)
        net_add(i - 1, i + 1, false);
    net_add(3, NOBODY, true)->source_ahead = alternate_ahead;
    net_await_lock(5 * ZF_SECOND);
}

ZF_TEST_LOOP(followers_turn_to_an_alternate_grandmaster_that_is_behind_and_back, 3)
{
    add_row(_i, -2000000);
    ck_assert_double_lt(net_worst_error(0, 0, 2 * ZF_SECOND), 250);
    ck_assert_str_eq(zf_keeper_role(net.clocks[4].keeper), "btc");

    net_link(0, 1)->down = _i == 0;
    net_link(0, 1)->mute = _i == 1;
    net.clocks[0].source_fails = _i == 2;
    net_run(10 * ZF_SECOND);
    ck_assert_str_eq(zf_keeper_role(net.clocks[4].keeper), "gtc");
    ck_assert(net_status(1).from_alternate);
    ck_assert_uint_eq(net_status(1).hops, 3);
    ck_assert_double_lt(net_worst_error(1, -2000000, ZF_SECOND), 250);

    *net_link(0, 1) = noisy;
    net.clocks[0].source_fails = false;
    net_run(10 * ZF_SECOND);
    ck_assert_str_eq(zf_keeper_role(net.clocks[4].keeper), "btc");
    ck_assert_double_lt(net_worst_error(0, 0, ZF_SECOND), 250);
    net_stop();
}

ZF_TEST(an_alternate_leads_if_the_grandmaster_never_comes)
{
    net_start(1, noisy);
    net_link(0, 1)->down = true;
    net_add(NOBODY, NOBODY, true);
    net_add(0, 2, false);
    net_add(1, NOBODY, true)->source_ahead = 5000000;
    net_run(3 * ZF_SECOND);
    ck_assert_int_eq(net_status(1).state, ZF_TIME_UNLOCKED);
    net_await_lock(2 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(1, 5000000, ZF_SECOND), 250);
    net_stop();
}

ZF_TEST_LOOP(a_ring_that_is_cut_off_does_not_follow_itself, 3)
{
    net_start(_i, noisy);
    net_add(NOBODY, NOBODY, true);
    net_add(0, 3 + _i, false);
    for (int i = 2; i <= 3 + _i; i++)
        net_add(i - 1, NOBODY, false);
    net_run(20 * ZF_SECOND);
    net_link(0, 1)->down = true;
    net_run(2 * ZF_SECOND);
    for (unsigned look = 0; look < 50; look++, net_run(100 * ZF_MILLISECOND))
        for (int i = 1; i < net.count; i++)
            ck_assert_int_eq(net_status(i).state, ZF_TIME_HOLDOVER);
    net_stop();
}

ZF_TEST_LOOP(after_any_run_of_faults_all_return_to_the_grandmaster, 8)
{
    uint64_t seed = _i;

    add_row(_i, _i % 2 ? 300000 : -300000);
    for (unsigned i = 0; i < 25; i++) {
        int near = (int)zf_random_below(&seed, 4);
        uint64_t fault = zf_random_below(&seed, 6);

        net_link(near, near + 1)->down = fault == 0;
        net_link(near, near + 1)->mute = fault == 1;
        net.clocks[0].source_fails = fault == 2;
        net_run(zf_random_below(&seed, 2 * ZF_SECOND));
    }
    for (int i = 0; i < 4; i++)
        *net_link(i, i + 1) = noisy;
    net.clocks[0].source_fails = false;
    net_run(8 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, ZF_SECOND), 250);
    ck_assert_uint_eq(net_status(4).hops, 4);
    net_stop();
}

ZF_TEST(time_is_taken_only_in_the_domain_and_from_the_responder_that_are_named)
{
    net_start(1, noisy);
    net_add_chain(1);
    net_add(0, NOBODY, false)->settings.domain.cid = NET_DOMAIN + 1;
    net_add(0, NOBODY, false)->settings.paths[ZF_FEED_PRIMARY].cid = 99;
    net_configure(2);
    net_configure(3);
    net_run(3 * ZF_SECOND);
    ck_assert_int_eq(net_status(1).state, ZF_TIME_LOCKED);
    ck_assert_int_eq(net_status(2).state, ZF_TIME_UNLOCKED);
    ck_assert_int_eq(net_status(3).state, ZF_TIME_UNLOCKED);
    ck_assert_uint_gt(net.clocks[0].drops[ZF_DROP_WRONG_TIME_DOMAIN], 0);
    ck_assert_uint_gt(net.clocks[3].drops[ZF_DROP_WRONG_RESPONDER], 0);
    net_stop();
}

ZF_TEST(a_leaf_gives_no_time)
{
    net_start(1, noisy);
    net_add_chain(2);
    net.clocks[1].settings.responds = false;
    net_configure(1);
    net_run(3 * ZF_SECOND);
    ck_assert_str_eq(zf_keeper_role(net.clocks[1].keeper), "stc");
    ck_assert_int_eq(net_status(1).state, ZF_TIME_LOCKED);
    ck_assert_int_eq(net_status(2).state, ZF_TIME_UNLOCKED);
    net_stop();
}
