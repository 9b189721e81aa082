#include "control/manager/lacks.h"

#include "control/manager/member.h"
#include "control/manager/registers.h"

#define AS_REQUESTER UINT64_C(0x5555555555555555)
#define ROLES_OF(opcode) ((uint64_t)ZF_OPCODE_ROLE_BOTH << 2 * (opcode))
#define READ_AND_WRITE (ROLES_OF(ZF_OP_READ) | ROLES_OF(ZF_OP_WRITE))

/* These stay enabled, since outside components use them without always advertising them. */
#define PLAIN                                                               \
    (READ_AND_WRITE | ROLES_OF(ZF_OP_WRITE_PARTIAL) | ROLES_OF(ZF_OP_ACK) | \
     ROLES_OF(ZF_OP_READ_RESPONSE))

const zf_control_field zf_supported_fields[ZF_DATA_CLASSES] = {
    ZF_OPCODE_TABLE_SupportedCore64OpCodeSet,   ZF_OPCODE_TABLE_SupportedAtomic1OpCodeSet,
    ZF_OPCODE_TABLE_SupportedLDM1OpCodeSet,     ZF_OPCODE_TABLE_SupportedCtxIdOpCodeSet,
    ZF_OPCODE_TABLE_SupportedSODOpCodeSet,      ZF_OPCODE_TABLE_SupportedAdvanced1OpCodeSet,
    ZF_OPCODE_TABLE_SupportedAdvanced2OpCodeSet};
const zf_control_field zf_enabled_fields[ZF_DATA_CLASSES] = {
    ZF_OPCODE_TABLE_EnabledCore64OpCodeSet,   ZF_OPCODE_TABLE_EnabledAtomic1OpCodeSet,
    ZF_OPCODE_TABLE_EnabledLDM1OpCodeSet,     ZF_OPCODE_TABLE_EnabledCtxIdOpCodeSet,
    ZF_OPCODE_TABLE_EnabledSODOpCodeSet,      ZF_OPCODE_TABLE_EnabledAdvanced1OpCodeSet,
    ZF_OPCODE_TABLE_EnabledAdvanced2OpCodeSet};

static uint64_t supported(const struct zf_member *member, unsigned index)
{
    if (zf_data_ocls[index] > ZF_OCL_ADV2 &&
        zf_part_get(member, ZF_PART_OPCODE_TABLE, ZF_OPCODE_TABLE_Version) != 1)
        return 0;
    return zf_part_get(member, ZF_PART_OPCODE_TABLE, zf_supported_fields[index]);
}

/* A requester's counterpart is a responder, and the other way round. */
static uint64_t counterparts(uint64_t roles)
{
    return (roles & AS_REQUESTER) << 1 | (roles >> 1 & AS_REQUESTER);
}

static uint64_t roles_of_actor(enum zf_actor actor, unsigned ocl)
{
    uint32_t requests = zf_repertoire_of(actor, ocl, false);
    uint32_t serves = zf_repertoire_of(actor, ocl, true);
    uint64_t roles = 0;

    for (unsigned opcode = 0; opcode < ZF_OPCODE_COUNT; opcode++)
        roles |= (uint64_t)((requests >> opcode & 1) * ZF_OPCODE_ROLE_REQUESTER |
                            (serves >> opcode & 1) * ZF_OPCODE_ROLE_RESPONDER)
                 << 2 * opcode;
    return roles;
}

/* A bridge answers reads and writes too, for IO units, but unlike a memory it takes interrupts. */
static enum zf_actor kind_of(const struct zf_member *peer, uint64_t plain)
{
    bool asks = plain & AS_REQUESTER, answers = plain & ~AS_REQUESTER;

    return !answers || (asks && supported(peer, 0) & ROLES_OF(ZF_OP_INTERRUPT) & ~AS_REQUESTER)
               ? ZF_BY_BRIDGE
               : ZF_BY_MEMORY;
}

/* Comparing with its own kind spares a set for each pair of an ordinary bridge and memory. */
static uint64_t lacking_in(const struct zf_member *peer, unsigned index)
{
    uint64_t plain = supported(peer, 0) & READ_AND_WRITE;

    /* One that cannot say what it supports is asked for nothing more, and may ask for anything. */
    if (!peer->parts[ZF_PART_OPCODE_TABLE])
        return peer->external ? ~AS_REQUESTER : 0;
    if (!plain)
        return 0;
    return roles_of_actor(kind_of(peer, plain), zf_data_ocls[index]) & ~supported(peer, index);
}

bool zf_roles_unmatched(const struct zf_member *member, const struct zf_member *peer,
                        struct zf_roles *unmatched)
{
    uint64_t any = 0;

    for (unsigned i = 0; i < ZF_DATA_CLASSES; i++) {
        unmatched->of[i] = supported(member, i) & counterparts(lacking_in(peer, i));
        if (zf_data_ocls[i] == ZF_OCL_CORE64)
            unmatched->of[i] &= ~PLAIN;
        /* Precision Time is between neighbours, and goes by the first set alone. */
        if (zf_data_ocls[i] == ZF_OCL_ADV2)
            unmatched->of[i] &= ~(ROLES_OF(ZF_OP_PTREQ) | ROLES_OF(ZF_OP_PTRSP));
        any |= unmatched->of[i];
    }
    return any;
}
