/* A bridge and two memories, with the test as the switch between them. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "dataplane/endpoint/mover.h"
#include "dataplane/wire/codec.h"
#include "tests/unit/dataplane/transit.h"

/* CIDs, which also index the probes. The bridge has the source at 0, and then the target. */
enum {
    HOST = 1,
    SOURCE,
    TARGET,
    PARTIES
};

enum {
    SIZE = 256 * 1024,
    PAGE_SHIFT = 16,
    PAGES = SIZE >> PAGE_SHIFT,
    READ_KEY = 0x100,
    WRITE_KEY = 0x200,
};

#define STEP (200 * ZF_MICROSECOND)

static struct rig *rig;
static struct zf_bridge *bridge;
static struct zf_memory *memories[PARTIES];
static struct zf_endpoint *endpoints[PARTIES];
static uint32_t probes[PARTIES];
static struct zf_session *session;
static uint32_t reaped;

static struct {
    uint64_t seed;
    unsigned trouble; /* the percentage that is lost, and that is repeated */
    uint64_t jitter;
    uint64_t step;
    bool parted; /* the memories cannot hear each other */
    struct transit transit;
    size_t sent[PARTIES];
    size_t bytes_at_host;
    struct captured first_order;
} wire;

static uint32_t op_for(int i)
{
    return i % 2 ? ZF_HOST_BUFFER_PUT : ZF_HOST_BUFFER_GET;
}

/* Which memory is given the order, and which the pieces. */
static unsigned near_for(int i)
{
    return i % 2 ? SOURCE : TARGET;
}

static unsigned far_for(int i)
{
    return i % 2 ? TARGET : SOURCE;
}

static void enable(unsigned cid, uint32_t incarnation)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(cid);

    settings.incarnation = incarnation;
    memset(&settings.requests[0], 0xff, sizeof(settings.requests[0]));
    settings.serves[0] = settings.requests[0];
    zf_endpoint_configure(endpoints[cid], &settings);
}

static void map_at_bridge(unsigned cid, uint32_t rkey)
{
    for (unsigned i = 0; i < PAGES; i++) {
        struct zf_pte pte = {(uint64_t)i << PAGE_SHIFT, {rkey}, .destination = cid, .valid = true};

        zf_zmmu_set_ptes(zf_endpoint_zmmu(endpoints[HOST]), (cid - SOURCE) * PAGES + i, &pte, 1);
    }
}

static void lock(unsigned cid, uint32_t read_key, uint32_t write_key)
{
    rig_map(endpoints[cid], 12, SIZE >> 12,
            (struct zf_pte){.ro_rkey = read_key, .rw_rkey = write_key});
}

static void set_up(unsigned workers)
{
    struct zf_error error;

    rig = rig_create(workers);
    memset(&wire, 0, sizeof(wire));
    wire.step = STEP;
    reaped = 0;
    bridge = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, 0, 1000});
    endpoints[HOST] = zf_bridge_endpoint(bridge);
    for (unsigned cid = SOURCE; cid < PARTIES; cid++) {
        memories[cid] = zf_memory_create(
            rig->engine, &(struct zf_memory_config){1, cid % workers, SIZE}, &error);
        endpoints[cid] = zf_memory_endpoint(memories[cid]);
        lock(cid, READ_KEY + cid, WRITE_KEY + cid);
    }
    for (unsigned cid = HOST; cid < PARTIES; cid++) {
        rig_enable(endpoints[cid], cid, cid % 3 + 1);
        rig_enable(endpoints[cid], cid, (cid + 1) % 3 + 1);
        enable(cid, 1);
        probes[cid] = rig_probe(rig, zf_endpoint_first_iface(endpoints[cid]));
    }
    rig_map(endpoints[HOST], PAGE_SHIFT, 2 * PAGES, (struct zf_pte){0});
    map_at_bridge(SOURCE, READ_KEY + SOURCE);
    map_at_bridge(TARGET, WRITE_KEY + TARGET);
    for (size_t i = 0; i < SIZE; i++)
        memories[SOURCE]->media[i] = zf_mix64(i) | 1;
    session = zf_bridge_attach(bridge, SIZE, &error);
}

static void tear_down(void)
{
    zf_bridge_destroy(bridge);
    for (unsigned cid = SOURCE; cid < PARTIES; cid++)
        if (memories[cid])
            zf_memory_destroy(memories[cid]);
    rig_destroy(rig);
    free(wire.transit.packets);
}

