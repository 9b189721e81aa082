/*
 * Fills a member's further OpCode Sets: from the first, one for each of the policy's rules, and
 * from the last, one for each kind of peer that lacks some operations.
 */
#include "control/manager/member.h"
#include "control/manager/registers.h"
#include "control/manager/sharing.h"
#include "dataplane/wire/atomic.h"
#include "dataplane/wire/pattern.h"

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

static unsigned spare_sets(const struct zf_sharing *sharing)
{
    return ZF_RULE_OPCODE_SETS_MAX - sharing->plan.opcode_set_count;
}

static bool covers(const struct zf_roles *left_out, const struct zf_roles *unmatched)
{
    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
        if (unmatched->of[i] & ~left_out->of[i])
            return false;
    return true;
}

/* With no set to spare, the last one does for several kinds of peer, and has what they all have. */
static unsigned narrowed_set(struct zf_member *member, const struct zf_roles *unmatched)
{
    struct zf_sharing *sharing = member->sharing;
    unsigned at = 0;

    sharing->narrowed_count = ZF_MIN(sharing->narrowed_count, spare_sets(sharing));
    while (at < sharing->narrowed_count &&
           memcmp(&sharing->left_out[at], unmatched, sizeof(*unmatched)) != 0)
        at++;
    if (at == spare_sets(sharing))
        at--;
    else if (at == sharing->narrowed_count)
        sharing->left_out[sharing->narrowed_count++] = (struct zf_roles){0};
    if (!covers(&sharing->left_out[at], unmatched)) {
        for (unsigned i = 0; i < ZF_DATA_CLASSES; i++)
            sharing->left_out[at].of[i] |= unmatched->of[i];
        zf_member_schedule(member, ZF_JOB_RESTRICT);
    }
    return ZF_RULE_OPCODE_SETS_MAX - at;
}

unsigned zf_opcode_set_assign(struct zf_member *member, const struct zf_member *partner)
{
    unsigned by_rule = zf_opcode_set_for(member, zf_member_gcid(partner));
    struct zf_roles unmatched;

    if (by_rule || member->external || !zf_roles_unmatched(member, partner, &unmatched) ||
        !spare_sets(zf_sharing_of(member)))
        return by_rule;
    return narrowed_set(member, &unmatched);
}

static uint64_t roles_for(uint32_t words, unsigned ocl)
{
    /* Gen-Z's opcodes, a bit for each. */
    static const struct {
        enum zf_rule_opcode word;
        unsigned ocl;
        uint32_t opcodes;
    } meanings[] = {
        {ZF_RULE_READ, ZF_OCL_CORE64, 1U << ZF_OP_READ},
        {ZF_RULE_READ, ZF_OCL_CORE64, 1U << ZF_OP_LN_READ | 1U << ZF_OP_LN_NOTIFICATION},
        {ZF_RULE_READ, ZF_OCL_LDM1, 1U << ZF_OP_LARGE_READ},
        {ZF_RULE_READ, ZF_OCL_SOD, 1U << ZF_OP_READ},
        {ZF_RULE_READ, ZF_OCL_CTXID, 1U << ZF_OP_TRANSLATION_REQ | 1U << ZF_OP_INVALIDATE_REQ},
        {ZF_RULE_WRITE, ZF_OCL_SOD,
         1U << ZF_OP_WRITE | 1U << ZF_OP_SOD_WRITE_PERSISTENT | 1U << ZF_OP_SOD_SYNC},
        {ZF_RULE_WRITE, ZF_OCL_CORE64, 1U << ZF_OP_WRITE | 1U << ZF_OP_PERSISTENT_FLUSH},
        {ZF_RULE_READ, ZF_OCL_ADV1, ZF_PATTERN_SEARCHES},
        {ZF_RULE_WRITE, ZF_OCL_ADV1, 1U << ZF_OP_PATTERN_SET},
        /* What is encapsulated must be enabled too. */
        {ZF_RULE_READ, ZF_OCL_ADV2, 1U << ZF_OP_ENCAP_REQUEST},
        {ZF_RULE_WRITE, ZF_OCL_ADV2, 1U << ZF_OP_ENCAP_REQUEST},
        {ZF_RULE_WRITE_PARTIAL, ZF_OCL_CORE64, 1U << ZF_OP_WRITE_PARTIAL},
        {ZF_RULE_CONTROL_READ, ZF_OCL_CONTROL, 1U << ZF_OP_READ},
        {ZF_RULE_CONTROL_WRITE, ZF_OCL_CONTROL, 1U << ZF_OP_WRITE | 1U << ZF_OP_WRITE_PARTIAL},
        {ZF_RULE_ATOMIC, ZF_OCL_ATOMIC1, ZF_ATOMIC_OPCODES},
        {ZF_RULE_ATOMIC, ZF_OCL_CORE64, 1U << ZF_OP_PERSISTENT_FLUSH},
        {ZF_RULE_BUFFER, ZF_OCL_CORE64, 1U << ZF_OP_PERSISTENT_FLUSH},
        {ZF_RULE_POISON, ZF_OCL_CORE64, 1U << ZF_OP_PERSISTENT_FLUSH},
        {ZF_RULE_BUFFER, ZF_OCL_LDM1, 1U << ZF_OP_BUFFER_PUT | 1U << ZF_OP_BUFFER_GET},
        {ZF_RULE_MESSAGE, ZF_OCL_CTXID, 1U << ZF_OP_WRITE_MSG | 1U << ZF_OP_UNREL_WRITE_MSG},
        {ZF_RULE_INTERRUPT, ZF_OCL_CORE64, 1U << ZF_OP_INTERRUPT},
        {ZF_RULE_POISON, ZF_OCL_CORE64, 1U << ZF_OP_WRITE_POISON},
    };
    uint32_t opcodes = (1U << ZF_OP_WRITE) - 1; /* all responses */
    uint64_t roles = 0;

    for (size_t i = 0; i < ZF_COUNT(meanings); i++)
        if (meanings[i].ocl == ocl && (words >> meanings[i].word & 1))
            opcodes |= meanings[i].opcodes;
    for (; opcodes; opcodes &= opcodes - 1)
        roles |= (uint64_t)ZF_OPCODE_ROLE_BOTH << 2 * __builtin_ctz(opcodes);
    return roles;
}

