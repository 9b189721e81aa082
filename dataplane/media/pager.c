/* Which pages of the mapping a worker may touch, and the thread that readies the others. */
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "dataplane/media/private.h"

/* What is readied at once, when the page before is ready too. */
#define AHEAD ZF_MIB

static bool suits(enum zf_page_state state, bool is_read)
{
    return is_read ? state != ZF_PAGE_UNKNOWN : state == ZF_PAGE_WRITABLE;
}

static void settle(struct zf_disk *disk, uint64_t page, enum zf_page_state state)
{
    atomic_compare_exchange_strong(&disk->pages[page], &(uint8_t){ZF_PAGE_UNKNOWN}, state);
}

static struct zf_file_stretch stretch_of(const struct zf_disk *disk, uint64_t page, bool ahead)
{
    uint64_t start = page << disk->page_shift;
    uint64_t size = ahead ? AHEAD : UINT64_C(1) << disk->page_shift;

    return (struct zf_file_stretch){start, ZF_MIN(start + size, disk->mapping.size)};
}

static uint64_t pages_before(const struct zf_disk *disk, uint64_t end)
{
    return (end + (UINT64_C(1) << disk->page_shift) - 1) >> disk->page_shift;
}

/* A failure is for the worker's probe to find. Kernels before 5.14 leave all the faults to it. */
static void populate(const struct zf_disk *disk, struct zf_file_stretch stretch, int advice)
{
    uint8_t *bytes = disk->mapping.bytes + stretch.start;

    if (stretch.end - stretch.start > UINT64_C(1) << disk->page_shift)
        madvise(bytes, stretch.end - stretch.start, MADV_WILLNEED);
    madvise(bytes, stretch.end - stretch.start, advice);
}

/* Finding the end of data may take as long as the data is, so the last answer is kept. */
static uint64_t end_of_data(struct zf_disk *disk, uint64_t offset)
{
    uint64_t chores = disk->chores_done;
    struct zf_file_stretch *known = &disk->known_data;

    if (disk->known_at != chores || offset < known->start || offset >= known->end)
        *known = (struct zf_file_stretch){offset, zf_media_file_next_hole(&disk->file, offset)};
    disk->known_at = chores;
    return known->end;
}

/* Holes are never mapped: on some file systems, reading one takes room. */
static void ready_for_reading(struct zf_disk *disk, uint64_t page, bool ahead)
{
    struct zf_file_stretch own = stretch_of(disk, page, false);
    struct zf_file_stretch all = stretch_of(disk, page, true);
    uint64_t data = zf_media_file_next_data(&disk->file, own.start);

    if (data >= own.end) {
        uint64_t end = data >= all.end ? pages_before(disk, all.end) : data >> disk->page_shift;

        for (; page < end; page++)
            settle(disk, page, ZF_PAGE_HOLE);
        return;
    }
    if (ahead) {
        uint64_t end = end_of_data(disk, data);

        own.end = ZF_MAX(own.end, ZF_MIN(end, all.end));
    }
    populate(disk, own, MADV_POPULATE_READ);
    for (; page < pages_before(disk, own.end); page++)
        settle(disk, page, ZF_PAGE_READABLE);
}

static int ready_for_writing(struct zf_disk *disk, uint64_t page, bool ahead)
{
    struct zf_file_stretch stretch = stretch_of(disk, page, ahead);
    int cause = zf_media_file_reserve(&disk->file, stretch.start, stretch.end - stretch.start);

    /* What the file has already needs no more room, whatever a full file system says. */
    if (cause && (ahead || zf_media_file_next_data(&disk->file, stretch.start) != stretch.start))
        return cause;
    populate(disk, stretch, MADV_POPULATE_WRITE);
    for (; page < pages_before(disk, stretch.end); page++)
        disk->pages[page] = ZF_PAGE_WRITABLE;
    return 0;
}

static void grant(struct zf_disk *disk, struct zf_want want)
{
    bool ahead = want.ahead || (want.page && suits(disk->pages[want.page - 1], want.is_read));

    if (suits(disk->pages[want.page], want.is_read))
        return;
    if (want.is_read) {
        ready_for_reading(disk, want.page, ahead);
        return;
    }

    int cause = ready_for_writing(disk, want.page, ahead);
    if (cause && ahead)
        cause = ready_for_writing(disk, want.page, false);
    disk->full = zf_errno_is_no_room(cause);
    if (cause && zf_log_allowed(&disk->complaints, zf_now()))
        zf_log(ZF_LOG_WARNING, "the media file %s cannot take a write: %s", disk->file.path,
               strerror(cause));
}

void zf_disk_run_pager(void *context)
{
    struct zf_disk *disk = context;

    while (disk->wants_done != disk->wants_asked) {
        uint64_t end = disk->wants_asked;

        for (uint64_t at = disk->wants_done; at != end; at++)
            grant(disk, disk->wants[at % ZF_WANTS_MAX]);
        disk->wants_done = end;
        eventfd_write(disk->event_fd, 1);
    }
}

