#include "control/http/line.h"
#include "tests/support/unit.h"

ZF_TEST(a_flood_gets_a_burst_and_then_its_share_of_the_control_thread)
{
    const uint64_t cost = 10 * ZF_MILLISECOND, start = 1000 * ZF_SECOND, length = 100 * ZF_SECOND;
    struct zf_http_node node = {0};
    uint64_t taken = 0, first_wait = 0;

    for (uint64_t now = start; now < start + length; taken += cost) {
        uint64_t next = zf_http_node_charge(&node, cost, now += cost);

        if (next > now && !first_wait)
            first_wait = now - start;
        now = ZF_MAX(now, next);
    }
    ck_assert_uint_ge(first_wait, ZF_HTTP_BURST);
    ck_assert_uint_ge(taken, length / ZF_HTTP_SHARE);
    ck_assert_uint_le(taken, length / ZF_HTTP_SHARE + ZF_HTTP_BURST + cost);
}
