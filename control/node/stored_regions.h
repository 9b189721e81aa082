/*
 * Keeps an edit of the topology file from losing what media files hold. `discard` names the regions
 * whose loss the user has confirmed, with commas between them; it may be NULL.
 */
#pragma once

#include "control/node/fabric.h"
#include "control/topology/changes.h"

/* These two change nothing. They also refuse a media file that the node could not use. */
bool zf_stored_regions_check(const struct zf_topology *topology, uint32_t node, const char *discard,
                             struct zf_error *error);
bool zf_stored_regions_check_change(const struct zf_topology_changes *changes, uint32_t node,
                                    struct zf_error *error);

/*
 * Erases what was confirmed, in the memories that have just been made and that no manager has seen:
 * those without a `predecessor`, or all if that is NULL. A manager does it for the others.
 */
void zf_stored_regions_discard(const struct zf_fabric *fabric, const uint32_t *predecessor,
                               const char *discard);
