/* What Control Space holds after a reset. A capability is claimed only where it works. */
#include "base/random.h"
#include "control/space/private.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/memory.h"

enum {
    STRUCTURE_VERSION = 1,
    TIMER_UNIT_1US = 3,
    CONTROL_TIMER_UNIT_1MS = 3,
    DATA_SPACE_BYTES = 1,
    NULL_PHY = 5,
    HOP_COUNT_BITS = ZF_FIELD_WIDTH(ZF_ROUTE_ENTRY_HC),
    STATISTICS_REQ_RSP = 1,
    HOLD_OFF_MS = 1000,
    ECN_THRESHOLD = 32 * ZF_KIB,
};

/* Our CUUIDs differ only in their last byte, which is the base class. */
static const uint8_t component_uuid[ZF_UUID_BYTES - 1] = {
    0x7a, 0x66, 0xab, 0x11, 0x8d, 0x02, 0x4f, 0x6c, 0xa5, 0x3e, 0x19, 0xc4, 0x70, 0xb8, 0x5d};

/* Tells our layout of the Congestion Management structure from any other. */
static const uint8_t congestion_uuid[ZF_UUID_BYTES] = {
    0x7a, 0x66, 0xab, 0x1b, 0x52, 0xe9, 0x4c, 0x08, 0xb7, 0x1d, 0x64, 0x3a, 0x95, 0xf0, 0x2c, 0x8e};

void zf_structure_start(uint8_t *bytes, enum zf_layout_id id)
{
    memset(bytes, 0, zf_layouts[id].bytes);
    zf_field_set(bytes, ZF_HEADER_Type, zf_layouts[id].type);
    zf_field_set(bytes, ZF_HEADER_Vers, STRUCTURE_VERSION);
    zf_field_set(bytes, ZF_HEADER_Size, zf_layouts[id].bytes / ZF_POINTER_UNIT);
}

void zf_structure_point(uint8_t *bytes, zf_control_field pointer, uint64_t address)
{
    zf_field_set(bytes, pointer, address / ZF_POINTER_UNIT);
}

static void set_uuid(uint8_t *bytes, zf_control_field field, const uint8_t *uuid)
{
    memcpy(bytes + ZF_FIELD_BYTE(field), uuid, ZF_UUID_BYTES);
}

/* The role in which the component takes part in Core 64. */
static unsigned data_role(const struct zf_space *space)
{
    if (space->kind == ZF_SPACE_SWITCH)
        return 0;
    return space->kind == ZF_SPACE_BRIDGE ? ZF_OPCODE_ROLE_REQUESTER : ZF_OPCODE_ROLE_RESPONDER;
}

void zf_core_set_class(uint8_t *core, enum zf_base_class base_class)
{
    zf_field_set(core, ZF_CORE_BaseCClass, base_class);
    memcpy(core + ZF_FIELD_BYTE(ZF_CORE_CUUID), component_uuid, sizeof(component_uuid));
    core[ZF_FIELD_BYTE(ZF_CORE_CUUID) + sizeof(component_uuid)] = base_class;
}

static void default_identity(struct zf_space *space)
{
    uint8_t *core = space->core;
    unsigned base_class = space->kind == ZF_SPACE_SWITCH   ? ZF_BASE_CLASS_SWITCH
                          : space->kind == ZF_SPACE_BRIDGE ? ZF_BASE_CLASS_BRIDGE
                                                           : ZF_BASE_CLASS_MEMORY;

    zf_core_set_class(core, base_class);
    zf_field_set(core, ZF_CORE_MaxInterface, space->config.iface_count);
    zf_field_set(core, ZF_CORE_MaxData, space->config.max_data);
    zf_field_set(core, ZF_CORE_SerialNumber, space->config.serial_number);
    zf_field_set(core, ZF_CORE_CompNonce, zf_mix64(space->config.serial_number));
    set_uuid(core, ZF_CORE_ZUUID, zf_genz_uuid);
}

