#include "tests/unit/wire/samples.h"

#include "dataplane/wire/body.h"

const uint8_t sample_read[24] = {0xc3, 0x00, 0x00, 0x63, 0x06, 0x05, 0x10, 0x00,
                                 0x00, 0x00, 0x00, 0x20, 0x00, 0x00, 0x00, 0x00,
                                 0x00, 0x10, 0x00, 0x00, 0x00, 0x78, 0xdf, 0xc9};

static void randomise_part(uint64_t *seed, const struct zf_wire_part *part, const uint8_t *pool,
                           struct zf_wire_packet *packet)
{
    struct zf_wire_value *value = zf_wire_set(packet, part->field);

    if (part->field == ZF_F_PAYLOAD) {
        bool partial = packet->kind->opcode == ZF_OP_WRITE_PARTIAL;
        value->bytes = pool;
        value->size = partial ? ZF_PARTIAL_MAX : 1 + zf_random_below(seed, ZF_PAYLOAD_MAX);
    } else if (part->field == ZF_F_INNER) {
        value->bytes = pool;
        value->size = 4 * (1 + zf_random_below(seed, ZF_PAYLOAD_MAX / 4));
    } else if (part->bits > 32) {
        value->bytes = pool + zf_random_below(seed, ZF_PAYLOAD_MAX / 2);
        value->size = part->bits / 8;
    } else if (part->field == ZF_F_RD_SIZE || (part->field == ZF_F_SIZE && part->bits == 9)) {
        value->number = (1 + zf_random_below(seed, ZF_PAYLOAD_MAX)) % (1U << part->bits);
    } else {
        value->number |= zf_random_below(seed, UINT64_C(1) << part->bits) << part->low_bit;
    }
}

size_t sample_packet(uint64_t *seed, const struct zf_wire_kind *kind, const uint8_t *zeroed,
                     uint8_t out[ZF_PACKET_MAX])
{
    bool skipped[ZF_F_COUNT] = {[ZF_F_NONE] = true, [ZF_F_LP] = true, [ZF_F_MS] = true};
    uint8_t pool[ZF_PAYLOAD_MAX];
    struct zf_wire_packet packet;

    for (; zeroed && *zeroed != ZF_F_NONE; zeroed++)
        skipped[*zeroed] = true;
    zf_random_fill(seed, pool, sizeof(pool));
    zf_wire_init(&packet, kind);
    for (size_t i = 0; i < kind->part_count; i++)
        if (!skipped[kind->parts[i].field] && zf_wire_has_part(&packet, &kind->parts[i]))
            randomise_part(seed, &kind->parts[i], pool, &packet);

    size_t size = zf_wire_encode(out, &packet);
    EXPECT(size >= ZF_PACKET_MIN);
    return size;
}
