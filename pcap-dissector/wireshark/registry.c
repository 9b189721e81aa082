/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/registry.h"

#include <epan/expert.h>

int zf_ws_protocol;

static expert_field findings[ZF_WS_FINDING_COUNT];

static ei_register_info finding_rows[] = {
#define ROW(id, name, group, severity, text) \
    {&findings[ZF_WS_##id], {"genz." name, PI_##group, PI_##severity, text, EXPFILL}},
    ZF_WS_FINDINGS(ROW)};

void zf_ws_registry_open(void)
{
    zf_ws_protocol = proto_register_protocol("Gen-Z", "Gen-Z", "genz");
    for (size_t i = 0; i < ZF_COUNT(findings); i++)
        findings[i] = (expert_field)EI_INIT;
    expert_register_field_array(expert_register_protocol(zf_ws_protocol), finding_rows,
                                ZF_COUNT(finding_rows));
}

int zf_ws_field(const char *name, const char *title, enum ftenum type, int display,
                const void *value_names)
{
    wmem_allocator_t *scope = wmem_epan_scope();
    hf_register_info *field = wmem_new(scope, hf_register_info);
    int *id = wmem_new(scope, int);

    *id = -1;
    *field =
        (hf_register_info){id,
                           {wmem_strdup(scope, title), wmem_strconcat(scope, "genz.", name, NULL),
                            type, display, value_names, 0, NULL, HFILL}};
    proto_register_field_array(zf_ws_protocol, field, 1);
    return *id;
}

int zf_ws_subtree(void)
{
    int id = -1;
    int *ids[] = {&id};

    proto_register_subtree_array(ids, 1);
    return id;
}

const value_string *zf_ws_value_names(const char *(*name_of)(unsigned value), unsigned count)
{
    value_string *names = wmem_alloc0_array(wmem_epan_scope(), value_string, count + 1);
    size_t used = 0;

    for (unsigned value = 0; value < count; value++)
        if (name_of(value))
            names[used++] = (value_string){value, name_of(value)};
    return names;
}

proto_item *zf_ws_generated(proto_item *item)
{
    proto_item_set_generated(item);
    return item;
}

void zf_ws_flag(packet_info *pinfo, proto_item *item, enum zf_ws_finding finding)
{
    zf_ws_report(pinfo, item, finding, "%s", finding_rows[finding].eiinfo.summary);
}

void zf_ws_report(packet_info *pinfo, proto_item *item, enum zf_ws_finding finding,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = wmem_strdup_vprintf(pinfo->pool, format, arguments);
    va_end(arguments);
    expert_add_info_format(pinfo, item, &findings[finding], "%s", text);
    col_append_fstr(pinfo->cinfo, COL_INFO, " [%s]", text);
}

uint64_t zf_ws_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static unsigned hash_key(const void *key)
{
    return zf_ws_hash(ZF_WS_HASH_START, key, sizeof(uint64_t)) >> 32;
}

wmem_map_t *zf_ws_index_new(void)
{
    return wmem_map_new_autoreset(wmem_epan_scope(), wmem_file_scope(), hash_key, g_int64_equal);
}

void *zf_ws_index_get(wmem_map_t *index, uint64_t key)
{
    return wmem_map_lookup(index, &key);
}

void zf_ws_index_set(wmem_map_t *index, uint64_t key, void *value)
{
    /* A map keeps the key that it already has. */
    bool known = wmem_map_contains(index, &key);

    wmem_map_insert(index, known ? &key : wmem_memdup(wmem_file_scope(), &key, sizeof(key)), value);
}