static void default_capabilities(struct zf_space *space)
{
    uint8_t *core = space->core;
    bool bridge = space->kind == ZF_SPACE_BRIDGE;
    bool memory = space->kind == ZF_SPACE_MEMORY;

    zf_field_set(core, ZF_CORE_MaxRSPSuppReqs, ZF_SEQUENCE_WINDOW);
    zf_field_set(core, ZF_CORE_MaxREQSuppReqs, bridge ? ZF_SEQUENCE_WINDOW : 0);
    zf_field_set(core, ZF_CORE_CAP1_ContentResetSup, memory);
    zf_field_set(core, ZF_CORE_CAP1_DataSpace, memory ? DATA_SPACE_BYTES : 0);
    zf_field_set(core, ZF_CORE_CAP1_NextHdrSup, 1);
    zf_field_set(core, ZF_CORE_CAP1_InbandMgmtSup, 1);
    zf_field_set(core, ZF_CORE_CAP1_OOBMgmtSup, 1);
    zf_field_set(core, ZF_CORE_CAP1_PrimMgrSup, bridge);
    zf_field_set(core, ZF_CORE_CAP1_FabricMgrSup, bridge);
    zf_field_set(core, ZF_CORE_CAP1_CtlTimerUnit, CONTROL_TIMER_UNIT_1MS);
    zf_field_set(core, ZF_CORE_CAP1_TimerUnit, TIMER_UNIT_1US);
    zf_field_set(core, ZF_CORE_CAP1_MgmtCLPSup, 1);
    zf_field_set(core, ZF_CORE_CAP1_MgmtCDLPSup, 1);
    zf_field_set(core, ZF_CORE_CAP2_RKeySup, data_role(space));
}

static void default_core(struct zf_space *space)
{
    uint8_t *core = space->core;

    zf_structure_start(core, ZF_LAYOUT_CORE);
    default_identity(space);
    default_capabilities(space);
    zf_field_set(core, ZF_CORE_CStatus_CState, ZF_CSTATE_CFG);
    zf_field_set(core, ZF_CORE_CStatus_HwInitValid, 1);
    zf_field_set(core, ZF_CORE_UERT, ZF_DEFAULT_UERT);
    zf_field_set(core, ZF_CORE_MaxCTL, ZF_SPACE_BYTES);
    zf_structure_point(core, ZF_CORE_OpcodeSetPTR, ZF_AT_OPCODE_SET);
    zf_structure_point(core, ZF_CORE_CompDestPTR, ZF_AT_DEST);
    zf_structure_point(core, ZF_CORE_Interface0PTR, ZF_AT_IFACE);
    zf_structure_point(core, ZF_CORE_CompExtPTR, ZF_AT_EXTENSION);
    zf_structure_point(core, ZF_CORE_CompErrSigPTR, ZF_AT_SIGNAL);
    zf_structure_point(core, ZF_CORE_StructPTR0,
                       space->kind == ZF_SPACE_SWITCH ? ZF_AT_SWITCH : ZF_AT_PAGE_GRID);
    zf_structure_point(core, ZF_CORE_StructPTR1, ZF_AT_PA);
    if (space->kind != ZF_SPACE_SWITCH)
        zf_structure_point(core, ZF_CORE_StructPTR2, ZF_AT_DIRECTORY);
    if (space->kind == ZF_SPACE_SWITCH)
        zf_structure_point(core, ZF_CORE_StructPTR2, ZF_AT_CONGESTION);
    if (zf_space_integrates_switch(space))
        zf_structure_point(core, ZF_CORE_StructPTR14, ZF_AT_SWITCH);
}

/* Spreads a set of opcodes over two bits each. */
static uint64_t in_role(uint32_t opcodes, unsigned role)
{
    uint64_t roles = 0;

    for (unsigned opcode = 0; opcode < ZF_OPCODE_COUNT; opcode++)
        if (opcodes >> opcode & 1)
            roles |= (uint64_t)role << (2 * opcode);
    return roles;
}

uint64_t zf_space_supported_opcodes(const struct zf_space *space, unsigned ocl)
{
    enum zf_actor actor = space->kind == ZF_SPACE_BRIDGE ? ZF_BY_BRIDGE : ZF_BY_MEMORY;

    if (space->kind == ZF_SPACE_SWITCH)
        return 0;
    if (space->config.side.router)
        actor = space->config.side.far ? ZF_BY_ROUTER_FAR : ZF_BY_ROUTER_NEAR;
    return in_role(zf_repertoire_of(actor, ocl, false), ZF_OPCODE_ROLE_REQUESTER) |
           in_role(zf_repertoire_of(actor, ocl, true), ZF_OPCODE_ROLE_RESPONDER);
}

