/* A bridge and a memory, with the test as the wire between them. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "dataplane/endpoint/stream.h"
#include "tests/unit/dataplane/transit.h"

enum {
    HOST = 1,
    MEMORY = 3,
    KEY = 0x222,
    BUFFER = 1 << 20
};

#define STEP (50 * ZF_MICROSECOND)

static struct rig *rig;
static struct zf_bridge *bridge;
static struct zf_memory *memory;
static struct zf_session *session;
static uint32_t probes[2]; /* at the bridge and at the memory */
static uint32_t reaped;

static struct {
    uint64_t seed;
    unsigned loss, repeats, stragglers; /* percentages */
    uint64_t jitter;
    bool congested;
    struct transit transit;
    size_t most_requests; /* that the bridge sent in one step */
} wire;

static void attach(void)
{
    struct zf_error error;

    session = zf_bridge_attach(bridge, BUFFER, &error);
    ck_assert_ptr_nonnull(session);
    reaped = 0;
}

static void set_up(unsigned workers)
{
    struct zf_error error;

    rig = rig_create(workers);
    bridge = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, 0, 1000});
    memory =
        zf_memory_create(rig->engine, &(struct zf_memory_config){1, workers - 1, ZF_MIB}, &error);
    rig_enable(zf_bridge_endpoint(bridge), HOST, MEMORY);
    rig_enable(zf_memory_endpoint(memory), MEMORY, HOST);
    rig_map(zf_bridge_endpoint(bridge), 16, 16,
            (struct zf_pte){.rkey = KEY, .destination = MEMORY});
    rig_map(zf_memory_endpoint(memory), 12, 256, (struct zf_pte){.ro_rkey = 1, .rw_rkey = KEY});
    probes[0] = rig_probe(rig, zf_endpoint_first_iface(zf_bridge_endpoint(bridge)));
    probes[1] = rig_probe(rig, zf_endpoint_first_iface(zf_memory_endpoint(memory)));
    attach();
}

static void tear_down(void)
{
    zf_bridge_destroy(bridge);
    zf_memory_destroy(memory);
    rig_destroy(rig);
    free(wire.transit.packets);
}

static bool chance(unsigned percent)
{
    return zf_random_below(&wire.seed, 100) < percent;
}

static void carry(const struct captured *packet)
{
    for (int copies = !chance(wire.loss) + chance(wire.repeats); copies > 0; copies--) {
        /* A straggler comes long after its tag has been used again. */
        uint64_t longest = chance(wire.stragglers) ? 400 * ZF_MILLISECOND : wire.jitter;

        transit_add(&wire.transit, packet, rig->now + zf_random_below(&wire.seed, longest));
    }
}

static void deliver(struct captured *packet)
{
    if (wire.congested)
        zf_packet_relay_update(packet->bytes, packet->size, 0, 0, true);
    zf_engine_transmit(rig->engine, probes[packet->iface == probes[0]], packet->bytes,
                       packet->size);
}

static void step(void)
{
    size_t requests = 0;

    rig->now += STEP;
    transit_deliver(&wire.transit, rig->now, deliver);
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count; i++) {
        requests += rig->captured[i].iface == probes[0];
        carry(&rig->captured[i]);
    }
    wire.most_requests = ZF_MAX(wire.most_requests, requests);
    rig->captured_count = 0;
}

static struct zf_host_completion await(void)
{
    uint64_t limit = rig->now + 30 * ZF_SECOND;

    while (session->queue->completed == reaped && rig->now < limit)
        step();
    ck_assert_uint_ne(session->queue->completed, reaped);
    return session->queue->completions[reaped++ % ZF_HOST_QUEUE_DEPTH];
}

static struct zf_host_completion perform(unsigned op, uint64_t address, uint32_t size)
{
    rig_submit(session, (struct zf_host_submission){.address = address, .size = size, .op = op});
    return await();
}

static void expect_media(uint64_t address, const uint8_t *bytes, uint32_t size)
{
    memset(session->data, 0xee, size);
    ck_assert_int_eq(perform(ZF_HOST_READ, address, size).status, ZF_HOST_OK);
    ck_assert(memcmp(session->data, bytes, size) == 0);
}

/*
 * The writes overlap all the time, so an old one that landed late would show in a later read. So
 * would a response that went to another request with the same tag.
 */
