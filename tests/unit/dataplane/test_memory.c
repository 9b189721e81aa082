#include "base/random.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/wire/sequence.h"
#include "tests/unit/dataplane/rig.h"

enum {
    HOST = 1,
    MEMORY = 3,
    PAGE = 4096,
    PAGES = 4,
    RO_KEY = 0x111,
    RW_KEY = 0x222
};

static struct rig *rig;
static struct zf_memory *memory;
static struct zf_endpoint *endpoint;
static uint32_t probe;
static struct zf_response response;

static void set_up(uint64_t size)
{
    struct zf_error error;

    rig = rig_create(2);
    memory = zf_memory_create(rig->engine, &(struct zf_memory_config){1, 1, size}, &error);
    ck_assert_ptr_nonnull(memory);
    endpoint = zf_memory_endpoint(memory);
    probe = rig_probe(rig, zf_endpoint_first_iface(endpoint));
    rig_enable(endpoint, MEMORY, HOST);
    rig_map(endpoint, 12, PAGES, (struct zf_pte){.ro_rkey = RO_KEY, .rw_rkey = RW_KEY});
}

static void tear_down(void)
{
    zf_memory_destroy(memory);
    rig_destroy(rig);
}

static struct zf_request request_for(unsigned opcode, uint64_t address, unsigned size,
                                     const void *payload)
{
    return (struct zf_request){{.dcid = MEMORY, .scid = HOST, .tag = 77, .opcode = opcode},
                               .address = address,
                               .rkey = RW_KEY,
                               .has_rkey = true,
                               .size = size,
                               .payload = payload};
}

static int reason_in(const struct captured *answer)
{
    if (!answer)
        return -1;
    ck_assert(zf_parse_response(answer->bytes, answer->size, &response));
    ck_assert_uint_eq(response.header.dcid, HOST);
    ck_assert_uint_eq(response.header.tag, 77);
    return response.reason;
}

/* The Reason of the response, or -1 if there is none. */
static int ask(struct zf_request request)
{
    return reason_in(rig_request(rig, probe, &request));
}

static int ask_with_key(unsigned opcode, uint32_t key)
{
    struct zf_request request = request_for(opcode, 0, 4, "key!");

    request.rkey = key;
    return ask(request);
}

static void expect_bytes(uint64_t address, const void *bytes, unsigned size)
{
    ck_assert_int_eq(ask(request_for(ZF_OP_READ, address, size, NULL)), ZF_REASON_NO_ERROR);
    ck_assert_uint_eq(response.size, size);
    ck_assert_mem_eq(response.payload, bytes, size);
}

static void set_page(unsigned index, struct zf_pte pte)
{
    pte.valid = true;
    zf_zmmu_set_ptes(zf_endpoint_zmmu(endpoint), index, &pte, 1);
}

ZF_TEST(random_accesses_at_any_alignment_agree_with_a_model)
{
    static uint8_t model[PAGES * PAGE];
    uint64_t seed = 1;

    set_up(ZF_MIB);
    /* Out of order in the media, so that crossing a page is not just running on. */
    set_page(1, (struct zf_pte){.address = 9 * PAGE + 1, .rw_rkey = RW_KEY});
    for (int round = 0; round < 6000; round++) {
        bool partial = round % 3 == 0;
        unsigned size = partial ? 64 : 1 + zf_random_below(&seed, ZF_PAYLOAD_MAX);
        uint64_t address = zf_random_below(&seed, sizeof(model) - size + 1);
        uint8_t bytes[ZF_PAYLOAD_MAX];
        struct zf_request request =
            request_for(partial ? ZF_OP_WRITE_PARTIAL : ZF_OP_WRITE, address, size, bytes);

        zf_random_fill(&seed, bytes, size);
        request.mask = zf_random_next(&seed) << (round % 40) >> (round % 23);
        ck_assert_int_eq(ask(request), ZF_REASON_NO_ERROR);
        for (unsigned i = 0; i < size; i++) {
            if (!partial || request.mask >> i & 1)
                model[address + i] = bytes[i];
        }
        address = zf_random_below(&seed, sizeof(model) - size + 1);
        expect_bytes(address, model + address, size);
    }
    tear_down();
}

ZF_TEST(a_write_partial_cures_a_poisoned_line_only_if_it_selects_every_byte)
{
    static const uint8_t line[ZF_POISON_LINE] = "a whole line";
    struct zf_request partial = request_for(ZF_OP_WRITE_PARTIAL, 0, sizeof(line), line);

    set_up(ZF_MIB);
    zf_poison_add(memory->poison, 0, sizeof(line));
    partial.mask = UINT64_MAX - 2;
    ck_assert_int_eq(ask(partial), ZF_REASON_POISON_DATA_DET);
    partial.mask = UINT64_MAX;
    ck_assert_int_eq(ask(partial), ZF_REASON_NO_ERROR);
    expect_bytes(0, line, sizeof(line));
    tear_down();
}

