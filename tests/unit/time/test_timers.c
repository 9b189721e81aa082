#include "base/clock.h"
#include "base/random.h"
#include "control/time/host_clock.h"
#include "control/time/schedule.h"
#include "tests/support/unit.h"

enum {
    ALARMS = 40
};

ZF_TEST(the_first_alarm_is_the_earliest_however_they_are_moved)
{
    struct zf_alarm alarms[ALARMS] = {0};
    struct zf_schedule schedule = {0};
    uint64_t seed = 1;

    for (unsigned round = 0; round < 2000; round++) {
        uint64_t due = zf_random_below(&seed, 3) ? zf_random_below(&seed, 1000) : ZF_NEVER;
        uint64_t earliest = ZF_NEVER;

        zf_schedule_set(&schedule, &alarms[zf_random_below(&seed, ALARMS)], due);
        for (unsigned i = 0; i < ALARMS; i++)
            if (alarms[i].place && alarms[i].due < earliest)
                earliest = alarms[i].due;
        ck_assert_uint_eq(schedule.count ? zf_schedule_first(&schedule)->due : ZF_NEVER, earliest);
    }
    zf_schedule_release(&schedule);
}

ZF_TEST(readings_of_the_hosts_clock_narrow_until_it_steps)
{
    struct zf_host_clock clock = {0};

    ck_assert_int_eq(zf_host_clock_narrow(&clock, 1000, 9000), 5000);
    ck_assert_int_eq(zf_host_clock_narrow(&clock, 900, 1040), 1020);
    ck_assert_int_eq(zf_host_clock_narrow(&clock, 500, 50000), 1020);
    ck_assert_int_eq(zf_host_clock_narrow(&clock, -740, -700), -720);
}