static bool chance(void)
{
    return zf_random_below(&wire.seed, 100) < wire.trouble;
}

static void carry(const struct captured *packet)
{
    unsigned from = zf_packet_scid(packet->bytes), to = zf_packet_dcid(packet->bytes);

    if (from == HOST && !wire.sent[HOST])
        wire.first_order = *packet;
    wire.sent[from]++;
    if (from == HOST || to == HOST)
        wire.bytes_at_host += packet->size;
    else if (wire.parted)
        return;
    for (int copies = !chance() + chance(); copies > 0; copies--)
        transit_add(&wire.transit, packet, rig->now + zf_random_below(&wire.seed, wire.jitter + 1));
}

static void deliver(struct captured *packet)
{
    zf_engine_transmit(rig->engine, probes[zf_packet_dcid(packet->bytes)], packet->bytes,
                       packet->size);
}

static void step(void)
{
    rig->now += wire.step;
    transit_deliver(&wire.transit, rig->now, deliver);
    rig->captured_count = 0;
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count; i++)
        carry(&rig->captured[i]);
}

static void take_steps(unsigned count)
{
    while (count--)
        step();
}

static struct zf_host_completion finish(void)
{
    for (unsigned i = 0; session->queue->completed == reaped; i++) {
        ck_assert_uint_lt(i, 50000);
        step();
    }
    return session->queue->completions[reaped++];
}

static void start_copy(uint32_t op, uint64_t to, uint64_t from, uint32_t size)
{
    rig_submit(session, (struct zf_host_submission){
                            .op = op, .address = SIZE + to, .second_address = from, .size = size});
}

static void expect_refusal(unsigned reason)
{
    struct zf_host_completion completion = finish();

    ck_assert_uint_eq(completion.status, ZF_HOST_REFUSED);
    ck_assert_uint_eq(completion.reason, reason);
}

/* No byte of the source is 0. */
static size_t bytes_in_target(void)
{
    size_t count = 0;

    for (size_t i = 0; i < SIZE; i++)
        count += memories[TARGET]->media[i] != 0;
    return count;
}

ZF_TEST_LOOP(a_copy_is_exact_on_a_bad_wire_and_spares_the_bridge, 4)
{
    set_up(1 + _i / 2);
    wire.seed = _i;
    wire.trouble = 10;
    wire.jitter = 3 * STEP;
    start_copy(op_for(_i), 1001, 70, SIZE - 2000);
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_mem_eq(memories[TARGET]->media + 1001, memories[SOURCE]->media + 70, SIZE - 2000);
    ck_assert_uint_eq(bytes_in_target(), SIZE - 2000);
    ck_assert_uint_lt(wire.bytes_at_host, SIZE / 10);

    /* No straggler lands on what is written next, and nor does the order if it comes again. */
    memset(memories[TARGET]->media, 0, SIZE);
    deliver(&wire.first_order);
    take_steps(20);
    ck_assert_uint_eq(bytes_in_target(), 0);
    tear_down();
}

ZF_TEST_LOOP(a_large_read_is_one_request_for_64_responses_and_outlasts_loss, 2)
{
    set_up(1 + _i);
    rig_submit(session, (struct zf_host_submission){.op = ZF_HOST_LARGE_READ, .size = 16384});
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_uint_eq(wire.sent[HOST], 1);
    ck_assert_uint_eq(wire.sent[SOURCE], 64);
    ck_assert_mem_eq(session->data, memories[SOURCE]->media, 16384);

    wire.trouble = 10;
    wire.jitter = 3 * STEP;
    rig_submit(session, (struct zf_host_submission){
                            .op = ZF_HOST_LARGE_READ, .address = 77, .size = SIZE - 100});
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_mem_eq(session->data, memories[SOURCE]->media + 77, SIZE - 100);
    tear_down();
}

