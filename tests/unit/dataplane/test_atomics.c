/* A bridge's atomics on a memory, with the test passing each packet on by hand. */
#include "base/clock.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/wire/atomic.h"
#include "dataplane/wire/sequence.h"
#include "tests/unit/dataplane/pair.h"

enum {
    PAGE_SHIFT = 16,
};

static void configure(struct zf_endpoint *endpoint, uint32_t opcodes, uint32_t incarnation)
{
    struct zf_endpoint_settings settings =
        rig_endpoint_settings(endpoint == requester ? HOST : MEMORY);

    settings.incarnation = incarnation;
    settings.requests[0] = settings.serves[0] = (struct zf_repertoire){{0, opcodes}};
    zf_endpoint_configure(endpoint, &settings);
}

static void give_key(uint32_t rkey)
{
    rig_map(requester, PAGE_SHIFT, 1, (struct zf_pte){.rkey = rkey, .destination = MEMORY});
}

static void set_up(void)
{
    create_pair();
    configure(requester, ZF_ATOMIC_OPCODES, 1);
    configure(responder, ZF_ATOMIC_OPCODES, 1);
    give_key(RW_KEY);
    rig_map(responder, PAGE_SHIFT, 1, (struct zf_pte){.ro_rkey = RO_KEY, .rw_rkey = RW_KEY});
    attach(ZF_KIB);
}

static struct captured start(unsigned opcode, uint64_t address, unsigned size, uint64_t operand)
{
    rig_submit(session, (struct zf_host_submission){.op = ZF_HOST_ATOMIC,
                                                    .address = address,
                                                    .size = size,
                                                    .argument = opcode,
                                                    .operands = {operand}});
    return sent();
}

static struct zf_host_completion finish(struct captured request)
{
    const struct zf_host_queue *queue = session->queue;

    if (request.size) {
        struct captured response = serve(request);

        rig_send(rig, at_bridge, response.bytes, response.size);
    }
    ck_assert_uint_eq(queue->completed, queue->submitted);
    return queue->completions[(queue->completed - 1) % ZF_HOST_QUEUE_DEPTH];
}

static struct zf_host_completion add_one(void)
{
    return finish(start(ZF_OP_ATOMIC_ADD, 0, 8, 1));
}

static uint64_t word(void)
{
    struct zf_host_completion fetched = finish(start(ZF_OP_ATOMIC_FETCH, 0, 8, 0));

    ck_assert_uint_eq(fetched.status, ZF_HOST_OK);
    return fetched.value;
}

static struct captured repeat(void)
{
    rig->now += ZF_SECOND;
    return sent();
}

ZF_TEST(a_narrow_atomic_leaves_its_neighbours_alone)
{
    set_up();
    finish(start(ZF_OP_ATOMIC_SWAP, 0, 8, 0x1122ffff5566ff88));
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, 1, 1, 1)).value, 0xff);
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, 4, 2, 2)).value, 0xffff);
    ck_assert_uint_eq(word(), 0x1122000155660088);
    tear_down();
}

ZF_TEST(a_repeated_atomic_gets_its_first_result_and_a_late_one_nothing)
{
    set_up();
    add_one();

    struct captured first = start(ZF_OP_ATOMIC_ADD, 0, 8, 10);
    serve(first);
    ck_assert_uint_eq(finish(repeat()).value, 1);
    ck_assert_uint_eq(word(), 11);
    ck_assert_uint_eq(serve(first).size, 0);
    ck_assert_uint_eq(word(), 11);
    tear_down();
}

ZF_TEST(a_memory_that_forgot_an_atomic_and_has_new_keys_does_not_execute_it_again)
{
    set_up();
    add_one();
    serve(start(ZF_OP_ATOMIC_ADD, 0, 8, 10));
    zf_memory_forget_requesters(memory);
    configure(responder, ZF_ATOMIC_OPCODES, 2);
    rig_map(responder, PAGE_SHIFT, 1, (struct zf_pte){.ro_rkey = RO_KEY, .rw_rkey = RW_KEY + 1});
    give_key(RW_KEY + 1);
    ck_assert_uint_eq(finish(repeat()).status, ZF_HOST_MEMORY_RESET);
    ck_assert_uint_eq(word(), 11);
    tear_down();
}

