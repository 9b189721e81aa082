/*
 * Where regions lie in a ZMMU. The first placement follows from the policy and the hardware's
 * limits alone, so it is the same on every run. Later ones move nothing that has a place, and avoid
 * addresses that were in use, which a program may still hold.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "control/manager/sites.h"

/* A region as one member sees it: as its memory, or through a grant. */
struct zf_window {
    uint32_t region;
    uint64_t size;
    bool writable;
    uint8_t stripe_shift; /* unless 0, the only size of page that will do */
    bool barred;          /* it is to get no place */
    bool placed;          /* in the member's ZMMU, as follows */
    uint8_t page_shift;
    uint32_t first_pte;
    uint64_t address;

    bool has_slot; /* in the member's directory */
    bool listed;   /* and its name has been written there */
    uint32_t slot;
};

struct zf_grid {
    uint64_t base;
    uint32_t page_count;
    uint32_t first_pte;
    uint8_t page_shift;
};

struct zf_windows {
    struct zf_window *items;
    size_t count;
    struct zf_grid *grids;
    size_t grid_count;
    bool used;     /* some window has had a place */
    uint32_t zone; /* of the address space, in which the latest grid began */

    /* What mapping.c and listing.c remember of the member. */
    bool recovered; /* what an earlier manager placed is known */
    unsigned pte_bytes;
    unsigned entry_bytes;
};

struct zf_zmmu_limits {
    uint64_t page_sizes; /* bit N: pages of 2^N bytes */
    uint64_t grids;
    uint64_t ptes;
    unsigned window_bits; /* a larger page cannot end early, so must divide its region */
};

static inline uint64_t zf_window_pages(const struct zf_window *window)
{
    return ((window->size - 1) >> window->page_shift) + 1;
}

/* Whether a ZMMU could hold the window where it claims to be. */
bool zf_window_is_possible(const struct zf_window *window, const struct zf_zmmu_limits *limits);

/* Places the windows for which there is room, and brings the grids up to date. */
void zf_windows_place(struct zf_windows *windows, struct zf_zmmu_limits limits);

/* Works out the grids from windows whose places were read back. */
void zf_windows_derive_grids(struct zf_windows *windows);

/* Keeps new grids away from an address that is, or was, in use. */
void zf_windows_avoid(struct zf_windows *windows, uint64_t address);
