/* Where things lie in our components' Control Space. Managers learn it by following pointers. */
#pragma once

#include "control/layout/directory.h"
#include "control/layout/layout.h"
#include "dataplane/endpoint/endpoint.h"

struct zf_space;

enum {
    ZF_AT_CORE = 0,
    ZF_AT_OPCODE_SET = 0x200,
    ZF_AT_DEST = 0x240,
    ZF_AT_PA = 0x280,
    ZF_AT_SWITCH = 0x300,
    ZF_AT_PAGE_GRID = 0x300,
    ZF_AT_DIRECTORY = 0x380,
    ZF_AT_CONGESTION = 0x380,
    ZF_AT_SIGNAL = 0x400,
    ZF_AT_OPCODE_TABLE = 0x600,
    ZF_AT_RIT = 0x800,
    ZF_AT_RSP_VCAT = 0x880,
    ZF_AT_REQ_VCAT = 0x900,
    ZF_AT_GRIDS = 0xa00,
    ZF_AT_PA_TABLE = 0xc00,
    ZF_AT_EXTENSION = 0xe00,
    ZF_AT_EVENTS = 0xe10,
    ZF_AT_CSTATS = 0xe80,
    ZF_AT_PM = 0xf00,

    /* Those of interface N lie N strides further. */
    ZF_AT_IFACE = 0x1000,
    ZF_AT_PHY = 0x10b0,
    ZF_AT_ISTATS = 0x1110,
    ZF_AT_MECHANICAL = 0x11a0,
    ZF_AT_VCAT = 0x11c0,
    ZF_IFACE_STRIDE = 0x200,

    ZF_AT_INTEGRATED_SWITCH = 0x20f000,
    ZF_AT_SSAP = 0x210000,
    ZF_AT_SSDT = 0x220000,
    ZF_AT_INTEGRATED_LPRT = 0x230000,
    ZF_AT_REGIONS = 0x240000,
    ZF_AT_EVENT_RECORDS = 0x2e0000,
    ZF_AT_LPRT = 0x300000, /* a switch's, one after another */
    ZF_AT_PTES = 0x300000,
};

enum {
    ZF_ROUTE_ROW_BYTES = ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES,
    ZF_ROUTE_TABLE_BYTES = ZF_CID_COUNT * ZF_ROUTE_ROW_BYTES,
    ZF_VCAT_ROW_BYTES = ZF_VC_ACTIONS * ZF_VCAT_ENTRY_BYTES,
    ZF_REQ_VCAT_ROWS = 16,
    ZF_RIT_ROWS = ZF_ENDPOINT_IFACES_MAX,
    ZF_PA_ROWS = 256,
    ZF_REQUESTER_PTE_BYTES = 16,
    ZF_RESPONDER_PTE_BYTES = 24,
};

enum zf_space_kind {
    ZF_SPACE_SWITCH = 1,
    ZF_SPACE_BRIDGE = 2,
    ZF_SPACE_MEMORY = 4,
    ZF_SPACE_INTEGRATED = 8, /* only in an area's `kinds`: endpoints that have a switch within */
};

/* What a write did to one structure or table. */
struct zf_change {
    unsigned iface; /* whose it is, if each interface has one */
    uint64_t offset;
    uint64_t size;
    const uint8_t *before;  /* a structure's former bytes */
    const uint8_t *actions; /* in a structure's layout, the write-only bits that were written */
    uint64_t now;
};

/* A structure or a table. */
struct zf_area_type {
    const char *name;
    unsigned kinds; /* of component that have it */
    enum zf_layout_id layout;
    uint32_t address;
    uint32_t stride; /* from one interface's to the next; 0 if the component has just one */
    void (*changed)(struct zf_space *space, const struct zf_change *change);
    size_t member; /* a structure's place in struct zf_space or zf_space_iface */
    uint32_t rows; /* 0 for a structure */
    uint32_t columns;
};

struct zf_area {
    const struct zf_area_type *type;
    uint64_t address;
    uint64_t size;
    unsigned iface;
    unsigned entry_bytes; /* a structure is one entry */
    uint8_t *bytes;       /* a structure's; tables are in the store */
    const struct zf_access_masks *masks;
};

/* False if `address` is in a hole. Areas start and end at multiples of ZF_POINTER_UNIT. */
bool zf_area_find(struct zf_space *space, uint64_t address, struct zf_area *area);

/* Names the register or entry at `address`, as struct zf_space_refusal has it. */
void zf_area_name(struct zf_space *space, uint64_t address, char *name, size_t size);
