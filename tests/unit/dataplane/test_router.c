/* Two bridges, a router and a memory, with the test as the wire in each subnet. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "dataplane/endpoint/crossings.h"
#include "dataplane/endpoint/router.h"
#include "dataplane/wire/atomic.h"
#include "tests/unit/dataplane/transit.h"

/* CIDs are per subnet, so HOST and MEMORY may be the same. */
enum {
    HOST = 1,
    OTHER_HOST = 2,
    NEAR = 7,
    FAR = 9,
    MEMORY = 1,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
    FAR_KEY = 0x333,
    INNER = 0x10000,       /* where the near side's address 0 lies in the far side's ZMMU */
    FAR_ADDRESS = 0x30000, /* and in the memory's */
    MAPPED = 0x20000,
    NO_ANSWER = -1,
};

enum place {
    AT_HOST,
    AT_OTHER_HOST,
    AT_NEAR,
    AT_FAR,
    AT_MEMORY,
    PLACES
};

static struct rig *rig;
static struct zf_router *router;
static struct zf_memory *memory;
static struct zf_bridge *bridges[2];
static struct zf_session *sessions[2];
static struct zf_endpoint *endpoints[PLACES];
static uint32_t probes[PLACES];
static struct zf_response response;

static struct {
    uint64_t seed;
    unsigned trouble[2]; /* by subnet: the percentage lost, and also that repeated */
    struct transit transit;
} wire;

static void configure(enum place place, unsigned cid, uint32_t incarnation)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(cid);

    settings.incarnation = incarnation;
    settings.check_akey = true;
    zf_endpoint_configure(endpoints[place], &settings);
}

static void set_up(unsigned workers)
{
    struct zf_error error;

    rig = rig_create(workers);
    router = zf_router_create(rig->engine, workers - 1, 1000);
    memory = zf_memory_create(rig->engine, &(struct zf_memory_config){1, 0, ZF_MIB}, &error);
    for (unsigned i = 0; i < 2; i++) {
        bridges[i] = zf_bridge_create(rig->engine, &(struct zf_bridge_config){1, 0, 1000});
        sessions[i] = zf_bridge_attach(bridges[i], MAPPED, &error);
        endpoints[i] = zf_bridge_endpoint(bridges[i]);
        rig_enable(endpoints[i], HOST + i, NEAR);
        rig_map(endpoints[i], 16, 2, (struct zf_pte){.rkey = RW_KEY, .destination = NEAR});
        endpoints[AT_NEAR + i] = zf_router_open(router, i, 1);
        zf_router_enable(router, i, true);
    }
    endpoints[AT_MEMORY] = zf_memory_endpoint(memory);
    rig_enable(endpoints[AT_NEAR], NEAR, HOST);
    rig_enable(endpoints[AT_NEAR], NEAR, OTHER_HOST);
    rig_enable(endpoints[AT_FAR], FAR, MEMORY);
    rig_enable(endpoints[AT_MEMORY], MEMORY, FAR);
    configure(AT_NEAR, NEAR, 100);
    rig_map(endpoints[AT_NEAR], 12, MAPPED >> 12,
            (struct zf_pte){.address = INNER, .ro_rkey = RO_KEY, .rw_rkey = RW_KEY});
    rig_map(
        endpoints[AT_FAR], 16, 3,
        (struct zf_pte){.address = FAR_ADDRESS - INNER, .rkey = FAR_KEY, .destination = MEMORY});
    rig_map(endpoints[AT_MEMORY], 16, 16, (struct zf_pte){.ro_rkey = 1, .rw_rkey = FAR_KEY});
    for (unsigned i = 0; i < PLACES; i++)
        probes[i] = rig_probe(rig, zf_endpoint_first_iface(endpoints[i]));
}

static void tear_down(void)
{
    for (unsigned i = 0; i < 2; i++) {
        zf_bridge_destroy(bridges[i]);
        zf_router_close(router, i);
    }
    zf_memory_destroy(memory);
    rig_destroy(rig);
    free(wire.transit.packets);
}

