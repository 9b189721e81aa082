/* Operations that take effect in the order in which they were added to their queue. */
#include "control/library/library.h"

/* None is `repeatable`: one that the library sent again would come after those that follow it. */
static struct zf_op ordered_op(unsigned opcode, const char *name, uint64_t offset, uint64_t size,
                               uint64_t tag)
{
    return (struct zf_op){.submission = {.op = ZF_HOST_ORDERED, .argument = opcode},
                          .offset = offset,
                          .size = size,
                          .tag = tag,
                          .name = name};
}

int zf_queue_read_ordered(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size,
                          uint64_t tag)
{
    struct zf_op op = ordered_op(ZF_OP_READ, "ordered read", offset, size, tag);

    if (!bytes && size)
        return zf_failed(ZF_ERR_INVALID, "the bytes to read are NULL");
    op.into = bytes;
    return zf_queue_add(queue, &op);
}

int zf_queue_write_ordered(struct zf_queue *queue, uint64_t offset, const void *bytes, size_t size,
                           unsigned flags, uint64_t tag)
{
    unsigned opcode = flags & ZF_ORDERED_PERSISTENT ? ZF_OP_SOD_WRITE_PERSISTENT : ZF_OP_WRITE;
    struct zf_op op = ordered_op(opcode, "ordered write", offset, size, tag);

    if (zf_flags_check(flags, ZF_ORDERED_PERSISTENT))
        return ZF_ERR_INVALID;
    if (!bytes && size)
        return zf_failed(ZF_ERR_INVALID, "the bytes to write are NULL");
    op.from = bytes;
    return zf_queue_add(queue, &op);
}

/* The bridge sends one request for each stripe, so this is as little as meets every memory. */
static uint64_t sync_span(const struct zf_region *region)
{
    if (!region)
        return 0;

    const struct zf_stripes *stripes = &region->listing.entry.stripes;
    return stripes->ways ? ZF_MIN(zf_region_size(region), stripes->ways * stripes->size) : 1;
}

int zf_queue_persist_ordered(struct zf_queue *queue, uint64_t tag)
{
    struct zf_op op =
        ordered_op(ZF_OP_SOD_SYNC, "ordered sync", 0, sync_span(zf_queue_region(queue)), tag);

    return zf_queue_add(queue, &op);
}
