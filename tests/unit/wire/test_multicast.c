/* The parser and builder of multicast.unrel_write_msg against its table. */
#include "dataplane/wire/multicast.h"
#include "tests/unit/wire/samples.h"

ZF_TEST(the_multicast_parser_and_builder_agree_with_the_table)
{
    static const uint8_t unused[] = {ZF_F_PM, ZF_F_NH, ZF_F_RT, ZF_F_CH, ZF_F_NS, ZF_F_NONE};
    const struct zf_wire_kind *kind = zf_wire_kinds;
    uint8_t bytes[ZF_PACKET_MAX], out[ZF_PACKET_MAX];
    struct zf_wire_packet fields;
    struct zf_group_packet packet;
    uint64_t seed = 3;

    while (kind->ocl != ZF_OCL_MULTICAST)
        kind++;
    for (unsigned round = 0; round < 2000; round++) {
        size_t size = sample_packet(&seed, kind, round % 2 ? unused : NULL, bytes);

        EXPECT(zf_wire_decode(bytes, size, &fields) == ZF_WIRE_OK);
        EXPECT(zf_group_packet_parse(bytes, size, &packet));
        EXPECT(packet.pieces == zf_wire_number(&fields, ZF_F_MSG_SIZE));
        EXPECT(packet.piece == zf_wire_number(&fields, ZF_F_WOFF));
        EXPECT(packet.message_id == zf_wire_number(&fields, ZF_F_MSG_ID));
        EXPECT(packet.payload == zf_wire_get(&fields, ZF_F_PAYLOAD)->bytes);
        EXPECT(packet.size == zf_wire_get(&fields, ZF_F_PAYLOAD)->size);
        EXPECT(zf_group_packet_build(out, &packet) == size || round % 2 == 0);
        EXPECT(memcmp(out, bytes, size) == 0 || round % 2 == 0);
        EXPECT(!zf_group_packet_parse(bytes, 24, &packet));
    }
}
