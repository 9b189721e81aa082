/* Decoded packets as text: a line each, or field by field. */
#include "base/clock.h"
#include "dataplane/wire/encap.h"
#include "dataplane/wire/p2p.h"
#include "pcap-dissector/decode/print.h"

enum {
    FRAME_WIDTH = 6,
    SECONDS_WIDTH = 3,
    INTERFACE_WIDTH = 10,
    DIRECTION_WIDTH = 4,
    CID_WIDTH = 4,
    NAME_WIDTH = 23,
    FIELD_INDENT = 8,
    FIELD_NAME_WIDTH = 23,
    FIELD_VALUE_WIDTH = 22,
    DATA_SHOWN = 8, /* a payload this short fits on the packet's line */
};

/* What a packet's line shows, where the packet has it. */
static const struct {
    enum zf_wire_field_id field;
    enum zf_wire_field_id unless_zero; /* it means nothing while this field is 0 */
} summary[] = {
    {ZF_F_TAG},
    {ZF_F_DSID},
    {ZF_F_SSID},
    {ZF_F_AKEY, ZF_F_AKEY},
    {ZF_F_DR_IFACE, ZF_F_DR},
    {ZF_F_SOD_ID},
    {ZF_F_SOD_SEQ},
    {ZF_F_HELD, ZF_F_HELD},
    {ZF_F_ADDR},
    {ZF_F_RD_SIZE},
    {ZF_F_MASK},
    {ZF_F_WORD_SIZE},
    {ZF_F_SIGNED, ZF_F_SIGNED},
    {ZF_F_OPERAND},
    {ZF_F_EXPECTED},
    {ZF_F_OLD},
    {ZF_F_SIZE},
    {ZF_F_STRIDE, ZF_F_STRIDE},
    {ZF_F_DIFFERENT, ZF_F_DIFFERENT},
    {ZF_F_FOUND},
    {ZF_F_FIRST, ZF_F_FOUND},
    {ZF_F_MEDIA_ADDR},
    {ZF_F_WRITABLE},
    {ZF_F_PIECE},
    {ZF_F_UN, ZF_F_UN},
    {ZF_F_RKEY},
    {ZF_F_OTHER_SID, ZF_F_OTHER_SID},
    {ZF_F_OTHER_CID},
    {ZF_F_OTHER_ADDR},
    {ZF_F_EVENT},
    {ZF_F_EVENT_ID},
    {ZF_F_RC_CID, ZF_F_CV},
    {ZF_F_IFACE_ID, ZF_F_IV},
    {ZF_F_MSG_ID},
    {ZF_F_GTC_CID},
    {ZF_F_MASTER_TIME, ZF_F_TP},
    {ZF_F_REASON},
    {ZF_F_ECN, ZF_F_ECN},
};

static char *put_time(char *at, int64_t time)
{
    uint64_t size = time < 0 ? -(uint64_t)time : (uint64_t)time;

    if (time < 0)
        at = zf_put_number(zf_put(at, " -"), size / ZF_SECOND);
    else
        at = zf_put_padded(at, size / ZF_SECOND, SECONDS_WIDTH, ' ');
    *at++ = '.';
    return zf_put(zf_put_padded(at, size % ZF_SECOND, 9, '0'), " ");
}

static char *put_column(char *at, const char *text, size_t width)
{
    return zf_put_gap(zf_put(at, text), at + width);
}

static char *start_line(char *at, const struct zf_frame_notes *frame)
{
    at = zf_put(zf_put_padded(at, frame->number, FRAME_WIDTH, ' '), " ");
    if (frame->timed)
        at = put_time(at, frame->time);
    if (frame->interface)
        at = put_column(at, frame->interface, INTERFACE_WIDTH);
    if (frame->interface || frame->direction)
        at = put_column(at, frame->direction ? frame->direction : "", DIRECTION_WIDTH);
    return at;
}

