/* A bridge's ordered operations on two memories, over a wire that the test plays itself. */
#include "base/clock.h"
#include "base/random.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/sod_control.h"
#include "dataplane/wire/codec.h"
#include "dataplane/wire/sod.h"
#include "tests/unit/dataplane/rig.h"

enum {
    HOST = 1,
    FIRST_MEMORY = 3,
    MEMORIES = 2,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
    PAGE_SHIFT = 12,
    PAGE = 1 << PAGE_SHIFT,
    PAGES_EACH = 2, /* the bridge has those of the first memory, and then those of the second */
    SPACE = MEMORIES * PAGES_EACH * PAGE,
    STRETCH = 1024, /* of the session's buffer, for each operation */
    WIRE_MAX = 4096,
};

static struct rig *rig;
static struct zf_bridge *bridge;
static struct zf_memory *memories[MEMORIES];
static struct zf_session *session;
static uint32_t at_bridge, at_memory[MEMORIES];
static struct captured wire[WIRE_MAX];
static unsigned on_wire;

static void configure(struct zf_endpoint *endpoint, unsigned cid, uint32_t incarnation)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(cid);

    settings.incarnation = incarnation;
    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
        if (zf_data_ocls[i] == ZF_OCL_SOD)
            settings.requests[0].opcodes[i] = settings.serves[0].opcodes[i] = ZF_SOD_REQUESTS;
    zf_endpoint_configure(endpoint, &settings);
}

static void set_page(unsigned page, uint32_t rkey, bool valid)
{
    struct zf_pte pte = {.address = (uint64_t)page % PAGES_EACH * PAGE,
                         .rkey = rkey,
                         .destination = FIRST_MEMORY + page / PAGES_EACH,
                         .valid = valid};

    zf_zmmu_set_ptes(zf_endpoint_zmmu(zf_bridge_endpoint(bridge)), page, &pte, 1);
}

static struct zf_session *attach(void)
{
    struct zf_error error;

    return zf_bridge_attach(bridge, (uint64_t)ZF_HOST_QUEUE_DEPTH * STRETCH, &error);
}

static void set_up(void)
{
    struct zf_error error;

    rig = rig_create(2);
    bridge = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, 0, 1000});

    struct zf_endpoint *requester = zf_bridge_endpoint(bridge);
    for (unsigned i = 0; i < MEMORIES; i++) {
        memories[i] =
            zf_memory_create(rig->engine, &(struct zf_memory_config){1, i, ZF_MIB}, &error);

        struct zf_endpoint *responder = zf_memory_endpoint(memories[i]);
        rig_enable(requester, HOST, FIRST_MEMORY + i);
        rig_enable(responder, FIRST_MEMORY + i, HOST);
        configure(responder, FIRST_MEMORY + i, 1);
        rig_map(responder, PAGE_SHIFT, PAGES_EACH,
                (struct zf_pte){.ro_rkey = RO_KEY, .rw_rkey = RW_KEY});
        at_memory[i] = rig_probe(rig, zf_endpoint_first_iface(responder));
    }
    configure(requester, HOST, 1);
    rig_map(requester, PAGE_SHIFT, MEMORIES * PAGES_EACH, (struct zf_pte){0});
    for (unsigned page = 0; page < MEMORIES * PAGES_EACH; page++)
        set_page(page, RW_KEY, true);
    at_bridge = rig_probe(rig, zf_endpoint_first_iface(requester));
    session = attach();
    on_wire = 0;
}

static void tear_down(void)
{
    zf_bridge_destroy(bridge);
    for (unsigned i = 0; i < MEMORIES; i++)
        zf_memory_destroy(memories[i]);
    rig_destroy(rig);
}

/* Whatever the components send goes to the end of the wire. */
static void settle(void)
{
    rig->captured_count = 0;
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count && on_wire < WIRE_MAX; i++)
        wire[on_wire++] = rig->captured[i];
}

static struct captured take_off(unsigned index)
{
    ck_assert_uint_lt(index, on_wire);

    struct captured packet = wire[index];
    memmove(&wire[index], &wire[index + 1], (--on_wire - index) * sizeof(*wire));
    return packet;
}

