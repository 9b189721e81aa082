/* The accessors, parsers and builders against the tables. */
#include "base/alloc.h"
#include "dataplane/wire/control.h"
#include "tests/unit/wire/samples.h"

#include <stdlib.h>

#define SAME(value, field) EXPECT((value) == zf_wire_number(fields, ZF_F_##field))

/* Parsers ignore these fields, and builders leave them 0. */
static const uint8_t unused[] = {ZF_F_PM, ZF_F_TA, ZF_F_TC,  ZF_F_NS, ZF_F_UN,     ZF_F_PU,
                                 ZF_F_RC, ZF_F_PD, ZF_F_FPS, ZF_F_RS, ZF_F_RNR_QD, ZF_F_NONE};

static const uint8_t *bytes_of(const struct zf_wire_packet *fields, enum zf_wire_field_id field)
{
    const struct zf_wire_value *value = zf_wire_get(fields, field);

    return value ? value->bytes : NULL;
}

static void expect_data(const struct zf_wire_packet *fields, size_t size, const uint8_t *payload,
                        const uint8_t *next_header)
{
    const struct zf_wire_value *read_size = zf_wire_get(fields, ZF_F_RD_SIZE);
    const struct zf_wire_value *data = zf_wire_get(fields, ZF_F_PAYLOAD);

    if (zf_wire_get(fields, ZF_F_SIZE))
        SAME(size, SIZE);
    else if (read_size)
        EXPECT(size == (read_size->number ? read_size->number : 256));
    else
        EXPECT(size == (data ? data->size : 0));
    EXPECT(size == 0 || payload == bytes_of(fields, ZF_F_PAYLOAD));
    EXPECT(next_header == bytes_of(fields, ZF_F_NEXT_HDR));
}

static void expect_header(const uint8_t *packet, const struct zf_wire_packet *fields)
{
    bool multicast = fields->kind->ocl == ZF_OCL_MULTICAST;
    struct zf_header header;

    zf_header_parse(packet, &header);
    EXPECT(header.dcid == zf_wire_number(fields, multicast ? ZF_F_MGID : ZF_F_DCID));
    EXPECT(header.dsid == zf_wire_number(fields, multicast ? ZF_F_GMCP : ZF_F_DSID));
    SAME(header.scid, SCID);
    SAME(header.ssid, SSID);
    SAME(header.tag, TAG);
    SAME(header.deadline, DEADLINE);
    SAME(header.vc, VC);
    SAME(header.ocl, OCL);
    SAME(header.opcode, OPCODE);
    SAME(header.akey, AKEY);
    SAME(header.ecn, ECN);
    SAME(header.gc, GC);
    SAME(zf_packet_nh(packet), NH);
    SAME(zf_packet_size(packet) / 4, LEN);
    EXPECT(zf_packet_is_request(packet) == (header.opcode >= 4));
}

/* Each of these parses, compares with `fields` and builds again. 0 means that parsing failed. */
static size_t rebuild_core64(const uint8_t *packet, size_t size,
                             const struct zf_wire_packet *fields, uint8_t *out)
{
    struct zf_request request;

    if (!zf_core64_parse_request(packet, size, &request) || request.unsupported)
        return 0;
    SAME(request.address, ADDR);
    SAME(request.has_rkey, RK);
    SAME(request.rkey, RKEY);
    SAME(request.mask, MASK);
    expect_data(fields, request.size, request.payload, request.next_header);
    return zf_core64_build_request(out, &request);
}

static size_t rebuild_control(const uint8_t *packet, size_t size,
                              const struct zf_wire_packet *fields, uint8_t *out)
{
    const uint8_t *uuid = bytes_of(fields, ZF_F_MGR_UUID);
    struct zf_control_request control;

    if (!zf_control_parse_request(packet, size, &control))
        return 0;
    EXPECT(uuid && memcmp(control.mgr_uuid, uuid, ZF_UUID_SIZE) == 0);
    SAME(control.dr, DR);
    SAME(control.dr_iface, DR_IFACE);
    SAME(control.address, ADDR);
    SAME(control.has_rkey, RK);
    SAME(control.rkey, RKEY);
    SAME(control.mask, MASK);
    expect_data(fields, control.size, control.payload, control.next_header);
    return zf_control_build_request(out, &control);
}

static size_t rebuild_response(const uint8_t *packet, size_t size,
                               const struct zf_wire_packet *fields, uint8_t *out)
{
    struct zf_response response;

    if (!zf_parse_response(packet, size, &response))
        return 0;
    SAME(response.reason, REASON);
    expect_data(fields, response.size, response.payload, response.next_header);
    return zf_build_response(out, &response);
}

