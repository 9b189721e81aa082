/* Reads and writes, blocking and queued. */
#include "control/library/library.h"

static struct zf_op read_op(uint64_t offset, void *bytes, size_t size, uint64_t tag)
{
    return (struct zf_op){.submission.op = ZF_HOST_READ,
                          .offset = offset,
                          .size = size,
                          .into = bytes,
                          .tag = tag,
                          .name = "read",
                          .repeatable = true};
}

static struct zf_op write_op(uint64_t offset, const void *bytes, size_t size, uint64_t tag)
{
    return (struct zf_op){.submission.op = ZF_HOST_WRITE,
                          .offset = offset,
                          .size = size,
                          .from = bytes,
                          .tag = tag,
                          .name = "write",
                          .repeatable = true};
}

static int fail_without_bytes(const struct zf_op *op)
{
    return zf_failed(ZF_ERR_INVALID, "the bytes to %s are NULL", op->name);
}

int zf_read(struct zf_region *region, uint64_t offset, void *bytes, size_t size)
{
    struct zf_op op = read_op(offset, bytes, size, 0);

    return bytes || !size ? zf_region_run(region, &op, NULL) : fail_without_bytes(&op);
}

int zf_write(struct zf_region *region, uint64_t offset, const void *bytes, size_t size)
{
    struct zf_op op = write_op(offset, bytes, size, 0);

    return bytes || !size ? zf_region_run(region, &op, NULL) : fail_without_bytes(&op);
}

int zf_queue_read(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size, uint64_t tag)
{
    struct zf_op op = read_op(offset, bytes, size, tag);

    return bytes || !size ? zf_queue_add(queue, &op) : fail_without_bytes(&op);
}

int zf_queue_write(struct zf_queue *queue, uint64_t offset, const void *bytes, size_t size,
                   uint64_t tag)
{
    struct zf_op op = write_op(offset, bytes, size, tag);

    return bytes || !size ? zf_queue_add(queue, &op) : fail_without_bytes(&op);
}

int zf_read_large(struct zf_region *region, uint64_t offset, void *bytes, size_t size)
{
    struct zf_op op = read_op(offset, bytes, size, 0);

    op.submission.op = ZF_HOST_LARGE_READ;
    return bytes || !size ? zf_region_run(region, &op, NULL) : fail_without_bytes(&op);
}

int zf_queue_read_large(struct zf_queue *queue, uint64_t offset, void *bytes, size_t size,
                        uint64_t tag)
{
    struct zf_op op = read_op(offset, bytes, size, tag);

    op.submission.op = ZF_HOST_LARGE_READ;
    return bytes || !size ? zf_queue_add(queue, &op) : fail_without_bytes(&op);
}
