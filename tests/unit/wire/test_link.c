#include "dataplane/wire/body.h"
#include "dataplane/wire/link.h"
#include "dataplane/wire/sequence.h"
#include "tests/unit/wire/samples.h"

ZF_TEST(link_header_is_big_endian)
{
    const uint8_t expected[ZF_LINK_HEADER_SIZE] = {0x11, 0xfe, 0x81, 0x02, 0xa3, 0x04};
    struct zf_link_header header = zf_link_header_load(expected);
    uint8_t stored[ZF_LINK_HEADER_SIZE];

    ck_assert_uint_eq(header.version, ZF_LINK_VERSION);
    ck_assert_uint_eq(header.kind, ZF_LINK_MESSAGE);
    ck_assert_uint_eq(header.count, 254);
    ck_assert_uint_eq(header.link_id, 0x8102);
    ck_assert_uint_eq(header.fabric_id, 0xa304);
    zf_link_header_store(stored, &header);
    ck_assert_mem_eq(stored, expected, sizeof(expected));
}

ZF_TEST(a_bundle_yields_only_legal_packets_that_fit)
{
    uint8_t packet[ZF_PACKET_MIN];

    for (size_t words = 0; words < 128; words++) {
        size_t size = 4 * words;
        size_t expected = words >= 4 && words <= 126 ? size : 0;

        zf_header_store(packet, size, &(struct zf_header){.dcid = 0xfff}, 0);
        ck_assert_uint_eq(zf_bundle_next(packet, 9000), expected);
        ck_assert_uint_eq(zf_bundle_next(packet, size), expected);
        ck_assert_uint_eq(zf_bundle_next(packet, size ? size - 1 : 0), 0);
    }
    ck_assert_uint_eq(zf_bundle_next(packet + sizeof(packet) - 1, 1), 0);
}

ZF_TEST(sequence_is_little_endian)
{
    const uint8_t expected[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    struct zf_sequence sequence = zf_sequence_load(expected);
    uint8_t stored[ZF_NEXT_HEADER_SIZE];

    ck_assert_uint_eq(sequence.epoch, 0x0807060504030201);
    ck_assert_uint_eq(sequence.number, 0x0c0b0a09);
    ck_assert_uint_eq(sequence.oldest, 0x100f0e0d);
    zf_sequence_store(stored, &sequence);
    ck_assert_mem_eq(stored, expected, sizeof(expected));
}

ZF_TEST(sequence_numbers_wrap)
{
    ck_assert(zf_sequence_before(1, 2));
    ck_assert(!zf_sequence_before(2, 2));
    ck_assert(zf_sequence_before(UINT32_MAX, 0));
    ck_assert(!zf_sequence_before(0, UINT32_MAX));
}