static void deliver(struct captured packet)
{
    unsigned cid = zf_packet_dcid(packet.bytes);

    zf_engine_transmit(rig->engine, cid == HOST ? at_bridge : at_memory[cid - FIRST_MEMORY],
                       packet.bytes, packet.size);
    settle();
}

static bool all_complete(void)
{
    return session->queue->completed == session->queue->submitted;
}

static bool is_numbered(const struct captured *packet, int64_t number)
{
    struct zf_request request;
    struct zf_sod_place place;

    return zf_sod_parse(packet->bytes, packet->size, &request, &place) && place.number == number;
}

/* Delivers all in order, but for each copy of the request with this number. */
static void finish_without(int64_t number)
{
    for (unsigned step = 0; settle(), on_wire || !all_complete(); step++) {
        ck_assert_uint_lt(step, 10000);
        if (!on_wire)
            rig->now += 100 * ZF_MILLISECOND;
        else if (is_numbered(&wire[0], number))
            take_off(0);
        else
            deliver(take_off(0));
    }
}

static void finish(void)
{
    finish_without(-1);
}

static uint8_t *data_of(uint32_t index)
{
    return session->data + (size_t)index % ZF_HOST_QUEUE_DEPTH * STRETCH;
}

/* An operation is known by its index among those of its session. */
static void submit(unsigned opcode, uint64_t address, unsigned size, uint8_t fill)
{
    uint32_t index = session->queue->submitted;

    memset(data_of(index), fill, size);
    rig_submit(session, (struct zf_host_submission){.user = index,
                                                    .op = ZF_HOST_ORDERED,
                                                    .argument = opcode,
                                                    .address = address,
                                                    .offset = data_of(index) - session->data,
                                                    .size = size});
}

static void put(uint64_t address, uint8_t value)
{
    submit(ZF_OP_WRITE, address, 1, value);
    settle();
}

static struct zf_host_completion outcome(uint32_t index)
{
    for (unsigned i = 0; i < session->queue->completed; i++)
        if (session->queue->completions[i].user == index)
            return session->queue->completions[i];
    ck_abort_msg("operation %u has not completed", index);
}

static uint8_t byte_at(uint64_t address)
{
    return memories[address / PAGE / PAGES_EACH]->media[address % ((uint64_t)PAGES_EACH * PAGE)];
}

static uint64_t drops_at_first(enum zf_drop reason)
{
    return rig_drops(rig, zf_endpoint_first_iface(zf_memory_endpoint(memories[0])), reason);
}

/*
 * One packet in five is lost, one in five repeated, and any may overtake any other. After a long
 * silence none is lost for a moment, so that no run of bad luck ends in a time-out.
 */
static void finish_on_a_bad_wire(uint64_t *seed)
{
    uint64_t last_busy = rig->now, kind_until = 0;

    for (settle(); !all_complete();) {
        rig->now += on_wire ? ZF_MICROSECOND : 5 * ZF_MILLISECOND;
        if (!on_wire) {
            settle();
            continue;
        }

        unsigned index = zf_random_below(seed, on_wire), fate = zf_random_below(seed, 5);
        struct captured packet = fate == 0 ? wire[index] : take_off(index);
        if (rig->now - last_busy > ZF_SECOND / 2)
            kind_until = rig->now + ZF_MILLISECOND;
        last_busy = rig->now;
        if (fate != 1 || rig->now < kind_until)
            deliver(packet);
    }
}

