/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/io.h"

#include "pcap-dissector/decode/io_reading.h"

static struct {
    wmem_map_t *fields; /* by name */
    int message, step, subtree, record_subtree;
} ids;

static void register_field(const struct zf_io_field *field)
{
    static const struct {
        enum ftenum type;
        int display;
    } forms[] = {
        [ZF_IO_AS_NUMBER] = {FT_UINT64, BASE_DEC},
        [ZF_IO_AS_HEX] = {FT_UINT64, BASE_HEX},
        [ZF_IO_AS_TEXT] = {FT_STRING, BASE_NONE},
        [ZF_IO_AS_PORT_GUID] = {FT_IPv6, BASE_NONE},
    };
    char name[64];

    if (wmem_map_contains(ids.fields, field->name))
        return;
    snprintf(name, sizeof(name), "io.%s", field->name);

    int *id = wmem_new(wmem_epan_scope(), int);
    *id = zf_ws_field(name, field->name, forms[field->form].type, forms[field->form].display, NULL);
    wmem_map_insert(ids.fields, field->name, id);
}

void zf_ws_io_register(void)
{
    ids.fields = wmem_map_new(wmem_epan_scope(), g_str_hash, g_str_equal);
    ids.message = zf_ws_field("io", "IO message (project-defined)", FT_STRING, BASE_NONE, NULL);
    ids.step = zf_ws_field("io.step", "Step of the connection", FT_UINT8, BASE_DEC, NULL);
    ids.subtree = zf_ws_subtree();
    ids.record_subtree = zf_ws_subtree();
    zf_io_each_field(register_field);
}

const char *zf_ws_io_summary(const struct zf_ws_packet *packet)
{
    struct zf_io_reading reading;

    if (!zf_io_read_packet(&packet->wire, &reading))
        return NULL;
    return wmem_strdup(packet->pinfo->pool, reading.summary);
}

static void add_item(proto_tree *tree, tvbuff_t *payload, const struct zf_io_reading *reading,
                     const struct zf_io_item *item)
{
    const struct zf_io_field *field = item->field;
    int id = *(const int *)wmem_map_lookup(ids.fields, field->name);
    char text[ZF_IO_VALUE_SIZE];

    if (field->form == ZF_IO_AS_TEXT) {
        zf_io_item_text(reading, item, text);
        proto_tree_add_string(tree, id, payload, item->at, field->size, text);
        return;
    }

    proto_item *added =
        proto_tree_add_item(tree, id, payload, item->at, field->size,
                            field->form == ZF_IO_AS_PORT_GUID ? ENC_NA : ENC_LITTLE_ENDIAN);
    if (item->meaning)
        proto_item_append_text(added, " (%s)", item->meaning);
}

bool zf_ws_io_add(const struct zf_ws_packet *packet, proto_tree *tree)
{
    const struct zf_wire_value *value = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);
    struct zf_io_reading reading;

    if (!zf_io_read_packet(&packet->wire, &reading))
        return false;

    tvbuff_t *payload = tvb_new_subset_length(packet->tvb, value->offset, value->size);
    proto_item *top = proto_tree_add_string(tree, ids.message, payload, 0, -1, reading.name);
    proto_tree *message = proto_item_add_subtree(top, ids.subtree), *parent = message;
    unsigned record = 0;

    if (reading.step)
        zf_ws_generated(proto_tree_add_uint(message, ids.step, payload, 0, 0, reading.step));
    for (const struct zf_io_item *item = reading.items; item < reading.items + reading.count;
         record = item++->record) {
        if (item->record != record)
            parent = proto_tree_add_subtree_format(
                message, payload, item->at, 0, ids.record_subtree, NULL, "Record %u", item->record);
        add_item(parent, payload, &reading, item);
    }
    if (reading.failed)
        zf_ws_flag(packet->pinfo, top, ZF_WS_REFUSED);
    return true;
}
