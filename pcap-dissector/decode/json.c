/* A decoded packet as JSON. */
#include <stdio.h>

#include "pcap-dissector/decode/print.h"

enum {
    COMMA_SIZE = 2 /* with its space */
};

/* Each field's `, "name": `, which is copied whole so that the copy has a constant size. */
static struct key {
    char text[31];
    uint8_t length;
} keys[ZF_F_COUNT];

static void make_keys(void)
{
    for (size_t i = 0; i < ZF_F_COUNT; i++)
        keys[i].length =
            snprintf(keys[i].text, sizeof(keys[i].text), ", \"%s\": ", zf_wire_fields[i].name);
}

static char *put_field(char *at, const struct zf_wire_value *value, bool first)
{
    const struct key *key = &keys[value->field];
    size_t comma = first ? COMMA_SIZE : 0;

    memcpy(at, key->text + comma, sizeof(key->text) - COMMA_SIZE);
    at += key->length - comma;
    if (zf_wire_fields[value->field].format == ZF_WIRE_NUMBER)
        return zf_put_number(at, value->number);
    *at++ = '"';
    at += zf_wire_print(at, value);
    *at++ = '"';
    return at;
}

ZF_ALWAYS_INLINE char *put_member(char *at, const char *key, const char *text)
{
    return text && *text ? zf_put_quoted(zf_put(at, key), text) : at;
}

char *zf_print_packet_json(char *at, const struct zf_frame_notes *frame,
                           const struct zf_decoded *decoded)
{
    static const char *const verdicts[] = {
        [ZF_CRC_GOOD] = "true", [ZF_CRC_UNSEEN] = "null", [ZF_CRC_BAD] = "false"};

    if (!keys[0].length)
        make_keys();
    at = zf_put_number(zf_put(at, "{\"frame\": "), frame->number);
    at = zf_put(zf_put(at, ", \"packet\": \""), decoded->name ? decoded->name : "unknown");
    at = zf_put(zf_put(at, "\", \"crc_ok\": "), verdicts[decoded->crc]);
    at = zf_put(at, ", \"fields\": {");
    for (size_t i = 0; i < decoded->packet.count; i++)
        at = put_field(at, &decoded->packet.values[i], i == 0);
    *at++ = '}';
    if (zf_wire_get(&decoded->packet, ZF_F_MSG_ID))
        at = zf_print_io_json(zf_print_merge_json(at, &decoded->packet), &decoded->packet);
    if (decoded->packet.kind && decoded->packet.kind->project_defined)
        at = zf_put(at, ", \"project_defined\": true");
    at = put_member(at, ", \"problem\": ", decoded->problem);
    at = put_member(at, ", \"interface\": ", frame->interface);
    at = put_member(at, ", \"direction\": ", frame->direction);
    at = put_member(at, ", \"comment\": ", frame->comment);
    return zf_put(at, "}\n");
}
