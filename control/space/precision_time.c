#include "control/space/precision_time.h"

#include "control/space/private.h"

struct state {
    uint8_t structures[ZF_PT_STRUCTURES][ZF_PT_BYTES];
};

static uint8_t *registers_of(const struct zf_space *space, unsigned index)
{
    return ((struct state *)space->features[ZF_FEATURE_TIME])->structures[index];
}

const uint8_t *zf_space_time_registers(const struct zf_space *space, unsigned index)
{
    return registers_of(space, index);
}

void zf_space_set_local_offset(struct zf_space *space, unsigned index, uint64_t offset)
{
    zf_field_set(registers_of(space, index), ZF_PT_LocalOffset, offset);
}

bool zf_space_passes_time(const struct zf_space *space, unsigned iface)
{
    return zf_space_state(space) == ZF_CSTATE_UP && iface < space->config.iface_count &&
           zf_space_iface_state(space, iface) == ZF_ISTATE_UP &&
           zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_ICAP1Control_PrecisionTimeEnb);
}

bool zf_space_speaks_time(const struct zf_space *space, unsigned role)
{
    return zf_space_enabled_roles(space, ZF_OCL_ADV2, ZF_OP_PTREQ) &
           zf_space_enabled_roles(space, ZF_OCL_ADV2, ZF_OP_PTRSP) & role;
}

static unsigned choose_vc(const struct zf_space *space, uint64_t vcat, unsigned row, unsigned wish)
{
    unsigned vcs = zf_space_vc_mask(space, vcat + (uint64_t)row * ZF_VCAT_ROW_BYTES, 0);

    return vcs ? zf_vc_choose(vcs, wish) : 0;
}

unsigned zf_space_time_request_vc(const struct zf_space *space, unsigned traffic_class)
{
    return choose_vc(space, ZF_AT_REQ_VCAT, traffic_class, 0);
}

unsigned zf_space_time_response_vc(const struct zf_space *space, unsigned request_vc)
{
    unsigned vc = request_vc < ZF_VCS ? request_vc : 0;

    return choose_vc(space, ZF_AT_RSP_VCAT, vc, vc);
}

void zf_space_report_time(struct zf_space *space, enum zf_incident incident, uint64_t now)
{
    /* Events leave in the order of the list, so older news must not wait behind this. */
    for (enum zf_incident later = incident + 1; later <= ZF_INCIDENT_TIME_LOCKED; later++)
        space->ifaces[0].pending &= ~(1U << later);
    zf_space_raise(space, incident, 0, now);
    zf_space_settle(space, now);
}

void zf_space_read_time(struct zf_space *space, unsigned index, uint64_t offset, uint8_t *bytes,
                        size_t size)
{
    uint8_t live[ZF_PT_BYTES];

    memcpy(live, registers_of(space, index), sizeof(live));
    zf_field_set(live, ZF_PT_MasterTime, 0);
    if (space->config.hooks.read_time)
        space->config.hooks.read_time(space->config.context, index, live);
    memcpy(bytes, live + offset, size);
}

/* MasterTime takes effect with its last byte, so that it can be written in parts. */
static void changed(struct zf_space *space, const struct zf_change *change)
{
    uint8_t *registers = registers_of(space, change->iface);
    uint64_t last_byte = ZF_FIELD_BYTE(ZF_PT_MasterTime) + ZF_FIELD_SPAN(ZF_PT_MasterTime) - 1;
    uint64_t master_time = 0;

    if (last_byte - change->offset < change->size) {
        master_time = zf_field_get(registers, ZF_PT_MasterTime);
        zf_field_set(registers, ZF_PT_MasterTime, 0);
    }
    if (space->config.hooks.time_changed)
        space->config.hooks.time_changed(space->config.context, change->iface, master_time);
}

static void default_structure(uint8_t *registers)
{
    zf_structure_start(registers, ZF_LAYOUT_PT);
    zf_field_set(registers, ZF_PT_PTCAP1_PTReqSup, 1);
    zf_field_set(registers, ZF_PT_PTCAP1_PTRspSup, 1);
    zf_field_set(registers, ZF_PT_PTCAP1_PTGTCSup, 1);
    zf_field_set(registers, ZF_PT_PTCAP1_CompPTGranUnit, 1);
    zf_field_set(registers, ZF_PT_CompPTGranularity, 1);
    zf_field_set(registers, ZF_PT_PTDGranularity, 1);
    zf_field_set(registers, ZF_PT_PTDIface, ZF_PT_NO_IFACE);
    zf_field_set(registers, ZF_PT_AltPTDIface, ZF_PT_NO_IFACE);
    zf_field_set(registers, ZF_PT_PTRT, ZF_PT_DEFAULT_PERIOD);
}

static void reset(struct zf_space *space, ZF_UNUSED void *state)
{
    uint64_t both = ZF_OPCODE_ROLE_BOTH;
    uint64_t roles = both << 2 * ZF_OP_PTREQ | both << 2 * ZF_OP_PTRSP;

    zf_field_set(space->core, ZF_CORE_CAP1_PrecisionTimeSup, 1);
    zf_field_set(space->opcodes, ZF_OPCODE_TABLE_SupportedAdvanced2OpCodeSet,
                 roles | zf_field_get(space->opcodes, ZF_OPCODE_TABLE_SupportedAdvanced2OpCodeSet));
    zf_field_set(space->opcodes, ZF_OPCODE_TABLE_EnabledAdvanced2OpCodeSet, roles);
    for (unsigned i = 0; i < ZF_PT_STRUCTURES; i++) {
        uint8_t *registers = registers_of(space, i);
        bool was_in_use = zf_field_get(registers, ZF_PT_PTCTL);

        default_structure(registers);
        if (i + 1 < ZF_PT_STRUCTURES)
            zf_structure_point(registers, ZF_PT_NextPTPTR, ZF_AT_PT + (i + 1) * ZF_PT_BYTES);
        if (was_in_use && space->config.hooks.time_changed)
            space->config.hooks.time_changed(space->config.context, i, 0);
    }
    zf_structure_point(space->core, ZF_CORE_StructPTR11, ZF_AT_PT);
}

static unsigned structure_count(ZF_UNUSED const struct zf_space *space)
{
    return ZF_PT_STRUCTURES;
}

static const struct zf_area_type areas[] = {
    {"PrecisionTime", ZF_SPACE_ANY, ZF_LAYOUT_PT, ZF_AT_PT, ZF_PT_BYTES, changed,
     .count = structure_count},
};

const struct zf_feature zf_feature_time = {
    .state_bytes = sizeof(struct state),
    .reset = reset,
    .areas = areas,
    .area_count = ZF_COUNT(areas),
};
