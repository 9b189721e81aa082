#include <string.h>

#include "base/random.h"
#include "control/library/io_target.h"
#include "tests/support/unit.h"

static struct zf_error error;

ZF_TEST(every_target_is_read_back_from_its_text)
{
    uint64_t seed = 11;

    for (int round = 0; round < 1000; round++) {
        struct zf_io_target target = {0}, again;
        size_t length = 1 + zf_random_below(&seed, ZF_IO_SERVICE_NAME_MAX);

        zf_random_fill(&seed, target.port.bytes + round % 16, 16 - round % 16);
        target.controller = zf_random_next(&seed) >> round % 64 | 1;
        for (size_t i = 0; i < length; i++)
            target.service[i] = "aZ0.-:/ "[zf_random_below(&seed, 8)];
        target.index = round % 3 ? round % ZF_IO_SERVICES_MAX : ZF_IO_NO_INDEX;
        target.unit = round;
        ck_assert_msg(zf_io_target_parse(zf_io_target_text(&target).text, &again, &error), "%s",
                      error.text);
        ck_assert(zf_port_guid_equals(&again.port, &target.port));
        ck_assert_uint_eq(again.controller, target.controller);
        ck_assert_str_eq(again.service, target.service);
        ck_assert_int_eq(again.index, target.index);
        ck_assert_uint_eq(again.unit, target.unit);
    }
}

static const char *const wrong[][2] = {
    {"", "is not a target"},
    {"fe80::1/1/block", "is not a target"},
    {"///", "is not a port GUID"},
    {"fe80-1/1/block/0", "'fe80-1' is not a port GUID"},
    {"fe80::1/0/block/0", "is not a controller's GUID"},
    {"fe80::1/1//0", "a service's name"},
    {"fe80::1/1/a-name-that-has-forty-one-bytes-in-it-all/0", "a service's name"},
    {"fe80::1/1/block#/0", "must be an index"},
    {"fe80::1/1/block#-1/0", "must be an index"},
    {"fe80::1/1/block/", "is not a unit's number"},
    {"fe80::1/1/block/4294967296", "is not a unit's number"},
};

ZF_TEST(a_wrong_target_is_told_which_part_is_wrong)
{
    struct zf_io_target target;

    for (size_t i = 0; i < ZF_COUNT(wrong); i++) {
        ck_assert_msg(!zf_io_target_parse(wrong[i][0], &target, &error), "%s", wrong[i][0]);
        ck_assert_msg(strstr(error.text, wrong[i][1]), "%s", error.text);
    }
}

ZF_TEST(choices_that_do_not_fit_are_counted)
{
    struct zf_io_choices none = {0}, many = {0};

    ck_assert_str_eq(zf_io_choices_finish(&none), "none");
    for (int i = 0; i < 100; i++)
        zf_io_choices_add(&many, "12345678");
    ck_assert_ptr_nonnull(strstr(zf_io_choices_finish(&many), ", 12345678 and 43 more"));
}
