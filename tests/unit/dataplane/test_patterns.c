/* Patterns and encapsulation between a bridge and a memory, with each packet passed on by hand. */
#include "base/clock.h"
#include "base/host_patterns.h"
#include "base/random.h"
#include "dataplane/wire/codec.h"
#include "dataplane/wire/encap.h"
#include "dataplane/wire/pattern.h"
#include "tests/unit/dataplane/pair.h"

enum {
    PAGE_SHIFT = 12,
    PAGE = 1 << PAGE_SHIFT,
    PAGES = 4,
    SIZE = PAGES * PAGE,
    COPY_AT = PAGE, /* in the session's buffer, after the pattern or the list */
};

static void configure(struct zf_endpoint *endpoint, uint32_t without_core64, uint32_t advanced)
{
    struct zf_endpoint_settings settings =
        rig_endpoint_settings(endpoint == requester ? HOST : MEMORY);

    settings.opcodes[0] &= ~without_core64;
    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
        if (zf_data_ocls[i] == ZF_OCL_ADV1 || zf_data_ocls[i] == ZF_OCL_ADV2)
            settings.requests[0].opcodes[i] = settings.serves[0].opcodes[i] = advanced;
    zf_endpoint_configure(endpoint, &settings);
}

static void give_key(uint32_t rkey)
{
    rig_map(requester, PAGE_SHIFT, PAGES, (struct zf_pte){.rkey = rkey, .destination = MEMORY});
}

/* The memory's pages lie in its media in reverse, so that no two neighbours are end to end. */
static void lock_page(unsigned page, uint32_t ro_rkey, uint32_t rw_rkey)
{
    struct zf_pte pte = {.address = (uint64_t)(PAGES - 1 - page) * PAGE,
                         .ro_rkey = ro_rkey,
                         .rw_rkey = rw_rkey,
                         .valid = true};

    zf_zmmu_set_ptes(zf_endpoint_zmmu(responder), page, &pte, 1);
}

static void set_up(void)
{
    create_pair();
    configure(requester, 0, UINT32_MAX);
    configure(responder, 0, UINT32_MAX);
    give_key(RW_KEY);
    rig_map(responder, PAGE_SHIFT, PAGES, (struct zf_pte){0});
    for (unsigned page = 0; page < PAGES; page++)
        lock_page(page, RO_KEY, RW_KEY);
    attach(COPY_AT + SIZE);
}

static void answer(const struct captured *request)
{
    struct captured response = serve(*request);

    rig_send(rig, at_bridge, response.bytes, response.size);
}

static struct zf_host_completion completion(void)
{
    const struct zf_host_queue *queue = session->queue;

    ck_assert_uint_eq(queue->completed, queue->submitted);
    return queue->completions[(queue->completed - 1) % ZF_HOST_QUEUE_DEPTH];
}

static size_t collect(void)
{
    rig->captured_count = 0;
    rig_settle(rig);
    return rig->captured_count;
}

/* The requests are answered last first. */
static struct zf_host_completion run(struct zf_host_submission submission)
{
    static struct captured requests[SIZE / ZF_PAYLOAD_MAX];

    rig_submit(session, submission);

    size_t count = collect();
    ck_assert_uint_le(count, ZF_COUNT(requests));
    for (size_t i = 0; i < count; i++)
        requests[i] = rig->captured[i];
    while (count)
        answer(&requests[--count]);
    return completion();
}

static const uint8_t *contents(void)
{
    struct zf_host_submission read = {.op = ZF_HOST_READ, .offset = COPY_AT, .size = SIZE};

    ck_assert_uint_eq(run(read).status, ZF_HOST_OK);
    return session->data + COPY_AT;
}

static struct zf_host_submission pattern(uint32_t argument, uint64_t address, uint32_t size,
                                         const char *text, uint64_t step)
{
    memcpy(session->data, text, strlen(text) + 1);
    return (struct zf_host_submission){.op = ZF_HOST_PATTERN,
                                       .address = address,
                                       .size = size,
                                       .argument = argument,
                                       .operands = {strlen(text), step}};
}

static struct zf_host_submission pair(unsigned opcode, uint64_t first, uint64_t second,
                                      const char text[5])
{
    struct zf_host_list list = {2, {{first, 2}, {second, 2}}};

    memcpy(list.bytes, text, 4);
    memcpy(session->data, &list, sizeof(list));
    return (struct zf_host_submission){
        .op = ZF_HOST_ENCAPSULATED, .address = first, .size = 1, .argument = opcode};
}