static void describe_atomics(uint8_t *opcode_set)
{
    enum {
        LITTLE_ENDIAN_WORDS = 1,
        FROM_8_TO_64_BITS = 0xf, /* bit N: words of 2^N bytes */
    };

    zf_field_set(opcode_set, ZF_OPCODE_SET_CAP1_AtomicEndian, LITTLE_ENDIAN_WORDS);
    zf_field_set(opcode_set, ZF_OPCODE_SET_ArithAtomicSizes, FROM_8_TO_64_BITS);
    zf_field_set(opcode_set, ZF_OPCODE_SET_LogFetchAtomicSizes, FROM_8_TO_64_BITS);
    zf_field_set(opcode_set, ZF_OPCODE_SET_SwapCmpAtomicSizes, FROM_8_TO_64_BITS);
}

static void default_opcodes(struct zf_space *space)
{
    const uint32_t responses = 1U << ZF_OP_ACK | 1U << ZF_OP_READ_RESPONSE;
    const uint32_t access = responses | 1U << ZF_OP_READ | 1U << ZF_OP_WRITE;
    bool bridge = space->kind == ZF_SPACE_BRIDGE;
    uint64_t directed = in_role(access, bridge ? ZF_OPCODE_ROLE_BOTH : ZF_OPCODE_ROLE_RESPONDER);
    uint64_t control = directed | in_role(1U << ZF_OP_WRITE_PARTIAL, ZF_OPCODE_ROLE_RESPONDER) |
                       in_role(1U << ZF_OP_UNSOLICITED_EVENT,
                               bridge ? ZF_OPCODE_ROLE_BOTH : ZF_OPCODE_ROLE_REQUESTER);
    uint8_t *table = space->opcodes;

    zf_structure_start(space->opcode_set, ZF_LAYOUT_OPCODE_SET);
    zf_structure_point(space->opcode_set, ZF_OPCODE_SET_OpCodeSetPTR, ZF_AT_OPCODE_TABLE);
    if (zf_space_supported_opcodes(space, ZF_OCL_ATOMIC1))
        describe_atomics(space->opcode_set);
    zf_field_set(space->opcode_set, ZF_OPCODE_SET_CAP1_InterruptRole,
                 zf_space_supported_opcodes(space, ZF_OCL_CORE64) >> (2 * ZF_OP_INTERRUPT) &
                     ZF_OPCODE_ROLE_BOTH);
    memset(table, 0, ZF_OPCODE_TABLE_BYTES);
    zf_field_set(table, ZF_OPCODE_TABLE_Version, 1);
    zf_field_set(table, ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, 1);
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedCore64OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_CORE64));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedAtomic1OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_ATOMIC1));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedLDM1OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_LDM1));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedCtxIdOpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_CTXID));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedSODOpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_SOD));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedAdvanced1OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_ADV1));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedAdvanced2OpCodeSet,
                 zf_space_supported_opcodes(space, ZF_OCL_ADV2));
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedControlOpCodeSet, control);
    zf_field_set(table, ZF_OPCODE_TABLE_EnabledControlOpCodeSet, control);
    zf_field_set(table, ZF_OPCODE_TABLE_SupportedDROpCodeSet, directed);
    zf_field_set(table, ZF_OPCODE_TABLE_EnabledDROpCodeSet, directed);
}

/* A row has a bit for each interface, and padding up to a whole number of entries. */
static void size_rit(struct zf_space *space)
{
    const unsigned entry_bits = 8 * ZF_RIT_ENTRY_BYTES;
    unsigned count = space->config.iface_count;

    zf_field_set(space->dest, ZF_DEST_RITSize, ZF_MIN(count, (unsigned)ZF_RIT_ROWS));
    zf_field_set(space->dest, ZF_DEST_RITPadSize, (entry_bits - count % entry_bits) % entry_bits);
}

