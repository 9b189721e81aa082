/* The directory of regions of a component on this node. */
#pragma once

#include "control/layout/directory.h"

struct zf_space;

/* Its named entries, for free(); none if it has no directory that can be read. */
struct zf_directory_entry *zf_api_directory(struct zf_space *space, size_t *count);

/* False if it does not list the region. */
bool zf_api_directory_find(struct zf_space *space, const char *region,
                           struct zf_directory_entry *entry);