ZF_TEST_LOOP(reads_and_writes_take_effect_in_order_and_once_on_a_bad_wire, 6)
{
    enum {
        OPERATIONS = 120
    };
    static uint8_t model[SPACE], expected[OPERATIONS][STRETCH];
    uint64_t seed = _i + 1, requests = 0;
    /* They crowd around the end of a page: within the first memory, or between the two. */
    uint64_t base = (uint64_t)PAGE * (_i % 2 ? PAGES_EACH : 1) - STRETCH / 2;
    unsigned sizes[OPERATIONS];

    set_up();
    memset(model, 0, sizeof(model));
    for (unsigned i = 0; i < OPERATIONS; i++) {
        static const uint8_t opcodes[] = {ZF_OP_READ, ZF_OP_WRITE};
        unsigned opcode =
            i % 40 == 39 ? ZF_OP_SOD_WRITE_PERSISTENT : opcodes[zf_random_below(&seed, 2)];
        uint64_t address = base + zf_random_below(&seed, STRETCH / 2);

        sizes[i] = 1 + zf_random_below(&seed, STRETCH / 2);
        submit(opcode, address, sizes[i], i + 1);
        if (opcode != ZF_OP_READ)
            memset(model + address, (int)i + 1, sizes[i]);
        memcpy(expected[i], model + address, sizes[i]);
        requests += (address + sizes[i] - 1) / ZF_PAYLOAD_MAX - address / ZF_PAYLOAD_MAX + 1;
    }
    finish_on_a_bad_wire(&seed);
    finish();
    for (unsigned i = 0; i < OPERATIONS; i++) {
        ck_assert_uint_eq(outcome(i).status, ZF_HOST_OK);
        ck_assert_mem_eq(data_of(i), expected[i], sizes[i]);
    }
    for (uint64_t address = base; address < base + STRETCH; address++)
        if (byte_at(address) != model[address])
            ck_abort_msg("byte %u is wrong", (unsigned)address);

    struct zf_sod_counts first = zf_memory_sod_counts(memories[0]);
    ck_assert_uint_eq(first.executed + zf_memory_sod_counts(memories[1]).executed, requests);
    ck_assert(first.held > 0 && drops_at_first(ZF_DROP_DUPLICATE_REQUEST) > 0);
    tear_down();
}

ZF_TEST(a_flag_is_sent_at_once_and_waits_at_the_memory_for_its_data)
{
    set_up();
    put(0, 7);
    put(1, 1);
    deliver(take_off(1));
    ck_assert_uint_eq(byte_at(1), 0);
    deliver(take_off(0));
    ck_assert(byte_at(0) == 7 && byte_at(1) == 1);
    finish();
    tear_down();
}

ZF_TEST_LOOP(the_bridge_waits_before_another_memory_and_after_what_must_be_durable, 3)
{
    static const uint8_t opcodes[] = {ZF_OP_WRITE, ZF_OP_SOD_WRITE_PERSISTENT, ZF_OP_SOD_SYNC};
    uint64_t flag = _i ? 1 : PAGES_EACH * PAGE;

    set_up();
    submit(opcodes[_i], 0, 1, 7);
    put(flag, 1);
    ck_assert_uint_eq(on_wire, 1);
    finish();
    ck_assert_uint_eq(byte_at(flag), 1);
    tear_down();
}

static void go_on_in_a_new_session(uint64_t address)
{
    zf_bridge_detach(bridge, session);
    session = attach();
    put(address, 9);
    finish();
    ck_assert(outcome(0).status == ZF_HOST_OK && byte_at(address) == 9);
}

ZF_TEST(after_a_gap_that_never_fills_nothing_lands_not_even_late)
{
    set_up();
    for (unsigned i = 0; i < 3; i++)
        put(i, 1);

    struct captured lost = wire[1];
    finish_without(1);
    put(3, 1);
    ck_assert_uint_eq(on_wire, 0);
    ck_assert(outcome(0).status == ZF_HOST_OK && outcome(1).status == ZF_HOST_TIMED_OUT);
    ck_assert(outcome(2).status == ZF_HOST_ORDER_BROKEN &&
              outcome(3).status == ZF_HOST_ORDER_BROKEN);
    go_on_in_a_new_session(4);
    deliver(lost);
    ck_assert_mem_eq(memories[0]->media, "\1\0\0\0\11", 5);
    tear_down();
}

ZF_TEST_LOOP(nothing_follows_what_the_memory_or_the_bridge_refused, 2)
{
    set_up();
    set_page(1, RO_KEY, _i);
    put(0, 1);
    put(PAGE, 1);
    put(1, 1);
    finish();
    ck_assert_uint_eq(outcome(0).status, ZF_HOST_OK);
    ck_assert_uint_eq(outcome(1).status, _i ? ZF_HOST_REFUSED : ZF_HOST_UNMAPPED);
    ck_assert_uint_eq(session->queue->completions[2].user, _i ? 2 : 0);
    ck_assert_uint_eq(outcome(2).status, ZF_HOST_ORDER_BROKEN);
    go_on_in_a_new_session(2);
    ck_assert(byte_at(0) == 1 && byte_at(PAGE) == 0 && byte_at(1) == 0);
    tear_down();
}

