/* Copies each MCPRT that is enabled, and each bridge's table of groups. */
#include "control/verify/groups.h"

enum {
    CHAIN_MAX = 8 /* of Extension structures; a longer one is taken to loop */
};

/* Each returns whether it has queued a read. */
typedef bool gather_round(struct zf_picture *picture, struct zf_seen *component,
                          struct zf_groups_copy *copy);

static bool read_at(struct zf_picture *picture, struct zf_seen *component, uint64_t address,
                    void *bytes, size_t size)
{
    memset(bytes, 0, size);
    if (address)
        zf_read_later(picture, component, "multicast tables", address, bytes, size);
    return address;
}

static bool read_first(struct zf_picture *picture, struct zf_seen *component,
                       struct zf_groups_copy *copy)
{
    const uint8_t *relay = component->relay;
    size_t size = (size_t)zf_mcprt_banks(component->iface_count) * ZF_MCPRT_BANK_BYTES;

    if (component->relays && zf_field_get(relay, ZF_SWITCH_SwitchCAP1Control_MCPRTEnb)) {
        copy->mcprt = zf_alloc(1, size);
        read_at(picture, component, zf_mcprt_address(relay), copy->mcprt, size);
    }
    return zf_field_get(component->core, ZF_CORE_BaseCClass) == ZF_BASE_CLASS_BRIDGE &&
           read_at(picture, component, zf_pointer_get(component->core, ZF_CORE_CompExtPTR),
                   copy->extension, sizeof(copy->extension));
}

static bool read_candidates(struct zf_picture *picture, struct zf_seen *component,
                            struct zf_groups_copy *copy)
{
    if (zf_field_get(copy->extension, ZF_HEADER_Type) != ZF_EXTENSION_TYPE ||
        zf_pointer_get(copy->extension, ZF_HEADER_Size) < ZF_EXTENSION_BYTES)
        return false;
    for (unsigned i = 0; i < ZF_EXTENSION_FREE_POINTERS; i++)
        read_at(picture, component, zf_pointer_get(copy->extension, zf_extension_pointer(i)),
                copy->candidates[i], ZF_MULTICAST_BYTES);
    read_at(picture, component, zf_pointer_get(copy->extension, ZF_EXTENSION_NextCompExtPTR),
            copy->extension, sizeof(copy->extension));
    return true;
}

static bool read_entries(struct zf_picture *picture, struct zf_seen *component,
                         struct zf_groups_copy *copy)
{
    for (unsigned i = 0; !copy->table && i < ZF_EXTENSION_FREE_POINTERS; i++) {
        const uint8_t *structure = copy->candidates[i];

        if (zf_field_get(structure, ZF_HEADER_Type) != ZF_MULTICAST_TYPE ||
            !zf_group_table_address(structure) || !zf_group_table_count(structure))
            continue;
        copy->table = zf_group_table_address(structure);
        copy->entry_count = zf_group_table_count(structure);
        copy->entries = zf_alloc(copy->entry_count, ZF_GROUP_ENTRY_BYTES);
        read_at(picture, component, copy->table, copy->entries,
                (size_t)copy->entry_count * ZF_GROUP_ENTRY_BYTES);
        read_at(picture, component, zf_pointer_get(component->core, ZF_CORE_OpcodeSetPTR),
                copy->opcode_set, sizeof(copy->opcode_set));
        return true;
    }
    return false;
}

static bool read_roles(struct zf_picture *picture, struct zf_seen *component,
                       struct zf_groups_copy *copy)
{
    uint64_t table = zf_pointer_get(copy->opcode_set, ZF_OPCODE_SET_OpCodeSetPTR);

    return table && read_at(picture, component,
                            table + ZF_FIELD_BYTE(ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet),
                            copy->roles, sizeof(copy->roles));
}

static bool take_round(struct zf_picture *picture, struct zf_groups_copy *copies,
                       gather_round *round)
{
    bool any = false;

    ZF_EACH_SEEN (component, picture)
        if (component->read)
            any |= round(picture, component, &copies[component->index]);
    zf_reads_finish(picture);
    return any;
}

struct zf_groups_copy *zf_groups_gather(struct zf_picture *picture)
{
    struct zf_groups_copy *copies = zf_alloc(picture->count, sizeof(*copies));

    take_round(picture, copies, read_first);
    for (unsigned i = 0; i < CHAIN_MAX && take_round(picture, copies, read_candidates); i++)
        take_round(picture, copies, read_entries);
    take_round(picture, copies, read_roles);
    return copies;
}

void zf_groups_copies_free(struct zf_groups_copy *copies, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        free(copies[i].mcprt);
        free(copies[i].entries);
    }
    free(copies);
}