ZF_TEST_LOOP(no_old_write_lands_and_no_response_is_mistaken_on_a_hostile_wire, 6)
{
    static uint8_t model[96 * 1024];

    set_up(1 + _i % 2);
    wire.seed = _i;
    wire.loss = 5 + 3 * _i;
    wire.repeats = 20;
    wire.stragglers = 3;
    wire.jitter = 300 * ZF_MICROSECOND;
    for (int round = 0; round < 80; round++) {
        uint32_t size = 1 + zf_random_below(&wire.seed, 48 * ZF_KIB);
        uint32_t address = zf_random_below(&wire.seed, sizeof(model) - size);

        zf_random_fill(&wire.seed, model + address, size);
        memcpy(session->data, model + address, size);
        struct zf_host_completion result = perform(ZF_HOST_WRITE, address, size);
        ck_assert_int_eq(result.status, ZF_HOST_OK);
        ck_assert_uint_eq(result.done, size);
        address = zf_random_below(&wire.seed, sizeof(model) - size);
        expect_media(address, model + address, size);
    }
    while (wire.transit.count)
        step();
    expect_media(0, model, sizeof(model));

    uint32_t at_memory = zf_endpoint_first_iface(zf_memory_endpoint(memory));
    uint32_t at_bridge = zf_endpoint_first_iface(zf_bridge_endpoint(bridge));
    ck_assert_uint_gt(zf_engine_traffic(rig->engine, at_bridge).tx[ZF_REQUESTS].packets,
                      3UL * ZF_TAG_COUNT);
    ck_assert_uint_gt(rig_drops(rig, at_memory, ZF_DROP_STALE_REQUEST), 100);
    ck_assert_uint_gt(rig_drops(rig, at_memory, ZF_DROP_DUPLICATE_REQUEST), 100);
    ck_assert_uint_gt(rig_drops(rig, at_bridge, ZF_DROP_STALE_RESPONSE), 100);
    tear_down();
}

ZF_TEST(a_response_with_the_right_tag_but_an_old_number_completes_nothing)
{
    set_up(1);
    rig_submit(session, (struct zf_host_submission){.size = 4, .op = ZF_HOST_READ});
    step();
    step();
    struct captured old_response = wire.transit.packets[0].packet;
    await();
    memset(session->data, 'n', BUFFER);
    ck_assert_int_eq(perform(ZF_HOST_WRITE, 0, 4095 * ZF_PAYLOAD_MAX).status, ZF_HOST_OK);

    wire.loss = 100;
    rig_submit(session, (struct zf_host_submission){.size = 4, .op = ZF_HOST_READ});
    rig_settle(rig);
    ck_assert_uint_eq(zf_packet_tag(rig->captured[0].bytes), zf_packet_tag(old_response.bytes));
    deliver(&old_response);
    step();
    ck_assert_uint_eq(session->queue->completed, reaped);
    wire.loss = 0;
    ck_assert_int_eq(await().status, ZF_HOST_OK);
    ck_assert_mem_eq(session->data, "nnnn", 4);
    tear_down();
}

ZF_TEST(a_departed_programs_write_cannot_land_on_its_successors)
{
    struct zf_error error;

    set_up(1);
    struct zf_session *bystander = zf_bridge_attach(bridge, BUFFER, &error);
    rig_submit(bystander,
               (struct zf_host_submission){.address = 99, .size = 1, .op = ZF_HOST_READ});
    rig_settle(rig);
    memcpy(session->data, "gone", 4);
    rig_submit(session, (struct zf_host_submission){.size = 4, .op = ZF_HOST_WRITE});
    rig_settle(rig);
    struct captured late = rig->captured[1];
    rig->captured_count = 0;

    zf_bridge_detach(bridge, session);
    attach();
    memcpy(session->data, "here", 4);
    ck_assert_int_eq(perform(ZF_HOST_WRITE, 0, 4).status, ZF_HOST_OK);
    deliver(&late);
    step();
    expect_media(0, (const uint8_t *)"here", 4);
    ck_assert_uint_eq(bystander->queue->completed, 1);
    tear_down();
}

ZF_TEST(a_peer_without_the_next_header_gets_plain_requests)
{
    set_up(1);
    zf_endpoint_set_peer(zf_bridge_endpoint(bridge), MEMORY, (struct zf_peer_policy){0});
    memcpy(session->data, "plain", 5);
    rig_submit(session,
               (struct zf_host_submission){.address = 254, .size = 5, .op = ZF_HOST_WRITE});
    step();
    ck_assert_uint_eq(wire.transit.count, 2);
    ck_assert(!zf_packet_nh(wire.transit.packets[0].packet.bytes));
    ck_assert_int_eq(await().status, ZF_HOST_OK);
    wire.loss = 50;
    expect_media(254, (const uint8_t *)"plain", 5);
    tear_down();
}

