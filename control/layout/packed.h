/*
 * Table entries whose layout the component chooses: PTEs and SSAP entries. The fields that a
 * component leaves out have width 0, so reading and writing them is harmless:
 *
 *   zf_field_set(pte, layout.fields[ZF_PACKED_RKey], key);
 */
#pragma once

#include "control/layout/layout.h"

/* clang-format off */
#define ZF_PACKED_NAMES(X) \
    X(V) X(DATTR) X(ST) X(DRCPP) X(PA) X(CCE) X(CE) X(WPE) X(PSE) X(PFME) X(PEC) X(LPE) X(NSE) \
    X(IE) X(PFER) X(RkMgr) X(WriteMode) X(TC) X(PASID) X(LclDest) X(GblDest) X(TRIdx) X(CO) \
    X(RkMgrCID) X(RkMgrSID) X(RKey) X(RORKey) X(RWRKey) X(ADDR) X(WinSz) \
    X(PAIdx) X(AKey) X(ACREQ) X(ACRSP)
/* clang-format on */

enum zf_packed_name {
#define ZF_PACKED_ENUMERATOR(name) ZF_PACKED_##name,
    ZF_PACKED_NAMES(ZF_PACKED_ENUMERATOR) ZF_PACKED_COUNT
};

/* No packed entry is larger. */
#define ZF_PACKED_MAX_BYTES 128

struct zf_packed_layout {
    const char *name;
    unsigned bytes; /* from one entry to the next */
    unsigned bits;  /* taken by the fields */
    zf_control_field fields[ZF_PACKED_COUNT];
};

/*
 * The PTEs of a Page Grid structure. A requester's ADDR is the remote page's address shifted by
 * ZF_PAGE_ADDRESS_SHIFT; a responder's is a byte address. False if PTESz cannot hold the fields
 * that PTEATTRl asks for, is no multiple of 32, or a field has over 64 bits.
 */
bool zf_pte_layout(const uint8_t page_grid[ZF_PAGE_GRID_BYTES], struct zf_packed_layout *layout);

/* The SSAP entries of a PA structure. False if PAIdxSz has its reserved value. */
bool zf_ssap_layout(const uint8_t pa[ZF_PA_BYTES], struct zf_packed_layout *layout);

/* The same as a table of rows, which it puts in `rows`. */
struct zf_layout zf_packed_rows(const struct zf_packed_layout *packed,
                                struct zf_layout_row rows[ZF_PACKED_COUNT]);
