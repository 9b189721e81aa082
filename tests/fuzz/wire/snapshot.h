/*
 * Bringing a fabric up takes far longer than trying an input on it. So it is built once, in memory
 * that can be put back as it was. While a snapshot is entered, the linker's --wrap sends the
 * allocations of zfab's own code here. ASan still sees overflows and uses after free.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct snapshot;

/* Enters a new one, which is empty. */
struct snapshot *snapshot_begin(void);

/* What the entered snapshot holds now is what snapshot_restore() returns to. */
void snapshot_take(void);

/* Also enters it. */
void snapshot_restore(struct snapshot *snapshot);
void snapshot_leave(void);

/* Blocks and mappings of the entered snapshot that have not been freed. */
size_t snapshot_allocations(void);
