#include "base/random.h"
#include "tests/unit/manager/changes.h"

static struct zf_access_result result;
static struct zf_error error;
static uint8_t received[ZF_MANAGER_ACCESS_MAX];
static unsigned calls;

static void on_done(void *context ZF_UNUSED, const struct zf_access_result *outcome)
{
    result = *outcome;
    zf_error_set(&error, "%s", outcome->error ? outcome->error : "");
    if (outcome->bytes)
        memcpy(received, outcome->bytes, outcome->done);
    calls++;
}

static struct zf_access *start_read(const char *name, uint64_t address, size_t length)
{
    return zf_manager_control_read(rig.manager, rig_index(name), address, length, on_done, NULL,
                                   &error);
}

static void await_result(void)
{
    for (unsigned before = calls; calls == before;)
        rig_run_for(10 * ZF_MILLISECOND);
}

ZF_TEST(long_unaligned_writes_and_reads_survive_loss)
{
    static uint8_t bytes[20001];

    rig_bring_up(rig_diamond);

    uint32_t bridge = rig_index("host1");
    uint64_t address =
        rig_follow(bridge, rig_find(bridge, ZF_PAGE_GRID_TYPE), ZF_PAGE_GRID_PTEBasePTR) + 4099;
    static uint8_t expected[ZF_MANAGER_ACCESS_MAX];
    rig.loss = rig.duplication = 5;
    zf_random_fill(&rig.random, bytes, sizeof(bytes));
    ck_assert(zf_manager_control_write(rig.manager, bridge, address, bytes, sizeof(bytes), on_done,
                                       NULL, &error));
    await_result();
    ck_assert_uint_eq(result.done, sizeof(bytes));
    ck_assert(start_read("host1", address, sizeof(expected)));
    await_result();
    ck_assert_str_eq(error.text, "");
    ck_assert(!zf_space_read(rig_space(bridge), address, expected, sizeof(expected)));
    ck_assert(memcmp(received, expected, sizeof(expected)) == 0);
    ck_assert(memcmp(received, received + sizeof(bytes), sizeof(bytes)) != 0);
}

ZF_TEST(a_refusal_gives_its_reason_and_how_far_it_got)
{
    rig_bring_up(rig_diamond);

    uint64_t end = rig_get(rig_index("sw3"), 0, ZF_CORE_MaxCTL);
    ck_assert(start_read("sw3", end - 600, 1000));
    await_result();
    ck_assert_int_eq(result.reason, ZF_REASON_UNSUP_SERV_ADDR_RES);
    ck_assert_uint_eq(result.done, 512);
    ck_assert(!result.timed_out);
}

ZF_TEST(bad_requests_are_refused_at_once)
{
    rig_bring_up(rig_diamond);
    ck_assert_ptr_null(start_read("sw0", 0, 0));
    ck_assert_ptr_null(start_read("sw0", 0, ZF_MANAGER_ACCESS_MAX + 1));
    ck_assert_ptr_null(start_read("sw0", UINT64_MAX - 1, 4));
    rig_set_link("mem0.0", false);
    rig_settle();
    ck_assert_ptr_null(start_read("mem0", 0, 4));
    ck_assert_mentions(error.text, "no path to mem0");
}

ZF_TEST(an_access_ends_when_its_component_goes)
{
    rig_bring_up(rig_diamond);
    ck_assert(start_read("mem0", 0, 4));
    rig_set_link("mem0.0", false);
    rig_run_for(20 * ZF_MILLISECOND);
    ck_assert_uint_eq(calls, 1);
    ck_assert(result.timed_out);
}

ZF_TEST(an_access_is_answered_when_a_new_file_gives_its_components_cid_to_another)
{
    rig_bring_up(file("x: {kind: bridge, cid: 9},", "[sw0.2, x.0],", ""));
    ck_assert(start_read("x", 0, 65536));
    apply(file("y: {kind: bridge, cid: 9},", "[sw0.2, y.0],", ""));
    ck_assert_uint_eq(calls, 1);
    ck_assert_str_eq(error.text, "x was reset or lost before it answered");
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), 4);
}

ZF_TEST(a_component_can_be_reset_in_band)
{
    uint8_t control[ZF_CORE_BYTES] = {0};
    unsigned at = ZF_FIELD_BYTE(ZF_CORE_CControl);

    rig_bring_up(rig_diamond);
    zf_field_set(control, ZF_CORE_CControl_ComponentReset, ZF_RESET_FULL);
    ck_assert(zf_manager_control_write(rig.manager, rig_index("mem0"), at, control + at, 8, on_done,
                                       NULL, &error));
    await_result();
    ck_assert_uint_lt(rig_settle(), 100 * ZF_MILLISECOND);
    rig_check_all_ready();
    rig_check_traffic();
}

ZF_TEST(a_cancelled_access_never_calls_back)
{
    rig_bring_up(rig_diamond);

    struct zf_access *access = start_read("mem0", 0, 65536);
    rig_step(2);
    zf_manager_cancel(access);
    rig_run_for(5 * ZF_SECOND);
    ck_assert_uint_eq(calls, 0);
    ck_assert(start_read("mem0", 0, 65536)); /* left for the manager to free */
}