ZF_TEST(the_read_only_key_reads_and_the_read_write_key_does_both)
{
    set_up(ZF_MIB);
    ck_assert_int_eq(ask_with_key(ZF_OP_WRITE, RO_KEY), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(ask_with_key(ZF_OP_WRITE, ZF_RKEY_DEFAULT), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RO_KEY + 1), ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(response.size, 0);
    expect_bytes(0, "\0\0\0\0", 4);
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RO_KEY), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(ask_with_key(ZF_OP_WRITE, RW_KEY), ZF_REASON_NO_ERROR);
    ck_assert_uint_eq(rig_drops(rig, zf_endpoint_first_iface(endpoint), ZF_DROP_BAD_RKEY), 3);

    set_page(0, (struct zf_pte){.ro_rkey = ZF_RKEY_DEFAULT, .rw_rkey = ZF_RKEY_NO_ACCESS});
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, 5), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(ask_with_key(ZF_OP_WRITE, ZF_RKEY_NO_ACCESS), ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(a_write_that_runs_into_a_forbidden_page_changes_nothing)
{
    set_up(ZF_MIB);
    set_page(1, (struct zf_pte){.address = PAGE, .ro_rkey = RW_KEY, .rw_rkey = 5});
    ck_assert_int_eq(ask(request_for(ZF_OP_WRITE, PAGE - 2, 4, "abcd")), ZF_REASON_INV_ACC_PERM);
    expect_bytes(PAGE - 2, "\0\0\0\0", 4);
    tear_down();
}

ZF_TEST(addresses_end_with_the_grid_the_window_and_the_media)
{
    const uint64_t outside[] = {PAGES * PAGE - 3, 2 * PAGE + 97, 3 * PAGE - 3, UINT64_MAX - 1};

    set_up(PAGES * PAGE);
    set_page(2, (struct zf_pte){.address = 2 * PAGE, .rw_rkey = RW_KEY, .window = 100});
    expect_bytes(2 * PAGE + 96, "\0\0\0\0", 4);
    for (size_t i = 0; i < ZF_COUNT(outside); i++)
        ck_assert_int_eq(ask(request_for(ZF_OP_WRITE, outside[i], 4, "abcd")),
                         ZF_REASON_UNSUP_SERV_ADDR_RES);
    set_page(0, (struct zf_pte){.address = PAGES * PAGE - 2, .rw_rkey = RW_KEY});
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RW_KEY), ZF_REASON_UNSUP_SERV_ADDR_RES);
    tear_down();
}

ZF_TEST_LOOP(every_page_size_reaches_the_end_of_a_terabyte, 4)
{
    unsigned shift = (const unsigned[]){12, 16, 20, 25}[_i];
    uint64_t span = UINT64_C(2) << shift;

    set_up(ZF_TIB);
    rig_map(endpoint, shift, 2, (struct zf_pte){.address = ZF_TIB - span, .rw_rkey = RW_KEY});
    ck_assert_int_eq(ask(request_for(ZF_OP_WRITE, span - 4, 4, "last")), ZF_REASON_NO_ERROR);
    rig_map(endpoint, 12, 1, (struct zf_pte){.address = ZF_TIB - PAGE, .rw_rkey = RW_KEY});
    expect_bytes(PAGE - 4, "last", 4);
    zf_memory_erase(memory);
    expect_bytes(PAGE - 4, "\0\0\0\0", 4);
    tear_down();
}

