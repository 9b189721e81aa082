#include "dataplane/endpoint/zmmu.h"

#include <stdlib.h>
#include <string.h>

#include "base/sparse.h"

#define CHUNK_TABLE_SIZE (ZF_ZMMU_PTES / ZF_ZMMU_CHUNK * sizeof(void *))

void zf_zmmu_init(struct zf_zmmu *zmmu, struct zf_engine *engine)
{
    *zmmu = (struct zf_zmmu){.engine = engine, .chunks = zf_sparse_alloc(CHUNK_TABLE_SIZE)};
    zf_zmmu_clear(zmmu);
}

void zf_zmmu_release(struct zf_zmmu *zmmu)
{
    zf_zmmu_clear(zmmu);
    free((void *)atomic_load(&zmmu->grids));
    zf_sparse_free(zmmu->chunks, CHUNK_TABLE_SIZE);
}

static bool grid_is_usable(const struct zf_page_grid *grid)
{
    return grid->page_count > 0 && grid->page_shift < 64 &&
           (ZF_ZMMU_PAGE_SIZES >> grid->page_shift & 1) &&
           (uint64_t)grid->first_pte + grid->page_count <= ZF_ZMMU_PTES &&
           ((uint64_t)grid->page_count << grid->page_shift) - 1 <= UINT64_MAX - grid->base;
}

void zf_zmmu_set_grids(struct zf_zmmu *zmmu, const struct zf_page_grid grids[ZF_ZMMU_GRIDS])
{
    struct zf_zmmu_grids table = {0};

    for (const struct zf_page_grid *grid = grids; grid < grids + ZF_ZMMU_GRIDS; grid++) {
        if (grid_is_usable(grid))
            table.grids[table.count++] = (struct zf_zmmu_grid){
                .base = grid->base,
                .size = (uint64_t)grid->page_count << grid->page_shift,
                .first_pte = grid->first_pte,
                .page_shift = grid->page_shift,
            };
    }
    zf_engine_publish(zmmu->engine, &zmmu->grids, &table, sizeof(table));
}

static bool any_valid(const struct zf_pte *ptes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (ptes[i].valid)
            return true;
    }
    return false;
}

static void set_in_chunk(struct zf_zmmu *zmmu, uint32_t first, const struct zf_pte *ptes,
                         uint32_t count)
{
    const void *_Atomic *slot = &zmmu->chunks[first / ZF_ZMMU_CHUNK];
    const void *old = atomic_load(slot);
    struct zf_pte chunk[ZF_ZMMU_CHUNK] = {0};

    /* A manager that invalidates the whole table must not make all of it resident. */
    if (!old && !any_valid(ptes, count))
        return;
    if (old)
        memcpy(chunk, old, sizeof(chunk));
    memcpy(&chunk[first % ZF_ZMMU_CHUNK], ptes, count * sizeof(*ptes));
    zf_engine_publish(zmmu->engine, slot, chunk, sizeof(chunk));
    zmmu->chunk_end = ZF_MAX(zmmu->chunk_end, first / ZF_ZMMU_CHUNK + 1);
}

void zf_zmmu_set_ptes(struct zf_zmmu *zmmu, uint32_t first, const struct zf_pte *ptes,
                      uint32_t count)
{
    while (count > 0 && first < ZF_ZMMU_PTES) {
        uint32_t part = ZF_MIN(count, ZF_ZMMU_CHUNK - first % ZF_ZMMU_CHUNK);

        set_in_chunk(zmmu, first, ptes, part);
        first += part;
        ptes += part;
        count -= part;
    }
}

void zf_zmmu_clear(struct zf_zmmu *zmmu)
{
    zf_zmmu_set_grids(zmmu, (const struct zf_page_grid[ZF_ZMMU_GRIDS]){0});
    for (uint32_t i = 0; i < zmmu->chunk_end; i++)
        zf_engine_retire(zmmu->engine, (void *)atomic_exchange(&zmmu->chunks[i], NULL), free);
    zmmu->chunk_end = 0;
}