/* The worker's side. */

/* False if the pager has too much to do. The packets of one page ask only once. */
static bool ask_for(struct zf_disk *disk, struct zf_want want)
{
    uint64_t asked = disk->wants_asked, done = disk->wants_done;
    struct zf_want last = disk->wants[(asked - 1) % ZF_WANTS_MAX];

    if (asked != done && last.page == want.page && last.is_read == want.is_read)
        return true;
    if (asked - done == ZF_WANTS_MAX)
        return false;
    disk->wants[asked % ZF_WANTS_MAX] = want;
    disk->wants_asked = asked + 1;
    zf_servant_call(&disk->pager);
    return true;
}

/* Afterwards the page is known, or else left to the probe. */
static enum zf_disk_verdict reach(struct zf_disk *disk, uint64_t page, bool is_read,
                                  enum zf_patience patience)
{
    struct zf_file_stretch own = stretch_of(disk, page, false);

    if (ZF_LIKELY(suits(disk->pages[page], is_read)))
        return ZF_DISK_READY;
    if (patience == ZF_MAY_WAIT && ask_for(disk, (struct zf_want){page, is_read}))
        return ZF_DISK_WAIT;
    if (patience == ZF_HAS_WAITED && !is_read && disk->full)
        return ZF_DISK_FULL;
    /* So that a long move meets the disk here once in a while, and not at each page. */
    if (patience == ZF_CANNOT_WAIT && page && page + 1 < disk->page_count &&
        suits(disk->pages[page - 1], is_read))
        ask_for(disk, (struct zf_want){page + 1, is_read, .ahead = true});
    if (is_read)
        settle(disk, page,
               zf_media_file_next_data(&disk->file, own.start) >= own.end ? ZF_PAGE_HOLE
                                                                          : ZF_PAGE_READABLE);
    return ZF_DISK_READY;
}

/* Nothing is written before the file lists its region, or a crash would leave it for the next. */
static enum zf_disk_verdict follow_chores(struct zf_disk *disk, uint64_t offset, unsigned size,
                                          bool is_read, enum zf_patience patience)
{
    if (disk->chores_done != disk->chores_asked &&
        ((!is_read && patience != ZF_CANNOT_WAIT) ||
         (offset < disk->erasing_end && offset + size > disk->erasing_start)))
        return ZF_DISK_WAIT;
    if (disk->failure)
        return ZF_DISK_FAILED;
    if (is_read || !disk->unlisted)
        return ZF_DISK_READY;
    if (patience != ZF_MAY_WAIT)
        return ZF_DISK_FULL;
    disk->chores_asked++;
    zf_servant_call(&disk->keeper);
    return ZF_DISK_WAIT;
}

static enum zf_disk_verdict probe(struct zf_disk *disk, uint64_t offset, unsigned size,
                                  bool is_read)
{
    if (ZF_LIKELY(zf_faults_probe(&disk->mapping, offset, size, !is_read)))
        return ZF_DISK_READY;

    int cause = zf_media_file_check(&disk->file);
    if (cause) {
        zf_disk_fail(disk, cause);
        zf_servant_call(&disk->keeper);
    }
    if (cause || is_read || !zf_media_file_disk_is_full(&disk->file))
        return ZF_DISK_FAILED;
    disk->full = true;
    return ZF_DISK_FULL;
}

enum zf_disk_verdict zf_disk_admit(struct zf_disk *disk, uint64_t offset, unsigned *size,
                                   bool is_read, enum zf_patience patience)
{
    *size = ZF_MIN(*size, (unsigned)ZF_DISK_ACCESS_MAX);

    uint64_t first = offset >> disk->page_shift;
    uint64_t last = (offset + *size - 1) >> disk->page_shift;
    enum zf_disk_verdict verdict = follow_chores(disk, offset, *size, is_read, patience);
    if (verdict)
        return verdict;
    verdict = reach(disk, first, is_read, patience);
    if (last != first) {
        enum zf_disk_verdict second = reach(disk, last, is_read, patience);

        verdict = ZF_MAX(verdict, second);
    }
    if (verdict)
        return verdict;
    if (is_read) {
        bool is_hole = disk->pages[first] == ZF_PAGE_HOLE;

        if (last != first && is_hole != (disk->pages[last] == ZF_PAGE_HOLE))
            *size = (last << disk->page_shift) - offset;
        return is_hole ? ZF_DISK_ZEROS : probe(disk, offset, *size, true);
    }
    verdict = probe(disk, offset, *size, false);
    for (uint64_t page = first; !verdict && page <= last; page++)
        if (disk->pages[page] != ZF_PAGE_WRITABLE)
            disk->pages[page] = ZF_PAGE_WRITABLE;
    return verdict;
}