static void search_at_random(uint64_t *seed, const char *model, const char *text)
{
    uint32_t length = strlen(text);
    uint32_t start = zf_random_below(seed, SIZE - length);
    uint32_t size = length + zf_random_below(seed, SIZE - length - start + 1);
    uint64_t stride = 1 + zf_random_below(seed, UINT64_C(1) << 3 * zf_random_below(seed, 6));
    bool different = zf_random_below(seed, 3) == 0;
    uint32_t flag = different ? ZF_HOST_PATTERN_DIFFERENT : 0;
    uint64_t count = 0, first = 0;

    for (uint64_t at = 0; at + length <= size; at += stride)
        if ((memcmp(model + start + at, text, length) != 0) == different && !count++)
            first = at + 1;

    struct zf_host_completion counted =
        run(pattern(ZF_OP_PATTERN_COUNT | flag, start, size, text, stride));
    struct zf_host_completion matched =
        run(pattern(ZF_OP_PATTERN_MATCH | flag, start, size, text, stride));
    ck_assert(counted.status == ZF_HOST_OK && matched.status == ZF_HOST_OK);
    ck_assert_uint_eq(counted.value, count);
    ck_assert_uint_eq(matched.value, first);
}

ZF_TEST(sets_and_searches_agree_with_a_plain_loop)
{
    static char model[SIZE];
    uint64_t seed = 11;

    set_up();
    for (unsigned round = 0; round < 60; round++) {
        char text[ZF_PATTERN_BYTES_MAX + 1] = {0};
        size_t length = 1 + zf_random_below(&seed, round % 2 ? ZF_PATTERN_BYTES_MAX : 4);
        uint32_t start = zf_random_below(&seed, SIZE);
        uint32_t size = 1 + zf_random_below(&seed, SIZE - start);
        uint64_t phase = zf_random_below(&seed, length);

        for (size_t i = 0; i < length; i++)
            text[i] = "ab"[zf_random_below(&seed, 2)];
        for (uint32_t i = 0; i < size; i++)
            model[start + i] = text[(phase + i) % length];
        ck_assert(!run(pattern(ZF_OP_PATTERN_SET, start, size, text, phase)).status);
        for (unsigned i = 0; i < 5; i++)
            search_at_random(&seed, model, text);
    }
    ck_assert_mem_eq(contents(), model, SIZE);
    tear_down();
}

/* With or without one odd byte, and at strides that do and do not suit the period. */
ZF_TEST(a_scan_of_periodic_bytes_agrees_with_a_plain_loop)
{
    uint8_t bytes[200], sought[8];
    uint64_t seed = 12;

    for (unsigned round = 0; round < 2000; round++) {
        struct zf_pattern period = {(const uint8_t *)"abc", 1 + zf_random_below(&seed, 3)};
        struct zf_pattern pattern = {sought, 1 + zf_random_below(&seed, sizeof(sought)), round % 2,
                                     1 + zf_random_below(&seed, 7)};
        size_t size = 1 + zf_random_below(&seed, sizeof(bytes));
        unsigned count = 0;

        zf_pattern_fill(&period, 0, bytes, sizeof(bytes));
        memcpy(sought, bytes, sizeof(sought));
        bytes[zf_random_below(&seed, sizeof(bytes))] = '!';
        for (size_t at = 0; at + pattern.size <= size; at += pattern.stride)
            count += (memcmp(bytes + at, sought, pattern.size) != 0) == pattern.different;
        ck_assert_uint_eq(zf_pattern_scan(&pattern, bytes, size, false).found, count);
    }
}

ZF_TEST_LOOP(who_may_only_read_may_only_search_and_gather, 2)
{
    struct zf_permit permit = {0, SIZE, zf_gcid(0, HOST), false};

    set_up();
    if (_i)
        zf_endpoint_set_permits(responder, &permit, 1);
    else
        give_key(RO_KEY);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_SET, 0, 9, "x", 0)).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE, 0, 8, "xxxx")).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert(!run(pair(ZF_OP_READ, 0, 8, "....")).status);

    struct zf_host_completion counted = run(pattern(ZF_OP_PATTERN_COUNT, 0, SIZE, "x", 1));
    ck_assert(counted.status == ZF_HOST_OK && counted.value == 0);
    tear_down();
}

ZF_TEST(nothing_reaches_into_a_page_that_the_key_does_not_open)
{
    set_up();
    lock_page(1, RO_KEY + 1, RW_KEY + 1);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_COUNT, PAGE - 1, 2, "ab", 1)).reason,
                      ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(run(pair(ZF_OP_READ, 0, PAGE, "....")).reason, ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE, 0, PAGE - 1, "abcd")).reason, ZF_REASON_INV_ACC_PERM);
    lock_page(1, RO_KEY, RW_KEY);
    ck_assert(contents()[0] == 0 && contents()[PAGE - 1] == 0);
    tear_down();
}

