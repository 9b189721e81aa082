/* The policy's regions, and their keys. */
#pragma once

#include "control/manager/model.h"

/*
 * Also gives members, which must have none, their windows and partners. Those depend on the leases,
 * which it takes from the regions of the last policy, if there was one.
 */
void zf_regions_init(struct zf_manager *manager, const struct zf_managed_region *formers,
                     uint32_t count);
void zf_partners_join(struct zf_member *one, struct zf_member *other);
void zf_regions_release(struct zf_manager *manager);

/* The two halves of that, for regions that are still needed while the next are made. */
struct zf_managed_region *zf_regions_detach(struct zf_manager *manager);
void zf_regions_free(struct zf_managed_region *regions, uint32_t count);

/* Goes through the shares of a region, given its first. Most have just that one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `share` is declared here. */
#define ZF_EACH_SHARE(share, first)             \
    for (__typeof__(&*(first)) share = (first); \
         share < (first) + zf_stripes_ways(&(first)->policy->stripes); share++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline struct zf_managed_region *zf_first_share(struct zf_managed_region *share)
{
    return share - share->policy->stripes.way;
}

/* These return NULL if there is none. `region` may be NULL. A name finds the first share. */
struct zf_managed_region *zf_share_in(struct zf_managed_region *region,
                                      const struct zf_member *memory);
struct zf_managed_region *zf_region_by_name(const struct zf_manager *manager, const char *name);
struct zf_window *zf_window_on(const struct zf_manager *manager, const struct zf_windows *windows,
                               const struct zf_managed_region *region);

/* The member may have been reset, or programmed by another manager: ask it where regions are. */
void zf_regions_doubt(struct zf_member *member);

/* The pinned key if there is one, else the found one if it will do, else a new one. */
uint32_t zf_key_choose(struct zf_manager *manager, uint32_t pinned, uint32_t found);

/* The same, but a new one is from that R-Key Domain, unless it is 0. */
uint32_t zf_key_choose_in(struct zf_manager *manager, unsigned domain, uint32_t pinned,
                          uint32_t found);