ZF_TEST(a_key_that_is_revoked_while_a_request_is_held_opens_nothing)
{
    set_up();
    put(0, 1);
    put(PAGE, 1);
    deliver(take_off(1));
    rig_map(zf_memory_endpoint(memories[0]), PAGE_SHIFT, 1, (struct zf_pte){.rw_rkey = RW_KEY});
    finish();
    ck_assert(byte_at(0) == 1 && byte_at(PAGE) == 0 && outcome(1).status == ZF_HOST_REFUSED);
    ck_assert_uint_eq(drops_at_first(ZF_DROP_BAD_ADDRESS), 1);
    tear_down();
}

ZF_TEST_LOOP(a_flag_never_lands_in_a_memory_that_lost_its_data_to_a_reset, 2)
{
    set_up();
    put(0, 7);
    deliver(take_off(0));
    if (_i)
        finish();
    else
        take_off(0);
    zf_memory_erase(memories[0]);
    configure(zf_memory_endpoint(memories[0]), FIRST_MEMORY, 2);
    put(1, 1);
    finish();
    ck_assert(outcome(1).status != ZF_HOST_OK && byte_at(1) == 0);
    ck_assert_uint_eq(drops_at_first(ZF_DROP_SOD_LOST), 1);
    tear_down();
}

ZF_TEST(a_memory_that_forgot_a_confirmed_write_does_not_execute_it_again)
{
    set_up();
    put(0, 1);
    put(0, 2);
    deliver(take_off(0));
    take_off(1);
    deliver(take_off(0));
    deliver(take_off(0));
    zf_memory_forget_requesters(memories[0]);
    finish();
    ck_assert_uint_eq(byte_at(0), 2);
    tear_down();
}

ZF_TEST(a_memory_with_no_room_for_a_domain_refuses_it_until_another_is_idle)
{
    set_up();
    zf_memory_limit_sods(memories[0], 1);
    put(0, 1);
    finish();
    session = attach();
    put(0, 2);
    finish();
    ck_assert(outcome(0).reason == ZF_REASON_INSUFFICIENT_RESP_RES && byte_at(0) == 1);
    ck_assert_uint_eq(drops_at_first(ZF_DROP_SOD_BUSY), 1);
    rig->now += 3 * ZF_SECOND;
    go_on_in_a_new_session(0);
    tear_down();
}

static struct zf_host_completion put_in_another_domain(uint64_t address)
{
    session = attach();
    put(address, 1);
    finish();
    return outcome(0);
}

ZF_TEST(a_requester_leaves_places_for_others_and_takes_none_without_a_right)
{
    set_up();
    zf_memory_limit_sods(memories[0], 4);
    set_page(1, RO_KEY, true);
    for (unsigned i = 0; i < 4; i++)
        ck_assert_uint_eq(put_in_another_domain(PAGE).reason, ZF_REASON_INV_ACC_PERM);
    for (unsigned i = 0; i < 2; i++)
        ck_assert_uint_eq(put_in_another_domain(0).status, ZF_HOST_OK);
    ck_assert_uint_eq(put_in_another_domain(0).reason, ZF_REASON_INSUFFICIENT_RESP_RES);
    tear_down();
}

ZF_TEST(a_domain_that_was_idle_is_subject_to_the_limit_again)
{
    set_up();
    put(0, 1);
    finish();
    zf_memory_limit_sods(memories[0], 0);
    put(0, 2);
    finish();
    rig->now += 3 * ZF_SECOND;
    put(0, 3);
    finish();
    ck_assert(outcome(2).reason == ZF_REASON_INSUFFICIENT_RESP_RES && byte_at(0) == 2);
    tear_down();
}

