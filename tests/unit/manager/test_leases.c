/* Leases: who can use the memory, what they find in it, and what a change of manager does. */
#include "control/layout/desk.h"
#include "control/layout/ledger.h"
#include "control/manager/leases.h"
#include "control/space/map.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

enum {
    HOUR = 3600 * 1000,
    STRIPE = 4096,
};

static const char pool[] =
    "fabric: f\ncomponents: {host0: {kind: bridge, manager: primary},\n"
    "  host1: {kind: bridge, manager: secondary}, red: {kind: bridge}, blue: {kind: bridge},\n"
    "  sw0: {kind: switch}, a: {kind: memory, size: 1MiB}, b: {kind: memory, size: 1MiB},\n"
    "  whole: {kind: memory, size: 64KiB, lease: [red, blue]}}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw0.1], [red.0, sw0.2], [blue.0, sw0.3], [a.0, sw0.4],\n"
    "  [b.0, sw0.5], [whole.0, sw0.6]]\n"
    "regions: {kept: {memory: a, size: 8KiB, read-write: [red]},\n"
    "  spare: {memory: [a, b], size: 16KiB, lease: [red, blue]}}\n";

static uint64_t last_id;

static struct zf_lease_errand errand_for(enum zf_lease_verb verb, const char *region,
                                         const char *bridge, uint64_t term_ms)
{
    return (struct zf_lease_errand){
        {verb, zf_ledger_name(region), verb == ZF_LEASE_ACQUIRE ? ++last_id : 0, term_ms},
        rig.topology->components[rig_index(bridge)].serial};
}

static bool poll_errand(struct zf_lease_errand *errand)
{
    return zf_manager_lease(zf_fabric_manager(rig.fabric), errand, rig.now);
}

static enum zf_lease_outcome ask(enum zf_lease_verb verb, const char *region, const char *bridge,
                                 uint64_t term_ms)
{
    struct zf_lease_errand errand = errand_for(verb, region, bridge, term_ms);

    while (!poll_errand(&errand))
        rig_run_for(100 * ZF_MICROSECOND);
    return errand.answer.outcome;
}

/* A word in each of the first four stripes. */
static void put(const char *bridge, const char *region, uint64_t value)
{
    for (uint64_t at = 0; at < UINT64_C(4) * STRIPE; at += STRIPE)
        ck_assert_int_eq(
            rig_transfer(rig_index(bridge), ZF_HOST_WRITE, region, at, &value, 8).status,
            ZF_HOST_OK);
}

static void expect(const char *bridge, const char *region, uint64_t wanted)
{
    for (uint64_t at = 0, value; at < UINT64_C(4) * STRIPE; at += STRIPE) {
        ck_assert_int_eq(
            rig_transfer(rig_index(bridge), ZF_HOST_READ, region, at, &value, 8).status,
            ZF_HOST_OK);
        ck_assert_uint_eq(value, wanted);
    }
}

static void take_and_fill(const char *bridge, const char *region, uint64_t term_ms)
{
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, region, bridge, term_ms), ZF_LEASE_DONE);
    expect(bridge, region, 0);
    put(bridge, region, 7);
}

static enum zf_lease_state state_of(const char *region)
{
    struct zf_lease_record record;

    ck_assert(zf_manager_lease_of(zf_fabric_manager(rig.fabric),
                                  zf_topology_find_region(rig.topology, region, NULL), &record));
    return record.state;
}

static void restart_manager(void)
{
    pair_set_power(PRIMARY, false);
    pair_set_power(PRIMARY, true);
    rig_run_for(200 * ZF_MILLISECOND);
    rig_settle();
}

