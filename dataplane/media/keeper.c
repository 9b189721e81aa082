/*
 * The thread that makes things durable. Each turn erases, syncs, and only then stores the catalog,
 * so that the file never lists as free or as clean what still holds data.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/sparse.h"
#include "dataplane/media/private.h"

/* What one turn has to do. */
struct turn {
    uint64_t syncs;
    uint64_t chores;
    struct zf_file_stretch *erasures;
    size_t erasure_count;
    bool catalog_changed;
    uint64_t poison_changes;
};

const struct zf_catalog_record *zf_disk_regions(const struct zf_disk *disk)
{
    return &disk->regions;
}

static void hand_over(struct zf_disk *disk)
{
    disk->chores_asked++;
    pthread_mutex_unlock(&disk->lock);
    zf_servant_call(&disk->keeper);
}

void zf_disk_put_regions(struct zf_disk *disk, void *bytes, size_t size)
{
    pthread_mutex_lock(&disk->lock);
    free(disk->regions.bytes);
    disk->regions = (struct zf_catalog_record){.size = size, .bytes = bytes};
    disk->regions_changed = true;
    hand_over(disk);
}

void zf_disk_erase(struct zf_disk *disk, uint64_t offset, uint64_t size)
{
    pthread_mutex_lock(&disk->lock);
    *ZF_APPEND(disk->erasures, disk->erasure_count) =
        (struct zf_file_stretch){offset, offset + size};
    if (!disk->erasing_end || offset < disk->erasing_start)
        disk->erasing_start = offset;
    if (offset + size > disk->erasing_end)
        disk->erasing_end = offset + size;
    zf_poison_cure(disk->poison, offset, size);
    hand_over(disk);
}

uint64_t zf_disk_sync(struct zf_disk *disk)
{
    uint64_t ticket = ++disk->syncs_asked;

    zf_servant_call(&disk->keeper);
    return ticket;
}

enum zf_disk_verdict zf_disk_synced(const struct zf_disk *disk, uint64_t ticket)
{
    if (disk->syncs_done < ticket)
        return ZF_DISK_WAIT;
    return disk->syncs_good >= ticket ? ZF_DISK_READY : ZF_DISK_FAILED;
}

/* The tickets are read first: what they cover is then among what follows. */
static struct turn begin_turn(struct zf_disk *disk)
{
    struct zf_catalog *catalog = &disk->file.catalog;
    struct turn turn = {.syncs = disk->syncs_asked};

    pthread_mutex_lock(&disk->lock);
    turn.chores = disk->chores_asked;
    turn.erasures = disk->erasures;
    turn.erasure_count = disk->erasure_count;
    turn.catalog_changed = disk->regions_changed || disk->unlisted;
    if (disk->regions_changed)
        zf_catalog_put(catalog, ZF_CATALOG_REGIONS,
                       zf_copy(disk->regions.bytes, disk->regions.size), disk->regions.size);
    disk->erasures = NULL;
    disk->erasure_count = 0;
    disk->regions_changed = false;
    /* Under the lock, so that a cure is never stored before its erasure. */
    turn.poison_changes = disk->poison->changes;
    if (turn.poison_changes != disk->poison_stored) {
        size_t size;
        uint8_t *bytes = zf_poison_encode(disk->poison, &size);

        zf_catalog_put(catalog, ZF_CATALOG_POISON, bytes, size);
    }
    pthread_mutex_unlock(&disk->lock);
    return turn;
}

static int erase(struct zf_disk *disk, struct zf_file_stretch stretch)
{
    uint64_t first = ZF_ROUND_UP(stretch.start, UINT64_C(1) << disk->page_shift);
    int cause = zf_media_file_erase(&disk->file, stretch.start, stretch.end - stretch.start);

    if (first < stretch.end)
        zf_sparse_clear_part((void *)disk->pages, first >> disk->page_shift,
                             (stretch.end - first) >> disk->page_shift);
    return cause;
}

/* The disk is not asked twice: having reported a lost write once, Linux forgets it. */
static void erase_and_sync(struct zf_disk *disk, const struct turn *turn)
{
    int cause = 0;

    for (size_t i = 0; !cause && i < turn->erasure_count; i++)
        cause = erase(disk, turn->erasures[i]);
    if (!cause)
        cause = zf_media_file_sync(&disk->file);
    disk->sync_count++;
    if (cause)
        zf_disk_fail(disk, cause);
}

static bool store_catalog(struct zf_disk *disk, const struct turn *turn)
{
    size_t size;
    uint8_t *bytes = zf_catalog_encode(&disk->file.catalog, disk->file.generation + 1, &size);
    int cause = zf_media_file_store(&disk->file, bytes, size);

    free(bytes);
    if (!cause)
        disk->poison_stored = turn->poison_changes;
    else if (!zf_errno_is_no_room(cause))
        zf_disk_fail(disk, cause);
    else if (!disk->unlisted)
        zf_log(ZF_LOG_WARNING, "the media file %s cannot take its catalog: %s", disk->file.path,
               strerror(cause));
    disk->unlisted = cause && turn->catalog_changed;
    return !cause;
}

static const char *failure_text(int cause)
{
    if (cause == ESTALE)
        return "it was removed, or its length was changed";
    return cause == EFAULT ? "a page was lost while in use" : strerror(cause);
}

static void tell_failure(struct zf_disk *disk)
{
    if (!disk->failure || disk->failure_told)
        return;
    disk->failure_told = true;
    zf_log(ZF_LOG_ERROR,
           "the media file %s has failed (%s), and its memory refuses all access; mend the cause "
           "and restart this node",
           disk->file.path, failure_text(disk->failure));
}

void zf_disk_run_keeper(void *context)
{
    struct zf_disk *disk = context;
    struct turn turn = begin_turn(disk);
    bool poison_changed = turn.poison_changes != disk->poison_stored;
    bool stored = true;

    if (!disk->failure && (turn.erasure_count || poison_changed || turn.syncs != disk->syncs_done))
        erase_and_sync(disk, &turn);
    if (!disk->failure && (turn.catalog_changed || poison_changed))
        stored = store_catalog(disk, &turn);
    free(turn.erasures);
    tell_failure(disk);

    pthread_mutex_lock(&disk->lock);
    if (!disk->erasure_count)
        disk->erasing_end = 0;
    pthread_mutex_unlock(&disk->lock);
    if (stored && !disk->failure)
        disk->syncs_good = turn.syncs;
    disk->syncs_done = turn.syncs;
    disk->chores_done = turn.chores;
    eventfd_write(disk->event_fd, 1);
}
