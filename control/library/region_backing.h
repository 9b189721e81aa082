/*
 * A region as a pager's backing. It works only through a queue of its own. A blocking call would
 * borrow one, and all of those can be with threads that are copying from the mapping, and waiting.
 */
#pragma once

#include "control/library/library.h"
#include "control/paging/backing.h"

struct zf_pager_backing zf_region_backing(struct zf_queue *queue);

/* 0, unless the region is known to have ended or the node has closed the session. Does not wait. */
int zf_region_backing_check(const struct zf_pager_backing *backing, struct zf_error *error);
