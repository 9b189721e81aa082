/* Puts a packet together from fields, by its kind's layout. */
#include "dataplane/wire/body.h"
#include "dataplane/wire/codec.h"

static size_t size_of(const struct zf_wire_packet *packet, enum zf_wire_field_id field)
{
    const struct zf_wire_value *value = zf_wire_get(packet, field);

    return value ? value->size : 0;
}

static size_t part_bits(const struct zf_wire_packet *packet, const struct zf_wire_part *part)
{
    if (!zf_wire_has_part(packet, part))
        return 0;
    return part->bits ? part->bits : 8 * ZF_ROUND_UP(size_of(packet, part->field), 4);
}

/* Whether the encoder works the field out, and if so its value. The ECRC comes last. */
static bool derive(const struct zf_wire_packet *packet, size_t size, enum zf_wire_field_id field,
                   uint64_t *number)
{
    switch (field) {
    case ZF_F_OCL:
        *number = packet->kind->ocl;
        return true;
    case ZF_F_OPCODE:
        *number = packet->kind->opcode;
        return true;
    case ZF_F_LEN:
        *number = size / 4;
        return true;
    case ZF_F_PAD_CNT:
        *number = zf_padding(size_of(packet, ZF_F_PAYLOAD));
        return true;
    case ZF_F_PCRC:
        *number = zf_pcrc(zf_wire_number(packet, ZF_F_VC) % ZF_VC_COUNT, size);
        return true;
    default:
        return field == ZF_F_ECRC;
    }
}

static void write_parts(uint8_t *out, size_t size, const struct zf_wire_packet *packet)
{
    size_t bit = 0;

    memset(out, 0, size);
    for (size_t i = 0; i < packet->kind->part_count; i++) {
        const struct zf_wire_part *part = &packet->kind->parts[i];
        const struct zf_wire_value *value = zf_wire_get(packet, part->field);
        uint64_t number = value ? value->number : 0;
        size_t bits = part_bits(packet, part);

        derive(packet, size, part->field, &number);
        if (value && value->bytes) {
            memcpy(out + bit / 8, value->bytes, ZF_MIN(value->size, bits / 8));
        } else if (bits > 0 && bits <= 32) {
            number = number >> part->low_bit & ((UINT64_C(1) << bits) - 1);
            zf_flip32(out + bit / 32 * 4, number << bit % 32);
        }
        bit += bits;
    }
}

/* Reading the packet back finds every value that was cut short or left out. */
static bool holds_all(const uint8_t *out, size_t size, const struct zf_wire_packet *packet)
{
    struct zf_wire_packet written;
    uint64_t ignored;

    if (zf_wire_decode(out, size, &written) != ZF_WIRE_OK)
        return false;
    for (size_t i = 0; i < packet->count; i++) {
        const struct zf_wire_value *given = &packet->values[i];
        const struct zf_wire_value *found = zf_wire_get(&written, given->field);

        if (derive(packet, size, given->field, &ignored))
            continue;
        if (!found || found->number != given->number ||
            (found->bytes && found->size != given->size))
            return false;
    }
    return true;
}

size_t zf_wire_encode(uint8_t out[ZF_PACKET_MAX], const struct zf_wire_packet *packet)
{
    size_t bits = 0;

    if (!packet->kind || packet->kind == &zf_wire_common ||
        size_of(packet, ZF_F_PAYLOAD) > ZF_PAYLOAD_MAX)
        return 0;
    for (size_t i = 0; i < packet->kind->part_count; i++)
        bits += part_bits(packet, &packet->kind->parts[i]);

    size_t size = bits / 8;
    if (size > ZF_PACKET_MAX)
        return 0;
    write_parts(out, size, packet);
    zf_packet_seal(out, size);
    return holds_all(out, size, packet) ? size : 0;
}
