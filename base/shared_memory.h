/* Memory that the node shares with a program. */
#pragma once

#include <stddef.h>

/*
 * Maps `size` zeroed bytes, and gives their descriptor in `*fd`. The size is sealed: were the
 * program to shrink it, a worker would die of SIGBUS. Returns NULL, with errno set, on failure.
 */
void *zf_shared_memory_create(const char *name, size_t size, int *fd);

/* `memory` may be NULL. */
void zf_shared_memory_destroy(void *memory, size_t size, int fd);
