/* The four tests, on simulated devices whose capacity and buffer are known. */
#include <math.h>

#include "base/random.h"
#include "control/bench/rfc2544.h"
#include "tests/support/unit.h"

#define LINE 14880952.0 /* frames of 64 bytes a second */

static struct {
    double capacity; /* frames a second */
    double buffer;   /* frames */
    double noise;    /* each trial has up to this share less capacity */
    double steady_loss;
    double stalls;    /* the share of a long trial in which nothing is sent */
    double generator; /* the most that can be sent; 0 for no limit */
    bool port_is_full, receiver_drops;
    size_t stop_after; /* trials; 0 for never */
    uint64_t random;
} world;

static struct zf_rfc2544_plan plan = {
    .mixes = {{1, {{64, 1}}}},
    .mix_count = 1,
    .line_rate = 10000000000,
    .min_rate = {ZF_RATE_FRAMES, 1000},
    .max_rate = {ZF_RATE_SHARE, 1},
    .duration = ZF_SECOND,
    .confirm = 60 * ZF_SECOND,
    .partial_loss = 0.005,
    .resolution = 0.005,
    .loss_step = 0.1,
    .burst_max = 1000000,
    .repeats = 1,
};

static struct zf_rfc2544 tests;

static bool simulate(void *context ZF_UNUSED, const struct zf_trial_request *request,
                     struct zf_trial *trial)
{
    double rate = fmin((double)request->rate, world.generator > 0 ? world.generator : INFINITY);
    double seconds =
        request->burst ? (double)request->burst / rate : (double)request->duration / ZF_SECOND;
    double luck = (double)zf_random_below(&world.random, 1001) / 1000;
    double carried = world.capacity * (1 - world.noise * luck) * seconds + world.buffer;
    uint64_t sent = llround(rate * seconds * (seconds > 10 ? 1 - world.stalls : 1));
    uint64_t verified = (uint64_t)(fmin((double)sent, carried) * (1 - world.steady_loss));

    ck_assert_uint_lt(tests.trial_count, 60 * plan.repeats);
    *trial = (struct zf_trial){*request,
                               sent,
                               sent * 64,
                               llround(seconds * ZF_SECOND),
                               .tally = {sent, verified},
                               .latency.p99 = request->rate};
    trial->refused_time = world.port_is_full ? trial->time / 2 : 0;
    trial->rx_overflows = world.receiver_drops ? sent - verified : 0;
    return !world.stop_after || tests.trial_count < world.stop_after;
}

static const struct zf_rfc2544_outcome *run(enum zf_test test)
{
    plan.tests[test] = true;
    zf_rfc2544_free(&tests);
    tests = (struct zf_rfc2544){&plan, simulate};
    ck_assert(zf_rfc2544_run(&tests) == !world.stop_after);
    ck_assert_ptr_nonnull(tests.outcomes);
    return tests.outcomes;
}

static void expect_just_under(const struct zf_rfc2544_outcome *outcome, double truth)
{
    ck_assert(outcome->found);
    ck_assert_double_le(outcome->figure, truth + 1);
    ck_assert_double_ge(outcome->figure, truth * (1 - plan.resolution) - 1);
}

static unsigned count_long_trials(void)
{
    unsigned count = 0;

    for (size_t i = 0; i < tests.trial_count; i++)
        count += tests.trials[i].request.duration == plan.confirm;
    return count;
}

ZF_TEST(both_rates_of_any_device_are_found_and_confirmed)
{
    for (unsigned i = 0; i < 25; i++) {
        world.capacity = 2000 * pow(1.44, i);

        const struct zf_rfc2544_outcome *outcomes = run(ZF_TEST_THROUGHPUT);
        ck_assert_uint_eq(tests.outcome_count, 2);
        expect_just_under(&outcomes[0], world.capacity);
        expect_just_under(&outcomes[1], world.capacity / (1 - plan.partial_loss));
        ck_assert(outcomes[0].confirmed && !outcomes[0].partial && outcomes[1].partial);
        ck_assert_uint_eq(outcomes[0].trial.request.duration, 60 * ZF_SECOND);
        ck_assert_uint_eq(zf_trial_lost(&outcomes[0].trial), 0);
        ck_assert_int_eq(outcomes[0].limit, ZF_LIMITED_BY_DEVICE);
        ck_assert_uint_le(count_long_trials(), 2);
    }
}