static size_t rebuild_event(const uint8_t *packet, size_t size, const struct zf_wire_packet *fields,
                            uint8_t *out)
{
    struct zf_unsolicited_event event;

    if (!zf_unsolicited_event_parse(packet, size, &event))
        return 0;
    SAME(event.event, EVENT);
    SAME(event.cv, CV);
    SAME(event.sv, SV);
    SAME(event.iv, IV);
    SAME(event.rc_cid, RC_CID);
    SAME(event.rc_sid, RC_SID);
    SAME(event.iface_id, IFACE_ID);
    SAME(event.event_id, EVENT_ID);
    SAME(event.es, ES);
    expect_data(fields, 0, NULL, event.next_header);
    return zf_unsolicited_event_build(out, &event);
}

static bool has_parser(const struct zf_wire_kind *kind)
{
    if (kind->project_defined)
        return kind->ocl == ZF_OCL_CORE64 && zf_opcode_is_upkeep(kind->opcode);
    return kind->ocl <= ZF_OCL_CONTROL && kind->opcode < ZF_OP_UNREL_WRITE_MSG;
}

static size_t rebuild(const struct zf_wire_kind *kind, const uint8_t *packet, size_t size,
                      const struct zf_wire_packet *fields, uint8_t *out)
{
    if (!zf_packet_is_request(packet))
        return rebuild_response(packet, size, fields, out);
    if (kind->opcode == ZF_OP_UNSOLICITED_EVENT)
        return rebuild_event(packet, size, fields, out);
    return (kind->ocl == ZF_OCL_CORE64 ? rebuild_core64 : rebuild_control)(packet, size, fields,
                                                                           out);
}

ZF_TEST(parsers_and_builders_agree_with_the_tables)
{
    uint8_t buffer[ZF_PACKET_MAX + 1], out[ZF_PACKET_MAX];
    uint8_t *packet = buffer + 1;
    struct zf_wire_packet fields;
    uint64_t seed = 6;

    for (size_t round = 0; round < 2000 * zf_wire_kind_count; round++) {
        const struct zf_wire_kind *kind = &zf_wire_kinds[round % zf_wire_kind_count];
        bool exact = zf_random_below(&seed, 2);
        size_t size = sample_packet(&seed, kind, exact ? unused : NULL, packet);
        unsigned iface = 0;

        EXPECT(zf_wire_decode(packet, size, &fields) == ZF_WIRE_OK);
        expect_header(packet, &fields);
        bool directed = zf_packet_directed(packet, size, &iface);
        EXPECT(directed == zf_wire_number(&fields, ZF_F_DR));
        EXPECT(!directed || iface == zf_wire_number(&fields, ZF_F_DR_IFACE));
        if (!has_parser(kind))
            continue;
        memset(out, 0xff, sizeof(out));
        EXPECT(rebuild(kind, packet, size, &fields, out) == size);
        EXPECT(!exact || memcmp(out, packet, size) == 0);
    }
}

static void digest_garbage(const struct zf_wire_kind *kind, const uint8_t *packet, size_t size)
{
    struct zf_wire_packet fields;
    enum zf_wire_status status = zf_wire_decode(packet, size, &fields);
    char text[ZF_WIRE_TEXT_SIZE];
    uint8_t out[ZF_PACKET_MAX];
    unsigned iface;

    for (size_t i = 0; i < fields.count; i++) {
        EXPECT(fields.values[i].offset + fields.values[i].size <= size);
        zf_wire_print(text, &fields.values[i]);
    }
    EXPECT(!zf_packet_directed(packet, size, &iface) || iface < 4096);
    if (kind && has_parser(kind) && rebuild(kind, packet, size, &fields, out))
        EXPECT(status == ZF_WIRE_OK);
}

ZF_TEST(garbage_is_never_read_out_of_bounds_or_taken_for_a_packet)
{
    uint8_t bytes[ZF_PACKET_MAX];
    uint64_t seed = 7;

    for (size_t round = 0; round < 100000; round++) {
        const struct zf_wire_kind *like = &zf_wire_kinds[round % zf_wire_kind_count];
        size_t size = ZF_PACKET_MIN + 4 * zf_random_below(&seed, round & 1 ? 123 : 16);
        struct zf_header header;

        zf_random_fill(&seed, bytes, size);
        zf_header_parse(bytes, &header);
        if (round % 5) {
            header.ocl = like->ocl;
            header.opcode = like->opcode;
        }
        zf_header_store(bytes, size, &header, zf_packet_flags(bytes) & 0xfffc0000);

        uint8_t *copy = zf_copy(bytes, size);
        digest_garbage(zf_wire_kind_find(header.ocl, header.opcode), copy, size);
        free(copy);
    }
}

