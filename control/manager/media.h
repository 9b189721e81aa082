/* Where regions and remnants lie in a memory. */
#pragma once

#include "control/manager/model.h"

/* Whether a file holds its media. The memory's own word counts too, since a policy may be old. */
bool zf_media_is_stored(const struct zf_member *memory);

/*
 * Whether the region can take over bytes that were listed with these stripes, and for lease or not.
 * Stored ones that it would scramble, or erase for a lessee, stay a remnant.
 */
bool zf_region_suits(const struct zf_managed_region *region, const struct zf_stripes *stripes,
                     bool leased);

/* Finds room in the media for those of its regions that have none. */
void zf_regions_site(struct zf_member *memory);

/* For one that got none. Release it with free(). */
char *zf_region_why_unsited(const struct zf_managed_region *region);
void zf_media_discard(struct zf_member *memory, uint64_t offset, uint64_t size);

/* Adding or dropping a remnant may move the others. Dropping one erases nothing. */
struct zf_remnant *zf_remnant_named(const struct zf_member *memory, const char *name);
struct zf_remnant *zf_remnant_add(struct zf_member *memory, const char *name, uint64_t offset,
                                  uint64_t size);
void zf_remnant_drop(struct zf_member *memory, struct zf_remnant *remnant);

/* Erases what it has beyond `size`, for a policy that gave it `former_size`. With 0 it is dropped.
 */
void zf_remnant_cut(struct zf_member *memory, struct zf_remnant *remnant, uint64_t former_size,
                    uint64_t size);

/* Has zf_regions_site() cut the region to the size that the policy then gives it, if that is less.
 */
void zf_region_cut_later(const struct zf_managed_region *former, bool confirmed);

/* One that the policy lacks, and that the region `name` would overlap if it lay there; or NULL. */
const struct zf_remnant *zf_remnant_in_the_way(const struct zf_member *memory, const char *name,
                                               uint64_t offset, uint64_t size);
