/* Zeroed memory that costs only the pages that are written, for large and mostly empty tables. */
#pragma once

#include <stddef.h>

#include "base/alloc.h"

/* Returns NULL, with errno set, when the address space cannot be had. */
void *zf_sparse_try_alloc(size_t size);

/* Exits with a message when the address space cannot be had. */
ZF_NEVER_NULL void *zf_sparse_alloc(size_t size);

/* Zeroes the whole allocation and gives its pages back. */
void zf_sparse_clear(void *memory, size_t size);

/* The same for any part of one. */
void zf_sparse_clear_part(void *memory, size_t offset, size_t size);

/* `memory` may be NULL. */
void zf_sparse_free(void *memory, size_t size);
