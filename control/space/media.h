/* A memory's Media structure, and the directory of regions that a media file keeps. */
#pragma once

#include "control/layout/directory.h"
#include "control/space/space.h"
#include "dataplane/media/format.h"

/* What the Media structure's latencies are after a reset, and from now on if these are new. */
void zf_space_set_latencies(struct zf_space *space, uint32_t read, uint32_t write);

/* Fills in the Media structure, whatever Core says of out-of-band access. False if it has none. */
bool zf_space_read_media(struct zf_space *space, uint8_t registers[ZF_MEDIA_BYTES]);

/*
 * The entries of a catalog's record of regions, which may be NULL, by slot: some may have no name.
 * Release them with free(). The error is as in format.h.
 */
bool zf_stored_regions_decode(const struct zf_catalog_record *record,
                              struct zf_directory_entry **entries, size_t *count,
                              struct zf_error *error);

/* Erases a stored region from `size` on, and with 0 unlists it. Only before a manager sees it. */
void zf_space_cut_region(struct zf_space *space, size_t slot, uint64_t size);
