/* A requester's or responder's ZMMU, compiled: page grids and their page table entries. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "dataplane/engine/engine.h"
#include "dataplane/wire/rkey.h"

enum {
    ZF_ZMMU_GRIDS = 16,
    ZF_ZMMU_PTES = 1 << 21,
    ZF_ZMMU_CHUNK = 256, /* PTEs that are copied and published together */
};

/* Bit N is set if pages of 2^N bytes are supported: 4 KiB, 64 KiB, 1 MiB and 32 MiB. */
#define ZF_ZMMU_PAGE_SIZES (1ULL << 12 | 1ULL << 16 | 1ULL << 20 | 1ULL << 25)

/* Page N of the grid starts at base + (N << page_shift), and uses PTE first_pte + N. */
struct zf_page_grid {
    uint64_t base;
    uint32_t page_count;
    uint32_t first_pte;
    uint8_t page_shift;
};

struct zf_pte {
    uint64_t address; /* of the page's first byte: at the responder, or in the media */
    union {
        uint32_t rkey;    /* requester: the key to send */
        uint32_t ro_rkey; /* responder */
    };
    union {
        uint32_t rw_rkey; /* responder */
        uint32_t subnet;  /* requester: 1 + the destination's SID; 0 for its own subnet */
    };
    uint32_t window;      /* responder: valid bytes from the page's start; 0 for all */
    uint16_t destination; /* requester: CID */
    bool valid;
    bool control; /* requester: the page is in the destination's Control Space */
};

struct zf_zmmu {
    struct zf_engine *engine;
    const void *_Atomic grids;   /* a struct zf_zmmu_grids */
    const void *_Atomic *chunks; /* each ZF_ZMMU_CHUNK PTEs, or NULL while all are invalid */
    uint32_t chunk_end;          /* no chunk from here on was ever set */
};

void zf_zmmu_init(struct zf_zmmu *zmmu, struct zf_engine *engine);
void zf_zmmu_release(struct zf_zmmu *zmmu);

/*
 * Replaces all grids. One with no pages, an unsupported page size, or pages beyond the last PTE
 * or address maps nothing. Where grids overlap, the first wins.
 */
void zf_zmmu_set_grids(struct zf_zmmu *zmmu, const struct zf_page_grid grids[ZF_ZMMU_GRIDS]);

/* Sets `count` PTEs from index `first`. Each call copies the chunks that it touches. */
void zf_zmmu_set_ptes(struct zf_zmmu *zmmu, uint32_t first, const struct zf_pte *ptes,
                      uint32_t count);

/* Removes every grid and PTE. */
void zf_zmmu_clear(struct zf_zmmu *zmmu);

/* The workers' side */

struct zf_zmmu_grids {
    uint64_t count;
    struct zf_zmmu_grid {
        uint64_t base;
        uint64_t size;
        uint32_t first_pte;
        uint32_t page_shift;
    } grids[ZF_ZMMU_GRIDS];
};

struct zf_translation {
    const struct zf_pte *pte; /* NULL if the address is not mapped; good for this round only */
    uint64_t address;
    uint32_t span; /* mapped bytes from there to the page's end */
};

static inline struct zf_translation
zf_zmmu_translate_in(const struct zf_zmmu *zmmu, const struct zf_zmmu_grid *grid, uint64_t offset)
{
    uint32_t index = grid->first_pte + (uint32_t)(offset >> grid->page_shift);
    const struct zf_pte *chunk =
        atomic_load_explicit(&zmmu->chunks[index / ZF_ZMMU_CHUNK], memory_order_acquire);
    if (ZF_UNLIKELY(!chunk))
        return (struct zf_translation){0};

    const struct zf_pte *pte = &chunk[index % ZF_ZMMU_CHUNK];
    uint32_t page_size = 1U << grid->page_shift;
    uint32_t in_page = (uint32_t)offset & (page_size - 1);
    uint32_t end = pte->window && pte->window < page_size ? pte->window : page_size;
    if (ZF_UNLIKELY(!pte->valid || in_page >= end || pte->address > UINT64_MAX - (end - 1)))
        return (struct zf_translation){0};
    return (struct zf_translation){pte, pte->address + in_page, end - in_page};
}

static inline struct zf_translation zf_zmmu_translate(const struct zf_zmmu *zmmu, uint64_t address)
{
    const struct zf_zmmu_grids *table = atomic_load_explicit(&zmmu->grids, memory_order_acquire);

    for (uint64_t i = 0; i < table->count; i++) {
        uint64_t offset = address - table->grids[i].base;

        if (offset < table->grids[i].size)
            return zf_zmmu_translate_in(zmmu, &table->grids[i], offset);
    }
    return (struct zf_translation){0};
}
