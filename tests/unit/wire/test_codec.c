#include "base/alloc.h"
#include "dataplane/wire/body.h"
#include "tests/unit/wire/samples.h"

#include <stdlib.h>

static void expect_span(const struct zf_wire_packet *packet, enum zf_wire_field_id field,
                        unsigned offset, unsigned size)
{
    const struct zf_wire_value *value = zf_wire_get(packet, field);

    EXPECT(value && value->offset == offset && value->size == size);
}

ZF_TEST(the_example_has_its_fields_in_their_places)
{
    struct zf_wire_packet packet;
    char text[ZF_WIRE_TEXT_SIZE];

    ck_assert_int_eq(zf_wire_decode(sample_read, sizeof(sample_read), &packet), ZF_WIRE_OK);
    ck_assert_str_eq(zf_opcode_name(packet.kind->ocl, packet.kind->opcode), "core64.read");
    ck_assert_uint_eq(zf_wire_number(&packet, ZF_F_RD_SIZE), 64);
    ck_assert_ptr_null(zf_wire_get(&packet, ZF_F_RKEY));
    ck_assert_uint_eq(zf_wire_print(text, zf_wire_get(&packet, ZF_F_ADDR)), 6);
    ck_assert_str_eq(text, "0x1000");
    expect_span(&packet, ZF_F_DCID, 0, 3);
    expect_span(&packet, ZF_F_OPCODE, 3, 2);
    expect_span(&packet, ZF_F_ADDR, 12, 8);
    expect_span(&packet, ZF_F_ECRC, 21, 3);
}

/* Whatever a cut packet gives is what the whole one gives. */
static void expect_prefix(const uint8_t *bytes, size_t cut, const struct zf_wire_packet *whole)
{
    uint8_t *copy = zf_copy(bytes, cut);
    struct zf_wire_packet packet;

    EXPECT(zf_wire_decode(copy, cut, &packet) == ZF_WIRE_TRUNCATED);
    EXPECT(cut < 8 || zf_wire_get(&packet, ZF_F_SCID));
    for (size_t i = 0; i < packet.count; i++) {
        const struct zf_wire_value *value = &packet.values[i];

        EXPECT(zf_wire_get(&packet, value->field) == value);
        EXPECT(value->offset + value->size <= cut);
        EXPECT(value->number == zf_wire_number(whole, value->field));
        expect_span(whole, value->field, value->offset, value->size);
    }
    free(copy);
}

ZF_TEST(every_kind_survives_a_round_trip_and_any_cut)
{
    uint8_t bytes[ZF_PACKET_MAX], again[ZF_PACKET_MAX];
    struct zf_wire_packet packet;
    uint64_t seed = 5;

    for (size_t round = 0; round < 20 * zf_wire_kind_count; round++) {
        const struct zf_wire_kind *kind = &zf_wire_kinds[round % zf_wire_kind_count];
        size_t size = sample_packet(&seed, kind, NULL, bytes);

        EXPECT(zf_pcrc_ok(bytes) && zf_ecrc_ok(bytes, size));
        EXPECT(zf_wire_decode(bytes, sizeof(bytes), &packet) == ZF_WIRE_OK && packet.kind == kind);
        EXPECT(zf_wire_encode(again, &packet) == size && memcmp(bytes, again, size) == 0);
        for (size_t cut = 1; cut < size; cut++)
            expect_prefix(bytes, cut, &packet);
    }
}

ZF_TEST(an_unknown_layout_gives_the_common_header)
{
    const struct zf_header vendors = {.dcid = 7, .ocl = ZF_OCL_VDOPC1, .opcode = 4};
    const struct zf_header read = {.dcid = 7, .opcode = ZF_OP_READ};
    uint8_t bytes[ZF_PACKET_MAX] = {0};
    struct zf_wire_packet packet;

    for (uint32_t lp = 0; lp <= 1; lp++) {
        zf_header_store(bytes, 40, lp ? &read : &vendors, lp << 20);
        ck_assert_int_eq(zf_wire_decode(bytes, 40, &packet), ZF_WIRE_NO_LAYOUT);
        ck_assert_uint_eq(zf_wire_number(&packet, ZF_F_DCID), 7);
        expect_span(&packet, ZF_F_BODY, 12, 24);
        expect_span(&packet, ZF_F_ECRC, 37, 3);
    }
}

ZF_TEST(a_wrong_length_is_reported)
{
    uint8_t bytes[ZF_PACKET_MAX + 4] = {0};
    struct zf_wire_packet packet;

    for (size_t size = 0; size <= sizeof(bytes); size += 4) {
        zf_header_store(bytes, size, &(struct zf_header){.opcode = ZF_OP_READ, .tag = 9}, 0);
        ck_assert_int_eq(zf_wire_decode(bytes, sizeof(bytes), &packet),
                         size == 24 ? ZF_WIRE_OK : ZF_WIRE_BAD_LENGTH);
        ck_assert_uint_eq(zf_wire_number(&packet, ZF_F_TAG), 9);
        zf_header_store(bytes, size, &(struct zf_header){.opcode = ZF_OP_WRITE}, 1U << 30);
        ck_assert_int_eq(zf_wire_decode(bytes, sizeof(bytes), &packet),
                         size > 24 && size <= 280 ? ZF_WIRE_OK : ZF_WIRE_BAD_LENGTH);
    }
}

ZF_TEST(the_encoder_refuses_what_does_not_fit)
{
    static const uint8_t zeros[ZF_PACKET_MAX];
    static const struct zf_wire_value wrong[] = {
        {.field = ZF_F_DCID, .number = ZF_CID_COUNT},
        {.field = ZF_F_VC, .number = ZF_VC_COUNT},
        {.field = ZF_F_ADDR, .number = UINT64_C(1) << 52},
        {.field = ZF_F_RKEY, .number = 1}, /* without rk */
        {.field = ZF_F_EVENT, .number = 1},
        {.field = ZF_F_MGR_UUID, .bytes = zeros, .size = 17},
        {.field = ZF_F_PAYLOAD, .bytes = zeros, .size = 63}, /* there is no pad_cnt */
        {.field = ZF_F_PAYLOAD, .bytes = zeros, .size = ZF_PACKET_MAX},
    };
    uint8_t out[ZF_PACKET_MAX];
    struct zf_wire_packet packet;

    for (size_t i = 0; i < ZF_COUNT(wrong); i++) {
        zf_wire_init(&packet, zf_wire_kind_find(ZF_OCL_CONTROL, ZF_OP_WRITE_PARTIAL));
        ck_assert_uint_eq(zf_wire_encode(out, &packet), 48);
        *zf_wire_set(&packet, wrong[i].field) = wrong[i];
        ck_assert_uint_eq(zf_wire_encode(out, &packet), 0);
    }
}

ZF_TEST(codes_have_names)
{
    ck_assert_str_eq(zf_wire_fields[ZF_F_REASON].value_name(7), "InvAccPerm");
    ck_assert_str_eq(zf_reason_meaning(ZF_REASON_INV_ACC_KEY), "wrong Access Key");
    ck_assert_str_eq(zf_reason_meaning(63), "unknown Reason");
    ck_assert(!zf_reason_name(63) && !zf_reason_is_success(63));
    ck_assert(!zf_event_name(5) && !zf_event_name(256) && !zf_ocl_name(6) && !zf_ocl_name(32));
    ck_assert(!zf_opcode_name(0, 32) && !zf_opcode_name(32, 0) && !zf_opcode_name(6, 0));
    ck_assert_int_eq(zf_wire_field_named("nothing"), ZF_F_NONE);
}
