#include "control/time/settings.h"
#include "tests/support/unit.h"

static struct zf_time_packet round_trip(const struct zf_time_packet *packet)
{
    uint8_t bytes[ZF_PACKET_MAX];
    size_t size = zf_time_packet_build(bytes, packet);
    struct zf_time_packet parsed;

    ck_assert(!zf_time_packet_parse(bytes, size - 4, &parsed));
    ck_assert(zf_time_packet_parse(bytes, size, &parsed));
    return parsed;
}

ZF_TEST(a_response_keeps_every_field_across_subnets)
{
    struct zf_time_packet got = round_trip(&(struct zf_time_packet){
        .header = {.opcode = ZF_OP_PTRSP, .dcid = 5, .scid = 6, .tag = 77, .gc = true, .ssid = 9},
        .domain = {0xabc, 0x1234, true},
        .has_time = true,
        .in_picos = true,
        .distance = ZF_DISTANCE_ALTERNATE + 3,
        .master_time = 0xfedcba9876543210,
        .turnaround = 0x89abcdef,
    });

    ck_assert(got.has_time && got.in_picos && got.domain.has_sid);
    ck_assert_uint_eq(got.header.tag, 77);
    ck_assert_uint_eq(got.header.ssid, 9);
    ck_assert_uint_eq(got.domain.cid, 0xabc);
    ck_assert_uint_eq(got.domain.sid, 0x1234);
    ck_assert_uint_eq(got.distance, ZF_DISTANCE_ALTERNATE + 3);
    ck_assert_uint_eq(got.master_time, 0xfedcba9876543210);
    ck_assert_uint_eq(got.turnaround, 0x89abcdef);
}

ZF_TEST(a_response_with_time_and_no_deadline_is_a_grandmasters)
{
    struct zf_time_packet packet = {{.opcode = ZF_OP_PTRSP}, .distance = ZF_DISTANCE_NONE};

    ck_assert_uint_eq(round_trip(&packet).distance, ZF_DISTANCE_NONE);
    packet.has_time = true;
    ck_assert_uint_eq(round_trip(&packet).distance, 0);
}

ZF_TEST(picoseconds_are_read_across_their_wrap)
{
    zf_picos wrap = (zf_picos)97 << 64;

    ck_assert(zf_time_from_units(5, true, wrap - 1000) == wrap + 5);
    ck_assert(zf_time_from_units(UINT64_MAX, true, wrap + 1000) == wrap - 1);
}

ZF_TEST(registers_left_at_zero_give_usable_settings)
{
    uint8_t registers[ZF_PT_BYTES] = {0};

    zf_field_set(registers, ZF_PT_PTCTL_PTReqEnb, 1);

    struct zf_time_settings settings = zf_time_settings_read(registers);
    ck_assert_uint_eq(settings.period, ZF_PT_DEFAULT_PERIOD);
    ck_assert_uint_eq(settings.granularity.step, 1);
    ck_assert_uint_eq(settings.paths[ZF_FEED_PRIMARY].iface, 0);
    ck_assert_uint_eq(settings.paths[ZF_FEED_ALTERNATE].iface, ZF_PT_NO_IFACE);

    zf_field_set(registers, ZF_PT_PTRT, 1);
    ck_assert_uint_eq(zf_time_settings_read(registers).period, ZF_PT_LEAST_PERIOD);
}
