#include "dataplane/wire/path_record.h"

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");
_Static_assert(ZF_PATH_RECORDS_AT == 36 && sizeof(struct zf_path_record) == 40, "no padding");
_Static_assert(ZF_PATH_MAGIC_SIZE + sizeof(struct zf_path_message) <= ZF_PAYLOAD_MAX, "one packet");

static const uint8_t magic[ZF_PATH_MAGIC_SIZE] = {'Z', 'F', 'P', 'R'};

/* clang-format off */
#define FIELD(type, start, name, member, form) \
    {name, (start) + offsetof(type, member), sizeof(((type *)0)->member), ZF_IO_AS_##form}
#define OF_MESSAGE(...) FIELD(struct zf_path_message, ZF_PATH_MAGIC_SIZE, __VA_ARGS__)
#define OF_RECORD(...) FIELD(struct zf_path_record, 0, __VA_ARGS__)
/* clang-format on */

const struct zf_io_field zf_path_message_fields[] = {
    OF_MESSAGE("version", version, NUMBER),
    OF_MESSAGE("type", type, NUMBER),
    OF_MESSAGE("status", status, NUMBER),
    OF_MESSAGE("provisional", provisional, NUMBER),
    OF_MESSAGE("cursor", cursor, NUMBER),
    OF_MESSAGE("port", guid, PORT_GUID),
    OF_MESSAGE("shared_links", shared_links, NUMBER),
    OF_MESSAGE("shared_switches", shared_switches, NUMBER),
    OF_MESSAGE("count", count, NUMBER),
    {NULL},
};

const struct zf_io_field zf_path_record_fields[] = {
    OF_RECORD("unit_port", guid, PORT_GUID),
    OF_RECORD("unit_serial", unit_serial, HEX),
    OF_RECORD("dcid", dcid, NUMBER),
    OF_RECORD("dsid", dsid, NUMBER),
    OF_RECORD("unit_iface", unit_iface, NUMBER),
    OF_RECORD("akey", akey, NUMBER),
    OF_RECORD("up", up, NUMBER),
    OF_RECORD("host_iface", host_iface, NUMBER),
    OF_RECORD("links", links, NUMBER),
    {NULL},
};

const char *zf_path_type_name(unsigned type)
{
    switch (type) {
    case ZF_PATH_GET_PATHS:
        return "Get PathRecord";
    case ZF_PATH_GET_PATHS | ZF_PATH_ANSWER:
        return "PathRecord";
    case ZF_PATH_GET_PORTS:
        return "Get Ports";
    case ZF_PATH_GET_PORTS | ZF_PATH_ANSWER:
        return "Ports";
    default:
        return NULL;
    }
}

const char *zf_path_status_text(unsigned status)
{
    static const char *const texts[] = {
        [ZF_PATH_OK] = "ok",
        [ZF_PATH_UNKNOWN_PORT] = "no such port",
        [ZF_PATH_NO_PATH] = "no path",
        [ZF_PATH_REFUSED] = "refused",
        [ZF_PATH_UNSUPPORTED] = "unsupported query",
    };

    return status < ZF_COUNT(texts) ? texts[status] : "unknown status";
}

bool zf_path_message_find(const struct zf_wire_packet *wire, struct zf_path_message *message)
{
    const struct zf_wire_value *payload = zf_wire_get(wire, ZF_F_PAYLOAD);

    if (!payload || wire->kind->ocl != ZF_OCL_CONTROL ||
        wire->kind->opcode != ZF_OP_UNREL_WRITE_MSG || zf_wire_number(wire, ZF_F_DR) ||
        zf_wire_number(wire, ZF_F_WOFF) || payload->size < ZF_PATH_RECORDS_AT ||
        memcmp(payload->bytes, magic, sizeof(magic)) != 0)
        return false;
    *message = (struct zf_path_message){0};
    memcpy(message, payload->bytes + sizeof(magic), offsetof(struct zf_path_message, records));
    if (message->count > ZF_PATH_RECORDS_MAX ||
        message->count * sizeof(*message->records) > (size_t)payload->size - ZF_PATH_RECORDS_AT)
        return false;
    memcpy(message->records, payload->bytes + ZF_PATH_RECORDS_AT,
           message->count * sizeof(*message->records));
    return true;
}

size_t zf_path_packet_build(uint8_t out[ZF_PACKET_MAX], const struct zf_path_packet *packet)
{
    const struct zf_header *header = &packet->header;
    uint8_t payload[sizeof(magic) + sizeof(packet->message)];
    struct zf_wire_packet wire;

    memcpy(payload, magic, sizeof(magic));
    memcpy(payload + sizeof(magic), &packet->message, sizeof(packet->message));
    zf_wire_init(&wire, zf_wire_kind_find(ZF_OCL_CONTROL, ZF_OP_UNREL_WRITE_MSG));
    zf_wire_set_number(&wire, ZF_F_DCID, header->dcid);
    zf_wire_set_number(&wire, ZF_F_SCID, header->scid);
    zf_wire_set_number(&wire, ZF_F_VC, header->vc);
    zf_wire_set_number(&wire, ZF_F_AKEY, header->akey);
    zf_wire_set_number(&wire, ZF_F_DEADLINE, header->deadline);
    zf_wire_set_number(&wire, ZF_F_MSG_ID, packet->id);
    zf_wire_set_number(&wire, ZF_F_MSG_SIZE, 1); /* in packets */
    if (header->gc) {
        zf_wire_set_number(&wire, ZF_F_GC, 1);
        zf_wire_set_number(&wire, ZF_F_DSID, header->dsid);
        zf_wire_set_number(&wire, ZF_F_SSID, header->ssid);
    }

    struct zf_wire_value *value = zf_wire_set(&wire, ZF_F_PAYLOAD);
    value->bytes = payload;
    value->size = ZF_PATH_RECORDS_AT + packet->message.count * sizeof(struct zf_path_record);
    return zf_wire_encode(out, &wire);
}

bool zf_path_packet_parse(const uint8_t *bytes, size_t size, struct zf_path_packet *packet)
{
    struct zf_wire_packet wire;

    if (zf_packet_opcode(bytes) != ZF_OP_UNREL_WRITE_MSG ||
        zf_wire_decode(bytes, size, &wire) != ZF_WIRE_OK ||
        !zf_path_message_find(&wire, &packet->message))
        return false;
    packet->id = zf_wire_number(&wire, ZF_F_MSG_ID);
    packet->header = (struct zf_header){.dcid = zf_packet_dcid(bytes),
                                        .scid = zf_packet_scid(bytes),
                                        .vc = zf_packet_vc(bytes),
                                        .akey = zf_packet_akey(bytes),
                                        .gc = zf_packet_gc(bytes),
                                        .dsid = zf_wire_number(&wire, ZF_F_DSID),
                                        .ssid = zf_wire_number(&wire, ZF_F_SSID)};
    return true;
}
