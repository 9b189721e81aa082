/* The log, the sweep, damping and power states, over whole fabrics. */
#include "base/random.h"
#include "control/manager/event_rate.h"
#include "control/manager/journal.h"
#include "tests/unit/manager/rig.h"

#define SWEEP (30 * ZF_SECOND)

/* The latest such entry, or NULL. */
static const struct zf_journal_entry *logged(const char *component, const char *event)
{
    const struct zf_journal_entry *entry;

    for (uint32_t number = zf_journal_end(rig.manager) - 1;
         (entry = zf_journal_get(rig.manager, number)); number--)
        if (strcmp(entry->component, component) == 0 && strcmp(entry->event, event) == 0)
            return entry;
    return NULL;
}

static void bring_up_watched(const char *topology)
{
    rig.watches = true;
    rig_bring_up(topology);
}

static struct zf_link_standing standing_of(const char *end)
{
    struct zf_error error;
    uint32_t component, number;

    ck_assert(zf_topology_find_interface(rig.topology, end, &component, &number, &error));
    return zf_manager_link_standing(rig.manager, component, number, rig.now);
}

static void flap(const char *end, unsigned times)
{
    for (unsigned i = 0; i < 2 * times; i++) {
        rig_set_link(end, i % 2);
        rig_settle();
    }
}

/* Whether sw0 sends anything for mem0 towards sw1. */
static bool sw1_is_used(void)
{
    const unsigned iface = 2;
    uint32_t first = rig_index("sw0");
    uint64_t row = rig_lprt_row(first, 0, rig_status("mem0").cid);

    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++, row += ZF_ROUTE_ENTRY_BYTES)
        if (rig_get(first, row, ZF_ROUTE_ENTRY_V) &&
            rig_get(first, row, ZF_ROUTE_ENTRY_EI) == iface)
            return true;
    return false;
}

static void silence(const char *name)
{
    uint32_t component = rig_index(name);

    rig_set(component,
            rig_follow(component, rig_follow(component, 0, ZF_CORE_OpcodeSetPTR),
                       ZF_OPCODE_SET_OpCodeSetPTR),
            ZF_OPCODE_TABLE_EnabledControlOpCodeSet, ~(UINT64_C(3) << 2 * ZF_OP_UNSOLICITED_EVENT));
}

ZF_TEST_LOOP(each_event_is_logged_once_whatever_is_lost_or_repeated, 8)
{
    rig_bring_up(rig_diamond);

    uint32_t start = zf_journal_end(rig.manager);
    unsigned downs = 0;
    rig.random = _i;
    rig.loss = rig.duplication = 10;
    rig_set_link("sw1.1", false);
    rig_settle();
    for (uint32_t number = start; number < zf_journal_end(rig.manager); number++)
        downs += strcmp(zf_journal_get(rig.manager, number)->event, "link-down") == 0;
    ck_assert(downs >= 1 && downs <= 2);
    ck_assert_mentions(logged("sw1", "link-down")->source, "IfaceErr");
    ck_assert(logged("host0", "rerouted"));
}

ZF_TEST(the_log_is_bounded_and_in_order)
{
    rig_bring_up(rig_diamond);
    for (unsigned i = 0; i < 3 * ZF_JOURNAL_ENTRIES; i++)
        zf_manager_record(rig.manager, rig.now, "sw0", "test", "%u", i);

    uint32_t first = zf_journal_end(rig.manager) - ZF_JOURNAL_ENTRIES;
    ck_assert_ptr_null(zf_journal_get(rig.manager, first - 1));
    ck_assert_str_eq(zf_journal_get(rig.manager, first)->detail, "8192");
    ck_assert_uint_lt(zf_journal_get(rig.manager, first)->time,
                      zf_journal_get(rig.manager, first + 1)->time);
}