ZF_TEST_LOOP(one_bridge_has_it_at_a_time_and_leaves_neither_key_nor_data, 3)
{
    const char *region = _i == 1 ? "whole" : "spare";
    uint64_t value = 9;

    pair_bring_up(_i < 2 ? pool
                         : pair_edit(pool, "regions:",
                                     "partitions: {r: [red, a, b, whole], u: [blue, a, b, whole]}\n"
                                     "regions:"));
    rig_check_verified();
    rig_transfer(rig_index("red"), ZF_HOST_WRITE, "kept", 8184, &value, 8);
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, region, "host0", HOUR), ZF_LEASE_FORBIDDEN);
    take_and_fill("red", region, HOUR);
    rig_check_verified();
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, region, "blue", HOUR), ZF_LEASE_TAKEN);
    ck_assert_int_eq(ask(ZF_LEASE_RENEW, region, "blue", HOUR), ZF_LEASE_NOT_HELD);
    ck_assert_int_eq(ask(ZF_LEASE_RELEASE, region, "blue", 0), ZF_LEASE_NOT_HELD);

    uint64_t address = rig_region_address(rig_index("red"), region);
    struct zf_request old = tenants_write_of("red", region, &value);
    ck_assert(tenants_inject("red", &old));
    ck_assert_int_eq(ask(ZF_LEASE_RELEASE, region, "red", 0), ZF_LEASE_DONE);
    ck_assert(!tenants_inject("red", &old));
    take_and_fill("blue", region, HOUR);
    ck_assert(!tenants_inject("red", &old));
    ck_assert_int_eq(rig_transfer_at(rig_index("red"), ZF_HOST_READ, address, &value, 8).status,
                     ZF_HOST_UNMAPPED);
    rig_transfer(rig_index("red"), ZF_HOST_READ, "kept", 8184, &value, 8);
    ck_assert_uint_eq(value, 9);
    rig_settle();
    rig_check_verified();
}

ZF_TEST(it_lasts_while_it_is_renewed_and_then_expires)
{
    pair_bring_up(pool);
    take_and_fill("red", "spare", 300);
    for (unsigned i = 0; i < 3; i++) {
        rig_run_for(200 * ZF_MILLISECOND);
        ck_assert_int_eq(ask(ZF_LEASE_RENEW, "spare", "red", 300), ZF_LEASE_DONE);
    }
    rig_run_for(250 * ZF_MILLISECOND);
    expect("red", "spare", 7);
    rig_run_for(100 * ZF_MILLISECOND);
    ck_assert_int_eq(state_of("spare"), ZF_LEASE_FREE);
    ck_assert(rig_logged("red", "lease-expired"));
    ck_assert_int_eq(ask(ZF_LEASE_RENEW, "spare", "red", 300), ZF_LEASE_NOT_HELD);
}

ZF_TEST(a_standby_keeps_it_and_ends_it_on_time)
{
    uint64_t value;

    pair_bring_up(pool);
    take_and_fill("red", "spare", 2000);

    uint64_t address = rig_region_address(rig_index("red"), "spare");
    pair_set_power(PRIMARY, false);
    for (uint64_t end = rig.now + ZF_SECOND; rig.now < end; rig_run_for(ZF_MILLISECOND))
        ck_assert_int_eq(rig_transfer_at(rig_index("red"), ZF_HOST_READ, address, &value, 8).status,
                         ZF_HOST_OK);
    ck_assert(pair_names(rig_index("a"), SECONDARY));
    expect("red", "spare", 7);
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, "spare", "blue", HOUR), ZF_LEASE_TAKEN);
    rig_run_for(1100 * ZF_MILLISECOND);
    take_and_fill("blue", "spare", HOUR);
}

/* The manager dies after 0, 1, 2... rounds of ending one lease and beginning the next. */
ZF_TEST(wherever_the_manager_dies_the_next_holder_finds_zeros)
{
    const uint64_t value = 9;
    bool finished = false;

    pair_bring_up(pool);
    for (unsigned rounds = 0; !finished; rounds += 3) {
        take_and_fill("red", "spare", HOUR);

        struct zf_request old = tenants_write_of("red", "spare", &value);
        struct zf_lease_errand release = errand_for(ZF_LEASE_RELEASE, "spare", "red", 0);
        struct zf_lease_errand acquire = errand_for(ZF_LEASE_ACQUIRE, "spare", "blue", HOUR);
        poll_errand(&release);
        for (unsigned i = 0; i < rounds && !(finished = poll_errand(&acquire)); i++)
            rig_step(1);
        restart_manager();
        ask(ZF_LEASE_RELEASE, "spare", "red", 0);
        ask(ZF_LEASE_ACQUIRE, "spare", "blue", HOUR);
        ck_assert(!tenants_inject("red", &old));
        expect("blue", "spare", 0);
        ck_assert_int_eq(ask(ZF_LEASE_RELEASE, "spare", "blue", 0), ZF_LEASE_DONE);
    }
}

