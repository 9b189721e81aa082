/* Changes to packets and link messages that leave most of each as it was, and so get far. */
#include "dataplane/wire/codec.h"
#include "dataplane/wire/crc.h"
#include "dataplane/wire/encap.h"
#include "tests/fuzz/wire/lab.h"

uint64_t change_number(uint64_t number, unsigned bits, struct change change)
{
    uint64_t most = UINT64_MAX >> (64 - bits);
    uint64_t bit = UINT64_C(1) << change.operand % bits;
    uint64_t little = change.operand >> 8 & ((1U << change.operand % 9) - 1);
    const uint64_t outcomes[CHANGE_HOWS] = {
        [CHANGE_SET] = change.operand,
        [CHANGE_SET_SMALL] = little,
        [CHANGE_SET_BIT] = bit - (change.operand >> 8 & 1),
        [CHANGE_SET_HIGH] = most - little,
        [CHANGE_FLIP] = number ^ bit,
        [CHANGE_FLIP_LOW] = number ^ UINT64_C(1) << change.operand % ZF_MIN(bits, 4),
        [CHANGE_ADD] = number + 1 + little,
        [CHANGE_SUBTRACT] = number - 1 - little,
    };

    return outcomes[change.how % CHANGE_HOWS] & most;
}

static void change_bytes(uint8_t *bytes, size_t width, struct change change)
{
    uint64_t number = 0;

    memcpy(&number, bytes, width);
    number = change_number(number, 8 * width, change);
    memcpy(bytes, &number, width);
}

/* One aligned number among them, of 1, 2, 4 or 8 bytes. */
void edit_bytes(uint8_t *bytes, size_t size, struct edit edit)
{
    size_t width = ZF_MIN((size_t)1 << (edit.where >> 14), size);

    if (size)
        change_bytes(bytes + (edit.where >> 5) % (size / width) * width, width, edit.change);
}

/* Packets */

static void set_bits(uint8_t *packet, uint32_t mask, uint32_t bits)
{
    zf_store32(packet, (zf_load32(packet) & ~mask) | bits);
}

static void seal(uint8_t *packet, size_t size)
{
    set_bits(packet, 0x3fU << 26, zf_pcrc(zf_packet_vc(packet), size) << 26);
    zf_packet_seal(packet, size);
}

static void seal_inner_packets(uint8_t *packet, size_t size)
{
    size_t at = zf_packet_gc(packet) ? 16 : 12;

    for (size_t inner; at < size && (inner = zf_bundle_next(packet + at, size - at)); at += inner)
        seal(packet + at, inner);
}

size_t repair_packet(uint8_t packet[ZF_PACKET_MAX], size_t size)
{
    size = ZF_MAX(size / 4 * 4, ZF_PACKET_MIN);
    set_bits(packet, ZF_LENGTH_BITS, (size & 0x1c) << 3 | (size & 0x1e0) << 7);
    if (zf_packet_ocl(packet) == ZF_OCL_ADV2 && !zf_packet_is_timed(packet))
        seal_inner_packets(packet, size);
    seal(packet, size);
    return size;
}

static unsigned bits_of(const struct zf_wire_kind *kind, unsigned field)
{
    unsigned bits = 1;

    for (unsigned i = 0; i < kind->part_count; i++) {
        if (kind->parts[i].field == field)
            bits = ZF_MAX(bits, (unsigned)kind->parts[i].low_bit + kind->parts[i].bits);
    }
    return bits;
}

/* What the encoder refuses, for a value that has no place, it has written all the same. */
static size_t encode(uint8_t *packet, size_t size, const struct zf_wire_packet *fields)
{
    uint8_t encoded[ZF_PACKET_MAX] = {0};

    zf_wire_encode(encoded, fields);
    if (!zf_packet_size(encoded))
        return size;
    memcpy(packet, encoded, zf_packet_size(encoded));
    return zf_packet_size(encoded);
}

