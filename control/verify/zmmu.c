/* Copies a component's page grids, PTEs and directory, and translates addresses by the copy. */
#include "control/verify/picture.h"

enum {
    PAGES_MAX = 1 << 22 /* in one ZMMU: twice what ours hold */
};

void zf_zmmus_read_grids(struct zf_picture *picture, struct zf_seen *component)
{
    for (size_t i = 0; i < component->structure_count; i++) {
        uint8_t *bytes = component->structures[i];
        unsigned type = zf_field_get(bytes, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType);

        if (zf_field_get(bytes, ZF_HEADER_Type) != ZF_PAGE_GRID_TYPE || component->zmmus[type])
            continue;

        struct zf_zmmu_copy *zmmu = component->zmmus[type] = zf_alloc(1, sizeof(*zmmu));
        zmmu->structure = bytes;
        if (zf_pte_layout(bytes, &zmmu->pte) &&
            zf_table_locate(component, ZF_LAYOUT_PAGE_GRID, bytes, ZF_PAGE_GRID_PGBasePTR,
                            &zmmu->entries))
            zf_table_read(picture, component, &zmmu->entries);
    }

    struct zf_table_copy *regions = &component->regions;
    if (zf_table_locate(component, ZF_LAYOUT_DIRECTORY, component->directory, ZF_DIRECTORY_TablePTR,
                        regions)) {
        regions->rows =
            ZF_MIN(regions->rows, zf_field_get(component->directory, ZF_DIRECTORY_Count));
        zf_table_read(picture, component, regions);
    }
}

/* False for a grid that maps nothing. */
static bool decode_grid(const struct zf_zmmu_copy *zmmu, const uint8_t *entry,
                        struct zf_grid_copy *grid)
{
    uint64_t sizes = zf_field_get(zmmu->structure, ZF_PAGE_GRID_ZMMUSupPageSizes)
                     << ZF_PAGE_ADDRESS_SHIFT;
    uint64_t first = zf_field_get(entry, ZF_GRID_ENTRY_BasePTEIdx);
    uint64_t pages = zf_field_get(entry, ZF_GRID_ENTRY_PageCount);

    grid->base = zf_field_get(entry, ZF_GRID_ENTRY_PGBaseAddr) << ZF_PAGE_ADDRESS_SHIFT;
    grid->page_shift = zf_field_get(entry, ZF_GRID_ENTRY_PageSz);
    if (!pages || grid->page_shift >= 64 || !(sizes >> grid->page_shift & 1) ||
        first + pages > grid->ptes.rows ||
        ((unsigned __int128)pages << grid->page_shift) - 1 > UINT64_MAX - grid->base)
        return false;
    grid->ptes.address = zf_table_row_address(&grid->ptes, first);
    grid->ptes.rows = pages;
    return true;
}

static void read_ptes(struct zf_picture *picture, struct zf_seen *component,
                      struct zf_zmmu_copy *zmmu)
{
    struct zf_table_copy all;
    uint64_t pages = 0;

    if (!zf_table_locate(component, ZF_LAYOUT_PAGE_GRID, zmmu->structure, ZF_PAGE_GRID_PTEBasePTR,
                         &all))
        return;
    for (uint32_t i = 0; i < zmmu->entries.rows && !component->failure; i++) {
        struct zf_grid_copy grid = {.ptes = all};

        if (!decode_grid(zmmu, zf_table_entry(&zmmu->entries, i, 0), &grid))
            continue;
        pages += grid.ptes.rows;
        if (pages > PAGES_MAX) {
            zf_seen_fail(component,
                         "its page grids have more than the %d pages that can be checked",
                         PAGES_MAX);
            return;
        }
        zf_table_read(picture, component, &grid.ptes);
        *ZF_APPEND(zmmu->grids, zmmu->grid_count) = grid;
    }
}

void zf_zmmus_read_ptes(struct zf_picture *picture, struct zf_seen *component)
{
    for (size_t i = 0; i < ZF_COUNT(component->zmmus); i++)
        if (component->zmmus[i])
            read_ptes(picture, component, component->zmmus[i]);
}

void zf_zmmu_copy_free(struct zf_zmmu_copy *zmmu)
{
    if (!zmmu)
        return;
    for (size_t i = 0; i < zmmu->grid_count; i++)
        zf_table_release(&zmmu->grids[i].ptes);
    zf_table_release(&zmmu->entries);
    free(zmmu->grids);
    free(zmmu);
}

static struct zf_page look_up_in(const struct zf_zmmu_copy *zmmu, const struct zf_grid_copy *grid,
                                 uint64_t offset)
{
    const zf_control_field *fields = zmmu->pte.fields;
    uint64_t size = UINT64_C(1) << grid->page_shift, in_page = offset & (size - 1);
    uint32_t index = offset >> grid->page_shift;
    const uint8_t *pte = zf_table_entry(&grid->ptes, index, 0);
    uint64_t window = zf_field_get(pte, fields[ZF_PACKED_WinSz]);
    uint64_t end = window && window < size ? window : size;
    uint64_t address = zf_field_get(pte, fields[ZF_PACKED_ADDR]);
    struct zf_page page = {.pte_address = zf_table_row_address(&grid->ptes, index)};

    if (zf_field_get(zmmu->structure, ZF_PAGE_GRID_PGZMMUCAP1_ZMMUType) == ZF_ZMMU_TYPE_REQUESTER)
        address <<= ZF_PAGE_ADDRESS_SHIFT;
    if (!zf_field_get(pte, fields[ZF_PACKED_V]) || in_page >= end ||
        address > UINT64_MAX - (end - 1))
        return page;
    return (struct zf_page){pte, page.pte_address, address + in_page, end - in_page};
}

/* Where grids overlap the first wins, so a page ends where an earlier grid begins. */
struct zf_page zf_zmmu_look_up(const struct zf_zmmu_copy *zmmu, uint64_t address)
{
    uint64_t room = UINT64_MAX;

    for (size_t i = 0; i < zmmu->grid_count; i++) {
        const struct zf_grid_copy *grid = &zmmu->grids[i];

        if (address < grid->base) {
            room = ZF_MIN(room, grid->base - address);
        } else if ((address - grid->base) >> grid->page_shift < grid->ptes.rows) {
            struct zf_page page = look_up_in(zmmu, grid, address - grid->base);

            page.span = ZF_MIN(page.span, room);
            return page;
        }
    }
    return (struct zf_page){0};
}
