/* Opening regions, and knowing when one can no longer be used. */
#include <stdlib.h>

#include "control/library/library.h"

static int find(struct zf_region *region, const char *name, unsigned flags)
{
    struct zf_host *host = region->host;
    struct zf_region_query query = {name, host->bridge, !(flags & ZF_OPEN_ANY_READER)};

    pthread_mutex_lock(&host->client_lock);
    int code = zf_region_find(host->client, &query, &region->listing, zf_thread_error())
                   ? 0
                   : zf_client_code(host->client);
    pthread_mutex_unlock(&host->client_lock);
    return code;
}

int zf_region_open(struct zf_host *host, const char *name, unsigned flags,
                   struct zf_region **region)
{
    if (region)
        *region = NULL;

    int code = zf_host_check(host);
    if (code)
        return code;
    if (!name || !region)
        return zf_failed(ZF_ERR_INVALID,
                         "zf_region_open() needs a name, and a place for the region");
    if (zf_flags_check(flags, ZF_OPEN_ANY_READER))
        return ZF_ERR_INVALID;

    struct zf_region *opened = calloc(1, sizeof(*opened));
    if (!opened)
        return zf_failed_no_memory();
    opened->host = host;
    code = find(opened, name, flags);
    if (code)
        free(opened);
    else
        *region = opened;
    return code;
}

void zf_region_close(struct zf_region *region)
{
    if (region)
        zf_loans_recall(region);
    free(region);
}

uint64_t zf_region_size(const struct zf_region *region)
{
    return region ? region->listing.entry.size : 0;
}

int zf_region_is_writable(const struct zf_region *region)
{
    return region && region->listing.entry.writable;
}

const char *zf_region_bridge(const struct zf_region *region)
{
    return region ? region->listing.bridge : "";
}

int zf_region_check(const struct zf_region *region, uint64_t offset, uint64_t size)
{
    if (ZF_UNLIKELY(!region))
        return zf_failed(ZF_ERR_INVALID, "the region is NULL; open one with zf_region_open()");
    if (ZF_UNLIKELY(region->host->lineage != zf_lineage))
        return zf_host_check(region->host);

    int ended = atomic_load_explicit(&region->ended, memory_order_acquire);
    if (ZF_UNLIKELY(ended))
        return zf_failed(ended, "%s", region->why_ended.text);

    uint64_t limit = region->listing.entry.size;
    if (ZF_LIKELY(offset <= limit && size <= limit - offset))
        return 0;
    zf_region_check_range(&region->listing, offset, size, zf_thread_error());
    return ZF_ERR_RANGE;
}

void zf_region_end(struct zf_region *region, int code)
{
    pthread_mutex_lock(&region->host->loan_lock);
    if (!region->ended) {
        region->why_ended = *zf_thread_error();
        region->ended = code;
    }
    pthread_mutex_unlock(&region->host->loan_lock);
}
