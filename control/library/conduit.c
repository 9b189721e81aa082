#include "control/library/conduit.h"

#include "control/library/io.h"

_Static_assert(ZF_IO_BUFFER_SIZE >= ZF_TRANSFER_BUFFER, "a transfer uses the connection's buffer");

static int add_to_queue(const struct zf_conduit *conduit, uint64_t offset, uint8_t *bytes,
                        size_t size, uint64_t tag)
{
    if (conduit->writing && conduit->transfer->ordered)
        return zf_queue_write_ordered(conduit->queue, offset, bytes, size, 0, tag);
    if (conduit->writing)
        return zf_queue_write(conduit->queue, offset, bytes, size, tag);
    return conduit->transfer->large ? zf_queue_read_large(conduit->queue, offset, bytes, size, tag)
                                    : zf_queue_read(conduit->queue, offset, bytes, size, tag);
}

static int start_on_region(const struct zf_conduit *conduit, uint64_t offset, uint8_t *bytes,
                           size_t size, uint64_t tag)
{
    int code = add_to_queue(conduit, offset, bytes, size, tag);

    return code ? code : zf_queue_submit(conduit->queue);
}

static int wait_on_region(const struct zf_conduit *conduit, struct zf_completion *completion)
{
    return zf_queue_wait(conduit->queue, completion, 1, ZF_FOREVER);
}

static int await_input_on_region(const struct zf_conduit *conduit, int fd)
{
    return zf_queue_await_input(conduit->queue, fd);
}

static int persist_region(const struct zf_conduit *conduit, uint64_t offset, uint64_t size)
{
    int code = zf_queue_persist(conduit->queue, offset, size, 0);

    return code ? code : zf_queue_drain(conduit->queue);
}

static int open_region(struct zf_conduit *conduit, uint64_t length)
{
    struct zf_region *region = conduit->transfer->region;
    int code = zf_region_check(region, conduit->transfer->offset, length);

    if (!code)
        code = zf_queue_create(region, &conduit->queue);
    if (code)
        return code;
    conduit->kind = "region";
    conduit->name = region->listing.entry.name;
    conduit->size = zf_region_size(region);
    conduit->persistent = zf_region_is_persistent(region) || zf_region_is_coherent(region);
    conduit->buffer = zf_queue_buffer(conduit->queue);
    conduit->start = start_on_region;
    conduit->wait = wait_on_region;
    conduit->await_input = await_input_on_region;
    conduit->persist = persist_region;
    return 0;
}

static int start_on_unit(const struct zf_conduit *conduit, uint64_t offset, uint8_t *bytes,
                         size_t size, uint64_t tag)
{
    struct zf_io *io = conduit->transfer->io;
    int code = conduit->writing ? zf_io_queue_write(io, offset, bytes, size, tag)
                                : zf_io_queue_read(io, offset, bytes, size, tag);

    return code ? code : zf_io_submit(io);
}

static int wait_on_unit(const struct zf_conduit *conduit, struct zf_completion *completion)
{
    return zf_io_wait(conduit->transfer->io, completion, 1, ZF_FOREVER);
}

static int await_input_on_unit(const struct zf_conduit *conduit, int fd)
{
    return zf_io_await_input(conduit->transfer->io, fd);
}

static int persist_unit(const struct zf_conduit *conduit, ZF_UNUSED uint64_t offset,
                        ZF_UNUSED uint64_t size)
{
    return zf_io_flush(conduit->transfer->io);
}

static int open_unit(struct zf_conduit *conduit, uint64_t length)
{
    struct zf_io *io = conduit->transfer->io;

    conduit->kind = "unit";
    conduit->name = zf_io_target(io);
    conduit->size = zf_io_size(io);
    conduit->persistent = true;
    conduit->buffer = zf_io_buffer(io);
    conduit->start = start_on_unit;
    conduit->wait = wait_on_unit;
    conduit->await_input = await_input_on_unit;
    conduit->persist = persist_unit;
    return zf_io_check_range(io, conduit->transfer->offset, length);
}

int zf_conduit_open(struct zf_conduit *conduit, const struct zf_transfer *transfer, bool writing,
                    uint64_t length)
{
    *conduit = (struct zf_conduit){transfer, writing};
    return transfer->io ? open_unit(conduit, length) : open_region(conduit, length);
}

void zf_conduit_close(struct zf_conduit *conduit)
{
    zf_queue_destroy(conduit->queue);
}