ZF_TEST(a_late_copy_of_a_refused_request_is_refused_though_its_requester_is_now_permitted)
{
    set_up();

    struct zf_endpoint *responder = zf_memory_endpoint(memories[0]);
    struct zf_peer_policy permitted = zf_endpoint_peer(responder, HOST), barred = permitted;
    barred.access = ZF_ACCESS_NONE;
    zf_endpoint_set_peer(responder, HOST, barred);
    put(0, 1);

    struct captured copy = wire[0];
    finish();
    zf_endpoint_set_peer(responder, HOST, permitted);
    deliver(copy);
    ck_assert(outcome(0).status == ZF_HOST_REFUSED && byte_at(0) == 0);
    tear_down();
}

ZF_TEST(a_read_keeps_its_bytes_however_many_requests_are_for_another_memory)
{
    unsigned last = 2;

    set_up();
    memories[0]->media[0] = 7;
    submit(ZF_OP_READ, 0, 1, 0);
    put(0, 8);
    deliver(take_off(0));
    take_off(1);
    for (unsigned i = 2; i < ZF_SEQUENCE_WINDOW; i += 3, last++)
        submit(ZF_OP_WRITE, (uint64_t)PAGES_EACH * PAGE, 3 * ZF_PAYLOAD_MAX, 1);
    submit(ZF_OP_READ, 0, 1, 0);
    finish();
    ck_assert(outcome(0).status == ZF_HOST_OK && *data_of(0) == 7);
    ck_assert_uint_eq(*data_of(last), 8);
    tear_down();
}

ZF_TEST_LOOP(a_request_with_an_impossible_place_is_refused, 2)
{
    struct zf_request request;
    struct zf_sod_place place;
    struct zf_response response;
    struct captured changed;

    set_up();
    put(0, 1);

    struct captured original = take_off(0);
    ck_assert(zf_sod_parse(original.bytes, original.size, &request, &place));
    place.domain = _i ? ZF_BRIDGE_SESSIONS_MAX : 0;
    place.open = _i ? 0 : ZF_SEQUENCE_WINDOW;
    changed.size = zf_sod_build(changed.bytes, &request, &place);
    deliver(changed);
    ck_assert(zf_parse_response(wire[0].bytes, wire[0].size, &response) && byte_at(0) == 0);
    ck_assert_uint_eq(response.reason,
                      _i ? ZF_REASON_INSUFFICIENT_RESP_RES : ZF_REASON_MALFORMED_PKT);
    tear_down();
}

ZF_TEST(nothing_ordered_is_sent_without_sequence_numbers_or_with_a_wrong_opcode)
{
    set_up();
    submit(ZF_OP_WRITE_PARTIAL, 0, 1, 1);
    settle();
    ck_assert_uint_eq(outcome(0).status, ZF_HOST_INVALID);
    session = attach();
    zf_endpoint_set_peer(zf_bridge_endpoint(bridge), FIRST_MEMORY, (struct zf_peer_policy){0});
    put(0, 1);
    ck_assert(outcome(0).status == ZF_HOST_UNSEQUENCED && on_wire == 0);
    tear_down();
}

ZF_TEST(the_table_of_layouts_agrees_with_the_packets_of_ordered_operations)
{
    struct zf_wire_packet fields;

    set_up();
    submit(ZF_OP_WRITE, 5, 3, 1);
    submit(ZF_OP_READ, 6, 2, 0);
    submit(ZF_OP_SOD_SYNC, 7, 1, 0);
    settle();
    for (unsigned i = 0; i < 3; i++) {
        ck_assert(zf_wire_decode(wire[i].bytes, wire[i].size, &fields) == ZF_WIRE_OK);
        ck_assert(fields.kind->project_defined && zf_wire_number(&fields, ZF_F_SOD_SEQ) == i &&
                  zf_wire_number(&fields, ZF_F_SOD_OPEN) == i &&
                  zf_wire_number(&fields, ZF_F_RKEY) == RW_KEY &&
                  zf_wire_number(&fields, ZF_F_ADDR) == 5 + i);
    }
    deliver(take_off(1));
    ck_assert(zf_wire_decode(wire[2].bytes, wire[2].size, &fields) == ZF_WIRE_OK &&
              zf_wire_number(&fields, ZF_F_HELD));
    deliver(take_off(0));
    ck_assert(zf_wire_decode(wire[3].bytes, wire[3].size, &fields) == ZF_WIRE_OK &&
              zf_wire_number(&fields, ZF_F_PAD_CNT) == 2);
    finish();
    tear_down();
}
