/* Enables, in each further OpCode Set of a member, the requests that the policy's rule lists. */
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"

/* A table's head, up to the end of its Control opcodes. */
#define HEAD_BYTES ZF_FIELD_BYTE(ZF_OPCODE_TABLE_SupportedP2P64OpCodeSet)

unsigned zf_opcode_set_for(const struct zf_member *member, uint32_t gcid)
{
    const struct zf_sharing *sharing = member->sharing;

    for (unsigned i = 0; sharing && i < sharing->plan.opcode_set_count; i++) {
        const struct zf_component_list *peers = &sharing->plan.opcode_sets[i]->peers;

        for (uint32_t j = 0; j < peers->count; j++) {
            const struct zf_member *peer = member->manager->members.items[peers->items[j]];

            if (peer->has_cid && zf_member_gcid(peer) == gcid)
                return i + 1;
        }
    }
    return 0;
}

static uint64_t in_any_role(unsigned opcode)
{
    return (uint64_t)ZF_OPCODE_ROLE_BOTH << (2 * opcode);
}

static uint64_t roles_for(uint32_t opcodes, unsigned ocl)
{
    static const struct {
        enum zf_rule_opcode word;
        unsigned ocl;
        unsigned opcode;
    } meanings[] = {
        {ZF_RULE_READ, ZF_OCL_CORE64, ZF_OP_READ},
        {ZF_RULE_WRITE, ZF_OCL_CORE64, ZF_OP_WRITE},
        {ZF_RULE_WRITE_PARTIAL, ZF_OCL_CORE64, ZF_OP_WRITE_PARTIAL},
        {ZF_RULE_CONTROL_READ, ZF_OCL_CONTROL, ZF_OP_READ},
        {ZF_RULE_CONTROL_WRITE, ZF_OCL_CONTROL, ZF_OP_WRITE},
        {ZF_RULE_CONTROL_WRITE, ZF_OCL_CONTROL, ZF_OP_WRITE_PARTIAL},
    };
    uint64_t roles = in_any_role(ZF_OP_ACK) | in_any_role(ZF_OP_READ_RESPONSE);

    for (size_t i = 0; i < ZF_COUNT(meanings); i++)
        if (meanings[i].ocl == ocl && (opcodes >> meanings[i].word & 1))
            roles |= in_any_role(meanings[i].opcode);
    return roles;
}

/* `rule` is NULL for a set that is no longer used. Its head is in the member's `buffer`. */
static void write_set(struct zf_member *member, const struct zf_rule *rule)
{
    struct zf_structure table = {member->sharing->table_address, member->buffer,
                                 ZF_LAYOUT_OPCODE_TABLE};
    uint64_t data = rule ? roles_for(rule->opcodes, ZF_OCL_CORE64) : 0;
    uint64_t control = rule ? roles_for(rule->opcodes, ZF_OCL_CONTROL) : 0;

    data &= zf_field_get(table.bytes, ZF_OPCODE_TABLE_SupportedCore64OpCodeSet);
    control &= zf_field_get(table.bytes, ZF_OPCODE_TABLE_SupportedControlOpCodeSet);
    zf_structure_update(member, &table,
                        ZF_SETTINGS({ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, rule != NULL},
                                    {ZF_OPCODE_TABLE_EnabledCore64OpCodeSet, data},
                                    {ZF_OPCODE_TABLE_EnabledControlOpCodeSet, control}));
}

static enum zf_outcome begin(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    const struct zf_structure *first = member->parts[ZF_PART_OPCODE_TABLE];

    if (!sharing || !first || (!sharing->plan.opcode_set_count && !sharing->sets_written))
        return zf_job_end(member);
    sharing->sets_written = ZF_MAX(sharing->sets_written, sharing->plan.opcode_set_count);
    memcpy(zf_member_buffer(member, ZF_OPCODE_TABLE_BYTES), first->bytes, HEAD_BYTES);
    member->cursor = 0;
    return ZF_NEXT;
}

/* `cursor` is the ID of the set that was read last. */
static enum zf_outcome follow_sets(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    size_t id = member->cursor;

    if (id > 0)
        write_set(member,
                  id <= sharing->plan.opcode_set_count ? sharing->plan.opcode_sets[id - 1] : NULL);
    if (id == sharing->sets_written)
        return ZF_NEXT;
    sharing->table_address = zf_pointer_get(member->buffer, ZF_OPCODE_TABLE_NextOpcodeSetPtr);
    if (!sharing->table_address)
        return zf_member_fail(member, "it has only %zu OpCode Sets, and 'opcode_sets' needs %u",
                              id + 1, sharing->sets_written + 1);
    zf_batch_read(&member->manager->channel, &member->work,
                  (struct zf_label){.table = "an OpCode Set table"}, sharing->table_address,
                  member->buffer, HEAD_BYTES);
    member->cursor++;
    return ZF_AGAIN;
}

static enum zf_outcome finish(struct zf_member *member)
{
    member->sharing->sets_written = member->sharing->plan.opcode_set_count;
    zf_member_buffer(member, 0);
    return ZF_NEXT;
}

zf_step *const zf_restrict_steps[] = {begin, follow_sets, finish, NULL};