ZF_TEST(a_buffer_that_fools_short_trials_fails_the_confirmation_and_the_search_goes_on)
{
    world.capacity = 1e6;
    world.buffer = 3e5;
    expect_just_under(run(ZF_TEST_THROUGHPUT), 1e6 + 3e5 / 60);
    ck_assert(tests.outcomes->confirmed);
    ck_assert_uint_le(count_long_trials(), 14);

    plan.confirm = 0;
    expect_just_under(run(ZF_TEST_THROUGHPUT), 1.3e6);
    ck_assert(!tests.outcomes->confirmed);
}

ZF_TEST(a_noisy_device_gets_a_rate_that_it_really_held_and_a_spread)
{
    world.capacity = 5e6;
    world.noise = 0.2;
    plan.repeats = 101;

    const struct zf_rfc2544_outcome *outcomes = run(ZF_TEST_THROUGHPUT);
    struct zf_spread spread = outcomes[0].spread;
    ck_assert_uint_eq(spread.runs, 101);
    ck_assert(4e6 * (1 - plan.resolution) <= spread.min && spread.min < spread.median);
    ck_assert(spread.median < spread.max && spread.max <= 5e6);
    ck_assert(spread.deviation > 0 && spread.deviation < (spread.max - spread.min) / 2);
    ck_assert_double_eq(outcomes[0].figure, spread.median);
    ck_assert(outcomes[0].confirmed && !zf_trial_lost(&outcomes[0].trial));
    ck_assert_double_ge(outcomes[1].figure, outcomes[0].figure);
}

ZF_TEST(a_device_that_always_loses_a_little_has_only_a_partial_drop_rate)
{
    world.capacity = 1e6;
    world.steady_loss = 0.002;

    const struct zf_rfc2544_outcome *outcomes = run(ZF_TEST_THROUGHPUT);
    ck_assert(!outcomes[0].found && !outcomes[0].confirmed);
    ck_assert_uint_eq(outcomes[0].trial.request.rate, 1000);
    expect_just_under(&outcomes[1], 1e6 * 0.998 / 0.995);
}

ZF_TEST(a_device_that_has_died_ends_the_search_at_once)
{
    ck_assert(!run(ZF_TEST_THROUGHPUT)->found);
    ck_assert_uint_eq(tests.trial_count, 2);
}

ZF_TEST(the_limit_is_named_and_no_rate_is_claimed_that_was_not_sent)
{
    world.capacity = 1e8;
    expect_just_under(run(ZF_TEST_THROUGHPUT), LINE);
    ck_assert_int_eq(tests.outcomes->limit, ZF_LIMITED_BY_MAXIMUM);

    world.generator = 3e6;
    expect_just_under(run(ZF_TEST_THROUGHPUT), 3e6);
    ck_assert_int_eq(tests.outcomes->limit, ZF_LIMITED_BY_GENERATOR);
    ck_assert_uint_eq(tests.trial_count, 2);

    world.port_is_full = true;
    ck_assert_int_eq(run(ZF_TEST_THROUGHPUT)->limit, ZF_LIMITED_BY_PORT);

    world.capacity = 2.9e6;
    expect_just_under(run(ZF_TEST_THROUGHPUT), 2.9e6);
    ck_assert_int_eq(tests.outcomes->limit, ZF_LIMITED_BY_DEVICE);

    world.receiver_drops = true;
    ck_assert_int_eq(run(ZF_TEST_THROUGHPUT)->limit, ZF_LIMITED_BY_GENERATOR);
}