/* SSDTSize, SSAPSz and LPRTSize stay 0, which means 4096 rows. */
static void default_destinations(struct zf_space *space)
{
    uint8_t *dest = space->dest;

    zf_structure_start(dest, ZF_LAYOUT_DEST);
    zf_field_set(dest, ZF_DEST_DestTableCAP1_EISup, 1);
    zf_field_set(dest, ZF_DEST_HCSize, HOP_COUNT_BITS);
    zf_field_set(dest, ZF_DEST_MHCSize, HOP_COUNT_BITS);
    zf_field_set(dest, ZF_DEST_MaxRoutes, ZF_ROUTES_MAX);
    zf_field_set(dest, ZF_DEST_REQVCATSZ, ZF_VC_ACTIONS);
    zf_field_set(dest, ZF_DEST_RSPVCATSZ, ZF_VC_ACTIONS);
    zf_field_set(dest, ZF_DEST_SSDTMSDTRowSize, ZF_ROUTE_ROW_BYTES);
    size_rit(space);
    zf_structure_point(dest, ZF_DEST_SSDTPTR, ZF_AT_SSDT);
    zf_structure_point(dest, ZF_DEST_REQVCATPTR, ZF_AT_REQ_VCAT);
    zf_structure_point(dest, ZF_DEST_RITPTR, ZF_AT_RIT);
    zf_structure_point(dest, ZF_DEST_RSPVCATPTR, ZF_AT_RSP_VCAT);
}

static void default_peer_attributes(uint8_t *pa)
{
    unsigned used = ZF_FIELD_OFFSET(ZF_SSAP_ENTRY_ACRSP) + ZF_FIELD_WIDTH(ZF_SSAP_ENTRY_ACRSP);

    zf_structure_start(pa, ZF_LAYOUT_PA);
    zf_field_set(pa, ZF_PA_PACAP1_PAIdxSz, ZF_FIELD_SPAN(ZF_SSAP_ENTRY_PAIdx));
    zf_field_set(pa, ZF_PA_PadSz, 8 * ZF_SSAP_ENTRY_BYTES - used);
    zf_field_set(pa, ZF_PA_PASz, ZF_PA_ROWS);
    zf_structure_point(pa, ZF_PA_PAPTR, ZF_AT_PA_TABLE);
    zf_structure_point(pa, ZF_PA_SSAPPTR, ZF_AT_SSAP);
}

static void default_switch(uint8_t *relay)
{
    zf_structure_start(relay, ZF_LAYOUT_SWITCH);
    zf_field_set(relay, ZF_SWITCH_SwitchCAP1_CtlOpClassPktFilteringSup, 1);
    zf_field_set(relay, ZF_SWITCH_SwitchCAP1_UnreliableCtlWrMSGPktFilteringSup, 1);
    zf_field_set(relay, ZF_SWITCH_HCSize, HOP_COUNT_BITS);
    zf_field_set(relay, ZF_SWITCH_MHCSize, HOP_COUNT_BITS);
    zf_field_set(relay, ZF_SWITCH_MaxRoutes, ZF_ROUTES_MAX);
    zf_field_set(relay, ZF_SWITCH_UVCATSZ, ZF_VC_ACTIONS);
    zf_field_set(relay, ZF_SWITCH_LPRTMPRTRowSize, ZF_ROUTE_ROW_BYTES);
}

static void default_congestion(uint8_t *congestion)
{
    zf_structure_start(congestion, ZF_LAYOUT_CONGESTION);
    zf_field_set(congestion, ZF_CONGESTION_Control_ECNMarkEnb, 1);
    zf_field_set(congestion, ZF_CONGESTION_ECNThreshold, ECN_THRESHOLD);
    set_uuid(congestion, ZF_CONGESTION_ProjectLayoutUUID, congestion_uuid);
}

