/* Three bridges around one home, on a virtual clock. */
#include <unistd.h>

#include "dataplane/endpoint/cache.h"
#include "tests/unit/dataplane/rig.h"

enum {
    HOSTS = 3,
    BANK = 2,
    BANK_SIZE = 4 * ZF_MIB,
    BASE = ZF_GIB,
    EVERYONE = (1 << HOSTS) - 1,
};

static struct rig *rig;
static struct zf_memory *memory;
static struct zf_bridge *bridges[HOSTS];
static struct zf_session *sessions[HOSTS];

static void enable(struct zf_endpoint *endpoint, uint32_t opcodes)
{
    zf_endpoint_configure(endpoint, &(struct zf_endpoint_settings){.up = true,
                                                                   .next_header = true,
                                                                   .incarnation = 1,
                                                                   .direct_ifaces = EVERYONE,
                                                                   .direct_requests = opcodes,
                                                                   .direct_serves = opcodes});
}

static void grant(uint32_t writers)
{
    struct zf_bank bank = {4096, BANK_SIZE, BANK, true, .readers = EVERYONE, .writers = writers};

    zf_endpoint_set_banks(zf_memory_endpoint(memory), 0, &bank, 1);
}

static uint32_t home_iface(unsigned host)
{
    return zf_endpoint_first_iface(zf_memory_endpoint(memory)) + host;
}

static uint32_t host_iface(unsigned host)
{
    return zf_endpoint_first_iface(zf_bridge_endpoint(bridges[host]));
}

static void set_up(void)
{
    struct zf_error error;

    rig = rig_create(2);
    memory =
        zf_memory_create(rig->engine, &(struct zf_memory_config){HOSTS, 1, 8 * ZF_MIB}, &error);
    /* Whole, so that timers round alike in each run; ahead, since a home also reads the clock. */
    rig->now = (zf_now() / ZF_SECOND + 10000) * ZF_SECOND;
    enable(zf_memory_endpoint(memory), ZF_COHERENCY_OPCODES);
    grant(EVERYONE);
    for (unsigned i = 0; i < HOSTS; i++) {
        bridges[i] = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, i % 2, 1000});
        enable(zf_bridge_endpoint(bridges[i]), ZF_COHERENCY_OPCODES);
        zf_endpoint_set_banks(zf_bridge_endpoint(bridges[i]), ZF_NO_RESPONDER,
                              &(struct zf_bank){BASE, BANK_SIZE, BANK, true}, 1);
        zf_engine_connect(rig->engine, host_iface(i), home_iface(i));
        sessions[i] = zf_bridge_attach(bridges[i], ZF_MIB, &error);
    }
}

static void impair(unsigned host, struct zf_impairments impairments)
{
    zf_engine_impair(rig->engine, host_iface(host), ZF_OUTBOUND, &impairments);
    impairments.seed += impairments.seed ? 1000 : 0;
    zf_engine_impair(rig->engine, home_iface(host), ZF_OUTBOUND, &impairments);
}

static void cut(unsigned host, bool is_cut)
{
    impair(host, (struct zf_impairments){.loss = is_cut});
}

/* To when a worker would wake, so that a timer which `rest` forgets makes a test hang. */
static void sleep_until(uint64_t limit)
{
    uint64_t due = rig_due(rig);

    limit = ZF_MIN(limit, due);
    ck_assert_uint_ne(limit, ZF_NEVER);
    rig->now = ZF_MAX(limit, rig->now + ZF_MICROSECOND);
    rig_settle(rig);
}

static void pass(uint64_t duration)
{
    for (uint64_t end = rig->now + duration; rig->now < end;)
        sleep_until(end);
}

static void tear_down(void)
{
    for (unsigned i = 0; i < HOSTS; i++)
        cut(i, false);
    pass(2 * ZF_SECOND);
    for (unsigned i = 0; i < HOSTS; i++) {
        ck_assert(!zf_bridge_owes_lines(bridges[i]));
        zf_bridge_destroy(bridges[i]);
    }
    zf_memory_destroy(memory);
    rig_destroy(rig);
}