static char *put_bracketed(char *at, const char *text)
{
    return text && *text ? zf_put(zf_put(zf_put(at, " ["), text), "]") : at;
}

static char *end_line(char *at, const struct zf_frame_notes *frame)
{
    return zf_put(put_bracketed(at, frame->comment), "\n");
}

static char *put_value(char *at, const struct zf_wire_value *value)
{
    if (value->field == ZF_F_RKEY || value->field == ZF_F_ECRC)
        return zf_put_hex(at, value->number);
    return at + zf_wire_print(at, value);
}

static const char *name_of_value(const struct zf_wire_value *value)
{
    const struct zf_wire_field *field = &zf_wire_fields[value->field];

    return field->value_name ? field->value_name(value->number) : NULL;
}

static char *put_summary_field(char *at, const struct zf_wire_value *value)
{
    const char *name = name_of_value(value);

    *at++ = ' ';
    if (name)
        return zf_put(at, name);
    if (value->field == ZF_F_RD_SIZE && !value->number && value->size == 1)
        return zf_put_number(zf_put(at, "rd_size="), ZF_PAYLOAD_MAX); /* too much for its 8 bits */
    return put_value(zf_put(zf_put(at, zf_wire_fields[value->field].name), "="), value);
}

static char *put_summary_fields(char *at, const struct zf_wire_packet *packet)
{
    const struct zf_wire_value *payload = zf_wire_get(packet, ZF_F_PAYLOAD);

    if (zf_wire_number(packet, ZF_F_OCL) == ZF_OCL_P2P64) {
        unsigned tag = zf_wire_number(packet, ZF_F_TAG);

        at = zf_put_number(zf_put(at, " responder="), zf_p2p_responder(tag));
        at = zf_put_number(zf_put(at, " bank="), zf_p2p_bank(tag));
    }
    for (size_t i = 0; i < ZF_COUNT(summary); i++) {
        const struct zf_wire_value *value = zf_wire_get(packet, summary[i].field);

        if (value && (!summary[i].unless_zero || zf_wire_number(packet, summary[i].unless_zero)))
            at = put_summary_field(at, value);
    }
    if (payload)
        at = zf_put_number(zf_put(at, " bytes="), payload->size);
    if (payload && payload->size && payload->size <= DATA_SHOWN)
        at = put_summary_field(at, payload);
    return at;
}

/* Each packet within an encapsulation, in braces. What those hold in turn is not opened. */
static char *put_inner_packets(char *at, const struct zf_wire_value *inner)
{
    struct zf_wire_packet packet;
    struct zf_encap encap;
    bool whole = zf_encap_split(inner->bytes, inner->size, &encap);

    for (unsigned i = 0; i < encap.count; i++) {
        const uint8_t *bytes = encap.packets[i];
        const char *name = zf_opcode_name(zf_packet_ocl(bytes), zf_packet_opcode(bytes));

        zf_wire_decode(bytes, zf_packet_size(bytes), &packet);
        at = zf_put(zf_put(at, " {"), name ? name : "unknown");
        at = zf_put(put_summary_fields(at, &packet), "}");
    }
    return whole ? at : zf_put(at, " {malformed}");
}

static char *put_summary(char *at, const struct zf_wire_packet *packet)
{
    at = put_summary_fields(at, packet);
    if (zf_wire_get(packet, ZF_F_INNER))
        at = put_inner_packets(at, zf_wire_get(packet, ZF_F_INNER));
    if (zf_wire_get(packet, ZF_F_MSG_ID))
        at = zf_print_io_summary(zf_print_merge_summary(at, packet), packet);
    if (packet->kind->project_defined)
        at = zf_put(at, " (project-defined)");
    return at;
}

