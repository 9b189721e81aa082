#include "control/layout/packed.h"

#include "control/layout/values.h"

static void add(struct zf_packed_layout *layout, enum zf_packed_name name, uint64_t width)
{
    if (width > 0)
        layout->fields[name] = ZF_CONTROL_FIELD(layout->bits, width);
    layout->bits += width;
}

static void add_requester_fields(struct zf_packed_layout *layout, const uint8_t *attributes)
{
#define ATTRIBUTE(name) zf_field_get(attributes, ZF_REQ_ATTR_##name)
    add(layout, ZF_PACKED_V, 1);
    add(layout, ZF_PACKED_DATTR, 3);
    add(layout, ZF_PACKED_ST, ATTRIBUTE(STDRCSup));
    add(layout, ZF_PACKED_DRCPP, ATTRIBUTE(STDRCSup));
    add(layout, ZF_PACKED_CCE, ATTRIBUTE(CCESup));
    add(layout, ZF_PACKED_CE, ATTRIBUTE(CESup));
    add(layout, ZF_PACKED_WPE, ATTRIBUTE(WPESup));
    add(layout, ZF_PACKED_PSE, ATTRIBUTE(PASIDSz) > 0);
    add(layout, ZF_PACKED_PFME, ATTRIBUTE(PFMESup));
    add(layout, ZF_PACKED_PEC, ATTRIBUTE(PECSup));
    add(layout, ZF_PACKED_LPE, ATTRIBUTE(LPESup));
    add(layout, ZF_PACKED_NSE, ATTRIBUTE(NSESup));
    add(layout, ZF_PACKED_WriteMode, 3);
    add(layout, ZF_PACKED_TC, ATTRIBUTE(TCSz) == 1 ? 4 : 0);
    add(layout, ZF_PACKED_PASID, ATTRIBUTE(PASIDSz));
    add(layout, ZF_PACKED_LclDest, 12);
    add(layout, ZF_PACKED_GblDest, ATTRIBUTE(GdSz));
    add(layout, ZF_PACKED_TRIdx, 4 * ATTRIBUTE(TRIdxSup));
    add(layout, ZF_PACKED_CO, 2 * ATTRIBUTE(COSup));
    add(layout, ZF_PACKED_RKey, 32 * ATTRIBUTE(RKeySup));
    add(layout, ZF_PACKED_ADDR, 64 - ZF_PAGE_ADDRESS_SHIFT);
#undef ATTRIBUTE
}

static void add_responder_fields(struct zf_packed_layout *layout, const uint8_t *attributes)
{
#define ATTRIBUTE(name) zf_field_get(attributes, ZF_RSP_ATTR_##name)
    add(layout, ZF_PACKED_V, 1);
    add(layout, ZF_PACKED_PA, ATTRIBUTE(PASup));
    add(layout, ZF_PACKED_CCE, ATTRIBUTE(CCESup));
    add(layout, ZF_PACKED_CE, ATTRIBUTE(CESup));
    add(layout, ZF_PACKED_WPE, ATTRIBUTE(WPESup));
    add(layout, ZF_PACKED_PSE, ATTRIBUTE(PASIDSz) > 0);
    add(layout, ZF_PACKED_LPE, ATTRIBUTE(LPESup));
    add(layout, ZF_PACKED_IE, ATTRIBUTE(IESup));
    add(layout, ZF_PACKED_PFER, ATTRIBUTE(PFERSup));
    add(layout, ZF_PACKED_RkMgr, 2 * ATTRIBUTE(RkMgrCIDSup));
    add(layout, ZF_PACKED_PASID, ATTRIBUTE(PASIDSz));
    add(layout, ZF_PACKED_RkMgrCID, 12 * ATTRIBUTE(RkMgrCIDSup));
    add(layout, ZF_PACKED_RkMgrSID, ATTRIBUTE(RkMgrSIDSz));
    add(layout, ZF_PACKED_RORKey, 32 * ATTRIBUTE(RKeySup));
    add(layout, ZF_PACKED_RWRKey, 32 * ATTRIBUTE(RKeySup));
    add(layout, ZF_PACKED_ADDR, ATTRIBUTE(ASz));
    add(layout, ZF_PACKED_WinSz, ATTRIBUTE(WSz));
#undef ATTRIBUTE
}

bool zf_pte_layout(const uint8_t page_grid[ZF_PAGE_GRID_BYTES], struct zf_packed_layout *layout)
{
    const uint8_t *attributes = page_grid + ZF_FIELD_BYTE(ZF_PAGE_GRID_PTEATTRl);
    unsigned size = zf_field_get(page_grid, ZF_PAGE_GRID_PTESz);

    if (zf_field_get(page_grid, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType) == ZF_ZMMU_TYPE_REQUESTER) {
        *layout = (struct zf_packed_layout){.name = "RequesterPTE", .bytes = size / 8};
        add_requester_fields(layout, attributes);
    } else {
        *layout = (struct zf_packed_layout){.name = "ResponderPTE", .bytes = size / 8};
        add_responder_fields(layout, attributes);
    }
    return size % 32 == 0 && layout->bits <= size &&
           ZF_FIELD_WIDTH(layout->fields[ZF_PACKED_ADDR]) <= 64 &&
           ZF_FIELD_WIDTH(layout->fields[ZF_PACKED_WinSz]) <= 64;
}

bool zf_ssap_layout(const uint8_t pa[ZF_PA_BYTES], struct zf_packed_layout *layout)
{
    uint64_t index_bytes = zf_field_get(pa, ZF_PA_PACAP1_PAIdxSz);

    *layout = (struct zf_packed_layout){.name = "SSAPEntry"};
    add(layout, ZF_PACKED_PAIdx, 8 * index_bytes);
    add(layout, ZF_PACKED_AKey, zf_field_get(pa, ZF_PA_PACAP1_WildcardAKeySup) ? 0 : 6);
    add(layout, ZF_PACKED_ACREQ, zf_field_get(pa, ZF_PA_PACAP1_WildcardACREQSup) ? 0 : 2);
    add(layout, ZF_PACKED_ACRSP, zf_field_get(pa, ZF_PA_PACAP1_WildcardACRSPSup) ? 0 : 2);
    /* Entries are stored in whole 32-bit words. */
    layout->bytes = ZF_ROUND_UP(ZF_MAX(layout->bits + zf_field_get(pa, ZF_PA_PadSz), 1), 32) / 8;
    return index_bytes <= 2;
}

struct zf_layout zf_packed_rows(const struct zf_packed_layout *packed,
                                struct zf_layout_row rows[ZF_PACKED_COUNT])
{
#define NAME(name) #name,
    static const char *const names[] = {ZF_PACKED_NAMES(NAME)};
    struct zf_layout layout = {packed->name, ZF_NO_TYPE, packed->bytes, rows, 0};

    /* The names are listed in an order that every kind of entry keeps. */
    for (size_t i = 0; i < ZF_PACKED_COUNT; i++)
        if (packed->fields[i])
            rows[layout.row_count++] = (struct zf_layout_row){
                names[i], "", packed->fields[i], ZF_ROW_NUMBER, ZF_ROW_RW, ZF_LAYOUT_NONE};
    return layout;
}
