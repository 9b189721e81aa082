#include <string.h>

#include "base/random.h"
#include "control/layout/directory.h"
#include "control/layout/packed.h"
#include "tests/support/unit.h"

static bool bit_at(const uint8_t *bytes, unsigned bit)
{
    return bytes[bit / 8] >> (bit % 8) & 1;
}

ZF_TEST(a_field_changes_its_own_bits_and_no_others)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        unsigned offset = zf_random_below(&seed, 64), width = zf_random_below(&seed, 65);
        uint64_t value = zf_random_next(&seed);
        uint8_t before[16], after[16];
        bool right = true;

        zf_random_fill(&seed, before, sizeof(before));
        memcpy(after, before, sizeof(after));
        zf_field_set(after, ZF_CONTROL_FIELD(offset, width), value);
        for (unsigned bit = 0; bit < 128; bit++)
            right &= bit_at(after, bit) ==
                     (bit - offset < width ? value >> (bit - offset) & 1 : bit_at(before, bit));
        ck_assert(right);
        ck_assert_uint_eq(zf_field_get(after, ZF_CONTROL_FIELD(offset, width)),
                          width == 64 ? value : value & ((UINT64_C(1) << width) - 1));
    }
}

ZF_TEST(constants_count_from_the_start_of_the_structure)
{
    uint8_t core[ZF_CORE_BYTES] = {0};

    zf_field_set(core, ZF_CORE_CV, 1);
    zf_field_set(core, ZF_CORE_CID0, 2);
    zf_field_set(core, ZF_CORE_CControl_ComponentReset, ZF_RESET_WARM);
    ck_assert_mem_eq(core + 0xc0, "\x01\x02\x00", 3);
    ck_assert_uint_eq(core[0x10], 4);
}

ZF_TEST(rows_are_found_by_offset)
{
    const struct zf_layout *core = &zf_layouts[ZF_LAYOUT_CORE];

    ck_assert_str_eq(zf_layout_row_at(core, 0xc1, 2)->name, "CID0");
    ck_assert_str_eq(zf_layout_row_at(core, 0x17, 1)->name, "CControl");
    ck_assert_ptr_null(zf_layout_row_at(core, 4, 4));
}

ZF_TEST(masks_follow_each_bits_access)
{
    struct zf_access_masks masks;

    zf_layout_masks(&zf_layouts[ZF_LAYOUT_IFACE], &masks);
    ck_assert_uint_eq(zf_field_get(masks.stored, ZF_IFACE_IControl), 0x1980289);
    ck_assert_uint_eq(zf_field_get(masks.acting, ZF_IFACE_IControl), 0x67fd76);
    ck_assert_uint_eq(zf_field_get(masks.cleared, ZF_IFACE_IErrorStatus), 0x1ff);
    ck_assert_uint_eq(zf_field_get(masks.stored, ZF_IFACE_LPRTPTR), 0);
}

ZF_TEST(a_requesters_pte_follows_its_attributes)
{
    uint8_t grid[ZF_PAGE_GRID_BYTES] = {0};
    uint8_t *attributes = grid + ZF_FIELD_BYTE(ZF_PAGE_GRID_PTEATTRl);
    struct zf_packed_layout pte;

    zf_field_set(grid, ZF_PAGE_GRID_PTESz, 128);
    zf_field_set(attributes, ZF_REQ_ATTR_RKeySup, 1);
    ck_assert(zf_pte_layout(grid, &pte));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_LclDest], ZF_CONTROL_FIELD(7, 12));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_ADDR], ZF_CONTROL_FIELD(51, 52));

    zf_field_set(attributes, ZF_REQ_ATTR_PASIDSz, 20);
    zf_field_set(attributes, ZF_REQ_ATTR_GdSz, 16);
    zf_field_set(attributes, ZF_REQ_ATTR_STDRCSup, 1);
    ck_assert(!zf_pte_layout(grid, &pte));
    zf_field_set(grid, ZF_PAGE_GRID_PTESz, 160);
    ck_assert(zf_pte_layout(grid, &pte));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_LclDest], ZF_CONTROL_FIELD(30, 12));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_RKey], ZF_CONTROL_FIELD(58, 32));
}

ZF_TEST(a_responders_pte_follows_its_attributes)
{
    uint8_t grid[ZF_PAGE_GRID_BYTES] = {0};
    uint8_t *attributes = grid + ZF_FIELD_BYTE(ZF_PAGE_GRID_PTEATTRl);
    struct zf_packed_layout pte;

    zf_field_set(grid, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType, ZF_ZMMU_TYPE_RESPONDER);
    zf_field_set(grid, ZF_PAGE_GRID_PTESz, 256);
    zf_field_set(attributes, ZF_RSP_ATTR_RkMgrCIDSup, 1);
    zf_field_set(attributes, ZF_RSP_ATTR_ASz, 40);
    ck_assert(zf_pte_layout(grid, &pte));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_ADDR], ZF_CONTROL_FIELD(15, 40));
    ck_assert_uint_eq(pte.fields[ZF_PACKED_RWRKey], 0);
    zf_field_set(attributes, ZF_RSP_ATTR_ASz, 65);
    ck_assert(!zf_pte_layout(grid, &pte));
}

ZF_TEST(the_computed_ssap_entry_agrees_with_its_table)
{
    uint8_t pa[ZF_PA_BYTES] = {0};
    struct zf_packed_layout ssap;

    zf_field_set(pa, ZF_PA_PACAP1_PAIdxSz, 1);
    ck_assert(zf_ssap_layout(pa, &ssap));
    ck_assert_uint_eq(ssap.bytes, ZF_SSAP_ENTRY_BYTES);
    ck_assert_uint_eq(ssap.fields[ZF_PACKED_AKey], ZF_SSAP_ENTRY_AKey);
    ck_assert_uint_eq(ssap.fields[ZF_PACKED_ACRSP], ZF_SSAP_ENTRY_ACRSP);
}

ZF_TEST(a_directory_entry_keeps_a_name_that_fills_it)
{
    struct zf_directory_entry entry = {.memory = "m", .address = 1ULL << 63, .size = 7}, back;
    uint8_t bytes[ZF_REGION_ENTRY_BYTES];

    memset(entry.name, 'n', ZF_DIRECTORY_NAME_BYTES);
    zf_directory_entry_encode(&entry, bytes);
    zf_directory_entry_decode(bytes, &back);
    ck_assert_str_eq(back.name, entry.name);
    ck_assert_str_eq(back.memory, "m");
    ck_assert(back.address == entry.address && back.size == 7 && !back.writable);
}
