/* What a program can ask of its bridge's cache, for a coherent region. */
#include "base/host_cache.h"
#include "control/library/library.h"

_Static_assert((int)ZF_LINE_MODIFIED == ZF_HOST_LINE_MODIFIED &&
                   (int)ZF_CACHE_COUNT_REFUSED_WRITEBACKS == ZF_HOST_CACHE_COUNTERS - 1,
               "states and counters are passed on as they are");

int zf_region_is_coherent(const struct zf_region *region)
{
    return region && region->listing.entry.protocol == ZF_PROTOCOL_P2P_COHERENCY;
}

static int check(const struct zf_region *region, uint64_t offset, uint64_t size)
{
    int code = zf_region_check(region, offset, size);

    if (code || zf_region_is_coherent(region))
        return code;
    return zf_failed(ZF_ERR_UNSUPPORTED,
                     "no bridge caches region '%s'; that takes 'coherent: true', on a memory with "
                     "p2p64 links",
                     region->listing.entry.name);
}

static struct zf_op cache_op(enum zf_host_cache_action action, const char *name, uint64_t offset)
{
    return (struct zf_op){.submission = {.op = ZF_HOST_CACHE, .argument = action},
                          .offset = offset,
                          .size = 1,
                          .name = name,
                          .repeatable = true};
}

static int run_over(struct zf_region *region, struct zf_op op, uint64_t size)
{
    uint64_t end = op.offset + size;
    int code = check(region, op.offset, size);

    for (; !code && op.offset < end; op.offset += op.size) {
        op.size = ZF_MIN(end - op.offset, (uint64_t)ZF_GIB);
        code = zf_region_run(region, &op, NULL);
    }
    return code;
}

static int64_t inquire(struct zf_region *region, struct zf_op op)
{
    struct zf_completion completion;
    int code = check(region, op.offset, 1);

    if (!code)
        code = zf_region_run(region, &op, &completion);
    return code ? code : (int64_t)completion.value;
}

int zf_cache_fetch(struct zf_region *region, uint64_t offset, uint64_t size, unsigned flags)
{
    if (zf_flags_check(flags, ZF_FETCH_EXCLUSIVE))
        return ZF_ERR_INVALID;
    if (size > ZF_CACHE_SIZE)
        return zf_failed(ZF_ERR_INVALID, "a bridge's cache holds %s; fetch no more than that",
                         zf_size_text(ZF_CACHE_SIZE).text);
    return run_over(region,
                    flags ? cache_op(ZF_HOST_CACHE_OWN, "Read Exclusive", offset)
                          : cache_op(ZF_HOST_CACHE_SHARE, "Read Shared", offset),
                    size);
}

int zf_cache_write_back(struct zf_region *region, uint64_t offset, uint64_t size)
{
    return run_over(region, cache_op(ZF_HOST_CACHE_WRITE_BACK, "Writeback", offset), size);
}

int zf_cache_release(struct zf_region *region, uint64_t offset, uint64_t size)
{
    return run_over(region, cache_op(ZF_HOST_CACHE_RELEASE, "Release", offset), size);
}

int zf_cache_state(struct zf_region *region, uint64_t offset)
{
    return (int)inquire(region, cache_op(ZF_HOST_CACHE_STATE, "inquiry", offset));
}

int64_t zf_cache_count(struct zf_region *region, enum zf_cache_counter counter)
{
    struct zf_op op = cache_op(ZF_HOST_CACHE_COUNT, "inquiry", 0);

    if ((unsigned)counter >= ZF_HOST_CACHE_COUNTERS)
        return zf_failed(ZF_ERR_INVALID, "%d is no enum zf_cache_counter", (int)counter);
    op.submission.operands[0] = counter;
    return inquire(region, op);
}
