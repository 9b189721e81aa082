/* How closely clocks keep time, on links that are good and bad. */
#include "tests/support/unit.h"
#include "tests/unit/time/net.h"

static const struct net_link ideal = {.delay = 700};
static const struct net_link noisy = {.delay = 700, .jitter = 60};

static void check_never_lost_lock(void)
{
    for (int i = 0; i < net.count; i++) {
        ck_assert_int_eq(net_status(i).state, ZF_TIME_LOCKED);
        ck_assert_uint_eq(net.clocks[i].news[ZF_TIME_NEWS_LOCKED], 1);
        ck_assert_uint_eq(net.clocks[i].news[ZF_TIME_NEWS_HOLDOVER], 0);
    }
}

ZF_TEST_LOOP(an_exchange_measures_the_link_and_the_oscillator, 2)
{
    net_start(1, ideal);
    net.granularity.in_picos = _i;
    net_add_chain(1);
    ck_assert_double_eq_tol(net_error(1), 1e9, 1);
    net_await_lock(ZF_SECOND);
    net_run(3 * ZF_SECOND);

    struct zf_time_status status = net_status(1);
    ck_assert_double_eq_tol(status.path_delay, 700, _i ? 0.01 : 1);
    ck_assert_double_eq_tol(status.frequency, 100000, 1);
    ck_assert_double_lt(net_worst_error(0, 0, ZF_SECOND), _i ? 0.05 : 1);
    ck_assert_uint_eq(status.hops, 1);
    ck_assert_uint_eq(status.counts.rejected + status.counts.unstamped + status.counts.lost, 0);
    net_stop();
}

ZF_TEST_LOOP(five_hops_lock_in_five_seconds_and_stay_within_250_ns, 6)
{
    net_start(_i, noisy);
    net.granularity.in_picos = _i % 2;
    net_add_chain(5);
    net_await_lock(5 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 15 * ZF_SECOND), 250);
    ck_assert_uint_eq(net_status(5).hops, 5);
    ck_assert_uint_eq(net_status(5).counts.unstamped, 0);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(samples_that_met_a_queue_are_rejected, 6)
{
    net_start(_i,
              (struct net_link){.delay = 700, .jitter = 60, .queue_chance = 30, .queue = 90000});
    net_add_chain(3);
    net_await_lock(5 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 15 * ZF_SECOND), 250);

    struct zf_time_counts counts = net_status(3).counts;
    ck_assert_uint_gt(counts.rejected, counts.used / 4);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(a_missing_stamp_costs_a_sample_and_never_the_lock, 4)
{
    net_start(_i, (struct net_link){.delay = 700, .jitter = 60, .missing_stamps = 15});
    net_add_chain(2);
    net_await_lock(5 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 15 * ZF_SECOND), 250);
    ck_assert_uint_gt(net_status(2).counts.unstamped, 10);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(lost_and_repeated_packets_do_no_harm, 4)
{
    net_start(_i, (struct net_link){.delay = 700, .jitter = 60, .loss = 10, .duplicates = 20});
    net_add_chain(2);
    net_await_lock(5 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 15 * ZF_SECOND), 250);
    ck_assert_uint_gt(net_status(2).counts.lost, 10);
    ck_assert_uint_gt(net.clocks[0].drops[ZF_DROP_STALE_TIME], 10);
    ck_assert_uint_gt(net.clocks[2].drops[ZF_DROP_STALE_TIME], 10);
    check_never_lost_lock();
    net_stop();
}

/* A PTRSP has room for 4.3 ms of picoseconds. */
ZF_TEST(a_responder_too_slow_for_picoseconds_to_count_still_gives_time)
{
    net_start(1, noisy);
    net.granularity.in_picos = true;
    net.slowest_turnaround = 9 * ZF_MILLISECOND;
    net_add_chain(2);
    net_await_lock(5 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 10 * ZF_SECOND), 250);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(a_link_may_be_longer_than_the_period, 4)
{
    static const unsigned delays[] = {5000000, 40000000, 200000000, 1000000000};

    net_start(1, (struct net_link){.delay = delays[_i], .jitter = 60});
    net_add_chain(1);
    net_await_lock(40 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 20 * ZF_SECOND), 250);
    ck_assert_double_eq_tol(net_status(1).path_delay, delays[_i], 100);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(a_cable_that_changes_length_is_measured_again, 2)
{
    net_start(1, (struct net_link){.delay = _i ? 700 : 50000, .jitter = 60});
    net_add_chain(1);
    net_run(10 * ZF_SECOND);
    net_link(0, 1)->delay = _i ? 50000 : 700;
    ck_assert_double_lt(net_worst_error(0, 0, 10 * ZF_SECOND), 250);
    ck_assert_double_eq_tol(net_status(1).path_delay, net_link(0, 1)->delay, 100);
    check_never_lost_lock();
    net_stop();
}

ZF_TEST_LOOP(a_jump_of_the_source_is_slewed_to, 4)
{
    static const int64_t jumps[] = {-1000000000, -3000000, -5000, 1000000000};

    net_start(1, noisy);
    net_add_chain(3);
    net_run(5 * ZF_SECOND);
    net.clocks[0].source_ahead = jumps[_i];
    net_run(3 * ZF_SECOND);
    if (jumps[_i] != -5000)
        ck_assert_int_eq(net_status(3).state, ZF_TIME_SLEWING);
    net_await_lock(40 * ZF_SECOND);
    net_run(ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, jumps[_i], 3 * ZF_SECOND), 250);
    net_stop();
}

ZF_TEST_LOOP(an_oscillator_that_changes_speed_is_followed, 3)
{
    static const double drifts[] = {100.1e-6, 102e-6, -400e-6};

    net_start(1, noisy);
    net_add_chain(2);
    net_run(20 * ZF_SECOND);
    zf_oscillator_retune(&net.clocks[1].oscillator, drifts[_i], net.now);
    net_run(6 * ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 5 * ZF_SECOND), 250);
    ck_assert_double_eq_tol(net_status(1).frequency, drifts[_i] * 1e9, 50);
    net_stop();
}

ZF_TEST_LOOP(a_settled_clock_asks_as_often_as_ptrt_says, 3)
{
    static const uint64_t periods[] = {ZF_MILLISECOND, ZF_PT_DEFAULT_PERIOD, ZF_SECOND};

    net_start(1, noisy);
    net.period = periods[_i];
    net_add_chain(1);
    net_await_lock(ZF_SECOND);
    net_run(1000 * net.period);

    uint64_t served = net_status(0).counts.served;
    ck_assert_double_lt(net_worst_error(0, 0, 74 * net.period), 250);
    ck_assert_double_eq_tol(net_status(0).counts.served - served, 74, 2);
    net_stop();
}

ZF_TEST(a_coarse_granularity_rounds_what_is_sent)
{
    net_start(1, ideal);
    net.granularity.step = 100;
    net_add_chain(1);
    net_await_lock(ZF_SECOND);
    ck_assert_double_lt(net_worst_error(0, 0, 5 * ZF_SECOND), 100);
    net_run(ZF_MILLISECOND);
    ck_assert(net.clocks[0].last_sent.has_time);
    ck_assert_uint_eq(net.clocks[0].last_sent.master_time % 100, 0);
    ck_assert_uint_eq(net.clocks[0].last_sent.turnaround % 100, 0);
    net_stop();
}
