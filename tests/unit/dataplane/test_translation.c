/* A bridge's translation cache and a memory's agent, with the test passing each packet on. */
#include "base/clock.h"
#include "base/host_translation.h"
#include "dataplane/endpoint/atp_control.h"
#include "dataplane/wire/codec.h"
#include "tests/unit/dataplane/pair.h"

enum {
    PAGE_SHIFT = 16,
    PAGE = 1 << PAGE_SHIFT,
    MEDIA = 3 * PAGE,
    MOVED = 5 * PAGE,
    LIFETIME_MS = 2000,
};

static void configure(struct zf_endpoint *endpoint, unsigned cid)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(cid);

    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
        if (zf_data_ocls[i] == ZF_OCL_CTXID)
            settings.requests[0].opcodes[i] = settings.serves[0].opcodes[i] =
                1U << ZF_OP_TRANSLATION_REQ | 1U << ZF_OP_INVALIDATE_REQ;
    zf_endpoint_configure(endpoint, &settings);
}

static void give_key(uint32_t rkey)
{
    rig_map(requester, PAGE_SHIFT, 1, (struct zf_pte){.rkey = rkey, .destination = MEMORY});
}

static void place_page(uint64_t address, uint32_t rw_rkey)
{
    rig_map(responder, PAGE_SHIFT, 1,
            (struct zf_pte){.address = address, .ro_rkey = RO_KEY, .rw_rkey = rw_rkey});
}

static void set_up(void)
{
    create_pair();
    configure(requester, HOST);
    configure(responder, MEMORY);
    zf_bridge_atp_registers(requester)->lifetime = LIFETIME_MS;
    zf_memory_atp_registers(responder)->lifetime = LIFETIME_MS;
    give_key(RW_KEY);
    place_page(MEDIA, RW_KEY);
    attach(ZF_KIB);
}

static struct captured pass_on(struct captured packet)
{
    const struct captured *answer =
        rig_send(rig, zf_packet_dcid(packet.bytes) == HOST ? at_bridge : at_memory, packet.bytes,
                 packet.size);

    return answer ? *answer : (struct captured){0};
}

static struct captured start(uint64_t address, uint32_t flags)
{
    rig_submit(session, (struct zf_host_submission){.op = ZF_HOST_TRANSLATE,
                                                    .address = address,
                                                    .size = sizeof(struct zf_host_translation),
                                                    .argument = flags});
    return sent();
}

static struct zf_host_completion finish(struct captured packet)
{
    while (packet.size)
        packet = pass_on(packet);
    ck_assert_uint_eq(session->queue->completed, session->queue->submitted);
    return session->queue->completions[(session->queue->completed - 1) % ZF_HOST_QUEUE_DEPTH];
}

static struct zf_host_translation translate(uint64_t address, uint32_t flags)
{
    struct zf_host_translation answer;

    ck_assert_uint_eq(finish(start(address, flags)).status, ZF_HOST_OK);
    memcpy(&answer, session->data, sizeof(answer));
    return answer;
}

static uint64_t field_of(const struct captured *packet, enum zf_wire_field_id field)
{
    struct zf_wire_packet fields;

    ck_assert(zf_wire_decode(packet->bytes, packet->size, &fields) == ZF_WIRE_OK &&
              fields.kind->project_defined);
    return zf_wire_number(&fields, field);
}

ZF_TEST(one_translation_answers_for_its_whole_page_until_it_expires_or_is_flushed)
{
    set_up();

    struct zf_host_translation first = translate(PAGE - 64, 0), second = translate(128, 0);
    ck_assert(!first.cached && first.media_address == MEDIA + PAGE - 64 && first.span == 64);
    ck_assert(second.cached && second.media_address == MEDIA + 128 && second.span == PAGE - 128);
    ck_assert(second.writable && second.cid == MEMORY);
    ck_assert(!translate(0, ZF_HOST_TRANSLATE_FRESH).cached);
    rig->now += LIFETIME_MS * ZF_MILLISECOND;
    ck_assert(!translate(0, 0).cached && translate(0, 0).cached);
    zf_bridge_atp_registers(requester)->flushes++;
    ck_assert(!translate(0, 0).cached);
    tear_down();
}