ZF_TEST(a_large_read_stops_at_a_page_that_its_key_does_not_open)
{
    struct zf_pte closed = {8192, {1}, {2}, .valid = true};

    set_up(1);
    zf_zmmu_set_ptes(zf_endpoint_zmmu(endpoints[SOURCE]), 2, &closed, 1);
    rig_submit(session, (struct zf_host_submission){.op = ZF_HOST_LARGE_READ, .size = 16384});

    struct zf_host_completion completion = finish();
    ck_assert_uint_eq(completion.reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(completion.done, 8192);
    ck_assert_ptr_null(memchr(session->data, 0, 8192));
    ck_assert_mem_eq(session->data + 8192, memories[TARGET]->media, 4096);
    tear_down();
}

ZF_TEST(a_large_read_learns_nothing_of_poison_outside_the_permits)
{
    set_up(1);
    zf_poison_add(memories[SOURCE]->poison, 4096, 4096);
    zf_endpoint_set_permits(endpoints[SOURCE], &(struct zf_permit){0, 4096, HOST}, 1);
    rig_submit(session, (struct zf_host_submission){.op = ZF_HOST_LARGE_READ, .size = 8192});

    struct zf_host_completion completion = finish();
    ck_assert_uint_eq(completion.reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(completion.done, 4096);
    tear_down();
}

static void confine(unsigned cid, unsigned requester)
{
    zf_endpoint_set_permits(endpoints[cid], &(struct zf_permit){.requester = requester}, 1);
}

ZF_TEST_LOOP(a_memory_has_no_more_rights_than_its_caller, 12)
{
    unsigned far = far_for(_i);

    set_up(1);
    if (_i / 2 == 0)
        map_at_bridge(TARGET, READ_KEY + TARGET);
    else if (_i / 2 == 1)
        map_at_bridge(SOURCE, WRITE_KEY + TARGET);
    else if (_i / 2 == 2)
        confine(far, HOST);
    else if (_i / 2 == 3)
        confine(near_for(_i), HOST);
    else if (_i / 2 == 4)
        zf_endpoint_set_peer(endpoints[far], HOST,
                             (struct zf_peer_policy){.access = ZF_ACCESS_NONE});
    else
        zf_routes_set(zf_endpoint_ssdt(endpoints[far]), HOST, (struct zf_route[ZF_ROUTES_MAX]){0});
    start_copy(op_for(_i), 0, 0, SIZE);
    expect_refusal(ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(bytes_in_target(), 0);
    tear_down();
}

ZF_TEST_LOOP(naming_another_requester_gains_a_sender_nothing, 2)
{
    set_up(1);
    confine(far_for(_i), near_for(_i));
    start_copy(op_for(_i), 0, 0, 1000);
    expect_refusal(ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(bytes_in_target(), 0);
    tear_down();
}

ZF_TEST_LOOP(the_bridge_checks_the_domain_of_both_keys, 4)
{
    struct zf_key_rules rules = {.checks_domains = true, .domains = {1}};

    set_up(1);
    zf_endpoint_set_key_rules(endpoints[HOST], &rules);
    map_at_bridge(SOURCE + _i / 2, 1U << ZF_RKD_SHIFT);
    start_copy(op_for(_i), 0, 0, 1000);
    ck_assert_uint_eq(finish().status, ZF_HOST_FOREIGN_DOMAIN);
    ck_assert_uint_eq(wire.sent[HOST], 0);
    tear_down();
}

ZF_TEST_LOOP(nothing_lands_once_the_key_is_dead, 2)
{
    set_up(1);
    start_copy(op_for(_i), 0, 0, SIZE);
    take_steps(5);
    lock(TARGET, 1, 2);

    size_t before = bytes_in_target();
    ck_assert(before > 0 && before < SIZE);
    expect_refusal(ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(bytes_in_target(), before);
    tear_down();
}

ZF_TEST_LOOP(silence_between_the_memories_fails_a_copy_and_not_the_next, 2)
{
    set_up(1);
    wire.parted = true;
    wire.step = 20 * ZF_MILLISECOND;
    start_copy(op_for(_i), 0, 0, SIZE);
    expect_refusal(ZF_REASON_MAX_REQ_PKT_RETRANS);
    ck_assert_uint_lt(rig->now, 9 * ZF_SECOND);
    wire.parted = false;
    start_copy(op_for(_i), 0, 0, SIZE);
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_mem_eq(memories[TARGET]->media, memories[SOURCE]->media, SIZE);
    tear_down();
}

ZF_TEST(a_slow_copy_is_waited_for)
{
    set_up(1);
    wire.step = 900 * ZF_MILLISECOND;
    start_copy(ZF_HOST_BUFFER_GET, 0, 0, SIZE);
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_uint_gt(rig->now, 2 * ZF_REQUEST_PATIENCE);
    tear_down();
}

ZF_TEST_LOOP(a_reset_of_the_other_memory_fails_the_copy, 2)
{
    set_up(1);
    start_copy(op_for(_i), 0, 0, SIZE);
    take_steps(5);
    enable(far_for(_i), 2);
    expect_refusal(ZF_REASON_ABORT_TRANSITION);
    tear_down();
}

static void destroy_memory(void *memory)
{
    zf_memory_destroy(memory);
}

ZF_TEST(a_memory_can_be_removed_with_moves_in_hand)
{
    set_up(1);
    start_copy(ZF_HOST_BUFFER_PUT, 0, 0, SIZE);
    take_steps(4);
    zf_engine_disconnect(rig->engine, probes[SOURCE]);
    zf_engine_remove_ifaces(rig->engine, zf_endpoint_first_iface(endpoints[SOURCE]),
                            memories[SOURCE], destroy_memory);
    memories[SOURCE] = NULL;
    wire.step = 50 * ZF_MILLISECOND;
    ck_assert_uint_eq(finish().status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_eq(
        zf_mover_at(zf_engine_worker(rig->engine, 0), zf_endpoint_first_iface(endpoints[TARGET]))
            ->moves_in_hand,
        0);
    tear_down();
}

ZF_TEST(a_copy_within_one_memory_stays_there_and_may_not_overlap)
{
    set_up(1);
    memcpy(memories[TARGET]->media, memories[SOURCE]->media, 70000);
    start_copy(ZF_HOST_BUFFER_GET, 70003, SIZE, 70000);
    ck_assert_uint_eq(finish().status, ZF_HOST_OK);
    ck_assert_mem_eq(memories[TARGET]->media + 70003, memories[SOURCE]->media, 70000);
    ck_assert_uint_eq(wire.sent[TARGET], wire.sent[HOST]);
    start_copy(ZF_HOST_BUFFER_GET, 99, SIZE, 100);
    ck_assert_uint_eq(finish().status, ZF_HOST_INVALID);
    tear_down();
}

static uint64_t field_of(const struct zf_wire_packet *packet, enum zf_wire_field_id field)
{
    const struct zf_wire_value *value = zf_wire_get(packet, field);

    ck_assert_ptr_nonnull(value);
    return value->number;
}

ZF_TEST_LOOP(the_builders_agree_with_the_tables, 10)
{
    static const uint8_t bytes[ZF_PAYLOAD_MAX] = {1, 2, 3};
    struct zf_ldm_request parsed,
        request = {.header = {.ocl = ZF_OCL_LDM1,
                              .opcode = ZF_OP_LARGE_READ + (_i / 2 + 1) / 2,
                              .gc = _i % 2},
                   .address = 0x123456789a,
                   .rkey = 7,
                   .has_rkey = true,
                   .two_buffers = _i / 2 % 2,
                   .size = 201,
                   .other = zf_gcid(9, 0xabc),
                   .other_rkey = 8,
                   .other_address = 0xfedcba9876,
                   .payload = bytes,
                   .next_header = _i % 2 ? bytes : NULL};
    uint8_t out[ZF_PACKET_MAX];
    size_t size = zf_ldm_build_request(out, &request);
    struct zf_wire_packet packet;

    ck_assert(zf_wire_decode(out, size, &packet) == ZF_WIRE_OK && packet.kind->project_defined);
    ck_assert_uint_eq(field_of(&packet, ZF_F_ADDR), request.address);
    ck_assert_uint_eq(field_of(&packet, ZF_F_SIZE), request.size);
    if (request.two_buffers) {
        ck_assert_uint_eq(field_of(&packet, ZF_F_OTHER_ADDR), request.other_address);
        ck_assert_uint_eq(field_of(&packet, ZF_F_OTHER_RKEY), request.other_rkey);
        ck_assert_uint_eq(field_of(&packet, ZF_F_OTHER_SID), 9);
    }
    ck_assert(zf_ldm_parse_request(out, size, &parsed));
    for (size_t cut = ZF_PACKET_MIN; cut < size; cut += 4)
        ck_assert(!zf_ldm_parse_request(out, cut, &parsed));
}
