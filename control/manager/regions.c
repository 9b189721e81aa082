/* Addresses follow from the policy and the ZMMU's limits alone, so they are the same every time. */
#include <search.h>
#include <stdlib.h>

#include "base/random.h"
#include "control/manager/model.h"

#define MEDIA_UNIT (4 * ZF_KIB)
#define PAGE_COUNT_MAX ((1U << ZF_FIELD_WIDTH(ZF_GRID_ENTRY_PageCount)) - 1)

enum {
    KEY_DOMAIN_SHIFT = 20,
    MANAGERS_DOMAIN = 0xfff, /* which holds the no-access key too */
};

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint32_t));
}

/* False if it had been issued before. */
static bool issue_key(struct zf_manager *manager, uint32_t key)
{
    if (tfind(&key, &manager->issued_keys, compare_keys))
        return false;
    return tsearch(zf_copy(&key, sizeof(key)), &manager->issued_keys, compare_keys) != NULL;
}

uint32_t zf_key_choose(struct zf_manager *manager, uint32_t pinned, uint32_t found)
{
    uint32_t key = pinned ? pinned : found;

    if (key != ZF_RKEY_DEFAULT && key != ZF_RKEY_NO_ACCESS) {
        issue_key(manager, key);
        return key;
    }
    do
        zf_random_secret(&key, sizeof(key));
    while (key == ZF_RKEY_DEFAULT || key >> KEY_DOMAIN_SHIFT == MANAGERS_DOMAIN ||
           !issue_key(manager, key));
    return key;
}

static void add_partner(struct zf_member *member, struct zf_member *partner)
{
    struct zf_member_list *partners = &member->partners;

    if (!partners->count || partners->items[partners->count - 1] != partner)
        *ZF_APPEND(partners->items, partners->count) = partner;
}

void zf_regions_init(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;
    uint64_t *used = zf_alloc(policy->component_count, sizeof(*used));

    manager->regions = zf_alloc(policy->region_count, sizeof(*manager->regions));
    for (uint32_t i = 0; i < policy->region_count; i++) {
        const struct zf_policy_region *region = &policy->regions[i];
        struct zf_member *memory = manager->members.items[region->memory];

        manager->regions[i].policy = region;
        manager->regions[i].media_offset = used[region->memory];
        used[region->memory] += ZF_ROUND_UP(region->size, MEDIA_UNIT);
        issue_key(manager, region->ro_rkey);
        issue_key(manager, region->rw_rkey);
        ZF_APPEND(memory->served.items, memory->served.count)->region = i;
        for (uint32_t j = 0; j < region->grant_count; j++) {
            struct zf_member *user = manager->members.items[region->grants[j].component];

            *ZF_APPEND(user->granted.items, user->granted.count) =
                (struct zf_window){.region = i, .writable = region->grants[j].writable};
            add_partner(user, memory);
            add_partner(memory, user);
        }
    }
    free(used);
}

void zf_regions_release(struct zf_manager *manager)
{
    for (uint32_t i = 0; i < manager->policy.region_count; i++) {
        free(manager->regions[i].error);
        free(manager->regions[i].found_pte);
    }
    free(manager->regions);
    tdestroy(manager->issued_keys, free);
}

/* The largest page that is not above the region's size, or else the smallest. */
static unsigned page_shift_for(uint64_t size, const struct zf_zmmu_limits *limits)
{
    unsigned smallest = __builtin_ctzll(limits->page_sizes);

    for (unsigned shift = 63; shift > smallest; shift--) {
        uint64_t page = UINT64_C(1) << shift;

        if ((limits->page_sizes & page) && page <= size &&
            (shift <= limits->window_bits || ZF_ROUND_UP(size, MEDIA_UNIT) % page == 0))
            return shift;
    }
    return smallest;
}

static uint64_t pages_of(const struct zf_manager *manager, const struct zf_window *window)
{
    return ((manager->regions[window->region].policy->size - 1) >> window->page_shift) + 1;
}

/* Gives each window its page size, and returns the set of those that are in use. */
static uint64_t choose_page_sizes(const struct zf_manager *manager, struct zf_windows *windows,
                                  const struct zf_zmmu_limits *limits)
{
    uint64_t ptes_left = limits->ptes;
    uint64_t pages[64] = {0};
    uint64_t sizes = 0;

    for (size_t i = 0; i < windows->count; i++) {
        struct zf_window *window = &windows->items[i];

        window->page_shift = page_shift_for(manager->regions[window->region].policy->size, limits);

        uint64_t count = pages_of(manager, window);
        window->placed = count <= ptes_left && pages[window->page_shift] + count <= PAGE_COUNT_MAX;
        if (window->placed) {
            ptes_left -= count;
            pages[window->page_shift] += count;
            sizes |= UINT64_C(1) << window->page_shift;
        }
    }
    return sizes;
}

/* Larger pages come first, so that each grid is aligned with no gap before it. */
unsigned zf_windows_place(const struct zf_manager *manager, struct zf_windows *windows,
                          struct zf_zmmu_limits limits, struct zf_grid grids[ZF_PAGE_SIZES])
{
    struct zf_grid next = {0};
    unsigned count = 0;

    if (!limits.page_sizes || !limits.grids)
        limits = (struct zf_zmmu_limits){.page_sizes = MEDIA_UNIT};

    uint64_t sizes = choose_page_sizes(manager, windows, &limits);
    while ((uint64_t)__builtin_popcountll(sizes) > limits.grids) {
        limits.page_sizes &= ~(UINT64_C(1) << (63 - __builtin_clzll(sizes)));
        sizes = choose_page_sizes(manager, windows, &limits);
    }
    for (; sizes; sizes &= ~(UINT64_C(1) << next.page_shift)) {
        next.page_shift = 63 - __builtin_clzll(sizes);
        grids[count] = next;
        for (size_t i = 0; i < windows->count; i++) {
            struct zf_window *window = &windows->items[i];

            if (!window->placed || window->page_shift != next.page_shift)
                continue;
            window->address = next.base;
            window->first_pte = next.first_pte;
            next.base += pages_of(manager, window) << next.page_shift;
            next.first_pte += pages_of(manager, window);
        }
        grids[count].page_count = next.first_pte - grids[count].first_pte;
        count++;
    }
    return count;
}
