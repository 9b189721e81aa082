#include "base/sparse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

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

void *zf_sparse_alloc(size_t size)
{
    void *memory = zf_sparse_try_alloc(size);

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

void zf_sparse_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