/* As the manager gets one from a component that does not wait for the last to be halted. */
static void hear_from(const char *name, uint16_t id)
{
    uint8_t packet[ZF_PACKET_MAX];
    struct zf_unsolicited_event event = {
        .header = {.ocl = ZF_OCL_CONTROL,
                   .opcode = ZF_OP_UNSOLICITED_EVENT,
                   .dcid = rig_status("host0").cid,
                   .scid = rig_status(name).cid},
        .event = ZF_EVENT_NEW_PEER_COMP,
        .event_id = id,
    };

    ck_assert(zf_manager_receive(rig.manager, packet, zf_unsolicited_event_build(packet, &event),
                                 rig.now));
}

ZF_TEST(a_flood_of_events_neither_holds_up_the_manager_nor_empties_its_log)
{
    rig_bring_up(rig_diamond);
    rig_set_link("mem0.0", false);
    rig_settle();

    uint32_t start = zf_journal_end(rig.manager);
    uint16_t id = 0;
    while (id < 2 * ZF_EVENTS_MAX)
        hear_from("host1", ++id);
    rig_set_link("mem0.0", true);
    do {
        hear_from("host1", ++id);
        rig_step(1);
        ck_assert_uint_lt(id, 2 * ZF_JOURNAL_ENTRIES);
    } while (rig_status("mem0").step != ZF_STEP_READY || !zf_manager_settled(rig.manager));
    ck_assert_uint_gt(logged("host1", "event-flood")->count, ZF_EVENTS_MAX);
    ck_assert_uint_lt(zf_journal_end(rig.manager) - start, ZF_EVENTS_MAX + 20);
    rig_check_traffic();
}

/* How many of a second's events are acted on, if the survey after each takes so long. */
static unsigned admitted(struct zf_event_rate *rate, unsigned second, unsigned events,
                         uint64_t survey_time)
{
    uint64_t surveyed_until = 0;
    unsigned count = 0;

    for (uint64_t i = 0; i < events; i++) {
        uint64_t now = second * ZF_SECOND + i * ZF_SECOND / events;

        if (zf_event_rate_admits(rate, now < surveyed_until, now)) {
            surveyed_until = now + survey_time;
            count++;
        }
    }
    return count;
}

ZF_TEST(the_limits_on_events_are_exact_and_end_with_the_flood)
{
    struct zf_event_rate rate = {0};

    ck_assert_uint_eq(admitted(&rate, 1, ZF_EVENTS_MAX, 0), ZF_EVENTS_MAX);
    ck_assert_uint_eq(admitted(&rate, 2, ZF_EVENTS_MAX + 1, 0), ZF_EVENTS_MAX);
    ck_assert_uint_le(admitted(&rate, 3, 100, 0), 10);
    ck_assert_uint_ge(admitted(&rate, 4, 20, 0), 9);
    ck_assert_uint_eq(admitted(&rate, 5, 100, 0), 100);

    ck_assert_uint_eq(admitted(&rate, 10, ZF_UNBROKEN_EVENTS_MAX + 1, ZF_SECOND),
                      ZF_UNBROKEN_EVENTS_MAX + 1);
    ck_assert_uint_le(admitted(&rate, 11, 100, 0), 10);
    ck_assert_uint_eq(admitted(&rate, 20, 100, 0), 100);
}

ZF_TEST(the_sweep_of_a_quiet_fabric_only_reads_and_is_spread_out)
{
    bring_up_watched(rig_leaf_spine_topology(2, 8, 16));

    uint64_t first = zf_manager_counts(rig.manager).sent, busiest = 0;
    uint32_t entries = zf_journal_end(rig.manager);
    rig.writes = 0;
    for (uint64_t time = 0; time <= SWEEP; time += ZF_SECOND) {
        uint64_t before = zf_manager_counts(rig.manager).sent;

        rig_run_for(ZF_SECOND);
        busiest = ZF_MAX(busiest, zf_manager_counts(rig.manager).sent - before);
    }
    ck_assert_uint_lt(4 * busiest, zf_manager_counts(rig.manager).sent - first);
    ck_assert_uint_eq(zf_manager_counts(rig.manager).sweeps, 2);
    ck_assert_uint_eq(rig.writes, 0);
    ck_assert_uint_eq(zf_journal_end(rig.manager), entries);
}

