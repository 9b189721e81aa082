#include "control/manager/placement.h"

#include "base/alloc.h"
#include "control/layout/layout.h"

#define PAGE_COUNT_MAX ((1U << ZF_FIELD_WIDTH(ZF_GRID_ENTRY_PageCount)) - 1)

enum {
    /* The first placement lies in zone 0. Each later grid has a zone to itself, to grow in. */
    ZONE_SHIFT = 46,
    ZONES = 1 << 16,
    HEADROOM = 16384, /* PTEs that are left free after a later grid, for the same reason */
};

/* A stripe, or the largest page that is not above the region's size, or else the smallest. */
static unsigned page_shift_for(const struct zf_window *window, const struct zf_zmmu_limits *limits)
{
    unsigned smallest = __builtin_ctzll(limits->page_sizes);
    uint64_t size = window->size;

    if (window->stripe_shift)
        return window->stripe_shift;
    for (unsigned shift = 63; shift > smallest; shift--) {
        uint64_t page = UINT64_C(1) << shift;

        if ((limits->page_sizes & page) && page <= size &&
            (shift <= limits->window_bits || ZF_ROUND_UP(size, ZF_MEDIA_UNIT) % page == 0))
            return shift;
    }
    return smallest;
}

/* Gives each window its page size, and returns the set of those that are in use. */
static uint64_t choose_page_sizes(struct zf_windows *windows, const struct zf_zmmu_limits *limits)
{
    uint64_t ptes_left = limits->ptes;
    uint64_t pages[64] = {0};
    uint64_t sizes = 0;

    for (size_t i = 0; i < windows->count; i++) {
        struct zf_window *window = &windows->items[i];

        window->page_shift = page_shift_for(window, limits);

        uint64_t count = zf_window_pages(window);
        window->placed = !window->barred && (limits->page_sizes >> window->page_shift & 1) &&
                         count <= ptes_left && pages[window->page_shift] + count <= PAGE_COUNT_MAX;
        if (window->placed) {
            ptes_left -= count;
            pages[window->page_shift] += count;
            sizes |= UINT64_C(1) << window->page_shift;
        }
    }
    return sizes;
}

static uint64_t end_pte(const struct zf_grid *grid)
{
    return (uint64_t)grid->first_pte + grid->page_count;
}

static uint64_t last_address(const struct zf_grid *grid)
{
    return grid->base + ((uint64_t)grid->page_count << grid->page_shift) - 1;
}

static bool put(struct zf_window *window, struct zf_grid *grid, uint64_t first_pte)
{
    window->placed = true;
    window->first_pte = first_pte;
    window->address = grid->base + ((first_pte - grid->first_pte) << grid->page_shift);
    grid->page_count = ZF_MAX(end_pte(grid), first_pte + zf_window_pages(window)) - grid->first_pte;
    return true;
}

/* Larger pages come first, so that each grid is aligned with no gap before it. */
static void pack(struct zf_windows *windows, struct zf_zmmu_limits limits)
{
    struct zf_grid next = {0};
    uint64_t sizes = choose_page_sizes(windows, &limits);

    while ((uint64_t)__builtin_popcountll(sizes) > limits.grids) {
        limits.page_sizes &= ~(UINT64_C(1) << (63 - __builtin_clzll(sizes)));
        sizes = choose_page_sizes(windows, &limits);
    }
    for (; sizes; sizes &= ~(UINT64_C(1) << next.page_shift)) {
        struct zf_grid *grid = ZF_APPEND(windows->grids, windows->grid_count);

        next.page_shift = 63 - __builtin_clzll(sizes);
        *grid = next;
        for (size_t i = 0; i < windows->count; i++)
            if (windows->items[i].placed && windows->items[i].page_shift == grid->page_shift)
                put(&windows->items[i], grid, end_pte(grid));
        next.base = last_address(grid) + 1;
        next.first_pte = end_pte(grid);
    }
}

static bool holds_ptes(const struct zf_windows *windows, uint64_t first, uint64_t end)
{
    for (const struct zf_window *window = windows->items; window < windows->items + windows->count;
         window++) {
        if (window->placed && window->first_pte < end &&
            first < window->first_pte + zf_window_pages(window))
            return true;
    }
    return false;
}

