/* Persistent Flush, writes with the PU bit and Write Poison, and the media's say in each access. */
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/request_kind.h"

static enum zf_drop consult_disk(const struct zf_memory *memory, bool is_read, uint8_t **media,
                                 unsigned *size)
{
    static const uint8_t zeros[ZF_DISK_ACCESS_MAX] ZF_CACHE_ALIGNED;

    switch (zf_disk_admit(memory->disk, *media - memory->media, size, is_read,
                          memory->room->patience)) {
    case ZF_DISK_ZEROS:
        *media = (uint8_t *)zeros;
        return ZF_DROP_NONE;
    case ZF_DISK_READY:
        return ZF_DROP_NONE;
    case ZF_DISK_WAIT:
        return memory->room->may_hold ? ZF_DROP_MEDIA_QUEUE_FULL : ZF_DROP_MEDIA_BUSY;
    case ZF_DISK_FULL:
        return ZF_DROP_MEDIA_FULL;
    default:
        return ZF_DROP_MEDIA_FAILED;
    }
}

/* A write to part of a poisoned line would leave it no better, so it is refused too. */
enum zf_drop zf_media_check(const struct zf_memory *memory, bool is_read, uint8_t **media,
                            unsigned *size)
{
    uint64_t offset = *media - memory->media;

    if (zf_poison_any(memory->poison) &&
        (is_read ? zf_poison_touches : zf_poison_outlasts)(memory->poison, offset, *size))
        return ZF_DROP_POISONED;
    return memory->disk ? consult_disk(memory, is_read, media, size) : ZF_DROP_NONE;
}

static struct zf_memory *memory_of(const struct zf_exchange *exchange)
{
    return zf_memory_of(exchange->back.endpoint);
}

static enum zf_drop parse(const struct zf_exchange *exchange, struct zf_request *request)
{
    if (!zf_core64_parse_request(exchange->packet->bytes, exchange->packet->size, request))
        return ZF_DROP_MALFORMED;
    return request->unsupported ? ZF_DROP_UNSUPPORTED_OPCODE : ZF_DROP_NONE;
}

/* For a request that needs the right to write, and touches no data. It must lie in one page. */
static enum zf_drop find_target(const struct zf_exchange *exchange, uint64_t *offset,
                                unsigned *size)
{
    const struct zf_memory *memory = memory_of(exchange);
    struct zf_request request;
    uint8_t *media = NULL;
    enum zf_drop drop = parse(exchange, &request);

    if (drop)
        return drop;
    *size = request.size;
    drop = zf_memory_find(memory, request.address, request.rkey, false, &media, size);
    if (drop)
        return drop;
    *offset = media - memory->media;
    return *size == request.size ? zf_permit_check(&memory->endpoint, &request, request.address)
                                 : ZF_DROP_BAD_ADDRESS;
}

static enum zf_drop write_persistently(struct zf_exchange *exchange)
{
    struct zf_memory *memory = memory_of(exchange);
    struct zf_request request;
    enum zf_drop drop = parse(exchange, &request);

    if (!drop)
        drop = zf_media_can_hold_answer(memory) ? zf_memory_write(memory, &request)
                                                : ZF_DROP_MEDIA_BUSY;
    if (!drop)
        zf_media_answer_when_durable(memory, exchange);
    return drop;
}

/* Volatile media has nothing to wait for. */
static enum zf_drop flush(struct zf_exchange *exchange)
{
    struct zf_memory *memory = memory_of(exchange);
    uint64_t offset;
    unsigned size;
    enum zf_drop drop = find_target(exchange, &offset, &size);

    if (drop || !memory->disk)
        return drop;
    if (!zf_media_can_hold_answer(memory))
        return ZF_DROP_MEDIA_BUSY;
    zf_media_answer_when_durable(memory, exchange);
    return ZF_DROP_NONE;
}

enum zf_drop zf_media_poison(struct zf_memory *memory, uint64_t offset, unsigned size)
{
    if ((offset | size) % ZF_POISON_LINE)
        return ZF_DROP_MALFORMED;
    return zf_poison_add(memory->poison, offset, size) ? ZF_DROP_NONE : ZF_DROP_POISON_FULL;
}

static enum zf_drop poison(struct zf_exchange *exchange)
{
    uint64_t offset;
    unsigned size;
    enum zf_drop drop = find_target(exchange, &offset, &size);

    return drop ? drop : zf_media_poison(memory_of(exchange), offset, size);
}

const struct zf_service zf_persistent_write_service = {
    ZF_OCL_CORE64, 1U << ZF_OP_WRITE | 1U << ZF_OP_WRITE_PARTIAL, .execute = write_persistently};
const struct zf_service zf_flush_service = {ZF_OCL_CORE64, 1U << ZF_OP_PERSISTENT_FLUSH,
                                            .execute = flush};
const struct zf_service zf_poison_service = {ZF_OCL_CORE64, 1U << ZF_OP_WRITE_POISON,
                                             .execute = poison};

/* The bridge's side. */

static size_t build(uint8_t *out, const struct zf_outgoing *outgoing)
{
    struct zf_request request = zf_request_of(outgoing);

    return zf_core64_build_ranged(out, &request);
}

static enum zf_host_status prepare_poison(ZF_UNUSED struct zf_bridge *bridge,
                                          struct zf_operation *operation,
                                          ZF_UNUSED struct zf_operation_detail *detail)
{
    return (operation->address | operation->size) % ZF_POISON_LINE ? ZF_HOST_MISALIGNED
                                                                   : ZF_HOST_OK;
}

/* A flush covers its whole memory, so one request will do for each page: for the last byte. */
static enum zf_host_status skip_to_last_byte(ZF_UNUSED struct zf_bridge *bridge,
                                             struct zf_operation *operation,
                                             struct zf_translation *page)
{
    uint32_t skipped = page->pte ? ZF_MIN(operation->size - operation->sent, page->span) - 1 : 0;

    operation->sent += skipped;
    page->address += skipped;
    page->span = 1;
    return ZF_HOST_OK;
}

const struct zf_request_kind zf_flush_kind = {
    ZF_OCL_CORE64,   ZF_OP_PERSISTENT_FLUSH,      .no_data = true,
    .patient = true, .locate = skip_to_last_byte, .build = build};
const struct zf_request_kind zf_poison_kind = {
    ZF_OCL_CORE64,   ZF_OP_WRITE_POISON,        .no_data = true,
    .patient = true, .prepare = prepare_poison, .build = build};