ZF_TEST_LOOP(either_end_can_forbid_caching, 2)
{
    set_up();
    (_i ? zf_bridge_atp_registers(requester) : zf_memory_atp_registers(responder))->lifetime = 0;
    ck_assert(!translate(0, 0).cached && !translate(0, 0).cached);
    tear_down();
}

ZF_TEST(a_translation_tells_the_rights_of_the_key_that_the_bridge_has_now)
{
    struct zf_permit permit = {0, 4 * ZF_KIB, zf_gcid(0, HOST), true};

    set_up();
    ck_assert(translate(0, 0).writable);
    give_key(RO_KEY);
    ck_assert(!translate(0, 0).writable);
    give_key(RO_KEY + 1);
    ck_assert_uint_eq(finish(start(0, 0)).reason, ZF_REASON_INV_ACC_PERM);
    give_key(RW_KEY);
    zf_endpoint_set_permits(responder, &permit, 1);
    ck_assert_uint_eq(translate(0, ZF_HOST_TRANSLATE_FRESH).span, permit.length);
    ck_assert_uint_eq(finish(start(permit.length, 0)).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(finish(start(1, 0)).status, ZF_HOST_MISALIGNED);
    tear_down();
}

ZF_TEST(an_invalidation_is_repeated_until_the_bridge_confirms_it)
{
    set_up();
    translate(0, 0);
    place_page(MEDIA, RW_KEY);
    give_key(RW_KEY);
    ck_assert_uint_eq(sent().size, 0);
    place_page(MOVED, RW_KEY);

    struct captured lost = sent();
    ck_assert(field_of(&lost, ZF_F_ADDR) == 0 && field_of(&lost, ZF_F_SIZE) == PAGE);
    rig->now += 10 * ZF_MILLISECOND;

    struct captured confirmation = pass_on(sent());
    ck_assert_uint_eq(field_of(&confirmation, ZF_F_COOKIE), field_of(&lost, ZF_F_COOKIE));
    pass_on(confirmation);
    rig->now += ZF_SECOND;
    ck_assert_uint_eq(sent().size, 0);
    ck_assert_uint_eq(translate(0, 0).media_address, MOVED);
    tear_down();
}

ZF_TEST(a_key_that_the_memory_revokes_leaves_the_cache)
{
    set_up();
    translate(0, 0);
    place_page(MEDIA, RW_KEY + 1);
    finish(sent());
    ck_assert_uint_eq(finish(start(0, 0)).reason, ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(a_permit_that_the_memory_withdraws_leaves_the_cache_though_nothing_wakes_the_worker)
{
    set_up();
    translate(0, 0);

    uint64_t due = rig_due(rig);
    ck_assert_uint_lt(due, rig->now + LIFETIME_MS / 10 * ZF_MILLISECOND);
    zf_endpoint_set_permits(responder, &(struct zf_permit){.requester = HOST}, 1);
    rig->now = due;
    finish(sent());
    ck_assert_uint_eq(finish(start(0, 0)).reason, ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(a_response_that_its_invalidation_overtook_is_not_cached)
{
    set_up();

    struct captured response = pass_on(start(0, 0));
    ck_assert(field_of(&response, ZF_F_MEDIA_ADDR) == MEDIA && field_of(&response, ZF_F_WRITABLE) &&
              field_of(&response, ZF_F_LIFETIME) == LIFETIME_MS);
    place_page(MOVED, RW_KEY);
    pass_on(pass_on(sent()));
    finish(response);
    ck_assert_uint_eq(translate(0, 0).media_address, MOVED);
    tear_down();
}
