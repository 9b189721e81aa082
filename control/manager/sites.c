#include "control/manager/sites.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/compare.h"

static int compare_sites(const void *a, const void *b)
{
    uint64_t left = (*(struct zf_site *const *)a)->offset;
    uint64_t right = (*(struct zf_site *const *)b)->offset;

    return ZF_COMPARE(left, right);
}

struct gap {
    uint64_t start;
    uint64_t end;
};

/* The last gap has no end. Sites that overlap their successors are no longer chosen. */
static struct gap *find_gaps(struct zf_site *sites, size_t count)
{
    struct zf_site **chosen = zf_alloc(count, sizeof(struct zf_site *));
    struct gap *gaps = NULL;
    size_t chosen_count = 0, gap_count = 0;
    uint64_t end = 0;

    for (size_t i = 0; i < count; i++)
        if (sites[i].chosen)
            chosen[chosen_count++] = &sites[i];
    qsort(chosen, chosen_count, sizeof(struct zf_site *), compare_sites);
    for (size_t i = 0; i < chosen_count; i++) {
        struct zf_site *site = chosen[i];

        if (i + 1 < chosen_count && site->size > chosen[i + 1]->offset - site->offset) {
            site->room = chosen[i + 1]->offset - site->offset;
            site->chosen = false;
            continue;
        }
        if (site->offset > end)
            *ZF_APPEND(gaps, gap_count) = (struct gap){end, site->offset};
        end = site->offset + ZF_ROUND_UP(site->size, ZF_MEDIA_UNIT);
    }
    *ZF_APPEND(gaps, gap_count) = (struct gap){end, UINT64_MAX};
    free(chosen);
    return gaps;
}

void zf_sites_choose(struct zf_site *sites, size_t count)
{
    struct gap *gaps = find_gaps(sites, count);

    for (struct zf_site *site = sites; site < sites + count; site++) {
        struct gap *gap = gaps;

        if (site->chosen)
            continue;
        while (gap->end != UINT64_MAX && gap->end - gap->start < site->size)
            gap++;
        site->offset = gap->start;
        site->chosen = true;
        gap->start += ZF_ROUND_UP(site->size, ZF_MEDIA_UNIT);
    }
    free(gaps);
}