static uint64_t drops(enum place place, enum zf_drop reason)
{
    return rig_drops(rig, zf_endpoint_first_iface(endpoints[place]), reason);
}

static enum place destination_of(const struct captured *packet)
{
    if (packet->iface == probes[AT_NEAR])
        return zf_packet_dcid(packet->bytes) == HOST ? AT_HOST : AT_OTHER_HOST;
    if (packet->iface == probes[AT_FAR])
        return AT_MEMORY;
    return packet->iface == probes[AT_MEMORY] ? AT_FAR : AT_NEAR;
}

/* One packet at a time. A size of 0 stands for none. */

static struct captured pass_on(struct captured packet)
{
    const struct captured *next =
        rig_send(rig, probes[destination_of(&packet)], packet.bytes, packet.size);

    return next ? *next : (struct captured){0};
}

static struct captured offer(struct zf_request request, const struct zf_sequence *sequence)
{
    struct captured packet = {probes[AT_HOST]};
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    if (sequence) {
        zf_sequence_store(next_header, sequence);
        request.next_header = next_header;
    }
    packet.size = zf_core64_build_request(packet.bytes, &request);
    return pass_on(packet);
}

/* Carries it on until it is back at the requester, and returns the Reason. */
static int finish(struct captured packet)
{
    static struct captured kept;

    while (packet.size && packet.iface != probes[AT_NEAR])
        packet = pass_on(packet);
    kept = packet;
    if (!packet.size)
        return NO_ANSWER;
    ck_assert(zf_parse_response(kept.bytes, kept.size, &response));
    ck_assert_uint_eq(response.header.scid, NEAR);
    ck_assert_uint_eq(response.header.tag, 77);
    ck_assert(!response.header.gc);
    return response.reason;
}

static struct zf_request access_to(uint64_t address, const char *word)
{
    return (struct zf_request){
        {.dcid = NEAR, .scid = HOST, .tag = 77, .opcode = word ? ZF_OP_WRITE : ZF_OP_READ},
        .address = address,
        .rkey = RW_KEY,
        .has_rkey = true,
        .size = 4,
        .payload = (const uint8_t *)word};
}

static int ask(struct zf_request request)
{
    return finish(offer(request, NULL));
}

static struct captured write_numbered(const char *word, uint32_t number, uint32_t oldest)
{
    return offer(access_to(0, word), &(struct zf_sequence){1, number, {oldest}});
}

static void expect_word(uint64_t address, const char *word)
{
    ck_assert_int_eq(ask(access_to(address, NULL)), ZF_REASON_NO_ERROR);
    ck_assert_mem_eq(response.payload, word, 4);
}

ZF_TEST(a_plain_request_is_reissued_with_the_far_subnets_ids_address_and_key)
{
    struct zf_request far, partial = access_to(0xfffc, "....wxyz");

    set_up(2);
    struct captured packet = offer(access_to(0xfffe, "abcd"), NULL);
    ck_assert(zf_core64_parse_request(packet.bytes, packet.size, &far));
    ck_assert(far.header.scid == FAR && far.header.dcid == MEMORY && !far.header.gc);
    ck_assert(far.address == FAR_ADDRESS + 0xfffe && far.rkey == FAR_KEY);
    ck_assert_int_eq(finish(packet), ZF_REASON_NO_ERROR);
    ck_assert_ptr_null(response.next_header);
    expect_word(0xfffe, "abcd");

    partial.header.opcode = ZF_OP_WRITE_PARTIAL;
    partial.size = 8;
    partial.mask = 0x20;
    ck_assert_int_eq(ask(partial), ZF_REASON_NO_ERROR);
    expect_word(0xfffe, "abcx");
    tear_down();
}

