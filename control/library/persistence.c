/* Durability and poison, blocking and queued. */
#include "control/library/library.h"

int zf_region_is_persistent(const struct zf_region *region)
{
    return region && region->listing.entry.persistent;
}

/* The bridge sends one request for each stripe, so this is as little as meets every memory. */
static uint64_t flush_span(const struct zf_region *region, uint64_t size)
{
    if (!region || (!zf_region_is_persistent(region) && !zf_region_is_coherent(region)))
        return 0;

    const struct zf_stripes *stripes = &region->listing.entry.stripes;
    return ZF_MIN(size, stripes->ways ? stripes->ways * stripes->size : 1);
}

static struct zf_op flush_op(const struct zf_region *region, uint64_t offset, uint64_t size,
                             uint64_t tag)
{
    return (struct zf_op){.submission.op = ZF_HOST_PERSIST,
                          .offset = offset,
                          .size = flush_span(region, size),
                          .tag = tag,
                          .name = zf_region_is_coherent(region) ? "Writeback" : "Persistent Flush",
                          .repeatable = true};
}

int zf_persist(struct zf_region *region)
{
    struct zf_op op = flush_op(region, 0, zf_region_size(region), 0);

    return zf_region_run(region, &op, NULL);
}

int zf_queue_persist(struct zf_queue *queue, uint64_t offset, uint64_t size, uint64_t tag)
{
    const struct zf_region *region = zf_queue_region(queue);
    struct zf_op op = flush_op(region, offset, size, tag);
    int code = region ? zf_region_check(region, offset, size) : 0;

    return code ? code : zf_queue_add(queue, &op);
}

static int write_op(struct zf_op *op, uint64_t offset, const void *bytes, size_t size, uint64_t tag)
{
    *op = (struct zf_op){.submission = {.op = ZF_HOST_WRITE, .flags = ZF_HOST_PERSISTENT},
                         .offset = offset,
                         .size = size,
                         .from = bytes,
                         .tag = tag,
                         .name = "persistent write",
                         .repeatable = true};
    return bytes || !size ? 0 : zf_failed(ZF_ERR_INVALID, "the bytes to write are NULL");
}

int zf_write_persistent(struct zf_region *region, uint64_t offset, const void *bytes, size_t size)
{
    struct zf_op op;
    int code = write_op(&op, offset, bytes, size, 0);

    return code ? code : zf_region_run(region, &op, NULL);
}

int zf_queue_write_persistent(struct zf_queue *queue, uint64_t offset, const void *bytes,
                              size_t size, uint64_t tag)
{
    struct zf_op op;
    int code = write_op(&op, offset, bytes, size, tag);

    return code ? code : zf_queue_add(queue, &op);
}

int zf_poison(struct zf_region *region, uint64_t offset, uint64_t size)
{
    struct zf_op op = {.submission.op = ZF_HOST_POISON,
                       .offset = offset,
                       .size = size,
                       .name = "Write Poison",
                       .repeatable = true};

    if ((offset | size) % ZF_POISON_SIZE)
        return zf_failed(ZF_ERR_INVALID,
                         "poison goes by whole lines; make the offset and length multiples of %d",
                         ZF_POISON_SIZE);
    if (size > ZF_POISON_MAX)
        return zf_failed(ZF_ERR_INVALID, "a memory can have at most %s of poison",
                         zf_size_text(ZF_POISON_MAX).text);
    return zf_region_run(region, &op, NULL);
}