ZF_TEST_LOOP(the_sweep_reports_what_a_users_row_cuts_off_and_leaves_the_row, 2)
{
    const char *name = _i ? "sw3" : "mem0";

    bring_up_watched(rig_diamond);

    uint32_t relay = rig_index("sw0");
    uint64_t row = rig_lprt_row(relay, 0, rig_status(name).cid);
    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++)
        rig_set(relay, row + i * ZF_ROUTE_ENTRY_BYTES, ZF_ROUTE_ENTRY_V, 0);
    rig_run_for(4 * SWEEP);
    ck_assert(logged(name, "unresponsive") && logged("sw0", "relay-failure"));
    ck_assert(!rig_get(relay, row, ZF_ROUTE_ENTRY_V));
    rig_set(relay, row, ZF_ROUTE_ENTRY_V, 1);
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
}

ZF_TEST(the_sweep_finds_what_no_event_told)
{
    bring_up_watched(rig_diamond);
    silence("sw0");
    silence("sw1");
    for (int up = 0; up < 2; up++) {
        const char *event = up ? "link-up" : "link-down";

        rig_set_link("sw1.0", up);
        rig_run_for(ZF_MILLISECOND * 100);
        ck_assert_int_ne(sw1_is_used(), up);
        rig_run_for(2 * SWEEP);
        ck_assert_int_eq(sw1_is_used(), up);
        ck_assert_str_eq((logged("sw0", event) ?: logged("sw1", event))->source, "sweep");
        rig_check_all_ready();
    }
}

ZF_TEST(a_link_that_flaps_is_held_for_longer_each_time)
{
    bring_up_watched(rig_diamond);
    flap("sw1.1", 3);
    ck_assert(sw1_is_used());
    flap("sw1.1", 1);
    ck_assert(standing_of("sw1.1").held && !sw1_is_used());
    rig_check_traffic();
    rig_run_for(11 * ZF_SECOND);
    ck_assert(!standing_of("sw1.1").damped && sw1_is_used());

    flap("sw1.1", 40);
    rig_run_for(19 * ZF_SECOND);
    ck_assert(!sw1_is_used());
    rig_run_for(2 * ZF_SECOND);
    rig_check_routes();
}

ZF_TEST(a_damped_link_is_used_while_it_is_the_only_way)
{
    bring_up_watched(rig_diamond);
    flap("mem0.0", 6);
    flap("sw1.1", 6);
    ck_assert(standing_of("mem0.0").damped && !standing_of("mem0.0").held);
    for (int up = 0; up < 2; up++) {
        rig_set_link("sw2.1", up);
        rig_settle();
        ck_assert_int_eq(standing_of("sw1.1").held, up);
        rig_check_all_ready();
        rig_check_traffic();
    }
}

ZF_TEST_LOOP(damping_never_cuts_anything_off, 8)
{
    uint64_t seed = _i;

    rig.loss = _i % 2 ? 5 : 0;
    bring_up_watched(rig_random_topology(400 + _i, 12));
    for (unsigned round = 0; round < 20; round++) {
        uint32_t link = zf_random_below(&seed, rig.topology->link_count);

        for (unsigned i = 0; i < 10; i++) {
            zf_fabric_set_link(rig.fabric, link, i % 2, rig.now);
            rig_settle();
        }
        rig_check_all_ready();
    }
    rig_check_traffic();
    rig_run_for(SWEEP);
    rig_check_routes();
}

static void note_outcome(void *outcome, const char *error)
{
    zf_error_set(outcome, "%s", error ? error : "done");
}

static const char *set_power(const char *name, enum zf_cstate state)
{
    static struct zf_error outcome;

    outcome.text[0] = '\0';
    zf_manager_set_power(rig.manager, rig_index(name), state, note_outcome, &outcome, rig.now,
                         &outcome);
    while (!outcome.text[0])
        rig_run_for(ZF_MILLISECOND);
    rig_settle();
    return outcome.text;
}

