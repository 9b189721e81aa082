#include "base/recycle.h"

#include <stdlib.h>
#include <string.h>

enum {
    GRAIN = 64,
    SIZES = 8,
#ifdef __SANITIZE_ADDRESS__
    KEPT_MAX = 0, /* or it would miss a use after zf_recycle() */
#else
    KEPT_MAX = 512, /* of each size */
#endif
};

static _Thread_local struct bin {
    unsigned count;
    void **blocks;
} bins[SIZES];

void *zf_recycled_alloc(size_t size)
{
    size_t index = size / GRAIN;

    if (index >= SIZES || !bins[index].count)
        return zf_alloc(index + 1, GRAIN);

    void *block = bins[index].blocks[--bins[index].count];
    return memset(block, 0, size);
}

void zf_recycle(void *block, size_t size)
{
    size_t index = size / GRAIN;

    if (index >= SIZES || bins[index].count == KEPT_MAX) {
        free(block);
        return;
    }
    if (!bins[index].blocks)
        bins[index].blocks = zf_alloc(KEPT_MAX, sizeof(void *));
    bins[index].blocks[bins[index].count++] = block;
}
