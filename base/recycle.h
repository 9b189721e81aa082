/*
 * Heap blocks that come and go by the hundred, as control packets do. malloc() has only a few of
 * each size at hand, and searches the heap for the rest.
 */
#pragma once

#include "base/alloc.h"

/* Zeroed. */
ZF_NEVER_NULL void *zf_recycled_alloc(size_t size);

/* `size` is what was asked for. The calling thread keeps a bounded number of blocks. */
void zf_recycle(void *block, size_t size);
