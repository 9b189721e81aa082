#include <stdlib.h>

#include "base/random.h"
#include "control/manager/placement.h"
#include "tests/support/unit.h"

enum {
    WINDOWS = 24
};

static const struct zf_zmmu_limits roomy = {1 << 12 | 1 << 16 | 1 << 20 | 1 << 25, 16, 1 << 21, 32};

/* As the hardware would: the first grid that has the address. */
static uint64_t pte_of(const struct zf_windows *windows, uint64_t address, unsigned *page_shift)
{
    for (size_t i = 0; i < windows->grid_count; i++) {
        const struct zf_grid *grid = &windows->grids[i];
        uint64_t page = (address - grid->base) >> grid->page_shift;

        *page_shift = grid->page_shift;
        if (address >= grid->base && page < grid->page_count)
            return grid->first_pte + page;
    }
    return UINT64_MAX;
}

static bool is_sound(const struct zf_windows *windows, const struct zf_window *window,
                     const struct zf_zmmu_limits *limits)
{
    uint64_t end = window->first_pte + zf_window_pages(window);
    unsigned shift = 0;

    for (const struct zf_window *other = windows->items; other < window; other++)
        if (other->placed && other->first_pte < end &&
            window->first_pte < other->first_pte + zf_window_pages(other))
            return false;
    return zf_window_is_possible(window, limits) &&
           pte_of(windows, window->address, &shift) == window->first_pte &&
           pte_of(windows, window->address + window->size - 1, &shift) == end - 1 &&
           shift == window->page_shift;
}

ZF_TEST_LOOP(windows_come_and_go_for_ever_and_none_moves, 4)
{
    struct zf_zmmu_limits limits = roomy;
    struct zf_window items[WINDOWS], before[WINDOWS];
    struct zf_windows windows = {items, WINDOWS};
    uint64_t seed = _i;

    limits.ptes = _i % 2 ? 4096 : limits.ptes;
    for (size_t i = 0; i < WINDOWS; i++)
        items[i] = (struct zf_window){.size = 1, .barred = true};
    for (unsigned round = 0; round < 3000; round++) {
        struct zf_window *changed = &items[zf_random_below(&seed, WINDOWS)];
        uint64_t size = 1 + zf_random_below(&seed, UINT64_C(1) << zf_random_below(&seed, 31));
        struct zf_window old = *changed;
        bool sound = true;

        *changed = (struct zf_window){.size = size};
        memcpy(before, items, sizeof(items));
        if (round % 100 == 99)
            zf_windows_derive_grids(&windows);
        zf_windows_place(&windows, limits);
        for (size_t i = 0; i < WINDOWS; i++)
            sound &= !items[i].placed
                         ? !before[i].placed
                         : is_sound(&windows, &items[i], &limits) &&
                               (!before[i].placed || before[i].address == items[i].address);
        /* Cramped hardware may have no room, or none but where something has been. */
        if (limits.ptes == roomy.ptes)
            sound &= changed->placed &&
                     (!old.placed || round % 100 == 99 || changed->address != old.address);
        if (!sound || windows.grid_count > limits.grids)
            ck_abort_msg("wrong in round %u", round);
    }
    free(windows.grids);
}

ZF_TEST(a_site_takes_the_lowest_gap_that_fits_and_one_that_has_grown_too_far_says_so)
{
    struct zf_site sites[] = {
        {8192, 100, true}, {.size = 8193}, {.size = 1}, {20480, 4096, true}, {.size = 8192},
    };

    zf_sites_choose(sites, ZF_COUNT(sites));
    ck_assert_uint_eq(sites[1].offset, 24576);
    ck_assert_uint_eq(sites[2].offset, 0);
    ck_assert_uint_eq(sites[4].offset, 12288);
    sites[0].size = 4097;
    zf_sites_choose(sites, ZF_COUNT(sites));
    ck_assert_uint_eq(sites[0].room, 4096);
}