ZF_TEST(the_example_is_built_and_answered)
{
    struct zf_request request = {
        .header = {.dcid = 3, .scid = 1, .tag = 5, .opcode = ZF_OP_READ},
        .address = 0x1000,
        .size = 64,
    };
    uint8_t out[ZF_PACKET_MAX];

    ck_assert_uint_eq(zf_core64_build_request(out, &request), sizeof(sample_read));
    ck_assert_mem_eq(out, sample_read, sizeof(sample_read));

    struct zf_header reply = zf_header_reply(&(struct zf_header){
        1, 2, 3, 4, 5, 6, .vc = 7, .ocl = 1, .opcode = 4, .akey = 8, .ecn = true, .gc = true});
    struct zf_header expected = {2, 1, 3, 0, 6, 5, .ocl = 1, .akey = 8, .ecn = true, .gc = true};
    ck_assert_mem_eq(&reply, &expected, sizeof(reply));
}

static bool parses(struct zf_request *request)
{
    static uint8_t out[ZF_PACKET_MAX];

    return zf_core64_parse_request(out, zf_core64_build_request(out, request), request);
}

ZF_TEST(sizes_and_masks_out_of_range_are_malformed)
{
    static const uint8_t data[ZF_PACKET_MAX];
    static const struct {
        uint8_t opcode;
        uint16_t size;
        uint64_t mask;
        bool good;
    } cases[] = {
        {ZF_OP_READ, 0},
        {ZF_OP_READ, 257},
        {ZF_OP_WRITE, 0},
        {ZF_OP_WRITE, 257},
        {ZF_OP_WRITE_PARTIAL, 0},
        {ZF_OP_WRITE_PARTIAL, 68},
        {ZF_OP_WRITE_PARTIAL, 8, 0x100},
        {ZF_OP_WRITE_PARTIAL, 8, 0xff, true},
        {ZF_OP_WRITE_MSG, 8},
    };

    for (size_t i = 0; i < ZF_COUNT(cases); i++) {
        struct zf_request request = {.header = {.tag = 9, .opcode = cases[i].opcode},
                                     .size = cases[i].size,
                                     .mask = cases[i].mask,
                                     .payload = data,
                                     .next_header = data};

        ck_assert_int_eq(parses(&request), cases[i].good);
        ck_assert(request.header.tag == 9 && request.next_header);
    }
}

ZF_TEST(optional_fields_of_unknown_layout_are_unsupported)
{
    const uint32_t flags[] = {ZF_FLAG_LP, 1U << 28, 2U << 28};
    uint8_t packet[40] = {0};
    struct zf_request request;

    for (size_t i = 0; i < ZF_COUNT(flags); i++) {
        zf_header_store(packet, 40, &(struct zf_header){.opcode = ZF_OP_WRITE}, flags[i]);
        ck_assert(zf_core64_parse_request(packet, 40, &request));
        ck_assert(request.unsupported && request.size == 0);
    }
}

ZF_TEST(a_refused_read_keeps_its_reason)
{
    uint8_t out[ZF_PACKET_MAX];

    for (unsigned reason = 0; reason < 64; reason++) {
        struct zf_response response = {.header.opcode = ZF_OP_READ_RESPONSE, .reason = reason};

        ck_assert(zf_parse_response(out, zf_build_response(out, &response), &response));
        ck_assert_uint_eq(response.reason, reason);
        ck_assert_uint_eq(response.header.opcode, reason < 16 ? ZF_OP_READ_RESPONSE : ZF_OP_ACK);
    }
}

ZF_TEST(opclass_dr_has_the_control_layouts)
{
    struct zf_control_request request = {
        .header = {.ocl = ZF_OCL_DR, .opcode = ZF_OP_READ}, .size = 8, .dr = true, .dr_iface = 77};
    uint8_t out[ZF_PACKET_MAX];
    size_t size = zf_control_build_request(out, &request);
    unsigned iface = 0;

    ck_assert_uint_eq(zf_packet_ocl(out), ZF_OCL_DR);
    ck_assert(zf_packet_directed(out, size, &iface) && iface == 77);
    ck_assert(!zf_packet_directed(out, size - 4, &iface));
}