ZF_TEST(a_sleeping_switch_is_routed_around_and_woken_when_needed)
{
    rig_bring_up(rig_diamond);
    ck_assert_str_eq(set_power("sw1", ZF_CSTATE_DLP), "done");
    ck_assert(!sw1_is_used());
    rig_check_traffic();
    ck_assert_mentions(set_power("sw2", ZF_CSTATE_DLP), "only way");
    ck_assert_uint_eq(rig_status("sw1").state, ZF_CSTATE_DLP);

    rig_set_link("sw2.1", false);
    rig_settle();
    ck_assert(logged("sw1", "woken") && logged("sw1", "awake"));
    rig_check_all_ready();
    rig_check_traffic();
}

ZF_TEST_LOOP(traffic_wakes_what_is_in_low_power, 2)
{
    const char *name = _i ? "sw3" : "mem0";

    rig_bring_up(rig_diamond);
    ck_assert_str_eq(set_power(name, ZF_CSTATE_LP), "done");
    rig_run_for(ZF_SECOND);
    ck_assert_uint_eq(zf_space_state(rig_space(rig_index(name))), ZF_CSTATE_LP);
    rig_check_traffic();
    rig_settle();
    rig_check_all_ready();
}

ZF_TEST(a_memory_sleeps_deeply_through_traffic_a_lost_link_and_a_new_manager)
{
    uint8_t byte = 7;

    rig_bring_up(rig_diamond);
    rig_transfer(0, ZF_HOST_WRITE, "far", 0, &byte, 1);

    uint32_t key = zf_manager_region(rig.manager, 0).rw_rkey;
    ck_assert_str_eq(set_power("mem0", ZF_CSTATE_DLP), "done");
    ck_assert_int_ne(rig_transfer(0, ZF_HOST_READ, "far", 0, &byte, 1).status, ZF_HOST_OK);
    flap("mem0.0", 1);
    rig_start_manager();
    rig_settle();
    ck_assert_uint_eq(rig_status("mem0").state, ZF_CSTATE_DLP);
    ck_assert_str_eq(set_power("mem0", ZF_CSTATE_UP), "done");
    byte = 0;
    ck_assert_int_eq(rig_transfer(0, ZF_HOST_READ, "far", 0, &byte, 1).status, ZF_HOST_OK);
    ck_assert_uint_eq(byte, 7);
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).rw_rkey, key);
}

ZF_TEST(power_goes_off_in_band_and_comes_back_out_of_band)
{
    rig_bring_up(rig_diamond);
    ck_assert_mentions(set_power("host0", ZF_CSTATE_DOWN), "must stay C-Up");
    ck_assert_str_eq(set_power("sw1", ZF_CSTATE_DOWN), "done");
    ck_assert(logged("sw1", "component-lost"));
    rig_check_traffic();
    zf_space_set_power(rig_space(rig_index("sw1")), true, rig.now);
    rig_settle();
    ck_assert(logged("sw0", "ready-for-configuration") && logged("sw1", "component-up"));
    ck_assert(!logged("sw0", "unexpected-peer"));
    rig_check_all_ready();
    rig_check_routes();
}

ZF_TEST(a_peer_with_another_nonce_is_reported_and_identified_again)
{
    rig_bring_up(rig_diamond);
    rig_set(rig_index("mem0"), 0, ZF_CORE_CompNonce, 42);
    rig_settle();
    ck_assert_mentions(logged("sw3", "unexpected-peer")->detail, "mem0");
    rig_check_all_ready();
    rig_check_traffic();

    uint32_t before = zf_journal_end(rig.manager);
    flap("mem0.0", 1);
    ck_assert_uint_lt(logged("sw3", "unexpected-peer")->time,
                      zf_journal_get(rig.manager, before)->time);
}