static bool is_idle(unsigned host)
{
    return sessions[host]->queue->completed == sessions[host]->queue->submitted;
}

static struct zf_host_completion last_of(unsigned host)
{
    const struct zf_host_queue *queue = sessions[host]->queue;

    return queue->completions[(queue->completed - 1) % ZF_HOST_QUEUE_DEPTH];
}

static void start(unsigned host, uint32_t op, uint32_t argument, uint64_t offset, uint32_t size,
                  uint64_t operand)
{
    rig_submit(sessions[host], (struct zf_host_submission){.op = op,
                                                           .argument = argument,
                                                           .address = BASE + offset,
                                                           .size = size,
                                                           .operands = {operand}});
}

static struct zf_host_completion run(unsigned host, uint32_t op, uint32_t argument, uint64_t offset,
                                     uint32_t size, uint64_t operand)
{
    start(host, op, argument, offset, size, operand);
    for (rig_settle(rig); !is_idle(host);)
        sleep_until(ZF_NEVER);
    return last_of(host);
}

static struct zf_host_completion try_store(unsigned host, uint64_t value, uint32_t size)
{
    zf_store64(sessions[host]->data, value);
    return run(host, ZF_HOST_WRITE, 0, 0, size, 0);
}

static void store(unsigned host, uint64_t value)
{
    ck_assert_uint_eq(try_store(host, value, 8).status, ZF_HOST_OK);
}

static struct zf_host_completion try_load(unsigned host)
{
    return run(host, ZF_HOST_READ, 0, 0, 8, 0);
}

static uint64_t load(unsigned host)
{
    ck_assert_uint_eq(try_load(host).status, ZF_HOST_OK);
    return zf_load64(sessions[host]->data);
}

static struct zf_host_completion act(unsigned host, enum zf_host_cache_action action)
{
    return run(host, ZF_HOST_CACHE, action, 0, ZF_LINE_SIZE, 0);
}

static uint64_t count(unsigned host, enum zf_host_cache_counter counter)
{
    return run(host, ZF_HOST_CACHE, ZF_HOST_CACHE_COUNT, 0, 1, counter).value;
}

