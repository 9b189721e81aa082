/* Takes a packet apart into fields, by its kind's layout. */
#include "dataplane/wire/codec.h"

enum {
    /* Every flag that the rest of a layout depends on lies within these. */
    HEAD_BITS = 96,
    KIND_KNOWN_SIZE = 8,
};

struct reader {
    const uint8_t *bytes;
    size_t bit;
    size_t available_bits; /* whole words */
    size_t rest_bits;      /* the size of the variable part */
    const struct zf_wire_part *part, *end;
};

static inline void read_part(const struct reader *reader, size_t bits,
                             struct zf_wire_packet *packet)
{
    const struct zf_wire_part *part = reader->part;
    bool first = !packet->slots[part->field];
    struct zf_wire_value *value = zf_wire_set(packet, part->field);

    if (first)
        value->offset = reader->bit / 8;
    value->size = (reader->bit + bits + 7) / 8 - value->offset;
    if (part->bits == 0 || part->bits > 32) {
        value->bytes = reader->bytes + value->offset;
    } else {
        uint64_t word = zf_load32(reader->bytes + reader->bit / 32 * 4) >> reader->bit % 32;
        value->number |= (word & ((UINT64_C(1) << bits) - 1)) << part->low_bit;
    }
}

/* False if the input ends first. */
ZF_ALWAYS_INLINE bool read_until(struct reader *reader, size_t stop_bit,
                                 struct zf_wire_packet *packet)
{
    for (; reader->part < reader->end && reader->bit < stop_bit; reader->part++) {
        size_t bits = reader->part->bits ? reader->part->bits : reader->rest_bits;

        if (!zf_wire_has_part(packet, reader->part))
            continue;
        if (reader->bit + bits > reader->available_bits)
            return false;
        if (reader->part->field != ZF_F_NONE)
            read_part(reader, bits, packet);
        reader->bit += bits;
    }
    return true;
}

/* Sizes the variable part. False if the unread parts cannot add up to `size` bytes. */
static bool measure_rest(struct reader *reader, size_t size, const struct zf_wire_packet *packet)
{
    size_t fixed_bits = reader->bit;
    size_t rest_max = 0;

    for (const struct zf_wire_part *part = reader->part; part < reader->end; part++) {
        if (!part->bits)
            rest_max = part->field == ZF_F_PAYLOAD ? ZF_PAYLOAD_MAX : ZF_PACKET_MAX;
        else if (zf_wire_has_part(packet, part))
            fixed_bits += part->bits;
    }
    reader->rest_bits = 8 * size - fixed_bits;
    return size <= ZF_PACKET_MAX && 8 * size >= fixed_bits && reader->rest_bits <= 8 * rest_max;
}

/* Removes each field whose value depends on a part that was not read. */
static void drop_unfinished(const struct zf_wire_part *unread, const struct zf_wire_part *end,
                            struct zf_wire_packet *packet)
{
    size_t kept = 0;

    for (; unread < end; unread++)
        packet->slots[unread->field == ZF_F_PAD_CNT ? ZF_F_PAYLOAD : unread->field] = 0;
    for (size_t i = 0; i < packet->count; i++) {
        if (packet->slots[packet->values[i].field]) {
            packet->values[kept++] = packet->values[i];
            packet->slots[packet->values[i].field] = kept;
        }
    }
    packet->count = kept;
}

static enum zf_wire_status trim_padding(struct zf_wire_packet *packet)
{
    const struct zf_wire_value *payload = zf_wire_get(packet, ZF_F_PAYLOAD);
    uint64_t padding = zf_wire_number(packet, ZF_F_PAD_CNT);

    if (!payload)
        return ZF_WIRE_OK;
    if (padding > payload->size)
        return ZF_WIRE_BAD_LENGTH;
    zf_wire_set(packet, ZF_F_PAYLOAD)->size -= padding;
    return ZF_WIRE_OK;
}

ZF_ALWAYS_INLINE enum zf_wire_status read_parts(struct reader *reader,
                                                struct zf_wire_packet *packet)
{
    if (!read_until(reader, HEAD_BITS, packet))
        return ZF_WIRE_TRUNCATED;
    if (zf_wire_number(packet, ZF_F_LP) || zf_wire_number(packet, ZF_F_MS))
        return ZF_WIRE_NO_LAYOUT;
    if (!measure_rest(reader, zf_packet_size(reader->bytes), packet))
        return ZF_WIRE_BAD_LENGTH;
    return read_until(reader, SIZE_MAX, packet) ? ZF_WIRE_OK : ZF_WIRE_TRUNCATED;
}

static enum zf_wire_status decode_as(const struct zf_wire_kind *kind, const uint8_t *bytes,
                                     size_t available, struct zf_wire_packet *packet)
{
    struct reader reader = {
        .bytes = bytes,
        .available_bits = ZF_MIN(available, ZF_PACKET_MAX) / 4 * 32,
        .part = kind->parts,
        .end = kind->parts + kind->part_count,
    };

    zf_wire_init(packet, kind);
    enum zf_wire_status status = read_parts(&reader, packet);
    if (status != ZF_WIRE_OK)
        drop_unfinished(reader.part, reader.end, packet);
    enum zf_wire_status padding_status = trim_padding(packet);
    return status == ZF_WIRE_OK ? padding_status : status;
}

enum zf_wire_status zf_wire_decode(const uint8_t *bytes, size_t available,
                                   struct zf_wire_packet *packet)
{
    if (available < KIND_KNOWN_SIZE) {
        zf_wire_init(packet, NULL);
        return ZF_WIRE_TRUNCATED;
    }

    const struct zf_wire_kind *kind =
        zf_wire_kind_find(zf_packet_ocl(bytes), zf_packet_opcode(bytes));
    enum zf_wire_status status =
        kind ? decode_as(kind, bytes, available, packet) : ZF_WIRE_NO_LAYOUT;
    if (status != ZF_WIRE_NO_LAYOUT)
        return status;
    status = decode_as(&zf_wire_common, bytes, available, packet);
    return status == ZF_WIRE_OK ? ZF_WIRE_NO_LAYOUT : status;
}

void zf_wire_add_body(const uint8_t *bytes, size_t available, struct zf_wire_packet *packet)
{
    struct zf_wire_packet common;

    decode_as(&zf_wire_common, bytes, available, &common);
    const struct zf_wire_value *body = zf_wire_get(&common, ZF_F_BODY);
    if (body)
        *zf_wire_set(packet, ZF_F_BODY) = *body;
}