ZF_TEST(it_refuses_what_a_memory_would_and_sends_none_of_that_on)
{
    struct zf_request keyed = access_to(0, "no!!"), stranger = keyed;

    set_up(1);
    stranger.header.akey = 5;
    ck_assert_int_eq(ask(stranger), ZF_REASON_INV_ACC_KEY);
    keyed.rkey = RO_KEY;
    ck_assert_int_eq(ask(keyed), ZF_REASON_INV_ACC_PERM);
    keyed.rkey = FAR_KEY;
    ck_assert_int_eq(ask(keyed), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(ask(access_to(MAPPED - 2, "no!!")), ZF_REASON_UNSUP_SERV_ADDR_RES);
    /* Its halves would go to different places. */
    zf_zmmu_set_ptes(zf_endpoint_zmmu(endpoints[AT_NEAR]), 1,
                     &(struct zf_pte){.rw_rkey = RW_KEY, .valid = true}, 1);
    ck_assert_int_eq(ask(access_to(4094, "no!!")), ZF_REASON_UNSUP_SERV_ADDR_RES);
    zf_router_enable(router, ZF_ROUTER_FAR, false);
    ck_assert_int_eq(ask(access_to(0, "no!!")), NO_ANSWER);

    ck_assert_uint_eq(drops(AT_NEAR, ZF_DROP_BAD_AKEY), 1);
    ck_assert_uint_eq(drops(AT_NEAR, ZF_DROP_BAD_RKEY), 2);
    ck_assert_uint_eq(drops(AT_NEAR, ZF_DROP_BAD_ADDRESS), 2);
    ck_assert_uint_eq(drops(AT_NEAR, ZF_DROP_ROUTER_DISABLED), 1);
    ck_assert_uint_eq(zf_engine_traffic(rig->engine, probes[AT_FAR]).rx[ZF_REQUESTS].packets, 0);
    tear_down();
}

ZF_TEST(the_memorys_refusal_comes_back_and_is_remembered)
{
    set_up(1);
    rig_map(endpoints[AT_MEMORY], 16, 16, (struct zf_pte){.ro_rkey = FAR_KEY, .rw_rkey = 1});
    ck_assert_int_eq(finish(write_numbered("no!!", 0, 0)), ZF_REASON_INV_ACC_PERM);
    rig_map(endpoints[AT_MEMORY], 16, 16, (struct zf_pte){.rw_rkey = FAR_KEY});
    ck_assert_int_eq(finish(write_numbered("no!!", 0, 0)), ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(drops(AT_MEMORY, ZF_DROP_BAD_RKEY), 1);
    expect_word(0, "\0\0\0");
    tear_down();
}

ZF_TEST(a_write_whose_answer_was_lost_is_not_executed_again_even_after_a_reset)
{
    set_up(1);
    ck_assert_uint_ne(pass_on(write_numbered("old.", 0, 0)).size, 0);
    ck_assert_int_eq(ask(access_to(0, "new.")), ZF_REASON_NO_ERROR);
    configure(AT_NEAR, NEAR, 200);
    ck_assert_int_eq(finish(write_numbered("old.", 0, 0)), ZF_REASON_NO_ERROR);
    ck_assert_uint_eq(drops(AT_MEMORY, ZF_DROP_DUPLICATE_REQUEST), 1);
    expect_word(0, "new.");
    tear_down();
}

ZF_TEST(a_write_that_its_requester_gave_up_never_lands_on_a_later_one)
{
    set_up(1);
    struct captured before = offer(access_to(8, NULL), NULL);
    struct captured late = write_numbered("old.", 0, 0);

    /* The memory cannot be told to ignore it while an earlier request is still awaited. */
    ck_assert_int_eq(finish(write_numbered("new.", 1, 1)), NO_ANSWER);
    ck_assert_uint_eq(drops(AT_NEAR, ZF_DROP_ROUTER_BUSY), 1);
    ck_assert_int_eq(finish(before), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(finish(write_numbered("new.", 1, 1)), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(finish(late), NO_ANSWER);
    ck_assert_uint_eq(drops(AT_MEMORY, ZF_DROP_STALE_REQUEST), 1);
    expect_word(0, "new.");
    tear_down();
}

ZF_TEST(a_repeat_is_checked_afresh_so_a_revoked_key_sends_nothing_more)
{
    set_up(1);
    ck_assert_uint_eq(write_numbered("lost", 0, 0).iface, probes[AT_FAR]);
    rig_map(endpoints[AT_NEAR], 12, 1,
            (struct zf_pte){.address = INNER, .ro_rkey = RW_KEY, .rw_rkey = 1});
    ck_assert_int_eq(finish(write_numbered("lost", 0, 0)), ZF_REASON_INV_ACC_PERM);
    expect_word(0, "\0\0\0");
    tear_down();
}

ZF_TEST(a_requester_that_falls_silent_holds_up_the_others_only_for_a_while)
{
    set_up(1);
    struct captured late = write_numbered("old.", 0, 0);

    for (unsigned i = 1; i < ZF_SEQUENCE_WINDOW; i++)
        ck_assert_int_eq(ask(access_to(8, NULL)), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(ask(access_to(0, "new.")), NO_ANSWER);
    rig->now += ZF_CROSSING_SILENCE + 1;
    ck_assert_int_eq(ask(access_to(0, "new.")), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(finish(late), NO_ANSWER);
    ck_assert_int_eq(finish(write_numbered("old.", 0, 0)), ZF_REASON_PKT_EXE_ABORT);
    expect_word(0, "new.");
    tear_down();
}

ZF_TEST(an_answer_is_withheld_if_the_near_side_was_reset_since_the_request)
{
    set_up(1);
    struct captured request = offer(access_to(0, NULL), NULL);

    configure(AT_NEAR, NEAR, 200);
    ck_assert_int_eq(finish(request), NO_ANSWER);
    ck_assert_uint_eq(drops(AT_FAR, ZF_DROP_STALE_RESPONSE), 1);
    tear_down();
}

static struct captured add_numbered(void)
{
    struct captured packet = {probes[AT_HOST]};
    struct zf_request request = access_to(0, NULL);
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    zf_sequence_store(next_header, &(struct zf_sequence){1});
    request.header.opcode = ZF_OP_ATOMIC_ADD;
    request.next_header = next_header;
    packet.size = zf_atomic_build(packet.bytes, &request, &(struct zf_atomic_terms){1});
    return pass_on(packet);
}

ZF_TEST(an_atomic_is_not_executed_again_by_a_memory_that_forgot_it_and_has_a_new_key)
{
    set_up(1);
    for (enum place place = AT_NEAR; place < PLACES; place++) {
        struct zf_endpoint_settings settings = rig_endpoint_settings(place == AT_NEAR  ? NEAR
                                                                     : place == AT_FAR ? FAR
                                                                                       : MEMORY);

        settings.requests[0] = settings.serves[0] = (struct zf_repertoire){{0, ZF_ATOMIC_OPCODES}};
        zf_endpoint_configure(endpoints[place], &settings);
    }
    ck_assert_uint_eq(zf_packet_ocl(pass_on(add_numbered()).bytes), ZF_OCL_ATOMIC1);
    zf_memory_forget_requesters(memory);
    rig_map(endpoints[AT_MEMORY], 16, 16, (struct zf_pte){.ro_rkey = 1, .rw_rkey = 2});
    rig_map(endpoints[AT_FAR], 16, 3,
            (struct zf_pte){.address = FAR_ADDRESS - INNER, .rkey = 2, .destination = MEMORY});
    ck_assert_int_eq(finish(add_numbered()), ZF_REASON_INV_ACC_PERM);
    expect_word(0, "\1\0\0");
    tear_down();
}

/* Whole transfers, over a wire that loses, repeats and delays. */

static bool chance(unsigned percent)
{
    return zf_random_below(&wire.seed, 100) < percent;
}

static void carry(const struct captured *packet)
{
    unsigned trouble = wire.trouble[destination_of(packet) >= AT_FAR];

    for (int copies = !chance(trouble) + chance(trouble); copies > 0; copies--) {
        uint64_t longest = trouble && chance(2) ? 100 * ZF_MILLISECOND : 300 * ZF_MICROSECOND;

        transit_add(&wire.transit, packet, rig->now + zf_random_below(&wire.seed, longest));
    }
}

static void deliver(struct captured *packet)
{
    zf_engine_transmit(rig->engine, probes[destination_of(packet)], packet->bytes, packet->size);
}

static void step(void)
{
    rig->now += 200 * ZF_MICROSECOND;
    rig->captured_count = 0;
    transit_deliver(&wire.transit, rig->now, deliver);
    rig_settle(rig);
    for (size_t i = 0; i < rig->captured_count; i++)
        carry(&rig->captured[i]);
}

static void start(unsigned host, unsigned op, uint64_t address, uint32_t size)
{
    rig_submit(sessions[host],
               (struct zf_host_submission){.address = address, .size = size, .op = op});
}

static unsigned await(unsigned host)
{
    const struct zf_host_queue *queue = sessions[host]->queue;

    for (uint64_t limit = rig->now + 30 * ZF_SECOND; queue->completed != queue->submitted; step())
        ck_assert(rig->now < limit);
    return queue->completions[(queue->completed - 1) % ZF_HOST_QUEUE_DEPTH].status;
}

/* The bridges write the same bytes in turn, so a write that took effect twice would show. */
ZF_TEST_LOOP(each_write_takes_effect_once_whichever_subnet_is_hostile, 3)
{
    enum {
        SIZE = 8 * ZF_KIB
    };
    static uint8_t model[2][SIZE];

    set_up(1 + _i % 2);
    wire.seed = _i;
    wire.trouble[0] = _i == 1 ? 0 : 12;
    wire.trouble[1] = _i == 0 ? 0 : 12;
    for (unsigned round = 0; round < 24; round++) {
        for (unsigned host = 0; host < 2; host++) {
            unsigned half = (host + round) % 2;

            zf_random_fill(&wire.seed, model[half], SIZE);
            memcpy(sessions[host]->data, model[half], SIZE);
            start(host, ZF_HOST_WRITE, (uint64_t)half * SIZE, SIZE);
        }
        ck_assert(await(0) == ZF_HOST_OK && await(1) == ZF_HOST_OK);
        start(round % 2, ZF_HOST_READ, 0, sizeof(model));
        ck_assert_uint_eq(await(round % 2), ZF_HOST_OK);
        ck_assert(memcmp(sessions[round % 2]->data, model, sizeof(model)) == 0);
    }
    if (wire.trouble[0])
        ck_assert_uint_gt(drops(AT_NEAR, ZF_DROP_DUPLICATE_REQUEST), 50);
    if (wire.trouble[1])
        ck_assert_uint_gt(drops(AT_MEMORY, ZF_DROP_DUPLICATE_REQUEST), 50);
    tear_down();
}

ZF_TEST_LOOP(a_reset_of_the_memory_or_the_near_side_fails_a_transfer, 2)
{
    set_up(1);
    start(0, ZF_HOST_WRITE, 0, MAPPED);
    while (!zf_engine_traffic(rig->engine, probes[AT_HOST]).tx[ZF_RESPONSES].packets)
        step();
    configure(_i ? AT_NEAR : AT_MEMORY, _i ? NEAR : MEMORY, 200);
    ck_assert_uint_eq(await(0), ZF_HOST_MEMORY_RESET);
    start(0, ZF_HOST_WRITE, 0, MAPPED);
    ck_assert_uint_eq(await(0), ZF_HOST_OK);
    tear_down();
}
