/*
 * The OpCode Sets after the first. Each peer's PA entry names the set that applies to it. They
 * support what the first does, and after a reset enable nothing.
 */
#include "control/space/private.h"

struct further_sets {
    uint8_t tables[ZF_OPCODE_SETS - 1][ZF_OPCODE_TABLE_BYTES];
};

uint8_t *zf_space_opcode_table(const struct zf_space *space, unsigned set)
{
    struct further_sets *state = space->features[ZF_FEATURE_OPCODE_SETS];

    return set ? state->tables[set - 1] : (uint8_t *)space->opcodes;
}

/* Managers use the first set, so its Control opcodes do not depend on OpCodeSetEnb. */
static uint64_t enabled_in(const uint8_t *table, unsigned set, unsigned ocl)
{
    bool is_data = ocl == ZF_OCL_P2P64 || memchr(zf_data_ocls, (int)ocl, sizeof(zf_data_ocls));
    bool is_on = zf_field_get(table, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb);
    uint64_t both = ZF_OPCODE_ROLE_BOTH;

    /* Nor does Precision Time, which shares an OpClass with encapsulation. */
    if (!is_on && set == 0 && ocl == ZF_OCL_ADV2)
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledAdvanced2OpCodeSet) &
               (both << 2 * ZF_OP_PTREQ | both << 2 * ZF_OP_PTRSP);
    if (!is_on && (set > 0 || is_data))
        return 0;
    switch (ocl) {
    case ZF_OCL_CORE64:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet);
    case ZF_OCL_CONTROL:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledControlOpCodeSet);
    case ZF_OCL_ATOMIC1:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledAtomic1OpCodeSet);
    case ZF_OCL_LDM1:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledLDM1OpCodeSet);
    case ZF_OCL_CTXID:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledCtxIdOpCodeSet);
    case ZF_OCL_SOD:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledSODOpCodeSet);
    case ZF_OCL_P2P64:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledP2P64OpCodeSet);
    case ZF_OCL_DR:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledDROpCodeSet);
    case ZF_OCL_MULTICAST:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet);
    case ZF_OCL_ADV1:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledAdvanced1OpCodeSet);
    case ZF_OCL_ADV2:
        return zf_field_get(table, ZF_OPCODE_TABLE_EnabledAdvanced2OpCodeSet);
    default:
        return 0;
    }
}

unsigned zf_space_roles_in_set(const struct zf_space *space, unsigned set, unsigned ocl,
                               unsigned opcode)
{
    if (set >= ZF_OPCODE_SETS)
        return 0;
    return enabled_in(zf_space_opcode_table(space, set), set, ocl) >> (2 * opcode) &
           ZF_OPCODE_ROLE_BOTH;
}

uint32_t zf_space_requests_in_set(const struct zf_space *space, unsigned set, unsigned ocl,
                                  unsigned role)
{
    uint64_t roles = enabled_in(zf_space_opcode_table(space, set), set, ocl);
    uint32_t opcodes = 0;

    for (unsigned opcode = ZF_OP_WRITE; roles && opcode < ZF_OPCODE_COUNT; opcode++)
        if (roles >> (2 * opcode) & role)
            opcodes |= 1U << opcode;
    return opcodes;
}

static void reset(struct zf_space *space, ZF_UNUSED void *state)
{
    zf_field_set(space->opcode_set, ZF_OPCODE_SET_CAP1_MultiOpCodeSetSup, 1);
    zf_field_set(space->opcode_set, ZF_OPCODE_SET_CAP1_PerDestOpCodeSetSup, 1);
    for (unsigned set = 1; set < ZF_OPCODE_SETS; set++) {
        uint8_t *table = zf_space_opcode_table(space, set);

        memcpy(table, space->opcodes, ZF_OPCODE_TABLE_BYTES);
        zf_field_set(table, ZF_OPCODE_TABLE_SetID, set);
        zf_field_set(table, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, 0);
        zf_field_set(table, ZF_OPCODE_TABLE_NextOpcodeSetPtr, 0);
        zf_field_set(table, ZF_OPCODE_TABLE_EnabledControlOpCodeSet, 0);
        zf_field_set(table, ZF_OPCODE_TABLE_EnabledDROpCodeSet, 0);
        zf_structure_point(zf_space_opcode_table(space, set - 1), ZF_OPCODE_TABLE_NextOpcodeSetPtr,
                           ZF_AT_OPCODE_TABLE + set * ZF_OPCODE_TABLE_STRIDE);
    }
}

static void table_changed(struct zf_space *space, const struct zf_change *change)
{
    struct zf_change of_set = *change;

    of_set.iface++;
    zf_space_opcodes_changed(space, &of_set);
}

static unsigned further_count(ZF_UNUSED const struct zf_space *space)
{
    return ZF_OPCODE_SETS - 1;
}

static const struct zf_area_type areas[] = {
    {"FurtherOpCodeTable", ZF_SPACE_ANY, ZF_LAYOUT_OPCODE_TABLE,
     ZF_AT_OPCODE_TABLE + ZF_OPCODE_TABLE_STRIDE, ZF_OPCODE_TABLE_STRIDE, table_changed,
     .count = further_count},
};

const struct zf_feature zf_feature_opcode_sets = {
    .state_bytes = sizeof(struct further_sets),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