ZF_TEST(a_memory_that_is_away_is_scrubbed_when_it_is_back)
{
    pair_bring_up(pool);
    take_and_fill("red", "spare", 200);
    rig_set_link("b.0", false);
    rig_run_for(300 * ZF_MILLISECOND);
    ck_assert_int_eq(state_of("spare"), ZF_LEASE_ENDING);
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, "spare", "blue", HOUR), ZF_LEASE_NO_MEMORY);
    rig_set_link("b.0", true);
    rig_settle();
    take_and_fill("blue", "spare", HOUR);

    rig_reset(rig_index("a"));
    rig_settle();
    restart_manager();
    put("blue", "spare", 8);
}

ZF_TEST(it_ends_when_its_holder_loses_the_right_and_not_for_other_changes)
{
    pair_bring_up(pool);
    take_and_fill("red", "spare", HOUR);
    ck_assert_ptr_null(rig_apply(pair_edit(pool, "16KiB", "64KiB")));
    rig_settle();
    restart_manager();
    expect("red", "spare", 7);

    tenants_order(ZF_ORDER_REVOKE_GRANT, "spare", "red");
    ck_assert_int_eq(state_of("spare"), ZF_LEASE_FREE);
    ck_assert_int_eq(ask(ZF_LEASE_ACQUIRE, "spare", "red", HOUR), ZF_LEASE_FORBIDDEN);

    take_and_fill("blue", "spare", HOUR);
    ck_assert_ptr_null(
        rig_apply(pair_edit(pool, "16KiB, lease: [red, blue]", "64KiB, read-write: [host0]")));
    rig_settle();
    expect("host0", "spare", 0);
    rig_check_verified();
}

static enum zf_lease_outcome ask_at_desk(const char *bridge, struct zf_lease_request request)
{
    const size_t first = ZF_FIELD_BYTE(ZF_DESK_Sequence), end = ZF_FIELD_BYTE(ZF_DESK_Answered);
    struct zf_space *space = rig_space(rig_index(bridge));
    uint32_t sequence = ++last_id;
    uint8_t desk[ZF_DESK_BYTES] = {0};

    zf_desk_set_request(desk, sequence, &request);
    zf_space_write(space, ZF_AT_DESK + first, desk + first, end - first, rig.now);
    for (uint64_t deadline = rig.now + 10 * ZF_SECOND;
         rig.now < deadline && zf_field_get(desk, ZF_DESK_Answered) != sequence;) {
        rig_run_for(ZF_MILLISECOND);
        zf_space_read(space, ZF_AT_DESK, desk, sizeof(desk));
    }
    return zf_desk_answer(desk).outcome;
}

ZF_TEST(a_bridge_asks_in_band_despite_loss_and_a_dead_primary)
{
    struct zf_lease_request request = {ZF_LEASE_ACQUIRE, zf_ledger_name("spare"), 77, HOUR};

    pair_bring_up(pool);
    rig.loss = rig.duplication = 5;
    ck_assert_int_eq(ask_at_desk("red", request), ZF_LEASE_DONE);
    put("red", "spare", 7);
    ck_assert_int_eq(ask_at_desk("blue", request), ZF_LEASE_TAKEN);
    ck_assert_int_eq(ask_at_desk("host1", request), ZF_LEASE_FORBIDDEN);
    ck_assert_int_eq(ask_at_desk("red", (struct zf_lease_request){9}), ZF_LEASE_MALFORMED);

    pair_set_power(PRIMARY, false);
    request.verb = ZF_LEASE_RENEW;
    ck_assert_int_eq(ask_at_desk("red", request), ZF_LEASE_DONE);
    expect("red", "spare", 7);
    request.verb = ZF_LEASE_RELEASE;
    request.id = 78;
    ck_assert_int_eq(ask_at_desk("red", request), ZF_LEASE_NOT_HELD);
    request.id = 77;
    ck_assert_int_eq(ask_at_desk("red", request), ZF_LEASE_DONE);
    ck_assert_int_eq(state_of("spare"), ZF_LEASE_FREE);
}
