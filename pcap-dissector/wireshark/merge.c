/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/merge.h"

#include "dataplane/wire/merge.h"

static struct {
    int fields[ZF_MERGE_FIELD_COUNT];
    int cid, subtree;
} ids;

static int register_field(const struct zf_merge_field *field)
{
    char name[40];

    snprintf(name, sizeof(name), "merge.%s", field->name);
    if (field->size > sizeof(uint64_t))
        return zf_ws_field(name, field->title, FT_GUID, BASE_NONE, NULL);
    if (field->size == sizeof(uint64_t))
        return zf_ws_field(name, field->title, FT_UINT64, BASE_DEC_HEX, NULL);
    return zf_ws_field(name, field->title, FT_UINT32, BASE_DEC,
                       field->value_name ? zf_ws_value_names(field->value_name, UINT8_MAX) : NULL);
}

void zf_ws_merge_register(void)
{
    for (size_t i = 0; i < ZF_MERGE_FIELD_COUNT; i++)
        ids.fields[i] = register_field(&zf_merge_fields[i]);
    ids.cid = zf_ws_field("merge.cid", "CID of a member", FT_UINT16, BASE_DEC, NULL);
    ids.subtree = zf_ws_subtree();
}

void zf_ws_merge_add(const struct zf_ws_packet *packet, proto_tree *tree)
{
    const struct zf_wire_value *payload = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);
    struct zf_merge_message message;

    if (!zf_ws_has(packet, ZF_F_MSG_ID) || !payload ||
        !zf_merge_decode(payload->bytes, payload->size, &message))
        return;

    const char *reason = zf_merge_reason_name(message.reason);
    const char *type = zf_merge_type_name(message.type);
    unsigned at = payload->offset + ZF_MERGE_MAGIC_SIZE;

    col_append_fstr(packet->pinfo->cinfo, COL_INFO, ": merge %s%s%s", type ? type : "unknown",
                    reason ? " " : "", reason ? reason : "");
    tree = proto_tree_add_subtree(tree, packet->tvb, payload->offset, payload->size, ids.subtree,
                                  NULL, "Merging of managers (project-defined)");
    for (size_t i = 0; i < ZF_MERGE_FIELD_COUNT; at += zf_merge_fields[i++].size)
        proto_tree_add_item(tree, ids.fields[i], packet->tvb, at, zf_merge_fields[i].size,
                            zf_merge_fields[i].size > sizeof(uint64_t) ? ENC_BIG_ENDIAN
                                                                       : ENC_LITTLE_ENDIAN);
    for (uint32_t i = 0; i < message.cid_count; i++, at += sizeof(*message.cids))
        proto_tree_add_item(tree, ids.cid, packet->tvb, at, sizeof(*message.cids),
                            ENC_LITTLE_ENDIAN);
}
