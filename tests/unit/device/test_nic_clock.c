/* The line between a NIC's clock and the host's. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "dataplane/device/nic_clock.h"
#include "tests/support/unit.h"

#define START (1000 * ZF_SECOND)
#define PERIOD (20 * ZF_MILLISECOND)

static struct zf_nic_clock line;
static uint64_t now = START;
static uint64_t origin = UINT64_C(1800000000) * ZF_SECOND;
static double rate = 1.0001;

static uint64_t ticks_at(uint64_t host)
{
    return origin + (uint64_t)((double)(host - START) * rate);
}

/* Each is off by up to `doubt`, and says so. */
static void take_readings(unsigned count, uint64_t doubt)
{
    for (unsigned i = 0; i < count; i++) {
        now += PERIOD;
        zf_nic_clock_add(&line, &(struct zf_phc_reading){now - doubt + zf_mix64(now) % (2 * doubt),
                                                         ticks_at(now), doubt});
    }
}

static void expect_within(int64_t error)
{
    uint64_t when = now + PERIOD / 2;

    ck_assert_int_le(llabs((int64_t)(zf_nic_clock_to_host(&line, ticks_at(when)) - when)), error);
}

ZF_TEST_LOOP(ticks_of_any_length_become_the_hosts_time, 3)
{
    rate = (double[]){1.0001, 0.15625, 10}[_i];
    take_readings(1, 50);
    ck_assert_uint_eq(zf_nic_clock_to_host(&line, ticks_at(now)), 0);
    take_readings(20, 50);
    expect_within(50);
}

ZF_TEST(an_interrupted_reading_hardly_moves_the_line)
{
    take_readings(20, 50);
    take_readings(1, ZF_MILLISECOND);
    expect_within(50);
}

ZF_TEST_LOOP(a_step_of_the_nics_clock_starts_a_new_line, 2)
{
    take_readings(20, 50);
    origin += _i ? 100 * ZF_MICROSECOND : -37 * ZF_SECOND;
    take_readings(1, 50);
    ck_assert_uint_eq(zf_nic_clock_to_host(&line, ticks_at(now)), 0);
    take_readings(1, 50);
    expect_within(150);
}

ZF_TEST(a_clock_that_stands_still_places_no_stamp)
{
    rate = 0;
    take_readings(5, 50);
    ck_assert_uint_eq(zf_nic_clock_to_host(&line, origin), 0);
}
