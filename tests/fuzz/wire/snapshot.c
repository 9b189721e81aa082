#include "tests/fuzz/wire/snapshot.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/recycle.h"
#include "base/shared_memory.h"
#include "base/sparse.h"
#include "tests/fuzz/wire/wrap.h"

#define HEAP_BYTES (2 * ZF_GIB)
#define MAPPINGS_BYTES (256 * ZF_GIB)
#define UNCHECKED __attribute__((no_sanitize_address, noinline))

enum {
    PAGE = 4096,
    FILLER = 0xbe, /* so that a read of what was never written does the same each time */
};

/* It leads each block of the heap, and is the block's red zone. */
struct header {
    size_t size;
    bool live;
} ZF_CACHE_ALIGNED;

/* Nothing is used twice between two restorations. */
struct arena {
    uint8_t *start;
    size_t used;
    size_t taken; /* `used` when the snapshot was */
};

struct saved {
    uint8_t *place;
    size_t size;
    uint8_t *bytes;
};

struct snapshot {
    struct arena heap;
    struct arena mappings;
    size_t allocations;
    size_t allocations_taken;
    bool is_taken;
    struct saved *blocks;
    size_t block_count;
    struct saved *pages; /* runs of those that were ever touched */
    size_t page_count;
    uint8_t *guards[1024]; /* after the mappings that were made since */
    size_t guard_count;
};

static _Thread_local struct snapshot *entered;

static void *claim(struct arena *arena, size_t size, size_t limit)
{
    ck_assert_msg(size <= limit - arena->used, "one input took over %zu bytes", limit);
    arena->used += size;
    return arena->start + arena->used - size;
}

static bool holds(const struct arena *arena, const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)arena->start < arena->used;
}

/* The heap */

static UNCHECKED struct header header_of(const void *block)
{
    const volatile struct header *header = (const struct header *)block - 1;

    return (struct header){header->size, header->live};
}

static UNCHECKED void set_header(void *block, size_t size, bool live)
{
    volatile struct header *header = (struct header *)block - 1;

    header->size = size;
    header->live = live;
}

static size_t room_for(size_t size)
{
    return sizeof(struct header) + ZF_ROUND_UP(size, sizeof(struct header));
}

static void *allocate(size_t size, int filler)
{
    struct header *header = claim(&entered->heap, room_for(size), HEAP_BYTES);

    ASAN_POISON_MEMORY_REGION(header, room_for(size) + sizeof(*header));
    ASAN_UNPOISON_MEMORY_REGION(header + 1, size);
    set_header(header + 1, size, true);
    entered->allocations++;
    return memset(header + 1, filler, size);
}

WRAP(void *, malloc, size_t size)
{
    return entered ? allocate(size, FILLER) : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return entered ? allocate(count * size, 0) : __real_calloc(count, size);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return entered ? allocate(size, FILLER) : __real_aligned_alloc(alignment, size);
}

WRAP(void, free, void *block)
{
    if (!entered || !holds(&entered->heap, block)) {
        __real_free(block);
        return;
    }

    struct header header = header_of(block);
    ck_assert_msg(header.live, "a block of %zu bytes is freed twice", header.size);
    set_header(block, header.size, false);
    ASAN_POISON_MEMORY_REGION(block, ZF_ROUND_UP(header.size, sizeof(header)));
    entered->allocations--;
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    if (!entered || (block && !holds(&entered->heap, block)))
        return __real_reallocarray(block, count, size);

    void *larger = allocate(count * size, FILLER);
    if (block)
        memcpy(larger, block, ZF_MIN(header_of(block).size, count * size));
    __wrap_free(block);
    return larger;
}

WRAP(char *, strdup, const char *text)
{
    return entered ? zf_copy(text, strlen(text) + 1) : __real_strdup(text);
}

WRAP(int, vasprintf, char **text, const char *format, va_list arguments)
{
    int length = __real_vasprintf(text, format, arguments);

    if (entered && length >= 0) {
        char *copy = zf_copy(*text, length + 1);

        __real_free(*text);
        *text = copy;
    }
    return length;
}

/* Its bins would keep blocks from one input to the next. */
WRAP(void, zf_recycle, void *block, size_t size ZF_UNUSED)
{
    __wrap_free(block);
}

/* Mappings */

WRAP(void *, zf_sparse_try_alloc, size_t size)
{
    if (!entered)
        return __real_zf_sparse_try_alloc(size);

    uint8_t *memory = claim(&entered->mappings, ZF_ROUND_UP(size + PAGE, PAGE), MAPPINGS_BYTES);
    if (entered->guard_count < ZF_COUNT(entered->guards)) {
        entered->guards[entered->guard_count++] = memory + size;
        ASAN_POISON_MEMORY_REGION(memory + size, PAGE);
    }
    entered->allocations++;
    return memory;
}