ZF_TEST(each_refusal_has_its_reason)
{
    struct zf_endpoint_settings settings = rig_endpoint_settings(MEMORY);
    struct zf_request keyless = request_for(ZF_OP_READ, 0, 4, NULL);

    set_up(ZF_MIB);
    ck_assert_int_eq(ask(request_for(ZF_OP_READ, 0, 257, NULL)), ZF_REASON_MALFORMED_PKT);
    ck_assert_int_eq(ask(request_for(0x09, 0, 4, "what")), ZF_REASON_UNSUPPORTED_REQ);
    settings.opcodes[0] = 1U << ZF_OP_READ;
    settings.check_akey = true;
    zf_endpoint_configure(endpoint, &settings);
    ck_assert_int_eq(ask_with_key(ZF_OP_WRITE, RW_KEY), ZF_REASON_UNSUPPORTED_REQ);
    zf_endpoint_set_peer(endpoint, HOST, (struct zf_peer_policy){.akey = 9});
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RW_KEY), ZF_REASON_INV_ACC_KEY);
    zf_endpoint_set_peer(endpoint, HOST, (struct zf_peer_policy){.access = ZF_ACCESS_NONE});
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RW_KEY), ZF_REASON_INV_ACC_PERM);

    set_page(0, (struct zf_pte){0});
    keyless.has_rkey = false;
    zf_endpoint_set_peer(endpoint, HOST, (struct zf_peer_policy){0});
    ck_assert_int_eq(ask(keyless), ZF_REASON_NO_ERROR);
    zf_endpoint_set_peer(endpoint, HOST,
                         (struct zf_peer_policy){.access = ZF_ACCESS_RKEY_REQUIRED});
    ck_assert_int_eq(ask(keyless), ZF_REASON_INV_ACC_PERM);
    tear_down();
}

ZF_TEST(a_request_that_cannot_be_answered_is_not_executed)
{
    struct zf_request request = request_for(ZF_OP_WRITE, 0, 4, "lost");

    set_up(ZF_MIB);
    request.header.scid = HOST + 1;
    ck_assert_int_eq(ask(request), -1);
    request.header = (struct zf_header){.dcid = MEMORY + 1, .scid = HOST, .opcode = ZF_OP_WRITE};
    ck_assert_int_eq(ask(request), -1);
    expect_bytes(0, "\0\0\0\0", 4);
    ck_assert_uint_eq(rig_drops(rig, zf_endpoint_first_iface(endpoint), ZF_DROP_NO_ROUTE), 1);
    zf_endpoint_reset(endpoint);
    ck_assert_int_eq(ask_with_key(ZF_OP_READ, RW_KEY), -1);
    tear_down();
}

static int write_numbered(const char *text, uint64_t epoch, uint32_t number, uint32_t oldest)
{
    struct zf_request request = request_for(ZF_OP_WRITE, 0, 4, text);
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    zf_sequence_store(next_header, &(struct zf_sequence){epoch, number, {oldest}});
    request.next_header = next_header;
    return ask(request);
}

ZF_TEST_LOOP(a_late_copy_is_answered_or_dropped_but_never_executed, 2)
{
    uint32_t first = _i ? UINT32_MAX : 0;

    set_up(ZF_MIB);
    ck_assert_int_eq(write_numbered("old.", 5, first, first), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(write_numbered("new.", 5, first + 1, first), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(write_numbered("old.", 5, first, first), ZF_REASON_NO_ERROR);
    expect_bytes(0, "new.", 4);
    ck_assert_int_eq(write_numbered("next", 5, first + 512, first + 2), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(write_numbered("old.", 5, first, first), -1);
    expect_bytes(0, "next", 4);
    ck_assert_int_eq(write_numbered("born", 6, 0, 0), ZF_REASON_NO_ERROR);
    ck_assert_int_eq(write_numbered("dead", 5, first + 513, first + 2), -1);
    expect_bytes(0, "born", 4);
    tear_down();
}

ZF_TEST(a_late_copy_of_a_refused_write_stays_refused)
{
    set_up(ZF_MIB);
    set_page(0, (struct zf_pte){.rw_rkey = 5});
    ck_assert_int_eq(write_numbered("late", 5, 0, 0), ZF_REASON_INV_ACC_PERM);
    set_page(0, (struct zf_pte){.rw_rkey = RW_KEY});
    ck_assert_int_eq(write_numbered("late", 5, 0, 0), ZF_REASON_INV_ACC_PERM);
    expect_bytes(0, "\0\0\0\0", 4);
    tear_down();
}

ZF_TEST(garbage_with_good_crcs_is_only_ever_refused_or_dropped)
{
    uint64_t seed = 2;

    set_up(ZF_MIB);
    for (int round = 0; round < 20000; round++) {
        struct zf_header header = {.dcid = MEMORY, .scid = HOST, .tag = 77};
        uint8_t packet[ZF_PACKET_MAX];
        uint8_t *end = packet + 12 + 4 * zf_random_below(&seed, 123);

        header.opcode = zf_random_below(&seed, 32);
        zf_random_fill(&seed, packet, sizeof(packet));
        size_t size =
            zf_body_close(packet, end, &header, zf_random_next(&seed) & ~0x3ffffU, NULL, 0);
        ck_assert_int_ne(reason_in(rig_send(rig, probe, packet, size)), ZF_REASON_NO_ERROR);
    }
    tear_down();
}
