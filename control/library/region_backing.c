#include "control/library/region_backing.h"

_Static_assert(ZF_MAX_EXTENTS <= ZF_QUEUE_DEPTH, "a call's extents must fit in the queue");

/* Keeps the first failure, with the words that the queue has just left for this thread. */
static void note(int *first, int code, struct zf_error *error)
{
    if (code && !*first) {
        *first = code;
        *error = *zf_thread_error();
    }
}

static int transfer(struct zf_queue *queue, bool writing, struct zf_extent *extents, size_t count,
                    struct zf_error *error)
{
    struct zf_completion completions[ZF_MAX_EXTENTS];
    int first = 0;

    for (size_t i = 0; i < count && !first; i++) {
        const struct zf_extent *extent = &extents[i];

        note(&first,
             writing ? zf_queue_write(queue, extent->offset, extent->bytes, extent->size, i)
                     : zf_queue_read(queue, extent->offset, extent->bytes, extent->size, i),
             error);
    }
    while (zf_queue_pending(queue)) {
        int collected = zf_queue_wait(queue, completions, ZF_MAX_EXTENTS, ZF_FOREVER);

        for (int i = 0; i < collected; i++) {
            extents[completions[i].tag].done = !completions[i].error;
            note(&first, completions[i].error, error);
        }
    }
    return first;
}

static int read_extents(void *queue, struct zf_extent *extents, size_t count,
                        struct zf_error *error)
{
    return transfer(queue, false, extents, count, error);
}

static int write_extents(void *queue, struct zf_extent *extents, size_t count,
                         struct zf_error *error)
{
    return transfer(queue, true, extents, count, error);
}

static int persist(void *queue, struct zf_error *error)
{
    int first = 0;

    note(&first, zf_queue_persist(queue, 0, zf_region_size(zf_queue_region(queue)), 0), error);
    note(&first, zf_queue_drain(queue), error);
    return first;
}

struct zf_pager_backing zf_region_backing(struct zf_queue *queue)
{
    return (struct zf_pager_backing){read_extents, write_extents, persist, queue};
}

int zf_region_backing_check(const struct zf_pager_backing *backing, struct zf_error *error)
{
    int first = 0;

    note(&first, zf_region_check(zf_queue_region(backing->context), 0, 0), error);
    if (!first)
        note(&first, zf_queue_await_input(backing->context, -1), error);
    return first;
}
