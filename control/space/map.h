/* Where things lie in our components' Control Space. Managers learn it by following pointers. */
#pragma once

#include "control/layout/directory.h"
#include "control/layout/layout.h"
#include "dataplane/endpoint/endpoint.h"

struct zf_space;

/*
 * No C-Access page holds parts of two groups, so each group can have R-Keys of its own. A name in
 * this list has all the room up to the next one.
 */
enum {
    /* Pages of 4 KiB */

    /* baseline */
    ZF_AT_CORE = 0,
    ZF_AT_OPCODE_SET = 0x200,
    ZF_AT_CACCESS = 0x280, /* one for each page size */
    ZF_AT_CONTROL_GROUPS = 0x300,
    ZF_AT_GROUP_RANGES = 0x340,
    ZF_AT_SIGNAL = 0x400,
    ZF_AT_OPCODE_TABLE = 0x600, /* one for each OpCode Set */
    ZF_AT_EXTENSION = 0xe00,    /* a chain */
    ZF_AT_IFACE = 0x1000,       /* those of interface N lie N strides further */
    ZF_AT_PHY = 0x10b0,
    ZF_AT_ISTATS = 0x1110,
    ZF_AT_MECHANICAL = 0x11a0,
    ZF_IFACE_STRIDE = 0x200,

    /* routing */
    ZF_AT_DEST = 0x201000,
    ZF_AT_SWITCH = 0x201080,
    ZF_AT_CONGESTION = 0x201100,
    ZF_AT_RIT = 0x201200,
    ZF_AT_RSP_VCAT = 0x201280,
    ZF_AT_REQ_VCAT = 0x201300,
    ZF_AT_MULTICAST = 0x201400,

    /* protected: what decides who may do what, and so is for the managers alone */
    ZF_AT_PA = 0x202000,
    ZF_AT_PA_TABLE = 0x202200,
    ZF_AT_RKD = 0x202400,
    ZF_AT_TENANCY = 0x202700,
    ZF_AT_CONTEXTS = 0x202740,
    ZF_AT_DESK = 0x202780,
    ZF_AT_SECURITY = 0x202800,
    ZF_AT_IMAGE = 0x203000,
    ZF_AT_TR = 0x203800,
    ZF_AT_BANKS = 0x203880,
    ZF_AT_SOD = 0x203b00,
    ZF_AT_ATP = 0x203b80,
    ZF_AT_PT = 0x203c00, /* a chain */
    ZF_AT_EVENTS = 0x204000,

    /* media, on a memory. A bridge's ZMMU holds keys to other components, and is protected. */
    ZF_AT_PAGE_GRID = 0x206000,
    ZF_AT_DIRECTORY = 0x206080,
    ZF_AT_GRIDS = 0x206100,
    ZF_AT_MEDIA = 0x206800,

    /* vendor */
    ZF_AT_VENDOR = 0x207000,
    ZF_AT_IO_UNIT = 0x207400,

    /* dedicated pages */
    ZF_AT_SERVICES = 0x208000,
    ZF_AT_CSTATS = 0x209000,
    ZF_AT_PM = 0x209080,
    ZF_AT_SPARE_PAGES = 0x20a000, /* protected */

    /* Pages of 64 KiB */

    ZF_AT_SSAP = 0x210000,            /* protected */
    ZF_AT_SSDT = 0x220000,            /* routing */
    ZF_AT_INTEGRATED_LPRT = 0x230000, /* routing */
    ZF_AT_REGIONS = 0x240000,         /* as the Page Grid */
    ZF_AT_EVENT_RECORDS = 0x2e0000,   /* protected */
    ZF_AT_CACCESS_KEYS = 0x2f0000,    /* protected */

    /* Pages of 1 MiB */

    ZF_AT_LPRT = 0x300000, /* routing: a switch's, one after another */
    ZF_AT_PTES = 0x300000, /* as the Page Grid */

    /* routing */
    ZF_AT_VCAT = 0x10300000, /* one after another, for each interface */
    ZF_AT_MSDT = 0x10400000,
    ZF_AT_MCPRT = 0x10500000,

    /* protected */
    ZF_AT_CONTROL_WINDOWS = 0x11500000,
    ZF_AT_CONTROL_HOLDERS = 0x11540000,
    ZF_AT_MCAP = 0x11580000,
    ZF_AT_CONTEXT_GRANTS = 0x11e00000,
    ZF_AT_LEDGER = 0x11f00000,
    ZF_AT_PERMITS = 0x11f20000,
    ZF_AT_BANK_TABLE = 0x11ff0000,
    ZF_AT_IMAGE_WINDOW = 0x12000000,

    /* Pages of 32 MiB */

    ZF_AT_LARGEST_PAGES = 0x14000000,
    ZF_AT_MSAP = 0x18000000, /* protected */
    ZF_AT_MPRT = 0x58000000, /* routing: one after another, of at most 1 MiB each */
};

/* Core.MaxCTL */
#define ZF_SPACE_BYTES (ZF_AT_MPRT + 4096 * (uint64_t)ZF_MIB)

enum {
    ZF_ROUTE_ROW_BYTES = ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES,
    ZF_ROUTE_TABLE_BYTES = ZF_CID_COUNT * ZF_ROUTE_ROW_BYTES,
    ZF_MPRT_BYTES = ZF_SID_COUNT * ZF_ROUTE_ROW_BYTES,
    ZF_VCAT_ROW_BYTES = ZF_VC_ACTIONS * ZF_VCAT_ENTRY_BYTES,
    ZF_VCAT_BYTES = ZF_VCS * ZF_VCAT_ROW_BYTES,
    ZF_EXTENSIONS_MAX = 4,
    ZF_OPCODE_SETS = 4,
    ZF_OPCODE_TABLE_STRIDE = 0x200,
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
    size_t member; /* a structure's place in zf_space, zf_space_iface or its feature's state */
    uint32_t rows; /* 0 for a structure */
    uint32_t columns;
    /* With a stride: how many there are. NULL for one to each interface. */
    unsigned (*count)(const struct zf_space *space);
    bool hung; /* a feature's structure, to which an Extension structure is to point */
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

/* Whether a component of this kind has such an area. */
bool zf_area_applies(const struct zf_space *space, const struct zf_area_type *type);

/* False if `address` is in a hole. Areas start and end at multiples of ZF_POINTER_UNIT. */
bool zf_area_find(struct zf_space *space, uint64_t address, struct zf_area *area);

/* Names the register or entry at `address`, as struct zf_space_refusal has it. */
void zf_area_name(struct zf_space *space, uint64_t address, char *name, size_t size);