ZF_TEST_LOOP(a_repeated_set_or_scatter_does_not_land_on_a_later_write, 2)
{
    set_up();
    rig_submit(session,
               _i ? pair(ZF_OP_WRITE, 0, 2, "old!") : pattern(ZF_OP_PATTERN_SET, 0, 4, "old!", 0));
    ck_assert_uint_eq(collect(), 1);

    struct captured first = rig->captured[0];
    struct captured response = serve(first);
    ck_assert_mem_eq(serve(first).bytes, response.bytes, response.size);
    ck_assert_uint_eq(rig_drops(rig, zf_endpoint_first_iface(responder), ZF_DROP_DUPLICATE_REQUEST),
                      1);
    answer(&first);
    ck_assert(!completion().status && !run(pair(ZF_OP_WRITE, 0, 2, "new!")).status);
    ck_assert_uint_eq(serve(first).size, 0);
    ck_assert_mem_eq(contents(), "new!", 4);
    tear_down();
}

ZF_TEST(a_gather_whose_response_was_lost_is_answered_again)
{
    set_up();
    run(pair(ZF_OP_WRITE, PAGE - 1, 3 * PAGE, "abcd"));
    rig_submit(session, pair(ZF_OP_READ, 3 * PAGE, PAGE - 1, "...."));
    ck_assert_uint_eq(collect(), 1);

    struct captured request = rig->captured[0];
    serve(request);
    answer(&request);
    ck_assert_uint_eq(completion().status, ZF_HOST_OK);
    ck_assert_mem_eq(session->data + offsetof(struct zf_host_list, bytes), "cdab", 4);
    tear_down();
}

ZF_TEST(a_list_that_changes_between_two_copies_is_checked_again)
{
    set_up();
    rig_submit(session, pair(ZF_OP_WRITE, 0, 8, "abcd"));
    ck_assert_uint_eq(collect(), 1);
    pair(ZF_OP_WRITE, 0, SIZE, "abcd");
    rig->now += ZF_SECOND;
    ck_assert_uint_eq(collect(), 1);

    struct captured repeat = rig->captured[0];
    answer(&repeat);
    ck_assert_uint_eq(completion().status, ZF_HOST_UNMAPPED);
    ck_assert_uint_eq(contents()[0], 0);
    tear_down();
}

ZF_TEST(either_ends_opcode_set_switches_them_and_what_is_encapsulated)
{
    set_up();
    configure(responder, 1U << ZF_OP_WRITE, UINT32_MAX);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE, 0, 8, "abcd")).reason, ZF_REASON_UNSUPPORTED_REQ);
    configure(requester, 1U << ZF_OP_WRITE, UINT32_MAX);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE, 0, 8, "abcd")).status, ZF_HOST_OPCODE_OFF);
    configure(responder, 0, 0);
    ck_assert_uint_eq(run(pair(ZF_OP_READ, 0, 8, "....")).reason, ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_SET, 0, 9, "x", 0)).reason,
                      ZF_REASON_UNSUPPORTED_REQ);
    configure(requester, 0, 0);
    ck_assert_uint_eq(run(pair(ZF_OP_READ, 0, 8, "....")).status, ZF_HOST_OPCODE_OFF);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_SET, 0, 9, "x", 0)).status, ZF_HOST_OPCODE_OFF);
    ck_assert_uint_eq(contents()[0], 0);
    tear_down();
}

ZF_TEST(the_bridge_refuses_bad_submissions)
{
    set_up();
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_SET, 0, 9, "", 0)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_SET, 0, 9, "ab", 2)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_COUNT, 0, 9, "ab", 0)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_COUNT, 0, 1, "ab", 1)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pattern(77, 0, 9, "ab", 1)).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pattern(ZF_OP_PATTERN_MATCH, SIZE - 1, 2, "ab", 1)).status,
                      ZF_HOST_UNMAPPED);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE_PARTIAL, 0, 8, "abcd")).status, ZF_HOST_INVALID);
    ck_assert_uint_eq(run(pair(ZF_OP_WRITE, 0, SIZE - 1, "abcd")).status, ZF_HOST_UNMAPPED);

    struct zf_host_submission outside = pair(ZF_OP_WRITE, 0, 8, "abcd");
    outside.offset = session->data_size - 1;
    ck_assert_uint_eq(run(outside).status, ZF_HOST_INVALID);
    tear_down();
}

