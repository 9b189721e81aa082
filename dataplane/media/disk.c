#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sparse.h"
#include "dataplane/media/private.h"

static int map(struct zf_disk *disk)
{
    uint64_t size = disk->file.header.size;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                       disk->file.fd, (off_t)disk->file.header.data_at);

    if (bytes == MAP_FAILED)
        return errno;
    madvise(bytes, size, MADV_DONTDUMP);
    /* The pager reads ahead. The kernel's would fill memory with the zeros around each write. */
    madvise(bytes, size, MADV_RANDOM);
    disk->mapping = (struct zf_guarded){bytes, size, &disk->failure};
    disk->page_shift = __builtin_ctz(getpagesize());
    disk->page_count = ((size - 1) >> disk->page_shift) + 1;
    disk->pages = zf_sparse_try_alloc(disk->page_count);
    return disk->pages ? 0 : errno;
}

static int start(struct zf_disk *disk)
{
    disk->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    int cause = disk->event_fd < 0 ? errno : map(disk);
    zf_faults_catch();
    if (!cause)
        cause = zf_servant_start(&disk->pager, "zfab-pager", zf_disk_run_pager, disk);
    if (!cause)
        cause = zf_servant_start(&disk->keeper, "zfab-keeper", zf_disk_run_keeper, disk);
    return cause;
}

static bool take_catalog(struct zf_disk *disk)
{
    const struct zf_catalog *catalog = &disk->file.catalog;
    const struct zf_catalog_record *regions = zf_catalog_find(catalog, ZF_CATALOG_REGIONS);
    const struct zf_catalog_record *poison = zf_catalog_find(catalog, ZF_CATALOG_POISON);

    if (regions && regions->size) {
        disk->regions = *regions;
        disk->regions.bytes = zf_copy(regions->bytes, regions->size);
    }
    if (poison &&
        !zf_poison_decode(disk->poison, poison->bytes, poison->size, disk->file.header.size))
        return false;
    disk->poison_stored = disk->poison->changes;
    return true;
}

struct zf_disk *zf_disk_open(const char *path, uint64_t size, struct zf_poison *poison,
                             struct zf_error *error)
{
    struct zf_disk *disk = zf_alloc(1, sizeof(*disk));
    int cause;

    if (!zf_media_file_open(&disk->file, path, size, true, error)) {
        free(disk);
        return NULL;
    }
    disk->poison = poison;
    disk->event_fd = -1;
    pthread_mutex_init(&disk->lock, NULL);
    if (!take_catalog(disk))
        zf_error_set(error, "the media file %s has a damaged catalog; restore it from a copy",
                     path);
    else if ((cause = start(disk)))
        zf_error_set(error,
                     "the media file %s cannot be mapped and served (%s); lift `ulimit -v`, "
                     "`ulimit -n` and `ulimit -u`, or make the node's memories fewer or smaller",
                     path, strerror(cause));
    else
        return disk;
    zf_disk_close(disk);
    return NULL;
}

void zf_disk_close(struct zf_disk *disk)
{
    if (!disk)
        return;
    zf_servant_stop(&disk->pager);
    zf_servant_stop(&disk->keeper);
    if (disk->mapping.bytes)
        munmap(disk->mapping.bytes, disk->mapping.size);
    zf_sparse_free((void *)disk->pages, disk->page_count);
    if (disk->event_fd >= 0)
        close(disk->event_fd);
    zf_media_file_close(&disk->file);
    pthread_mutex_destroy(&disk->lock);
    free(disk->regions.bytes);
    free(disk->erasures);
    free(disk);
}

uint8_t *zf_disk_bytes(const struct zf_disk *disk)
{
    return disk->mapping.bytes;
}

int zf_disk_event_fd(const struct zf_disk *disk)
{
    return disk->event_fd;
}

bool zf_disk_has_stored(struct zf_disk *disk)
{
    if (disk->chores_done != disk->chores_asked || disk->failure)
        return false;
    if (!disk->unlisted)
        return true;
    zf_servant_call(&disk->keeper);
    return false;
}

struct zf_disk_status zf_disk_status(const struct zf_disk *disk)
{
    return (struct zf_disk_status){disk->sync_count, disk->full || disk->unlisted,
                                   disk->failure != 0};
}

struct zf_disk_mark zf_disk_mark(const struct zf_disk *disk)
{
    return (struct zf_disk_mark){disk->wants_asked, disk->chores_asked};
}

bool zf_disk_has_reached(const struct zf_disk *disk, struct zf_disk_mark mark)
{
    return disk->wants_done >= mark.wants && disk->chores_done >= mark.chores;
}

void zf_disk_fail(struct zf_disk *disk, int cause)
{
    atomic_compare_exchange_strong(&disk->failure, &(int){0}, cause);
}