#define assert_state(host, state) \
    ck_assert_uint_eq(act(host, ZF_HOST_CACHE_STATE).value, ZF_HOST_LINE_##state)

ZF_TEST(a_line_is_shared_by_readers_and_taken_from_them_by_a_writer)
{
    set_up();
    ck_assert_uint_eq(load(0) + load(1), 0);
    assert_state(0, SHARED);
    assert_state(1, SHARED);
    act(2, ZF_HOST_CACHE_OWN);
    assert_state(0, ABSENT);
    assert_state(2, EXCLUSIVE);
    store(2, 7);
    assert_state(2, MODIFIED);
    ck_assert_uint_eq(load(1), 7);
    assert_state(2, ABSENT);
    ck_assert_uint_eq(count(2, ZF_HOST_COUNT_WRITEBACKS), 1);
    ck_assert_uint_eq(count(0, ZF_HOST_COUNT_RECALLS), 1);
    act(1, ZF_HOST_CACHE_WRITE_BACK);
    assert_state(1, SHARED);
    act(1, ZF_HOST_CACHE_RELEASE);
    assert_state(1, ABSENT);
    tear_down();
}

ZF_TEST(a_hit_sends_no_packet)
{
    set_up();
    store(0, 1);

    uint64_t packets = zf_engine_totals(rig->engine).originated;
    for (unsigned i = 2; i < 100; i++) {
        store(0, i);
        ck_assert_uint_eq(load(0), i);
    }
    ck_assert_uint_eq(zf_engine_totals(rig->engine).originated, packets);
    tear_down();
}

ZF_TEST_LOOP(a_changed_line_goes_home_when_asked_or_after_its_program_has_left, 3)
{
    set_up();
    store(0, 5);
    ck_assert(zf_bridge_owes_lines(bridges[0]));
    if (_i == 2) {
        ck_assert_uint_eq(run(0, ZF_HOST_PERSIST, 0, BANK_SIZE - 1, 1, 0).status, ZF_HOST_OK);
    } else if (_i) {
        ck_assert_uint_eq(act(0, ZF_HOST_CACHE_WRITE_BACK).status, ZF_HOST_OK);
    } else {
        zf_bridge_detach(bridges[0], sessions[0]);
        pass(ZF_LINE_HOLD);
    }
    cut(0, true);
    ck_assert_uint_eq(load(1), 5);
    tear_down();
}

ZF_TEST(a_reader_that_is_cut_off_stops_using_its_copy_before_a_writer_gets_the_line)
{
    set_up();
    store(1, 1);
    load(0);
    cut(0, true);
    ck_assert_uint_eq(load(0), 1);
    store(1, 2);
    ck_assert_uint_eq(try_load(0).status, ZF_HOST_TIMED_OUT);
    cut(0, false);
    ck_assert_uint_eq(load(0), 2);
    tear_down();
}

ZF_TEST_LOOP(a_lost_owners_line_is_poisoned_until_it_returns, 2)
{
    set_up();
    store(1, 1);
    act(0, ZF_HOST_CACHE_OWN);
    if (_i)
        store(0, 2);
    cut(0, true);
    ck_assert_uint_eq(try_load(1).reason, ZF_REASON_POISON_DATA_DET);
    ck_assert_uint_eq(try_store(2, 3, 8).reason, ZF_REASON_POISON_DATA_DET);
    ck_assert_uint_eq(act(0, ZF_HOST_CACHE_RELEASE).status, ZF_HOST_TIMED_OUT);
    cut(0, false);
    pass(2 * ZF_SECOND);
    ck_assert_uint_eq(load(1), 1 + _i);
    ck_assert_uint_eq(zf_memory_poisoned_lines(memory), 0);
    tear_down();
}

ZF_TEST(a_lost_owners_late_writeback_does_not_land_on_a_later_write)
{
    set_up();
    store(0, 1);
    cut(0, true);
    ck_assert_uint_eq(try_store(1, 2, ZF_LINE_SIZE).status, ZF_HOST_OK);
    pass(ZF_SECOND);
    cut(0, false);
    ck_assert_uint_eq(load(0), 2);
    ck_assert_uint_eq(count(0, ZF_HOST_COUNT_REFUSED_WRITEBACKS), 1);
    tear_down();
}

ZF_TEST(an_owner_that_restarts_does_not_get_the_old_value)
{
    set_up();
    store(0, 1);
    zf_cache_destroy(bridges[0]->cache);
    bridges[0]->cache = zf_cache_create();
    bridges[0]->epoch++;
    ck_assert_uint_eq(try_load(0).reason, ZF_REASON_POISON_DATA_DET);
    ck_assert_uint_eq(try_load(1).reason, ZF_REASON_POISON_DATA_DET);
    try_store(1, 2, ZF_LINE_SIZE);
    ck_assert_uint_eq(load(0), 2);
    tear_down();
}

ZF_TEST(a_grant_that_never_arrived_costs_no_data)
{
    set_up();
    store(1, 1);
    pass(ZF_SECOND);
    zf_engine_impair(rig->engine, home_iface(0), ZF_OUTBOUND, &(struct zf_impairments){.loss = 1});
    ck_assert_uint_eq(try_store(0, 2, 8).status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_eq(load(1), 1);
    tear_down();
}

ZF_TEST(a_read_whose_grant_ended_before_it_arrived_asks_again)
{
    set_up();
    zf_engine_impair(rig->engine, home_iface(0), ZF_OUTBOUND, &(struct zf_impairments){.loss = 1});
    start(0, ZF_HOST_READ, 0, 0, 8, 0);
    rig_settle(rig);
    store(1, 1);
    cut(0, false);
    pass(2 * ZF_SECOND);
    ck_assert(is_idle(0) && last_of(0).status == ZF_HOST_OK);
    ck_assert_uint_eq(zf_load64(sessions[0]->data), 1);
    tear_down();
}

ZF_TEST(an_owner_is_recalled_before_it_is_given_up_on_however_long_all_were_stalled)
{
    set_up();
    store(0, 1);
    impair(0, (struct zf_impairments){.delay = ZF_MILLISECOND});
    rig->now += 2 * ZF_OWNER_PATIENCE;
    ck_assert_uint_eq(load(1), 1);
    tear_down();
}

/* The home is on worker 1, which read the clock and then stalled for longer than the margin. */
ZF_TEST(a_home_that_stalls_in_a_round_counts_the_term_from_after_that)
{
    set_up();

    uint64_t before_stall = zf_now() + ZF_LINE_TERM_AT_HOME;
    usleep((3 * ZF_LINE_TERM_AT_HOME - 2 * ZF_LINE_TERM) / ZF_MICROSECOND);
    rig->now = zf_now();
    start(0, ZF_HOST_READ, 0, 0, 8, 0);
    zf_engine_flush(rig->engine);
    while (!is_idle(0)) {
        zf_worker_poll(zf_engine_worker(rig->engine, 0), rig->now);
        zf_worker_poll(zf_engine_worker(rig->engine, 1), before_stall);
    }
    pass(ZF_LINE_TERM - 10 * ZF_MILLISECOND);
    store(1, 1);
    ck_assert_uint_eq(load(0), 1);
    tear_down();
}

ZF_TEST(a_write_back_tells_of_a_new_home_that_had_already_refused_the_line)
{
    set_up();
    store(0, 1);

    struct zf_endpoint_settings settings = *zf_endpoint_settings(zf_memory_endpoint(memory));
    settings.incarnation = 2;
    zf_endpoint_configure(zf_memory_endpoint(memory), &settings);
    zf_memory_erase(memory);
    pass(ZF_SECOND);
    ck_assert_uint_eq(count(0, ZF_HOST_COUNT_REFUSED_WRITEBACKS), 1);
    ck_assert_uint_eq(act(0, ZF_HOST_CACHE_WRITE_BACK).incarnation, 2);
    tear_down();
}

ZF_TEST(a_new_home_grants_nothing_until_an_earlier_ones_terms_are_over)
{
    uint64_t before = zf_now();

    set_up();
    rig->now = before;
    store(0, 1);
    ck_assert_uint_ge(rig->now, before + ZF_LINE_TERM);
    tear_down();
}

ZF_TEST(a_line_of_media_that_was_erased_does_not_come_back)
{
    set_up();
    store(0, 1);
    zf_memory_erase_part(memory, 4096, BANK_SIZE);
    ck_assert_uint_eq(load(1), 0);
    tear_down();
}

ZF_TEST(a_writer_that_loses_its_right_can_only_return_what_it_has)
{
    set_up();
    store(0, 1);
    grant(EVERYONE & ~1);
    ck_assert_uint_eq(load(1), 1);
    ck_assert_uint_eq(try_store(0, 2, 8).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(try_store(0, 2, ZF_LINE_SIZE).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(load(0), 1);
    tear_down();
}

ZF_TEST(what_is_switched_off_or_out_of_place_is_refused)
{
    set_up();
    ck_assert_uint_eq(run(0, ZF_HOST_ATOMIC, ZF_OP_ATOMIC_ADD, 60, 8, 1).status,
                      ZF_HOST_MISALIGNED);
    ck_assert_uint_eq(run(0, ZF_HOST_READ, 0, BANK_SIZE - 8, 16, 0).status, ZF_HOST_UNMAPPED);
    ck_assert_uint_eq(last_of(0).done, 8);
    ck_assert_uint_eq(act(0, ZF_HOST_CACHE_ACTIONS).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(0, ZF_HOST_CACHE, ZF_HOST_CACHE_COUNT, 0, 1, 99).status, ZF_HOST_INVALID);
    enable(zf_bridge_endpoint(bridges[0]), 0);
    ck_assert_uint_eq(try_load(0).status, ZF_HOST_OPCODE_OFF);
    enable(zf_memory_endpoint(memory), 0);
    ck_assert_uint_eq(try_load(1).reason, ZF_REASON_UNSUPPORTED_REQ);
    tear_down();
}

ZF_TEST(a_link_that_is_slower_than_the_term_still_works)
{
    set_up();
    impair(0, (struct zf_impairments){.delay = ZF_LINE_TERM});
    store(0, 1);
    ck_assert_uint_eq(load(1), 1);
    ck_assert_uint_eq(load(0), 1);
    tear_down();
}

ZF_TEST(a_distant_host_gets_its_turn_among_near_ones_that_never_pause)
{
    set_up();
    for (unsigned host = 0; host < HOSTS; host++)
        impair(host, (struct zf_impairments){.delay = (host ? 10 : 2000) * ZF_MICROSECOND});
    for (unsigned round = 0; round < 12; round++) {
        /* Round trips: one to return the line, one to be refused, and one to get it. */
        uint64_t end = rig->now + 14 * ZF_MILLISECOND;

        start(0, ZF_HOST_WRITE, 0, 0, 8, 0);
        while (!is_idle(0) && rig->now < end) {
            for (unsigned host = 1; host < HOSTS; host++)
                if (is_idle(host))
                    start(host, ZF_HOST_ATOMIC, ZF_OP_ATOMIC_ADD, 8, 8, 1);
            sleep_until(rig->now + 10 * ZF_MICROSECOND);
        }
        ck_assert(is_idle(0) && last_of(0).status == ZF_HOST_OK);
    }
    tear_down();
}

static void make_links_hostile(uint64_t seed, double loss)
{
    for (unsigned i = 0; i < HOSTS; i++)
        impair(i, (struct zf_impairments){.loss = loss,
                                          .duplicate = 0.1,
                                          .delay = 200 * ZF_MICROSECOND,
                                          .jitter = 200 * ZF_MICROSECOND,
                                          .seed = seed * HOSTS + i + 1});
}

ZF_TEST(more_than_the_cache_holds_arrives_intact)
{
    const uint32_t size = (ZF_CACHE_LINES + 1000) * ZF_LINE_SIZE;

    set_up();
    make_links_hostile(1, 0.02);
    zf_random_fill(&(uint64_t){1}, sessions[0]->data, size);
    ck_assert_uint_eq(run(0, ZF_HOST_WRITE, 0, 13, size, 0).status, ZF_HOST_OK);
    ck_assert_uint_eq(run(1, ZF_HOST_READ, 0, 13, size, 0).status, ZF_HOST_OK);
    ck_assert_mem_eq(sessions[0]->data, sessions[1]->data, size);
    tear_down();
}

/*
 * Each host counts in a word of its own, and all in one more, of the same line. Whatever had been
 * written when a read began must be in it.
 */
struct contest {
    uint64_t random;
    uint64_t done[HOSTS + 1], begun[HOSTS + 1];
    uint64_t floors[HOSTS][HOSTS + 1];
    uint32_t ops[HOSTS];
    bool has_outages;
    uint64_t outage_ends; /* ZF_NEVER while there is none */
};

static void begin_turn(struct contest *contest, unsigned host)
{
    static const uint32_t ops[] = {ZF_HOST_READ,  ZF_HOST_READ,   ZF_HOST_READ, ZF_HOST_WRITE,
                                   ZF_HOST_WRITE, ZF_HOST_ATOMIC, ZF_HOST_CACHE};
    uint32_t op = contest->ops[host] = ops[zf_random_below(&contest->random, ZF_COUNT(ops))];

    memcpy(contest->floors[host], contest->done, sizeof(contest->done));
    if (op == ZF_HOST_WRITE) {
        zf_store64(sessions[host]->data, ++contest->begun[host]);
        start(host, op, 0, host * sizeof(uint64_t), 8, 0);
    } else if (op == ZF_HOST_ATOMIC) {
        contest->begun[HOSTS]++;
        start(host, op, ZF_OP_ATOMIC_ADD, HOSTS * sizeof(uint64_t), 8, 1);
    } else {
        start(host, op, zf_random_below(&contest->random, ZF_HOST_CACHE_STATE), 0, ZF_LINE_SIZE, 0);
    }
}

static void end_turn(struct contest *contest, unsigned host)
{
    uint32_t op = contest->ops[host];

    contest->ops[host] = 0;
    if (last_of(host).status != ZF_HOST_OK) {
        ck_assert(contest->has_outages);
        contest->begun[host] -= op == ZF_HOST_WRITE;
        contest->begun[HOSTS] -= op == ZF_HOST_ATOMIC;
        return;
    }
    contest->done[host] += op == ZF_HOST_WRITE;
    contest->done[HOSTS] += op == ZF_HOST_ATOMIC;
    for (size_t word = 0; op == ZF_HOST_READ && word <= HOSTS; word++) {
        uint64_t value = zf_load64(sessions[host]->data + word * sizeof(value));

        if (value < contest->floors[host][word] || value > contest->begun[word])
            ck_abort_msg("host %u read a stale or impossible word %zu", host, word);
    }
}

/* Each cuts one direction of one link, for less than a term or for longer than anyone waits. */
static void vary_outages(struct contest *contest)
{
    uint64_t *random = &contest->random;

    if (rig->now >= contest->outage_ends) {
        contest->outage_ends = ZF_NEVER;
        make_links_hostile((uint32_t)zf_random_next(random), 0.05);
    } else if (contest->outage_ends == ZF_NEVER && !zf_random_below(random, 400)) {
        unsigned host = zf_random_below(random, HOSTS);

        contest->outage_ends = rig->now + (100 * ZF_MILLISECOND << zf_random_below(random, 7));
        zf_engine_impair(rig->engine,
                         zf_random_below(random, 2) ? host_iface(host) : home_iface(host),
                         ZF_OUTBOUND, &(struct zf_impairments){.loss = 1});
    }
}

static void hold_contest(struct contest *contest, unsigned turns)
{
    for (bool busy = true; busy;) {
        uint64_t wake = contest->outage_ends;

        busy = false;
        for (unsigned host = 0; host < HOSTS; host++) {
            if (contest->ops[host] && is_idle(host))
                end_turn(contest, host);
            if (!contest->ops[host] && turns) {
                begin_turn(contest, host);
                turns--;
                wake = rig->now + (wake == ZF_NEVER ? 100 * ZF_MICROSECOND : 20 * ZF_MILLISECOND);
            }
            busy |= contest->ops[host] != 0;
        }
        if (contest->has_outages)
            vary_outages(contest);
        if (busy)
            sleep_until(wake);
    }
}

static void expect_totals(const struct contest *contest)
{
    ck_assert_uint_eq(run(0, ZF_HOST_READ, 0, 0, sizeof(contest->done), 0).status, ZF_HOST_OK);
    ck_assert_mem_eq(sessions[0]->data, contest->done, sizeof(contest->done));
}

ZF_TEST_LOOP(hosts_that_contend_for_a_line_never_read_a_stale_value, 4)
{
    struct contest contest = {.random = _i, .outage_ends = ZF_NEVER};

    set_up();
    make_links_hostile(_i, 0.06 * _i);
    hold_contest(&contest, 1000);
    expect_totals(&contest);
    tear_down();
}

ZF_TEST_LOOP(outages_fail_operations_but_lose_no_write_and_show_no_stale_value, 4)
{
    struct contest contest = {.random = _i, .has_outages = true, .outage_ends = ZF_NEVER};

    set_up();
    make_links_hostile(_i, 0.05);
    hold_contest(&contest, 1000);
    make_links_hostile(_i, 0);
    pass(2 * ZF_SECOND);
    expect_totals(&contest);
    tear_down();
}