/* Whether `grid` could stand beside the others, in place of `replaced`, which may be NULL. */
static bool fits(const struct zf_windows *windows, const struct zf_grid *grid,
                 const struct zf_grid *replaced, const struct zf_zmmu_limits *limits)
{
    if (end_pte(grid) > limits->ptes || grid->page_count > PAGE_COUNT_MAX ||
        !(limits->page_sizes >> grid->page_shift & 1))
        return false;
    for (size_t i = 0; i < windows->grid_count; i++) {
        const struct zf_grid *other = &windows->grids[i];

        if (other != replaced &&
            ((grid->first_pte < end_pte(other) && other->first_pte < end_pte(grid)) ||
             (grid->base <= last_address(other) && other->base <= last_address(grid))))
            return false;
    }
    return true;
}

static bool is_later(const struct zf_grid *grid)
{
    return grid->base >> ZONE_SHIFT;
}

/* `snugly`: only where it follows a live window, so that coming and going uses up no PTEs. */
static bool extend_grid(struct zf_windows *windows, struct zf_window *window, bool snugly,
                        const struct zf_zmmu_limits *limits)
{
    for (size_t i = windows->grid_count; i-- > 0;) {
        struct zf_grid *grid = &windows->grids[i], longer = *grid;

        longer.page_count += zf_window_pages(window);
        if (grid->page_shift == window->page_shift && fits(windows, &longer, grid, limits) &&
            (!snugly || (is_later(grid) && holds_ptes(windows, end_pte(grid) - 1, end_pte(grid)))))
            return put(window, grid, end_pte(grid));
    }
    return false;
}

static uint32_t free_zone(const struct zf_windows *windows)
{
    for (uint32_t zone = windows->zone;;) {
        bool taken = false;

        zone = zone % (ZONES - 1) + 1;
        for (size_t i = 0; i < windows->grid_count; i++)
            taken |= windows->grids[i].base >> ZONE_SHIFT == zone;
        if (!taken)
            return zone;
    }
}

static bool add_grid(struct zf_windows *windows, struct zf_window *window, uint32_t headroom,
                     const struct zf_zmmu_limits *limits)
{
    uint32_t zone = free_zone(windows);
    struct zf_grid grid = {(uint64_t)zone << ZONE_SHIFT, zf_window_pages(window) + headroom, 0,
                           window->page_shift};

    for (size_t i = 0; !fits(windows, &grid, NULL, limits); i++) {
        if (i == windows->grid_count)
            return false;
        grid.first_pte = end_pte(&windows->grids[i]) + is_later(&windows->grids[i]) * headroom;
    }
    grid.page_count = 0;
    put(window, &grid, grid.first_pte);
    *ZF_APPEND(windows->grids, windows->grid_count) = grid;
    windows->zone = zone;
    return true;
}

static bool fill_hole(struct zf_windows *windows, struct zf_window *window)
{
    uint64_t pages = zf_window_pages(window);

    for (size_t i = 0; i < windows->grid_count; i++) {
        struct zf_grid *grid = &windows->grids[i];

        for (size_t j = 0; grid->page_shift == window->page_shift && j <= windows->count; j++) {
            const struct zf_window *before = j ? &windows->items[j - 1] : NULL;
            uint64_t first = before && before->placed ? before->first_pte + zf_window_pages(before)
                                                      : grid->first_pte;

            if (first >= grid->first_pte && first + pages <= end_pte(grid) &&
                !holds_ptes(windows, first, first + pages))
                return put(window, grid, first);
        }
    }
    return false;
}