ZF_TEST(a_dead_wire_fails_the_operation_in_bounded_time_and_says_how_far_it_got)
{
    set_up(1);
    rig_submit(session, (struct zf_host_submission){.size = BUFFER, .op = ZF_HOST_WRITE});
    step();
    step();
    wire.loss = 100;
    uint64_t cut = rig->now;
    struct zf_host_completion result = await();
    ck_assert_int_eq(result.status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_eq(result.done, (size_t)ZF_WINDOW_INITIAL * ZF_PAYLOAD_MAX);
    ck_assert_uint_lt(rig->now - cut, ZF_REQUEST_PATIENCE + 2 * ZF_SECOND);
    wire.loss = 0;
    ck_assert_int_eq(perform(ZF_HOST_WRITE, 0, 9999).status, ZF_HOST_OK);
    tear_down();
}

ZF_TEST(a_memory_that_resets_fails_the_operation_that_spans_it)
{
    struct zf_endpoint_settings reborn = rig_endpoint_settings(MEMORY);

    set_up(1);
    rig_submit(session, (struct zf_host_submission){.size = BUFFER, .op = ZF_HOST_WRITE});
    for (int i = 0; i < 4; i++)
        step();
    reborn.incarnation = 2;
    zf_endpoint_configure(zf_memory_endpoint(memory), &reborn);
    struct zf_host_completion result = await();
    ck_assert_int_eq(result.status, ZF_HOST_MEMORY_RESET);
    ck_assert_uint_eq(result.done, 0);
    result = perform(ZF_HOST_WRITE, 0, 4);
    ck_assert_int_eq(result.status, ZF_HOST_OK);
    ck_assert_uint_eq(result.incarnation, 2);
    tear_down();
}

ZF_TEST(each_failure_has_its_status)
{
    set_up(1);
    struct zf_endpoint *requester = zf_bridge_endpoint(bridge);
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, BUFFER + 1).status, ZF_HOST_INVALID);
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, 0).status, ZF_HOST_INVALID);
    ck_assert_int_eq(perform(99, 0, 1).status, ZF_HOST_INVALID);

    struct zf_host_completion result = perform(ZF_HOST_READ, ZF_MIB - 10, 20);
    ck_assert_int_eq(result.status, ZF_HOST_UNMAPPED);
    ck_assert_uint_eq(result.done, 10);

    rig_map(requester, 12, 1, (struct zf_pte){.rkey = 1, .destination = MEMORY});
    result = perform(ZF_HOST_WRITE, 0, 1000);
    ck_assert_int_eq(result.status, ZF_HOST_REFUSED);
    ck_assert_int_eq(result.reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(result.done, 0);

    zf_routes_clear(zf_endpoint_ssdt(requester));
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, 1).status, ZF_HOST_NO_ROUTE);
    zf_endpoint_set_peer(requester, MEMORY, (struct zf_peer_policy){.access = ZF_ACCESS_NONE});
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, 1).status, ZF_HOST_NOT_PERMITTED);
    zf_endpoint_configure(requester, &(struct zf_endpoint_settings){.up = true});
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, 1).status, ZF_HOST_OPCODE_OFF);
    zf_endpoint_reset(requester);
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, 1).status, ZF_HOST_BRIDGE_DOWN);
    tear_down();
}

static size_t widest_window(void)
{
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, BUFFER).status, ZF_HOST_OK);
    wire.most_requests = 0;
    ck_assert_int_eq(perform(ZF_HOST_READ, 0, BUFFER).status, ZF_HOST_OK);
    return wire.most_requests;
}

ZF_TEST(the_window_opens_on_a_clean_wire_and_closes_under_ecn)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(HOST);

    set_up(1);
    ck_assert_uint_eq(widest_window(), ZF_SEQUENCE_WINDOW);
    ck_assert_uint_eq(zf_engine_totals(rig->engine).retransmitted, 0);
    settings.max_requests = 20;
    zf_endpoint_configure(zf_bridge_endpoint(bridge), &settings);
    ck_assert_uint_eq(widest_window(), 20);
    wire.congested = true;
    ck_assert_uint_eq(widest_window(), ZF_WINDOW_MIN_ON_ECN);
    tear_down();
}

ZF_TEST(a_program_that_scribbles_on_its_queue_harms_no_other)
{
    struct zf_error error;

    set_up(1);
    struct zf_session *rogue = zf_bridge_attach(bridge, 4096, &error);
    for (uint32_t round = 0; round < 200; round++) {
        zf_random_fill(&wire.seed, rogue->queue, sizeof(*rogue->queue));
        if (round % 2)
            rogue->queue->submitted = round * 100;
        ck_assert_int_eq(perform(ZF_HOST_READ, round, 300).status, ZF_HOST_OK);
    }
    tear_down();
}

ZF_TEST(a_program_with_a_long_backlog_does_not_keep_another_waiting)
{
    struct zf_error error;

    set_up(1);
    struct zf_session *hog = zf_bridge_attach(bridge, BUFFER, &error);
    for (unsigned i = 0; i < ZF_HOST_QUEUE_DEPTH; i++)
        rig_submit(hog, (struct zf_host_submission){.size = BUFFER, .op = ZF_HOST_READ});
    step();
    for (unsigned i = 0; i < 3; i++)
        ck_assert_int_eq(perform(ZF_HOST_READ, 0, 64).status, ZF_HOST_OK);
    ck_assert_uint_eq(hog->queue->completed, 0);
    while (!hog->queue->completed)
        step();
    ck_assert_uint_eq(hog->queue->completions[0].done, BUFFER);
    tear_down();
}
