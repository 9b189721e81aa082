/* The calls on mappings: each finds its mapping by address, and hands its pager a job. */
#include <inttypes.h>
#include <stdlib.h>

#include "control/library/region_backing.h"
#include "control/paging/service.h"

struct mapping {
    uint8_t *address;
    size_t size;
    struct zf_queue *queue; /* the pager's alone */
    struct zf_pager_service *service;
    unsigned lineage;
    struct mapping *next;
};

static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapping *mappings;

static void lock_mappings(void)
{
    pthread_mutex_lock(&mappings_lock);
}

static void unlock_mappings(void)
{
    pthread_mutex_unlock(&mappings_lock);
}

/* A child keeps the list, behind its own mappings, to be able to say why a call fails. */
static void disown_mappings(void)
{
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next)
        zf_pager_service_disown(mapping->service);
    unlock_mappings();
}

static void watch_forks(void)
{
    pthread_atfork(lock_mappings, unlock_mappings, disown_mappings);
}

static void enlist(struct mapping *mapping)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    lock_mappings();
    mapping->next = mappings;
    mappings = mapping;
    unlock_mappings();
}

static void delist(const struct mapping *mapping)
{
    struct mapping **link = &mappings;

    lock_mappings();
    while (*link != mapping)
        link = &(*link)->next;
    *link = mapping->next;
    unlock_mappings();
}

static int find(const void *address, size_t size, struct mapping **found)
{
    struct mapping *mapping;
    uintptr_t offset = 0;

    lock_mappings();
    for (mapping = mappings; mapping; mapping = mapping->next) {
        offset = (uintptr_t)address - (uintptr_t)mapping->address;
        if (offset < mapping->size)
            break;
    }
    unlock_mappings();
    if (!mapping)
        return zf_failed(ZF_ERR_INVALID, "address %p is in no mapping made by zf_map()", address);
    if (mapping->lineage != zf_lineage)
        return zf_failed(ZF_ERR_INVALID,
                         "the mapping is the parent process's; connect and map anew after fork()");
    if (size > mapping->size - offset)
        return zf_failed(ZF_ERR_RANGE,
                         "%zu bytes at offset %" PRIuPTR " go past the end of a mapping of %zu",
                         size, offset, mapping->size);
    *found = mapping;
    return 0;
}

static int check_request(const struct zf_region *region, uint64_t offset, size_t size,
                         unsigned flags, size_t resident)
{
    const size_t least = (size_t)ZF_PAGER_MIN_RESIDENT * ZF_PAGE_BYTES;
    int code = zf_region_check(region, offset, size);

    if (code)
        return code;
    if (!size)
        return zf_failed(ZF_ERR_INVALID, "a mapping must have at least one byte");
    if (zf_flags_check(flags, ZF_MAP_READ_ONLY | ZF_MAP_SOLE_WRITER | ZF_MAP_PRINT_FATAL))
        return ZF_ERR_INVALID;
    if (resident < least)
        return zf_failed(ZF_ERR_INVALID, "a mapping's resident limit must be at least %zu bytes",
                         least);
    /* The memory would refuse too, but only after the stores had seemed to work. */
    if (!(flags & ZF_MAP_READ_ONLY) && !region->listing.entry.writable)
        return zf_failed(ZF_ERR_DENIED,
                         "%s may only read region '%s'; map it with ZF_MAP_READ_ONLY",
                         region->listing.bridge, region->listing.entry.name);
    return 0;
}

static int start(struct mapping *mapping, struct zf_region *region, struct zf_pager_setup setup)
{
    int code = zf_queue_create(region, &mapping->queue);

    if (code)
        return code;
    setup.backing = zf_region_backing(mapping->queue);
    code = zf_pager_service_start(&setup, &mapping->service, zf_thread_error());
    if (code)
        return code;
    mapping->address = mapping->service->pager.window.base + setup.offset % ZF_PAGE_BYTES;
    mapping->size = setup.length;
    mapping->lineage = zf_lineage;
    return 0;
}

int zf_map_bounded(struct zf_region *region, uint64_t offset, size_t size, unsigned flags,
                   size_t resident, void **address)
{
    const struct zf_pager_setup setup = {
        .offset = offset,
        .length = size,
        .resident_pages = resident / ZF_PAGE_BYTES,
        .writable = !(flags & ZF_MAP_READ_ONLY),
        .sole_writer = flags & ZF_MAP_SOLE_WRITER,
        .print_fatal = flags & ZF_MAP_PRINT_FATAL,
    };

    if (!address)
        return zf_failed(ZF_ERR_INVALID, "zf_map() needs a place for the address");
    *address = NULL;

    int code = check_request(region, offset, size, flags, resident);
    if (code)
        return code;

    struct mapping *mapping = calloc(1, sizeof(*mapping));
    if (!mapping)
        return zf_failed_no_memory();
    code = start(mapping, region, setup);
    if (code) {
        zf_queue_destroy(mapping->queue);
        free(mapping);
        return code;
    }
    enlist(mapping);
    *address = mapping->address;
    return 0;
}

int zf_map(struct zf_region *region, uint64_t offset, size_t size, unsigned flags, void **address)
{
    return zf_map_bounded(region, offset, size, flags, ZF_MAP_RESIDENT, address);
}

static int run(const struct mapping *mapping, const void *address, size_t size,
               struct zf_pager_job *job)
{
    uint64_t offset = (const uint8_t *)address - mapping->service->pager.window.base;

