/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/registers.h"

#include "pcap-dissector/wireshark/places.h"

static struct {
    int name, fault, subtree, record_subtree, register_subtree;
} ids;

/* Where a view's bytes are in the packet. */
struct canvas {
    const struct zf_ws_packet *packet;
    const struct zf_ws_view *view;
    const struct zf_wire_value *payload; /* NULL if they are not in it */
};

static const char *filter_name(wmem_allocator_t *scope, const char *prefix,
                               const struct zf_layout *layout, const struct zf_layout_row *row)
{
    if (row->kind == ZF_ROW_BITS)
        return wmem_strjoin(scope, ".", prefix, layout->name, zf_ws_row_register(row)->name,
                            row->name, NULL);
    return wmem_strjoin(scope, ".", prefix, layout->name, row->name, NULL);
}

static const value_string *value_names(const struct zf_layout_row *row)
{
    /* Each name takes a character at least, so there are no more than this. */
    size_t most = strlen(row->values);
    value_string *names = wmem_alloc0_array(wmem_epan_scope(), value_string, most + 1);
    struct zf_text name;

    for (size_t value = 0, used = 0; value < most; value++)
        if (zf_row_value_name(row, value, &name))
            names[used++] = (value_string){value, wmem_strdup(wmem_epan_scope(), name.text)};
    return names;
}

static void register_row(const char *name, const struct zf_layout_row *row)
{
    unsigned width = ZF_FIELD_WIDTH(row->field);
    int base = zf_ws_row_is_hexadecimal(row) ? BASE_HEX : BASE_DEC;

    if (row->kind == ZF_ROW_TEXT)
        zf_ws_field(name, row->name, FT_STRINGZPAD, BASE_NONE, NULL);
    else if (width > 64)
        zf_ws_field(name, row->name, row->kind == ZF_ROW_UUID ? FT_GUID : FT_BYTES, BASE_NONE,
                    NULL);
    else if (width > 32)
        zf_ws_field(name, row->name, FT_UINT64, base, NULL);
    else
        zf_ws_field(name, row->name, FT_UINT32, base, *row->values ? value_names(row) : NULL);
}

static void register_layout(const struct zf_layout *layout)
{
    ZF_WS_FOR_ROWS (row, layout)
        register_row(filter_name(wmem_epan_scope(), "reg", layout, row), row);
}

void zf_ws_registers_register(void)
{
    struct zf_layout header = zf_ws_header_layout();

    ids.name = zf_ws_field("register", "Register", FT_STRING, BASE_NONE, NULL);
    ids.fault = zf_ws_field("wrong_register.address", "Wrong value at", FT_UINT64, BASE_HEX, NULL);
    ids.subtree = zf_ws_subtree();
    ids.record_subtree = zf_ws_subtree();
    ids.register_subtree = zf_ws_subtree();
    register_layout(&header);
    for (size_t i = 0; i < ZF_LAYOUT_COUNT; i++)
        register_layout(&zf_layouts[i]);
        /* Each component chooses the widths of these. */
#define REGISTER_PACKED(name) zf_ws_field("reg.PTE." #name, #name, FT_UINT64, BASE_DEC_HEX, NULL);
    ZF_PACKED_NAMES(REGISTER_PACKED)
}

static proto_item *add_value(const struct canvas *canvas, const struct zf_ws_record *record,
                             const struct zf_layout_row *row, proto_tree *tree)
{
    tvbuff_t *tvb = canvas->packet->tvb;
    const header_field_info *field = proto_registrar_get_byname(
        filter_name(canvas->packet->pinfo->pool, "genz.reg", &record->place->layout, row));
    int offset = canvas->payload->offset +
                 (record->address + ZF_FIELD_BYTE(row->field) - canvas->view->address);
    int size = ZF_FIELD_SPAN(row->field);

    if (field->type != FT_UINT32 && field->type != FT_UINT64)
        return proto_tree_add_item(tree, field->id, tvb, offset, size,
                                   row->kind == ZF_ROW_TEXT ? ENC_UTF_8 : ENC_BIG_ENDIAN);

    uint64_t value = zf_field_get(record->bytes, row->field);
    proto_item *item = field->type == FT_UINT32
                           ? proto_tree_add_uint(tree, field->id, tvb, offset, size, value)
                           : proto_tree_add_uint64(tree, field->id, tvb, offset, size, value);

    if (row->kind == ZF_ROW_POINTER && value)
        proto_item_append_text(item, " (leads to 0x%" PRIx64 ")", value * ZF_POINTER_UNIT);
    return item;
}

static void add_values(const struct canvas *canvas, const struct zf_ws_record *record,
                       proto_tree *tree)
{
    proto_tree *parts = tree;

    ZF_WS_FOR_ROWS (row, &record->place->layout) {
        bool covered = zf_ws_covers(record->present, row->field);

        if (row->kind == ZF_ROW_REGISTER && covered)
            parts =
                proto_item_add_subtree(add_value(canvas, record, row, tree), ids.register_subtree);
        else if (row->kind == ZF_ROW_REGISTER && zf_ws_touches(record->present, row->field))
            parts =
                proto_tree_add_subtree_format(tree, canvas->packet->tvb, 0, 0, ids.register_subtree,
                                              NULL, "%s, in part", row->name);
        else if (covered)
            add_value(canvas, record, row, row->kind == ZF_ROW_BITS ? parts : tree);
    }
}

static void add_record(const struct canvas *canvas, const struct zf_ws_record *record,
                       proto_tree *parent)
{
    const struct zf_ws_packet *packet = canvas->packet;
    proto_tree *tree =
        proto_tree_add_subtree_format(parent, packet->tvb, 0, 0, ids.record_subtree, NULL,
                                      "%s, at 0x%" PRIx64, record->name, record->address);

    if (canvas->payload)
        add_values(canvas, record, tree);
    ZF_WS_FOR_ROWS (row, &record->place->layout) {
        if (row->kind == ZF_ROW_BITS || !zf_ws_touches(record->present, row->field))
            continue;

        proto_item *item = zf_ws_generated(proto_tree_add_string(
            tree, ids.name, packet->tvb, 0, 0, zf_ws_row_name(packet->pinfo->pool, record, row)));

        if (canvas->payload)
            proto_item_set_hidden(item);
    }
}

void zf_ws_registers_add(const struct zf_ws_packet *packet, const struct zf_ws_view *view,
                         proto_tree *tree)
{
    const struct zf_wire_value *payload = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);
    bool carried = payload && view->bytes && payload->size == view->size;
    struct canvas canvas = {packet, view, carried ? payload : NULL};

    for (const struct zf_ws_fault *fault = view->faults; fault; fault = fault->next) {
        proto_item *item =
            proto_tree_add_uint64(tree, ids.fault, packet->tvb,
                                  carried ? payload->offset + (fault->address - view->address) : 0,
                                  carried, fault->address);

        zf_ws_report(packet->pinfo, zf_ws_generated(item), ZF_WS_WRONG_REGISTER, "%s", fault->text);
    }
    if (!proto_field_is_referenced(tree, zf_ws_protocol))
        return;
    tree = proto_tree_add_subtree_format(tree, packet->tvb, carried ? payload->offset : 0,
                                         carried ? payload->size : 0, ids.subtree, NULL,
                                         "Control Space: %s", view->subject);
    for (struct zf_ws_record record = {0}; zf_ws_next_record(view, &record);)
        add_record(&canvas, &record, tree);
}
