#include "control/layout/groups.h"

const uint8_t zf_multicast_layout_uuid[ZF_UUID_BYTES] = {
    0x7a, 0x66, 0xab, 0x0c, 0x6d, 0x14, 0x4e, 0x5b, 0x92, 0xc8, 0x37, 0xe1, 0x0a, 0x5f, 0xb4, 0x76};

struct zf_group_entry zf_group_entry_decode(const uint8_t *bytes)
{
    struct zf_group_entry entry = {
        .ifaces = zf_field_get(bytes, ZF_GROUP_ENTRY_EIM),
        .akey = zf_field_get(bytes, ZF_GROUP_ENTRY_AKey),
        .member = zf_field_get(bytes, ZF_GROUP_ENTRY_Member),
        .joined = zf_field_get(bytes, ZF_GROUP_ENTRY_Joined),
        .created = zf_field_get(bytes, ZF_GROUP_ENTRY_Created),
        .global = zf_field_get(bytes, ZF_GROUP_ENTRY_Global),
    };

    memcpy(entry.name, bytes + ZF_FIELD_BYTE(ZF_GROUP_ENTRY_Name), sizeof(entry.name) - 1);
    memcpy(entry.partition, bytes + ZF_FIELD_BYTE(ZF_GROUP_ENTRY_Partition),
           sizeof(entry.partition) - 1);
    return entry;
}

void zf_group_entry_encode(const struct zf_group_entry *entry, uint8_t *bytes)
{
    memset(bytes, 0, ZF_GROUP_ENTRY_BYTES);
    zf_field_set(bytes, ZF_GROUP_ENTRY_EIM, entry->ifaces);
    zf_field_set(bytes, ZF_GROUP_ENTRY_AKey, entry->akey);
    zf_field_set(bytes, ZF_GROUP_ENTRY_Member, entry->member);
    zf_field_set(bytes, ZF_GROUP_ENTRY_Joined, entry->joined);
    zf_field_set(bytes, ZF_GROUP_ENTRY_Created, entry->created);
    zf_field_set(bytes, ZF_GROUP_ENTRY_Global, entry->global);
    memcpy(bytes + ZF_FIELD_BYTE(ZF_GROUP_ENTRY_Name), entry->name, strlen(entry->name));
    memcpy(bytes + ZF_FIELD_BYTE(ZF_GROUP_ENTRY_Partition), entry->partition,
           strlen(entry->partition));
}

bool zf_group_entries_equal(const struct zf_group_entry *a, const struct zf_group_entry *b)
{
    return a->ifaces == b->ifaces && a->akey == b->akey && a->member == b->member &&
           a->joined == b->joined && a->created == b->created && a->global == b->global &&
           strcmp(a->name, b->name) == 0 && strcmp(a->partition, b->partition) == 0;
}

static bool is_our_layout(const uint8_t *bytes, zf_control_field uuid, zf_control_field rows)
{
    return memcmp(bytes + ZF_FIELD_BYTE(uuid), zf_multicast_layout_uuid, ZF_UUID_BYTES) == 0 &&
           zf_field_get(bytes, rows) == ZF_MGID_COUNT;
}

uint64_t zf_mcprt_address(const uint8_t *component_switch)
{
    return is_our_layout(component_switch, ZF_SWITCH_MCEUUID, ZF_SWITCH_MCPRTSize)
               ? zf_pointer_get(component_switch, ZF_SWITCH_MCPRTPTR)
               : 0;
}

uint64_t zf_group_table_address(const uint8_t *multicast)
{
    return is_our_layout(multicast, ZF_MULTICAST_ProjectLayoutUUID, ZF_MULTICAST_Capacity)
               ? zf_pointer_get(multicast, ZF_MULTICAST_TablePTR)
               : 0;
}

unsigned zf_group_table_count(const uint8_t *multicast)
{
    return ZF_MIN(zf_field_get(multicast, ZF_MULTICAST_Count), (uint64_t)ZF_MGID_COUNT);
}
