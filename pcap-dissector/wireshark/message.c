/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/message.h"

#include "dataplane/wire/message.h"

/* A record with more fields than this is not spelled out in the Info column. */
#define FEW_FIELDS 4

static struct {
    int type, length, subtree, record_subtree;
    int *fields[ZF_MESSAGE_TYPES];
} ids;

static const char *type_name(unsigned type)
{
    return zf_message_layouts[type].name;
}

static int register_field(const struct zf_message_layout *layout,
                          const struct zf_message_field *field)
{
    char name[80];

    snprintf(name, sizeof(name), "msg.%s.%s", layout->name, field->name);
    if (field->is_text)
        return zf_ws_field(name, field->name, FT_STRING, BASE_NONE, NULL);
    if (field->size > sizeof(uint32_t))
        return zf_ws_field(name, field->name, FT_UINT64, BASE_DEC_HEX, NULL);
    return zf_ws_field(name, field->name, FT_UINT32, BASE_DEC, NULL);
}

void zf_ws_message_register(void)
{
    ids.type = zf_ws_field("msg.type", "Type", FT_UINT8, BASE_DEC,
                           zf_ws_value_names(type_name, ZF_MESSAGE_TYPES));
    ids.length = zf_ws_field("msg.length", "Length", FT_UINT16, BASE_DEC, NULL);
    ids.subtree = zf_ws_subtree();
    ids.record_subtree = zf_ws_subtree();
    for (size_t type = 0; type < ZF_MESSAGE_TYPES; type++) {
        const struct zf_message_layout *layout = &zf_message_layouts[type];

        ids.fields[type] = wmem_alloc_array(wmem_epan_scope(), int, layout->field_count);
        for (size_t i = 0; i < layout->field_count; i++)
            ids.fields[type][i] = register_field(layout, &layout->fields[i]);
    }
}

static const char *text_of(const struct zf_message_record *record,
                           const struct zf_message_field *field)
{
    return (const char *)record + field->offset;
}

static void add_fields(tvbuff_t *tvb, unsigned offset, proto_tree *tree,
                       const struct zf_message_record *record)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];

    for (size_t i = 0; i < layout->field_count; i++) {
        const struct zf_message_field *field = &layout->fields[i];
        unsigned size = field->is_text ? strlen(text_of(record, field)) : field->size;

        offset += field->is_text; /* its length */
        proto_tree_add_item(tree, ids.fields[record->type][i], tvb, offset, size,
                            field->is_text ? ENC_UTF_8 : ENC_BIG_ENDIAN);
        offset += size;
    }
}

static void describe(wmem_strbuf_t *text, const struct zf_message_record *record)
{
    const struct zf_message_layout *layout = &zf_message_layouts[record->type];
    const struct zf_message_hello *hello = &record->hello;
    const struct zf_message_link *link = &record->link;

    wmem_strbuf_append(text, layout->name);
    if (record->type == ZF_MESSAGE_HELLO)
        wmem_strbuf_append_printf(text, " from %s.%s to %s.%s, MTU %u%s", hello->node, hello->port,
                                  hello->to_node, hello->to_port, hello->mtu,
                                  hello->established ? ", established" : "");
    if (record->type == ZF_MESSAGE_LINK)
        wmem_strbuf_append_printf(text, " %u, interface %u to %u, version %u%s", link->link_id,
                                  link->iface, link->peer_iface, link->version,
                                  link->disabled ? ", disabled" : "");
    for (size_t i = 0; layout->field_count <= FEW_FIELDS && i < layout->field_count; i++) {
        const struct zf_message_field *field = &layout->fields[i];

        if (field->is_text)
            wmem_strbuf_append_printf(text, " %s=%s", field->name, text_of(record, field));
        else if (field->size <= sizeof(uint32_t))
            wmem_strbuf_append_printf(text, " %s=%" PRIu64, field->name,
                                      zf_message_number(record, field));
    }
}

static bool ends_at(tvbuff_t *tvb, unsigned offset)
{
    return tvb_reported_length_remaining(tvb, offset) == 0 ||
           *tvb_get_ptr(tvb, offset, 1) == ZF_MESSAGE_END;
}

/* Returns the record's size, or 0 if it is malformed. */
static unsigned dissect_one(tvbuff_t *tvb, unsigned offset, packet_info *pinfo, proto_tree *parent)
{
    unsigned left = tvb_reported_length_remaining(tvb, offset);
    unsigned size = ZF_RECORD_HEADER_SIZE;

    if (left >= size)
        size += tvb_get_ntohs(tvb, offset + 1);
    if (size > left) {
        zf_ws_report(pinfo, parent, ZF_WS_MALFORMED, "Malformed: a record runs past the frame");
        return 0;
    }

    struct zf_message_reader reader = {tvb_get_ptr(tvb, offset, size), size};
    struct zf_message_record record;
    proto_item *item;
    proto_tree *tree =
        proto_tree_add_subtree(parent, tvb, offset, size, ids.record_subtree, &item, "Record");

    proto_tree_add_item(tree, ids.type, tvb, offset, 1, ENC_NA);
    proto_tree_add_item(tree, ids.length, tvb, offset + 1, 2, ENC_BIG_ENDIAN);
    if (!zf_message_next(&reader, &record)) {
        if (reader.malformed)
            zf_ws_report(pinfo, item, ZF_WS_MALFORMED,
                         "Malformed: a record is too short, or has a bad text");
        else
            zf_ws_flag(pinfo, item, ZF_WS_UNKNOWN_RECORD);
        return reader.malformed ? 0 : size;
    }

    wmem_strbuf_t *text = wmem_strbuf_new(pinfo->pool, "");

    describe(text, &record);
    add_fields(tvb, offset + ZF_RECORD_HEADER_SIZE, tree, &record);

    const char *shown = format_text(pinfo->pool, (const uint8_t *)wmem_strbuf_get_str(text),
                                    wmem_strbuf_get_len(text));

    proto_item_append_text(item, ": %s", shown);
    if (record.type != ZF_MESSAGE_SESSION)
        col_append_fstr(pinfo->cinfo, COL_INFO, " %s%s", shown,
                        ends_at(tvb, offset + size) ? "" : ";");
    else if (ends_at(tvb, offset + size))
        col_append_str(pinfo->cinfo, COL_INFO, " keep-alive");
    return size;
}

unsigned zf_ws_message_dissect(tvbuff_t *tvb, unsigned offset, packet_info *pinfo, proto_tree *root)
{
    proto_item *item = proto_tree_add_protocol_format(root, zf_ws_protocol, tvb, offset, -1,
                                                      "Gen-Z link message (zfab's own)");
    proto_tree *tree = proto_item_add_subtree(item, ids.subtree);

    col_append_str(pinfo->cinfo, COL_INFO, "Link message:");
    while (!ends_at(tvb, offset)) {
        unsigned size = dissect_one(tvb, offset, pinfo, tree);

        if (size == 0)
            return 0;
        offset += size;
    }
    proto_item_set_end(item, tvb, offset);
    return offset;
}