ZF_TEST(a_confirmation_in_which_the_generator_stalls_is_not_blamed_on_the_device)
{
    world.capacity = 1e6;
    world.stalls = 0.1;
    expect_just_under(run(ZF_TEST_THROUGHPUT), 0.9e6);
    ck_assert_int_eq(tests.outcomes->limit, ZF_LIMITED_BY_GENERATOR);
}

ZF_TEST(the_longest_burst_is_what_the_buffer_holds_while_it_drains)
{
    world.capacity = LINE / 4;
    for (unsigned buffer = 3; buffer < 500000; buffer *= 5) {
        world.buffer = buffer;
        expect_just_under(run(ZF_TEST_BACK_TO_BACK), buffer / 0.75);
    }
    world.capacity = 2 * LINE;
    ck_assert_double_eq(run(ZF_TEST_BACK_TO_BACK)->figure, 1e6);
    ck_assert_int_eq(tests.outcomes->limit, ZF_LIMITED_BY_MAXIMUM);
}

ZF_TEST(the_loss_test_steps_down_from_what_can_be_sent_until_two_steps_are_clean)
{
    world.capacity = 0.75e6;
    world.generator = 1e6;

    const struct zf_rfc2544_outcome *outcomes = run(ZF_TEST_LOSS);
    ck_assert_uint_eq(tests.outcome_count, 5);
    for (unsigned i = 0; i < 5; i++)
        ck_assert_double_eq_tol(outcomes[i].figure, fmax(1 - 0.75 / (1 - 0.1 * i), 0), 1e-6);
    world.steady_loss = 0.01;
    run(ZF_TEST_LOSS);
    ck_assert_uint_eq(tests.outcome_count, 10);
}

ZF_TEST(latency_is_measured_at_each_load_in_its_own_unit)
{
    world.capacity = 1e5;
    plan.mixes[0] = zf_mix_of_one(1518);
    plan.loads[0] = (struct zf_rate){ZF_RATE_SHARE, 0.5};
    plan.loads[1] = (struct zf_rate){ZF_RATE_PACKETS, 37000};
    plan.loads[2] = (struct zf_rate){ZF_RATE_BITS, 1e9};
    plan.load_count = 3;
    plan.tests[ZF_TEST_THROUGHPUT] = true;

    const struct zf_rfc2544_outcome *outcomes = run(ZF_TEST_LATENCY);
    ck_assert_uint_eq(tests.outcome_count, 5);
    ck_assert_double_eq_tol(outcomes[2].trial.request.rate, outcomes[0].figure / 2, 1);
    ck_assert_uint_eq(outcomes[3].trial.request.rate, 1000);
    ck_assert_uint_eq(outcomes[4].trial.request.rate, 81274);
}

ZF_TEST(a_search_that_is_stopped_gives_its_best_so_far_and_says_so)
{
    world.capacity = 1e6;
    world.stop_after = 4;
    plan.tests[ZF_TEST_LOSS] = true;

    const struct zf_rfc2544_outcome *outcome = run(ZF_TEST_THROUGHPUT);
    ck_assert_uint_eq(tests.outcome_count, 1);
    ck_assert(outcome->found && !outcome->confirmed && outcome->figure <= 1e6);
    ck_assert_int_eq(outcome->limit, ZF_LIMITED_BY_STOP);
}

ZF_TEST(a_generator_without_a_cpu_does_not_blame_the_port)
{
    struct zf_trial trial = {.request.rate = 1000,
                             .frames = 100,
                             .time = ZF_SECOND,
                             .refused_time = ZF_SECOND / 2,
                             .preempted = ZF_SECOND / 10};

    ck_assert_int_eq(zf_trial_shortfall(&trial), ZF_LIMITED_BY_PORT);
    trial.preempted = ZF_SECOND / 2;
    ck_assert_int_eq(zf_trial_shortfall(&trial), ZF_LIMITED_BY_GENERATOR);
}