static bool insert(struct zf_windows *windows, struct zf_window *window,
                   const struct zf_zmmu_limits *limits)
{
    uint64_t spare = limits->grids - windows->grid_count;
    /* One grid is kept for each page size that may yet be needed. */
    bool plenty = spare > (uint64_t)__builtin_popcountll(limits->page_sizes);

    if (zf_window_pages(window) > ZF_MIN(limits->ptes, (uint64_t)PAGE_COUNT_MAX))
        return false;
    return extend_grid(windows, window, true, limits) ||
           (plenty && add_grid(windows, window, HEADROOM, limits)) ||
           extend_grid(windows, window, false, limits) ||
           (spare && (add_grid(windows, window, HEADROOM, limits) ||
                      add_grid(windows, window, 0, limits))) ||
           fill_hole(windows, window);
}

static void place_later(struct zf_windows *windows, struct zf_window *window,
                        const struct zf_zmmu_limits *limits)
{
    for (struct zf_zmmu_limits untried = *limits; untried.page_sizes;) {
        window->page_shift = page_shift_for(window, &untried);
        if (insert(windows, window, limits) || window->stripe_shift)
            return;
        untried.page_sizes &= (UINT64_C(1) << window->page_shift) - 1;
    }
}

/* Grids can only conflict if they were read back wrong, or if the hardware has been exchanged. */
static void review_grids(struct zf_windows *windows, const struct zf_zmmu_limits *limits)
{
    size_t kept = 0;

    for (size_t i = 0; i < windows->grid_count; i++)
        if (holds_ptes(windows, windows->grids[i].first_pte, end_pte(&windows->grids[i])))
            windows->grids[kept++] = windows->grids[i];
    windows->grid_count = kept;

    bool possible = kept <= limits->grids;
    for (size_t i = 0; possible && i < kept; i++)
        possible = fits(windows, &windows->grids[i], &windows->grids[i], limits);
    if (!possible) {
        windows->grid_count = 0;
        windows->used = false;
    }
}

void zf_windows_place(struct zf_windows *windows, struct zf_zmmu_limits limits)
{
    if (!limits.page_sizes || !limits.grids)
        limits = (struct zf_zmmu_limits){.page_sizes = ZF_MEDIA_UNIT};
    review_grids(windows, &limits);
    if (!windows->used) {
        pack(windows, limits);
        windows->used = windows->grid_count > 0;
        return;
    }
    for (size_t i = 0; i < windows->count; i++)
        if (!windows->items[i].placed && !windows->items[i].barred)
            place_later(windows, &windows->items[i], &limits);
}

bool zf_window_is_possible(const struct zf_window *window, const struct zf_zmmu_limits *limits)
{
    return window->size && window->page_shift < 64 &&
           (limits->page_sizes >> window->page_shift & 1) &&
           window->address % (UINT64_C(1) << window->page_shift) == 0 &&
           window->size - 1 <= UINT64_MAX - window->address &&
           window->first_pte + zf_window_pages(window) <= limits->ptes;
}

/* The address that PTE 0 would have. With the page size, it tells grids apart. */
static uint64_t origin(uint64_t address, uint32_t pte, unsigned page_shift)
{
    return address - ((uint64_t)pte << page_shift);
}

static void cover(struct zf_windows *windows, const struct zf_window *window)
{
    struct zf_grid own = {window->address, zf_window_pages(window), window->first_pte,
                          window->page_shift};

    for (size_t i = 0; i < windows->grid_count; i++) {
        struct zf_grid *grid = &windows->grids[i];
        uint64_t end = ZF_MAX(end_pte(grid), end_pte(&own));

        if (grid->page_shift != own.page_shift ||
            origin(grid->base, grid->first_pte, own.page_shift) !=
                origin(own.base, own.first_pte, own.page_shift))
            continue;
        if (own.first_pte < grid->first_pte)
            *grid = own;
        grid->page_count = end - grid->first_pte;
        return;
    }
    *ZF_APPEND(windows->grids, windows->grid_count) = own;
}

void zf_windows_derive_grids(struct zf_windows *windows)
{
    windows->grid_count = 0;
    for (size_t i = 0; i < windows->count; i++)
        if (windows->items[i].placed)
            cover(windows, &windows->items[i]);
}

void zf_windows_avoid(struct zf_windows *windows, uint64_t address)
{
    windows->used = true;
    windows->zone = ZF_MAX(windows->zone, (uint32_t)(address >> ZONE_SHIFT) % ZONES);
}