static size_t edit_fields(uint8_t *packet, size_t size, struct edit edit)
{
    uint8_t padded[2 * ZF_PACKET_MAX] = {0};
    struct zf_wire_packet fields;

    if (zf_wire_decode(memcpy(padded, packet, size), size, &fields) != ZF_WIRE_OK) {
        edit_bytes(packet, size, edit);
        return size;
    }

    /* The header has more fields than the rest, and fewer consequences. */
    size_t from_end =
        edit.where / 2 % (edit.where % 2 ? fields.count - 1 : ZF_MIN(fields.count - 1, 5));
    struct zf_wire_value *value = &fields.values[fields.count - 2 - from_end];
    if (edit.action % EDIT_ACTIONS == EDIT_KIND)
        fields.kind = &zf_wire_kinds[edit.where % zf_wire_kind_count];
    else if (!value->bytes)
        value->number =
            change_number(value->number, bits_of(fields.kind, value->field), edit.change);
    else if (value->field == ZF_F_PAYLOAD && edit.action % EDIT_ACTIONS == EDIT_FIELD)
        value->size = change_number(value->size, 9, edit.change) % (ZF_PAYLOAD_MAX + 1);
    else
        edit_bytes(padded + (value->bytes - padded), value->size, edit);
    return encode(packet, size, &fields);
}

size_t edit_packet(uint8_t packet[ZF_PACKET_MAX], size_t size, struct edit edit)
{
    memset(packet + size, 0, ZF_PACKET_MAX - size);
    switch (edit.action % EDIT_ACTIONS) {
    case EDIT_NONE:
        return size;
    case EDIT_LOSE:
        return 0;
    case EDIT_WORD:
        edit_bytes(packet, size, edit);
        return repair_packet(packet, size);
    case EDIT_RESIZE:
        size = 4 * change_number(size / 4, 7, edit.change);
        return repair_packet(packet, ZF_MIN(size, ZF_PACKET_MAX));
    default:
        return repair_packet(packet, edit_fields(packet, size, edit));
    }
}

/* Link messages */

static void edit_record(struct zf_message_record *record, struct edit edit)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];
    const struct zf_message_field *field = &layout->fields[edit.where % layout->field_count];
    uint8_t *member = (uint8_t *)record + field->offset;

    if (!field->is_text)
        change_bytes(member, field->size, edit.change);
    else if (edit.change.how % 2)
        memset(member, '%', edit.change.operand % field->size);
    else
        edit_bytes(member, strlen((char *)member), edit);
}

static size_t edit_records(uint8_t *bytes, size_t size, struct edit edit)
{
    struct zf_message_reader reader = {bytes, size};
    struct zf_message_record records[16] = {0};
    struct zf_message message = {0};
    size_t count = 0;

    while (count + 1 < ZF_COUNT(records) && zf_message_next(&reader, &records[count]))
        count++;

    size_t chosen = count ? count - 1 - (edit.where >> 8) % count / 2 : 0;
    if (!count || edit.action % EDIT_ACTIONS == EDIT_KIND) {
        chosen = count++;
        records[chosen] =
            (struct zf_message_record){1 + (edit.where >> 8) % (ZF_MESSAGE_TYPES - 1)};
    }
    edit_record(&records[chosen], edit);
    for (size_t i = 0; i < count; i++)
        zf_message_add(&message, &records[i]);
    memset(bytes, 0, size);
    memcpy(bytes, message.bytes, message.size);
    return ZF_MAX(size, message.size);
}

size_t edit_message(uint8_t *message, size_t size, size_t room, struct edit edit)
{
    switch (edit.action % EDIT_ACTIONS) {
    case EDIT_NONE:
        return size;
    case EDIT_LOSE:
        return 0;
    case EDIT_WORD:
        edit_bytes(message, size, edit);
        return size;
    case EDIT_RESIZE:
        return change_number(size, 10, edit.change) % (size + 1);
    default:
        return room < ZF_MESSAGE_SENT_MAX ? size : edit_records(message, size, edit);
    }
}
