#include "base/sparse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

#define RUN_MAX (256 * ZF_MIB)

enum {
    RUN_SIZES = 16
};

void *zf_sparse_try_alloc(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;
    /* Where transparent hugepages are always on, one written byte would cost 2 MiB. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

/*
 * Thousands of components ask for tables of the same few sizes. So each size is mapped in runs that
 * grow in length, which saves system calls and page tables. A piece is still unmapped by itself.
 */
static void *take_from_run(size_t size)
{
    static _Thread_local struct run {
        size_t size;
        char *next;
        size_t left;
        size_t taken;
    } runs[RUN_SIZES];
    struct run *run = runs;

    while (run < runs + RUN_SIZES && run->size && run->size != size)
        run++;
    if (run == runs + RUN_SIZES)
        return NULL;
    run->size = size;
    if (!run->left) {
        size_t count = ZF_MIN(run->taken / 4 + 1, RUN_MAX / size);

        run->next = count ? zf_sparse_try_alloc(count * size) : NULL;
        if (!run->next)
            return NULL;
        run->left = count;
    }
    run->left--;
    run->taken++;
    run->next += size;
    return run->next - size;
}

void *zf_sparse_alloc(size_t size)
{
    void *memory = take_from_run(ZF_ROUND_UP(size, (size_t)getpagesize()));

    if (!memory)
        memory = zf_sparse_try_alloc(size);

    if (!memory) {
        zf_log(ZF_LOG_ERROR,
               "cannot reserve %zu bytes of address space: %s; lift `ulimit -v`, and set "
               "vm.overcommit_memory to 0 or 1",
               size, strerror(errno));
        exit(EXIT_FAILURE);
    }
    return memory;
}

void zf_sparse_clear(void *memory, size_t size)
{
    if (madvise(memory, size, MADV_DONTNEED) != 0)
        memset(memory, 0, size);
}

void zf_sparse_clear_part(void *memory, size_t offset, size_t size)
{
    char *bytes = memory;
    size_t page = getpagesize();
    size_t end = offset + size;
    size_t first_whole = ZF_MIN(ZF_ROUND_UP(offset, page), end);
    size_t end_whole = ZF_MAX(end / page * page, first_whole);

    memset(bytes + offset, 0, first_whole - offset);
    zf_sparse_clear(bytes + first_whole, end_whole - first_whole);
    memset(bytes + end_whole, 0, end - end_whole);
}

void zf_sparse_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