static void default_page_grid(struct zf_space *space)
{
    uint8_t *grid = space->page_grid;
    uint8_t *attributes = grid + ZF_FIELD_BYTE(ZF_PAGE_GRID_PTEATTRl);

    zf_structure_start(grid, ZF_LAYOUT_PAGE_GRID);
    zf_field_set(grid, ZF_PAGE_GRID_PTETableSz, ZF_ZMMU_PTES);
    zf_field_set(grid, ZF_PAGE_GRID_PGTableSz, ZF_ZMMU_GRIDS);
    zf_field_set(grid, ZF_PAGE_GRID_ZMMUSupPageSizes, ZF_ZMMU_PAGE_SIZES >> ZF_PAGE_ADDRESS_SHIFT);
    zf_structure_point(grid, ZF_PAGE_GRID_PGBasePTR, ZF_AT_GRIDS);
    zf_structure_point(grid, ZF_PAGE_GRID_PTEBasePTR, ZF_AT_PTES);
    if (space->kind == ZF_SPACE_BRIDGE) {
        zf_field_set(grid, ZF_PAGE_GRID_PTESz, 8 * ZF_REQUESTER_PTE_BYTES);
        zf_field_set(attributes, ZF_REQ_ATTR_GdSz, ZF_FIELD_WIDTH(ZF_CORE_SID0));
        zf_field_set(attributes, ZF_REQ_ATTR_RKeySup, 1);
        zf_field_set(attributes, ZF_REQ_ATTR_STDRCSup, 1);
        zf_field_set(attributes, ZF_REQ_ATTR_WriteMode0Sup, 1);
        set_uuid(grid, ZF_PAGE_GRID_PGPTEUUID, zf_requester_pte_uuid);
    } else {
        zf_field_set(grid, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType, ZF_ZMMU_TYPE_RESPONDER);
        zf_field_set(grid, ZF_PAGE_GRID_PTESz, 8 * ZF_RESPONDER_PTE_BYTES);
        zf_field_set(attributes, ZF_RSP_ATTR_RKeySup, 1);
        zf_field_set(attributes, ZF_RSP_ATTR_ASz, 64);
        zf_field_set(attributes, ZF_RSP_ATTR_WSz, 32);
        set_uuid(grid, ZF_PAGE_GRID_PGPTEUUID, zf_responder_pte_uuid);
    }
    zf_pte_layout(grid, &space->pte);
}

static void default_directory(uint8_t *directory)
{
    zf_structure_start(directory, ZF_LAYOUT_DIRECTORY);
    zf_field_set(directory, ZF_DIRECTORY_Capacity, ZF_DIRECTORY_MAX_ENTRIES);
    zf_field_set(directory, ZF_DIRECTORY_EntrySize, ZF_REGION_ENTRY_BYTES);
    zf_structure_point(directory, ZF_DIRECTORY_TablePTR, ZF_AT_REGIONS);
    set_uuid(directory, ZF_DIRECTORY_VDUUID, zf_directory_uuid);
}

static void default_events(struct zf_space *space)
{
    zf_structure_start(space->signal, ZF_LAYOUT_SIGNAL);
    zf_field_set(space->signal, ZF_SIGNAL_ErrSigCAP1_CEventDetectSup, 1);
    zf_field_set(space->signal, ZF_SIGNAL_ErrSigCAP1_CEventInjSup, 1);
    zf_field_set(space->signal, ZF_SIGNAL_ErrSigCAP1_IEventDetectSup, 1);
    zf_field_set(space->signal, ZF_SIGNAL_ErrSigCAP1_IEventInjSup, 1);

    zf_structure_start(space->event, ZF_LAYOUT_EVENTS);
    zf_field_set(space->event, ZF_EVENTS_HoldOff, HOLD_OFF_MS);
    set_uuid(space->event, ZF_EVENTS_ProjectLayoutUUID, zf_event_layout_uuid);
    if (space->kind == ZF_SPACE_BRIDGE) {
        zf_structure_point(space->event, ZF_EVENTS_RecordsPTR, ZF_AT_EVENT_RECORDS);
        zf_field_set(space->event, ZF_EVENTS_Capacity, ZF_EVENT_RECORDS);
    }
}

void zf_space_default_structures(struct zf_space *space)
{
    default_switch(space->relay);
    if (space->kind == ZF_SPACE_SWITCH) {
        default_congestion(space->congestion);
    } else {
        default_page_grid(space);
        default_directory(space->directory);
    }
    default_core(space);
    default_opcodes(space);
    default_destinations(space);
    default_peer_attributes(space->pa);
    default_events(space);
    zf_structure_start(space->statistics, ZF_LAYOUT_CSTATS);
    zf_structure_start(space->pm, ZF_LAYOUT_PM);
    space->interval = (struct zf_interval){0};
}