static const struct zf_request sound = {{.dcid = MEMORY, .scid = HOST, .opcode = ZF_OP_WRITE},
                                        .rkey = RW_KEY,
                                        .has_rkey = true,
                                        .size = 1,
                                        .payload = (const uint8_t *)"x"};

static unsigned reason_for(const struct captured *request)
{
    struct captured response = serve(*request);
    struct zf_wire_packet fields;

    ck_assert_int_eq(zf_wire_decode(response.bytes, response.size, &fields), ZF_WIRE_OK);
    return zf_wire_number(&fields, ZF_F_REASON);
}

/* `count` of `first`, and then `last`, with `damage` to its ECRC. */
static unsigned reason_for_inner(const struct zf_request *first, unsigned count,
                                 struct zf_request last, uint8_t damage)
{
    struct zf_header header = {
        .dcid = MEMORY, .scid = HOST, .ocl = ZF_OCL_ADV2, .opcode = ZF_OP_ENCAP_REQUEST};
    struct captured packet;
    uint8_t *at = packet.bytes + zf_body_offset(false);

    while (count--)
        at += zf_core64_build_request(at, first);
    at += zf_core64_build_request(at, &last);
    at[-1] ^= damage;
    packet.size = zf_body_close(packet.bytes, at, &header, ZF_FLAG_RK, NULL, 0);
    return reason_for(&packet);
}

ZF_TEST(one_wrong_inner_packet_stops_them_all)
{
    enum {
        MALFORMED = 4, /* the first few of `wrong` */
    };
    struct zf_request wrong[] = {sound, sound, sound, sound, sound, sound, sound};
    struct zf_request read = sound;

    set_up();
    wrong[0].header.scid++;
    wrong[1].header.dcid++;
    wrong[2].header.akey++;
    wrong[3].header.gc = true;
    wrong[4].header.opcode = ZF_OP_READ;
    wrong[5].header.ocl = ZF_OCL_ADV2;
    wrong[6].persistent = true;
    for (unsigned i = 0; i < ZF_COUNT(wrong); i++)
        ck_assert_uint_eq(reason_for_inner(&sound, 1, wrong[i], 0),
                          i < MALFORMED ? ZF_REASON_MALFORMED_PKT : ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_uint_eq(reason_for_inner(&sound, 1, sound, 1), ZF_REASON_MALFORMED_PKT);
    ck_assert_uint_eq(reason_for_inner(&sound, ZF_ENCAP_PACKETS_MAX, sound, 0),
                      ZF_REASON_MALFORMED_PKT);
    read.header.opcode = ZF_OP_READ;
    read.size = ZF_PAYLOAD_MAX; /* two such responses fit no packet */
    ck_assert_uint_eq(reason_for_inner(&read, 1, read, 0), ZF_REASON_MALFORMED_PKT);
    ck_assert_uint_eq(contents()[0], 0);
    ck_assert_uint_eq(reason_for_inner(&sound, 1, sound, 0), ZF_REASON_NO_ERROR);
    ck_assert_uint_eq(contents()[0], 'x');
    tear_down();
}

ZF_TEST(the_memory_refuses_a_pattern_request_beyond_its_limits)
{
    static const uint8_t bytes[ZF_PATTERN_BYTES_MAX + 1];
    static const struct {
        uint8_t opcode;
        uint16_t span, size, stride;
    } wrong[] = {
        {ZF_OP_PATTERN_SET, 0, 1, 0},
        {ZF_OP_PATTERN_SET, ZF_PATTERN_PIECE + 1, 1, 0},
        {ZF_OP_PATTERN_SET, 100, sizeof(bytes), 0},
        {ZF_OP_PATTERN_COUNT, 100, 0, 1},
        {ZF_OP_PATTERN_COUNT, 100, 1, 0},
        {ZF_OP_PATTERN_COUNT, 1, 2, 1},
        {ZF_OP_PATTERN_MATCH, ZF_PATTERN_SPAN_MAX + 1, ZF_PATTERN_BYTES_MAX, 1},
    };
    struct zf_request request = sound;
    struct captured packet;

    set_up();
    for (unsigned i = 0; i < ZF_COUNT(wrong); i++) {
        request.header.opcode = wrong[i].opcode;
        request.size = wrong[i].span;
        packet.size = zf_pattern_build(
            packet.bytes, &request,
            &(struct zf_pattern){.bytes = bytes, .size = wrong[i].size, .stride = wrong[i].stride});
        ck_assert_uint_eq(reason_for(&packet), ZF_REASON_MALFORMED_PKT);
    }
    tear_down();
}