/* The set's head is in the member's `buffer`. One that has no use is disabled. */
static void write_set(struct zf_member *member, size_t id)
{
    const struct zf_sharing *sharing = member->sharing;
    struct zf_structure table = {sharing->table_address, member->buffer, ZF_LAYOUT_OPCODE_TABLE};
    const struct zf_rule *rule =
        id <= sharing->plan.opcode_set_count ? sharing->plan.opcode_sets[id - 1] : NULL;
    size_t at = ZF_RULE_OPCODE_SETS_MAX - id;
    bool used = rule || at < sharing->narrowed_count;
    uint64_t control = rule ? roles_for(rule->opcodes, ZF_OCL_CONTROL) : UINT64_MAX;
    struct zf_field_setting settings[2 + ZF_DATA_CLASSES] = {
        {ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, used},
        {ZF_OPCODE_TABLE_EnabledControlOpCodeSet,
         used ? control & zf_field_get(table.bytes, ZF_OPCODE_TABLE_SupportedControlOpCodeSet) : 0},
    };

    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++) {
        uint64_t roles =
            rule ? roles_for(rule->opcodes, zf_data_ocls[i]) : ~sharing->left_out[at].of[i];

        settings[2 + i] = (struct zf_field_setting){
            zf_enabled_fields[i],
            used ? roles & zf_field_get(table.bytes, zf_supported_fields[i]) : 0};
    }
    zf_structure_update(member, &table, settings, ZF_COUNT(settings));
}

static unsigned highest_set(const struct zf_sharing *sharing)
{
    return sharing->narrowed_count ? ZF_RULE_OPCODE_SETS_MAX : sharing->plan.opcode_set_count;
}

static enum zf_outcome begin(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    const struct zf_structure *first = member->parts[ZF_PART_OPCODE_TABLE];

    if (!sharing || !first || (!highest_set(sharing) && !sharing->sets_written))
        return zf_job_end(member);
    sharing->sets_written = ZF_MAX(sharing->sets_written, highest_set(sharing));
    memcpy(zf_member_buffer(member, ZF_OPCODE_TABLE_BYTES), first->bytes,
           ZF_OPCODE_TABLE_HEAD_BYTES);
    member->cursor = 0;
    return ZF_NEXT;
}

/* `cursor` is the ID of the set that was read last. */
static enum zf_outcome follow_sets(struct zf_member *member)
{
    struct zf_sharing *sharing = member->sharing;
    size_t id = member->cursor;

    if (id > 0)
        write_set(member, id);
    if (id == sharing->sets_written)
        return ZF_NEXT;
    sharing->table_address = zf_pointer_get(member->buffer, ZF_OPCODE_TABLE_NextOpcodeSetPtr);
    if (!sharing->table_address)
        return zf_member_fail(member, "it has only %zu OpCode Sets, and 'opcode_sets' needs %u",
                              id + 1, sharing->sets_written + 1);
    zf_batch_read(&member->manager->channel, &member->work,
                  (struct zf_label){.table = "an OpCode Set table"}, sharing->table_address,
                  member->buffer, ZF_OPCODE_TABLE_HEAD_BYTES);
    member->cursor++;
    return ZF_AGAIN;
}

static enum zf_outcome finish(struct zf_member *member)
{
    member->sharing->sets_written = highest_set(member->sharing);
    zf_member_buffer(member, 0);
    return ZF_NEXT;
}

zf_step *const zf_restrict_steps[] = {begin, follow_sets, finish, NULL};