static void default_relay_fields(const struct zf_space *space, unsigned iface, uint8_t *bytes)
{
    unsigned lprt = space->config.lprt_per_iface ? iface : 0;

    zf_field_set(bytes, ZF_IFACE_ICAP1_PktRelayAKeyFields, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_IfaceAKeyValidationSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_SrcCIDPktValidationSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_SrcSIDPktValidationSup, 1);
    zf_field_set(bytes, ZF_IFACE_IngressAKeyMask, UINT64_MAX);
    zf_field_set(bytes, ZF_IFACE_EgressAKeyMask, UINT64_MAX);
    zf_structure_point(bytes, ZF_IFACE_VCATPTR, ZF_AT_VCAT + iface * ZF_VCAT_BYTES);
    zf_structure_point(bytes, ZF_IFACE_LPRTPTR, zf_space_lprt_address(space, lprt));
    zf_structure_point(bytes, ZF_IFACE_MPRTPTR, zf_space_mprt_address(lprt));
}

void zf_space_default_iface(struct zf_space *space, unsigned iface)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    uint8_t *bytes = state->bytes;
    unsigned shift = iface * ZF_IFACE_STRIDE;

    zf_structure_start(bytes, ZF_LAYOUT_IFACE);
    zf_field_set(bytes, ZF_IFACE_InterfaceID, iface);
    zf_field_set(bytes, ZF_IFACE_HVS, ZF_VCS - 1);
    zf_field_set(bytes, ZF_IFACE_HVE, ZF_VCS - 1);
    zf_field_set(bytes, ZF_IFACE_PHYPowerEnb, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_IfaceErrFieldsSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_TransientErrThreshSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_IErrFaultInjSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_ExplicitOpClassSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_DROpClassSup, 1);
    zf_field_set(bytes, ZF_IFACE_ICAP1_PeerNonceValidationSup, 1);
    zf_field_set(bytes, ZF_IFACE_LinkCTLControl_XmitPeerCResetEnb, 1);
    zf_field_set(bytes, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, 1);
    zf_structure_point(bytes, ZF_IFACE_IPHYPTR, ZF_AT_PHY + shift);
    zf_structure_point(bytes, ZF_IFACE_ISTATSPTR, ZF_AT_ISTATS + shift);
    zf_structure_point(bytes, ZF_IFACE_MechanicalPTR, ZF_AT_MECHANICAL + shift);
    if (iface + 1 < space->config.iface_count)
        zf_structure_point(bytes, ZF_IFACE_NextInterfacePTR, ZF_AT_IFACE + shift + ZF_IFACE_STRIDE);
    if (zf_space_relays(space))
        default_relay_fields(space, iface, bytes);
    else
        zf_field_set(bytes, ZF_HEADER_Size, ZF_IFACE_SHORT_BYTES / ZF_POINTER_UNIT);

    zf_structure_start(state->mechanical, ZF_LAYOUT_MECHANICAL);
    zf_structure_start(state->phy, ZF_LAYOUT_PHY);
    zf_field_set(state->phy, ZF_PHY_PHYType, NULL_PHY);
    zf_structure_start(state->stats, ZF_LAYOUT_ISTATS);
    zf_field_set(state->stats, ZF_ISTATS_IStatCAP1_ProvisionedStatsFields, STATISTICS_REQ_RSP);
    zf_space_follow_strap(space, iface);
    zf_space_show_link(space, iface);
}

void zf_space_show_growth(struct zf_space *space, unsigned former)
{
    unsigned count = space->config.iface_count;

    zf_field_set(space->core, ZF_CORE_MaxInterface, count);
    size_rit(space);
    zf_structure_point(space->ifaces[former - 1].bytes, ZF_IFACE_NextInterfacePTR,
                       ZF_AT_IFACE + former * ZF_IFACE_STRIDE);
    if (former == 1 && zf_space_integrates_switch(space)) {
        zf_structure_point(space->core, ZF_CORE_StructPTR14, ZF_AT_SWITCH);
        zf_field_set(space->ifaces[0].bytes, ZF_HEADER_Size, ZF_IFACE_BYTES / ZF_POINTER_UNIT);
        default_relay_fields(space, 0, space->ifaces[0].bytes);
    }
    for (unsigned iface = former; iface < count; iface++)
        zf_space_default_iface(space, iface);
}
