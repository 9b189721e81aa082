/* The messages of managers that merge, within a Write MSG's payload. */
#include <inttypes.h>
#include <stdio.h>

#include "dataplane/wire/merge.h"
#include "pcap-dissector/decode/print.h"

enum {
    NUMBER_TEXT_SIZE = 24
};

static bool find(const struct zf_wire_packet *packet, struct zf_merge_message *message)
{
    const struct zf_wire_value *payload = zf_wire_get(packet, ZF_F_PAYLOAD);

    return zf_wire_get(packet, ZF_F_MSG_ID) && payload &&
           zf_merge_decode(payload->bytes, payload->size, message);
}

/* Names, and what is too wide for a JSON number, are strings. */
static char *put_field(char *at, const struct zf_merge_message *message,
                       const struct zf_merge_field *field)
{
    const uint8_t *bytes = (const uint8_t *)message + field->offset;
    uint64_t number = 0;

    memcpy(&number, bytes, ZF_MIN((size_t)field->size, sizeof(number)));

    const char *name = field->value_name ? field->value_name(number) : NULL;
    if (!name && field->size <= sizeof(uint32_t))
        return zf_put_number(at, number);
    at = zf_put(at, "\"");
    if (name)
        at = zf_put(at, name);
    else if (field->size == sizeof(number))
        at += snprintf(at, NUMBER_TEXT_SIZE, "0x%" PRIx64, number);
    else
        at += zf_wire_print(at, &(struct zf_wire_value){
                                    .bytes = bytes, .size = field->size, .field = ZF_F_MGR_UUID});
    return zf_put(at, "\"");
}

static char *put_cids(char *at, const struct zf_merge_message *message, const char *between)
{
    for (uint32_t i = 0; i < message->cid_count; i++)
        at = zf_put_number(zf_put(at, i ? between : ""), message->cids[i]);
    return at;
}

char *zf_print_merge_summary(char *at, const struct zf_wire_packet *packet)
{
    struct zf_merge_message message;

    if (!find(packet, &message))
        return at;
    at = zf_put(zf_put(at, " merge "), zf_merge_type_name(message.type) ?: "unknown");
    if (zf_merge_reason_name(message.reason))
        at = zf_put(zf_put(at, " "), zf_merge_reason_name(message.reason));
    return message.cid_count ? put_cids(zf_put(at, " cids="), &message, ",") : at;
}

char *zf_print_merge_json(char *at, const struct zf_wire_packet *packet)
{
    struct zf_merge_message message;

    if (!find(packet, &message))
        return at;
    at = zf_put(at, ", \"merge\": {");
    for (size_t i = 0; i < ZF_MERGE_FIELD_COUNT; i++) {
        at = zf_put(zf_put(zf_put(at, "\""), zf_merge_fields[i].name), "\": ");
        at = zf_put(put_field(at, &message, &zf_merge_fields[i]), ", ");
    }
    return zf_put(put_cids(zf_put(at, "\"cids\": ["), &message, ", "), "]}");
}