    job->pages.first = offset / ZF_PAGE_BYTES;
    job->pages.end = size ? (offset + size - 1) / ZF_PAGE_BYTES + 1 : job->pages.first;

    int code = zf_pager_service_run(mapping->service, job);
    if (code)
        *zf_thread_error() = job->error;
    return code;
}

static int find_and_run(const void *address, size_t size, struct zf_pager_job *job)
{
    struct mapping *mapping;
    int code = find(address, size, &mapping);

    return code ? code : run(mapping, address, size, job);
}

/* A job that needs nothing of the node still reports its end, while an error can be returned. */
static int check_backing(const struct zf_pager *pager, struct zf_pager_job *job)
{
    return zf_region_backing_check(&pager->setup.backing, &job->error);
}

static int flush_changes(struct zf_pager *pager, struct zf_pager_job *job)
{
    return zf_pager_flush(pager, job->pages, &job->error);
}

static int flush(struct zf_pager *pager, struct zf_pager_job *job)
{
    int code = check_backing(pager, job);

    return code ? code : flush_changes(pager, job);
}

int zf_flush(const void *address, size_t size)
{
    return find_and_run(address, size, &(struct zf_pager_job){flush});
}

static int refresh(struct zf_pager *pager, struct zf_pager_job *job)
{
    int code = check_backing(pager, job);

    return code ? code : zf_pager_refresh(pager, job->pages, &job->error);
}

int zf_refresh(const void *address, size_t size)
{
    return find_and_run(address, size, &(struct zf_pager_job){refresh});
}

static int discard(struct zf_pager *pager, struct zf_pager_job *job)
{
    zf_pager_discard(pager, job->pages);
    return 0;
}

static bool is_boundary(const struct mapping *mapping, const uint8_t *at)
{
    return (uintptr_t)at % ZF_PAGE_BYTES == 0 || at == mapping->address ||
           at == mapping->address + mapping->size;
}

int zf_discard(void *address, size_t size)
{
    struct mapping *mapping;
    int code = find(address, size, &mapping);

    if (code)
        return code;
    if (!is_boundary(mapping, address) || !is_boundary(mapping, (uint8_t *)address + size))
        return zf_failed(ZF_ERR_INVALID,
                         "zf_discard() takes whole pages of %d bytes, lest other stores be lost",
                         ZF_PAGE_BYTES);
    return run(mapping, address, size, &(struct zf_pager_job){discard});
}

static int prefetch(struct zf_pager *pager, struct zf_pager_job *job)
{
    bool for_stores = job->value & ZF_PREFETCH_FOR_STORES;

    if (for_stores && !pager->setup.writable) {
        zf_error_set(&job->error, "the mapping was made with ZF_MAP_READ_ONLY");
        return ZF_ERR_DENIED;
    }

    int code = check_backing(pager, job);
    return code ? code : zf_pager_prefetch(pager, job->pages, for_stores, &job->error);
}

int zf_prefetch(const void *address, size_t size, unsigned flags)
{
    if (zf_flags_check(flags, ZF_PREFETCH_FOR_STORES))
        return ZF_ERR_INVALID;
    return find_and_run(address, size, &(struct zf_pager_job){prefetch, .value = flags});
}

static int recall_failure(struct zf_pager *pager, struct zf_pager_job *job)
{
    job->error = pager->last_error;
    return pager->last_failure;
}

int zf_map_error(const void *address)
{
    return find_and_run(address, 0, &(struct zf_pager_job){recall_failure});
}

static int count(struct zf_pager *pager, struct zf_pager_job *job)
{
    const uint64_t values[] = {
        [ZF_MAP_COUNT_FAULTS] = pager->counts.faults,
        [ZF_MAP_COUNT_FAILED_FAULTS] = pager->counts.failed_faults,
        [ZF_MAP_COUNT_PAGES_READ] = pager->counts.pages_read,
        [ZF_MAP_COUNT_PAGES_EVICTED] = pager->counts.pages_evicted,
        [ZF_MAP_COUNT_PAGES_RESIDENT] = pager->frames.count,
        [ZF_MAP_COUNT_PAGES_DIRTY] = pager->frames.dirty_count,
        [ZF_MAP_COUNT_WRITES] = pager->counts.writes,
        [ZF_MAP_COUNT_BYTES_WRITTEN] = pager->counts.bytes_written,
    };

    if (job->value >= ZF_COUNT(values)) {
        zf_error_set(&job->error, "libzfab %s has no counter %" PRIu64, ZF_VERSION, job->value);
        return ZF_ERR_INVALID;
    }
    job->value = values[job->value];
    return 0;
}

int64_t zf_map_count(const void *address, enum zf_map_counter counter)
{
    struct zf_pager_job job = {count, .value = counter};
    int code = find_and_run(address, 0, &job);

    return code ? code : (int64_t)job.value;
}

int zf_unmap(void *address)
{
    struct mapping *mapping;

    if (!address)
        return 0;

    int code = find(address, 0, &mapping);
    if (code)
        return code;
    if (address != mapping->address)
        return zf_failed(ZF_ERR_INVALID, "zf_unmap() takes the address that zf_map() gave");
    code = run(mapping, address, mapping->size, &(struct zf_pager_job){flush_changes});
    delist(mapping);
    zf_pager_service_stop(mapping->service);
    zf_queue_destroy(mapping->queue);
    free(mapping);
    return code;
}
