/* The values of Control Space's fields that code needs by name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ZF_UUID_BYTES 16

/* Core.ZUUID of every Gen-Z component, and PGPTEUUID of the two kinds of page grid. */
extern const uint8_t zf_genz_uuid[ZF_UUID_BYTES];
extern const uint8_t zf_requester_pte_uuid[ZF_UUID_BYTES];
extern const uint8_t zf_responder_pte_uuid[ZF_UUID_BYTES];

/* Tells our layout of the Event structure from any other. */
extern const uint8_t zf_event_layout_uuid[ZF_UUID_BYTES];

/* CStatus.CState and PeerState.PeerCState */
enum zf_cstate {
    ZF_CSTATE_DOWN,
    ZF_CSTATE_CFG,
    ZF_CSTATE_UP,
    ZF_CSTATE_LP,
    ZF_CSTATE_DLP,
};

static inline bool zf_cstate_is_asleep(unsigned state)
{
    return state == ZF_CSTATE_LP || state == ZF_CSTATE_DLP;
}

/* Whether it has been enabled, and keeps its CID and tables. */
static inline bool zf_cstate_is_configured(unsigned state)
{
    return state == ZF_CSTATE_UP || zf_cstate_is_asleep(state);
}

/* IStatus.IState */
enum zf_istate {
    ZF_ISTATE_DOWN,
    ZF_ISTATE_CFG,
    ZF_ISTATE_UP,
    ZF_ISTATE_LP,
};

/* PHYStatus.PHYLayerOpStatus */
enum zf_phy_status {
    ZF_PHY_STATUS_DOWN,
    ZF_PHY_STATUS_UP,
};

/* Core.BaseCClass, for the kinds that we emulate. */
enum zf_base_class {
    ZF_BASE_CLASS_MEMORY = 0x02,
    ZF_BASE_CLASS_SWITCH = 0x05,
    ZF_BASE_CLASS_IO = 0x0c,
    ZF_BASE_CLASS_TR = 0x12,
    ZF_BASE_CLASS_BRIDGE = 0x14,
};

/* CControl.ComponentReset */
enum zf_component_reset {
    ZF_RESET_NONE,
    ZF_RESET_FULL,
    ZF_RESET_WARM,
    ZF_RESET_WARM_NON_SWITCH,
    ZF_RESET_CONTENT,
};

/* IStatus.LinkCTLComplStatus */
enum zf_link_ctl_status {
    ZF_LINK_CTL_IN_PROGRESS,
    ZF_LINK_CTL_ACK,
    ZF_LINK_CTL_UNSUPPORTED,
    ZF_LINK_CTL_UNABLE,
    ZF_LINK_CTL_UNAUTHORIZED = 5,
};

/* Each opcode's two bits in an OpCode Set table, and CAP2.RKeySup. */
enum zf_opcode_role {
    ZF_OPCODE_ROLE_REQUESTER = 1,
    ZF_OPCODE_ROLE_RESPONDER = 2,
    ZF_OPCODE_ROLE_BOTH = 3,
};

/* ACREQ and ACRSP in an SSAP entry */
enum zf_access_control {
    ZF_AC_NO_ACCESS = 0,
    ZF_AC_RKEY_REQUIRED = 1,
    ZF_AC_FULL_ACCESS = 3,
};

/* The bit of a signal target that asks for an Unsolicited Event packet. */
#define ZF_TARGET_UEP 4

/* EControl.ErrUEPTgt and its like */
enum zf_uep_target {
    ZF_UEP_TO_PM,
    ZF_UEP_TO_PFM_SFM,
    ZF_UEP_TO_MANAGER_CID,
    ZF_UEP_TO_MANAGER_GCID,
};

/* PGZMMUCAP1.ZMMUType */
enum zf_zmmu_type {
    ZF_ZMMU_TYPE_REQUESTER,
    ZF_ZMMU_TYPE_RESPONDER,
};

/* PGBaseAddr and a requester PTE's ADDR hold an address without this many low bits. */
#define ZF_PAGE_ADDRESS_SHIFT 12