WRAP(void *, zf_sparse_alloc, size_t size)
{
    return zf_or_exit(__wrap_zf_sparse_try_alloc(size));
}

WRAP(void, zf_sparse_free, void *memory, size_t size)
{
    if (entered && holds(&entered->mappings, memory))
        entered->allocations--;
    else
        __real_zf_sparse_free(memory, size);
}

WRAP(void *, zf_shared_memory_create, const char *name ZF_UNUSED, size_t size, int *fd)
{
    *fd = -1;
    return __wrap_zf_sparse_alloc(size);
}

WRAP(void, zf_shared_memory_destroy, void *memory, size_t size, int fd ZF_UNUSED)
{
    __wrap_zf_sparse_free(memory, size);
}

/* No input opens a descriptor, and those that the snapshot names must stay. */
WRAP(int, close, int fd)
{
    return entered && entered->is_taken ? 0 : __real_close(fd);
}

/* Taking and restoring */

struct snapshot *snapshot_begin(void)
{
    struct snapshot *snapshot = zf_alloc(1, sizeof(*snapshot));

    snapshot->heap.start = zf_sparse_alloc(HEAP_BYTES + PAGE);
    snapshot->mappings.start = zf_sparse_alloc(MAPPINGS_BYTES);
    return entered = snapshot;
}

/* Parts of a mapping may be poisoned, so memcpy() will not do. */
static UNCHECKED void copy_pages(void *to, const void *from, size_t size)
{
    typedef uint64_t lump __attribute__((vector_size(16), may_alias));

    for (size_t i = 0; i < size / sizeof(lump); i++)
        ((volatile lump *)to)[i] = ((const lump *)from)[i];
}

static void save_blocks(struct snapshot *snapshot)
{
    for (size_t at = 0; at < snapshot->heap.used;) {
        uint8_t *block = snapshot->heap.start + at + sizeof(struct header);
        struct header header = header_of(block);

        if (header.live)
            *ZF_APPEND(snapshot->blocks, snapshot->block_count) =
                (struct saved){block, header.size, zf_copy(block, header.size)};
        at += room_for(header.size);
    }
}

static void save_pages(struct snapshot *snapshot)
{
    size_t count = snapshot->mappings.used / PAGE;
    uint8_t *resident = zf_alloc(count + 1, 1);

    ck_assert(mincore(snapshot->mappings.start, count * PAGE, resident) == 0);
    for (uint8_t *first = resident; (first = memchr(first, 1, resident + count - first));) {
        size_t size = strlen((char *)first) * PAGE;
        struct saved run = {snapshot->mappings.start + (first - resident) * PAGE, size,
                            zf_alloc(size, 1)};

        copy_pages(run.bytes, run.place, size);
        *ZF_APPEND(snapshot->pages, snapshot->page_count) = run;
        first += size / PAGE;
    }
    free(resident);
}

void snapshot_take(void)
{
    struct snapshot *snapshot = entered;

    entered = NULL;
    save_blocks(snapshot);
    save_pages(snapshot);
    snapshot->heap.taken = snapshot->heap.used;
    snapshot->mappings.taken = snapshot->mappings.used;
    snapshot->allocations_taken = snapshot->allocations;
    snapshot->guard_count = 0;
    snapshot->is_taken = true;
    entered = snapshot;
}

static void restore_heap(struct snapshot *snapshot)
{
    struct arena *heap = &snapshot->heap;

    ASAN_POISON_MEMORY_REGION(heap->start + heap->taken, heap->used - heap->taken);
    heap->used = heap->taken;
    for (const struct saved *block = snapshot->blocks;
         block < snapshot->blocks + snapshot->block_count; block++) {
        ASAN_UNPOISON_MEMORY_REGION(block->place, block->size);
        set_header(block->place, block->size, true);
        memcpy(block->place, block->bytes, block->size);
    }
}

static void restore_mappings(struct snapshot *snapshot)
{
    uint8_t *gap = snapshot->mappings.start;

    for (const struct saved *run = snapshot->pages; run < snapshot->pages + snapshot->page_count;
         run++) {
        madvise(gap, run->place - gap, MADV_DONTNEED);
        copy_pages(run->place, run->bytes, run->size);
        gap = run->place + run->size;
    }
    madvise(gap, snapshot->mappings.start + snapshot->mappings.used - gap, MADV_DONTNEED);
    snapshot->mappings.used = snapshot->mappings.taken;
    for (; snapshot->guard_count; snapshot->guard_count--)
        ASAN_UNPOISON_MEMORY_REGION(snapshot->guards[snapshot->guard_count - 1], PAGE);
}

void snapshot_restore(struct snapshot *snapshot)
{
    restore_heap(snapshot);
    restore_mappings(snapshot);
    snapshot->allocations = snapshot->allocations_taken;
    entered = snapshot;
}

void snapshot_leave(void)
{
    entered = NULL;
}

size_t snapshot_allocations(void)
{
    return entered->allocations;
}