static char *put_route(char *at, const struct zf_wire_packet *packet)
{
    at = zf_put(zf_put_padded(at, zf_wire_number(packet, ZF_F_SCID), CID_WIDTH, ' '), " > ");

    const char *column = at + CID_WIDTH + 1;
    if (zf_wire_get(packet, ZF_F_MGID))
        return zf_put_gap(zf_put_number(zf_put(at, "g"), zf_wire_number(packet, ZF_F_MGID)),
                          column);
    return zf_put_gap(zf_put_number(at, zf_wire_number(packet, ZF_F_DCID)), column);
}

char *zf_print_packet_line(char *at, const struct zf_frame_notes *frame,
                           const struct zf_decoded *decoded)
{
    const struct zf_wire_packet *packet = &decoded->packet;

    at = start_line(at, frame);
    if (!packet->kind)
        return end_line(put_bracketed(zf_put(at, "a Gen-Z packet"), decoded->problem), frame);
    at = put_column(put_route(at, packet), decoded->name ? decoded->name : "unknown",
                    NAME_WIDTH + 1) -
         1;
    if (!decoded->name) {
        at = put_summary_field(at, zf_wire_get(packet, ZF_F_OCL));
        at = put_summary_field(at, zf_wire_get(packet, ZF_F_OPCODE));
    }
    return end_line(put_bracketed(put_summary(at, packet), decoded->problem), frame);
}

char *zf_print_field_name(char *at, const char *name)
{
    return put_column(put_column(at, "", FIELD_INDENT), name, FIELD_NAME_WIDTH);
}

char *zf_print_packet_fields(char *at, const struct zf_decoded *decoded)
{
    for (size_t i = 0; i < decoded->packet.count; i++) {
        const struct zf_wire_value *value = &decoded->packet.values[i];
        const struct zf_wire_field *field = &zf_wire_fields[value->field];
        const char *name = value->field == ZF_F_OPCODE ? decoded->name : name_of_value(value);

        at = zf_print_field_name(at, field->name);
        at = zf_put(zf_put_gap(put_value(at, value), at + FIELD_VALUE_WIDTH), field->title);
        if (name)
            at = zf_put(zf_put(at, ": "), name);
        if (name && value->field == ZF_F_REASON)
            at = zf_put(zf_put(at, ", "), zf_reason_meaning(value->number));
        *at++ = '\n';
    }
    return zf_print_io_fields(at, &decoded->packet);
}

char *zf_print_link_header(char *at, const struct zf_link_header *header)
{
    at = zf_put(zf_put_number(zf_print_field_name(at, "link_id"), header->link_id), "\n");
    return zf_put(zf_put_number(zf_print_field_name(at, "fabric_id"), header->fabric_id), "\n");
}

static char *put_record_value(char *at, const struct zf_message_record *record,
                              const struct zf_message_field *field)
{
    const char *text = (const char *)record + field->offset;

    if (field->is_text) {
        zf_copy_printable(at, field->size, text, field->size);
        return at + strlen(at);
    }

    /* Those that are this large are serial numbers, nonces and digests. */
    uint64_t number = zf_message_number(record, field);
    return number >> 40 ? zf_put_hex(at, number) : zf_put_number(at, number);
}

char *zf_print_record(char *at, const struct zf_frame_notes *frame,
                      const struct zf_message_record *record, bool verbose)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];
    const struct zf_message_field *end = layout->fields + layout->field_count;

    at = zf_put(zf_put(start_line(at, frame), "link message "), layout->name);
    for (const struct zf_message_field *field = layout->fields; !verbose && field < end; field++)
        if (field->is_text || zf_message_number(record, field))
            at = put_record_value(zf_put(zf_put(zf_put(at, " "), field->name), "="), record, field);
    at = end_line(at, frame);
    for (const struct zf_message_field *field = layout->fields; verbose && field < end; field++)
        at = zf_put(put_record_value(zf_print_field_name(at, field->name), record, field), "\n");
    return at;
}

char *zf_print_remark(char *at, const struct zf_frame_notes *frame, const char *remark)
{
    return end_line(zf_put(start_line(at, frame), remark), frame);
}