ZF_TEST_LOOP(who_may_only_read_may_only_fetch, 2)
{
    struct zf_permit permit = {0, ZF_KIB, zf_gcid(0, HOST), false};

    set_up();
    if (_i)
        zf_endpoint_set_permits(responder, &permit, 1);
    else
        give_key(RO_KEY);
    ck_assert_uint_eq(add_one().reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(word(), 0);
    give_key(RO_KEY + 1);
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_FETCH, 0, 8, 0)).reason, ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(an_atomic_outside_the_permits_learns_nothing_of_poison)
{
    set_up();
    zf_poison_add(memory->poison, 0, ZF_POISON_LINE);
    ck_assert_uint_eq(add_one().reason, ZF_REASON_POISON_DATA_DET);
    zf_endpoint_set_permits(responder, &(struct zf_permit){.requester = HOST}, 1);
    ck_assert_uint_eq(add_one().reason, ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(only_the_refusal_of_a_first_copy_says_that_nothing_happened)
{
    set_up();
    give_key(RO_KEY);
    ck_assert(!add_one().accepted);
    start(ZF_OP_ATOMIC_ADD, 0, 8, 1);

    struct zf_host_completion refused = finish(repeat());
    ck_assert(refused.status == ZF_HOST_REFUSED && refused.accepted);
    tear_down();
}

ZF_TEST(either_ends_opcode_set_switches_each_atomic)
{
    set_up();
    configure(responder, 1U << ZF_OP_ATOMIC_FETCH, 1);
    ck_assert_uint_eq(add_one().reason, ZF_REASON_UNSUPPORTED_REQ);
    configure(requester, 1U << ZF_OP_ATOMIC_FETCH, 1);
    ck_assert_uint_eq(add_one().status, ZF_HOST_OPCODE_OFF);
    ck_assert_uint_eq(word(), 0);
    tear_down();
}

ZF_TEST(no_atomic_is_executed_where_its_copies_could_not_be_told_apart)
{
    set_up();
    zf_endpoint_set_peer(requester, MEMORY, (struct zf_peer_policy){0});
    ck_assert_uint_eq(add_one().status, ZF_HOST_UNSEQUENCED);
    zf_endpoint_set_peer(requester, MEMORY, (struct zf_peer_policy){.next_header = true});
    zf_endpoint_set_peer(responder, HOST, (struct zf_peer_policy){0});
    serve(start(ZF_OP_ATOMIC_ADD, 0, 8, 1));
    zf_endpoint_set_peer(responder, HOST, (struct zf_peer_policy){.next_header = true});
    ck_assert_uint_eq(finish(repeat()).value, 0);
    ck_assert_uint_eq(word(), 1);
    tear_down();
}

ZF_TEST(a_bad_atomic_is_refused_by_the_bridge_and_by_the_memory)
{
    struct zf_request request = {{.dcid = MEMORY, .scid = HOST, .opcode = ZF_OP_ATOMIC_ADD},
                                 .address = 2,
                                 .rkey = RW_KEY,
                                 .has_rkey = true,
                                 .size = 4};
    struct zf_response response;
    struct captured packet;

    set_up();
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, 4, 8, 1)).status, ZF_HOST_MISALIGNED);
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, 0, 3, 1)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, 0, 16, 1)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(finish(start(77, 0, 8, 1)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(finish(start(ZF_OP_ATOMIC_ADD, ZF_MIB, 8, 1)).status, ZF_HOST_UNMAPPED);
    packet.size = zf_atomic_build(packet.bytes, &request, &(struct zf_atomic_terms){1});
    packet = serve(packet);
    ck_assert(zf_parse_response(packet.bytes, packet.size, &response));
    ck_assert_uint_eq(response.reason, ZF_REASON_MALFORMED_PKT);
    ck_assert_uint_eq(word(), 0);
    tear_down();
}
